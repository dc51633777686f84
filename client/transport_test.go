package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

const opened = `{"id":"c1","outcome":"opened","revision":1}`

// scripted serves one handler per request, and passes on each request's body.
func scripted(t *testing.T, script ...func(http.ResponseWriter)) (*client.Client, <-chan string) {
	steps, bodies := make(chan func(http.ResponseWriter), len(script)), make(chan string, len(script))
	for _, step := range script {
		steps <- step
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case step := <-steps:
			bodies <- string(body)
			step(w)
		default:
			t.Error("one request too many")
		}
	}))
	t.Cleanup(service.Close)
	return connect(t, client.Config{Server: service.URL}), bodies
}

func reply(status int, body string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestRetriesSendTheSameMaskedEvent(t *testing.T) {
	t.Parallel()
	dropConnection := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	c, bodies := scripted(t, dropConnection, reply(http.StatusServiceUnavailable, ""), reply(http.StatusCreated, opened))
	secret := "ghp" + "_" + strings.Repeat("aB3dE9", 6)
	original := refund("for a@example.com", "The token is "+secret)
	original.Labels = map[string]string{"owner": "a@example.com"}
	if _, err := c.Send(bounded(t), original); err != nil {
		t.Fatal(err)
	}
	first, second, third := <-bodies, <-bodies, <-bodies
	if second != first || third != first {
		t.Error("a retry sent a different event")
	}
	if strings.Contains(first, secret) || strings.Contains(first, "a@example.com") || !strings.Contains(first, `"sendkey"`) {
		t.Errorf("sent %s", first)
	}
	if !strings.Contains(original.CurrentState, secret) || original.Labels["owner"] != "a@example.com" {
		t.Error("the caller's card was changed")
	}
}

func TestPermanentFailuresAreNotRetried(t *testing.T) {
	for want, step := range map[string]func(http.ResponseWriter){
		"HTTP 401: give a token": reply(http.StatusUnauthorized, `{"errors":[{"message":"give a token"}]}`),
		"check the server's URL": reply(http.StatusOK, "<html>Welcome</html>"),
	} {
		c, _ := scripted(t, step)
		if _, err := c.Send(bounded(t), refund("", "Paid")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Send = %v, want %q", err, want)
		}
	}
}

func TestGivingUpNamesTheLastFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, _ := scripted(t,
		reply(http.StatusServiceUnavailable, `{"errors":[{"message":"the disk is full"}]}`),
		func(http.ResponseWriter) { cancel(); panic(http.ErrAbortHandler) },
	)
	if _, err := c.Send(ctx, refund("", "Paid")); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("Send = %v", err)
	}
}

func TestALongTextIsShortenedToFit(t *testing.T) {
	t.Parallel()
	c, bodies := scripted(t, reply(http.StatusCreated, opened))
	if _, err := c.Send(bounded(t), refund("", strings.Repeat("a long line\n", card.MaxEventSize/10))); err != nil {
		t.Fatal(err)
	}
	if body := <-bodies; len(body) > card.MaxEventSize || !strings.Contains(body, `"sendkey"`) {
		t.Errorf("sent %d bytes, beginning %.200s", len(body), body)
	}
}

func TestJetStreamKeepsACardWhileTheServiceIsDown(t *testing.T) {
	t.Parallel()
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	conn, err := nats.Connect(broker.ClientURL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	intake, err := js.CreateStream(bounded(t), jetstream.StreamConfig{Name: "INTAKE", Subjects: []string{"eu.help.events.*"}})
	if err != nil {
		t.Fatal(err)
	}

	c := connect(t, client.Config{Server: broker.ClientURL(), Prefix: "eu.help", Agent: "billing"})
	ticket, err := c.Send(bounded(t), refund("", "Nothing is paid"))
	if err != nil || ticket.Verdict != nil {
		t.Fatalf("Send = %+v, %v; want no verdict and no error", ticket, err)
	}
	kept, err := intake.GetLastMsgForSubject(bounded(t), "eu.help.events.billing")
	if err != nil {
		t.Fatal(err)
	}
	if reading := card.Read(kept.Data); reading.Card == nil || reading.Event.ID != ticket.EventID || reading.Event.SendKey != "" || len(kept.Header) > 0 {
		t.Errorf("kept %s with headers %v", kept.Data, kept.Header)
	}
}

func TestNewNamesTheFault(t *testing.T) {
	for want, cfg := range map[string]client.Config{
		"must start with":  {Server: "127.0.0.1:1"},
		"malformed":        {Server: "http://agent:PRIVATE@[127.0.0.1"},
		"agent's name too": {Server: "nats://127.0.0.1:1", Token: "PRIVATE"},
		"no dots":          {Server: "nats://127.0.0.1:1", Agent: "billing.eu"},
		"prefix":           {Server: "nats://127.0.0.1:1", Prefix: "handoff."},
	} {
		if _, err := client.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("New = %v, want %q", err, want)
		}
	}
}
