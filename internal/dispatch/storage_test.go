package dispatch_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// offer submits a card of some 10 KB, and reports whether it was accepted. One
// that is not must be sent to come back, by a service that says it is not ready.
func (r *rig) offer(mark string) bool {
	r.t.Helper()
	c := apptest.Card(mark)
	for range 10 {
		c.Assumptions = append(c.Assumptions, strings.Repeat("the zone is as it was ", 45)+rand.Text()[:4])
	}
	request, err := http.NewRequest(http.MethodPost, r.URL+"/v1/handoffs", bytes.NewReader(apptest.JSON(r.t, c)))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode < http.StatusMultipleChoices {
		return true
	}
	want(r.t, "status", reply.StatusCode, http.StatusServiceUnavailable)
	want(r.t, "Retry-After is given", reply.Header.Get("Retry-After") != "", true)
	return false
}

func (r *rig) ready() bool {
	status, _ := r.Call("", http.MethodGet, "/readyz", nil)
	return status == http.StatusOK
}

func TestAFullStoreRefusesLoudlyAndDiscardsNothing(t *testing.T) {
	r := startWithSockets(t, toSlack+"\nstorage: {sync: 2m, max_mib: 1}")
	accepted := 0
	for ; r.offer(fmt.Sprint("A", accepted)); accepted++ {
		if accepted > 1000 {
			t.Fatal("the store never filled")
		}
	}
	r.until("the service is not ready", func() bool { return !r.offer("refused") && !r.ready() })
	want(t, "cards that can be read", len(r.list("q=A0")), 1)

	r.Stop()
	r.Service = apptest.StartIn(t, r.Data, r.config(toSlack))
	want(t, "ready", r.ready(), true)
	r.done(r.send("after"))
	for i := range accepted {
		want(t, "messages", len(r.shown(fmt.Sprint("A", i, " "), 1)), 1)
	}
}

func startNATS(t *testing.T, dir string, port int) *server.Server {
	t.Helper()
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: dir, NoSigs: true, NoLog: true})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(apptest.Patience) {
		t.Fatal("NATS did not start")
	}
	return s
}

func TestAnAbsentNATSRefusesLoudlyAndDiscardsNothing(t *testing.T) {
	dir := t.TempDir()
	nats := startNATS(t, dir, server.RANDOM_PORT)
	port := nats.Addr().(*net.TCPAddr).Port
	r := startWithSockets(t, toSlack+fmt.Sprintf("\nnats: {url: %q}", nats.ClientURL()))
	r.slack.Before(slacktest.Always(slacktest.Code("ratelimited")))
	want(t, "accepted", r.offer("before"), true)

	nats.Shutdown()
	nats.WaitForShutdown()
	r.slack.Before(nil)
	want(t, "accepted without NATS", r.offer("during"), false)
	want(t, "ready without NATS", r.ready(), false)

	startNATS(t, dir, port)
	defer r.Stop()
	r.until("the service is ready", r.ready)
	r.until("the card is accepted", func() bool { return r.offer("during") })
	for _, h := range r.list("") {
		r.done(h.ID)
	}
	want(t, "messages", len(r.slack.Posts()), 2)
}
