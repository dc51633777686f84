package faulttest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	channel        = "C0ONCALL1"
	postMessage    = "chat.postMessage"
	requestTimeout = 3 * time.Second
	retryEvery     = 50 * time.Millisecond
)

// config has every card posted alone, at once and with no reminder, so that each
// message can be counted.
func config(slack *slacktest.Server, apiURL string) string {
	return fmt.Sprintf(`
slack: {token: %s, signing_secret: %s, api_url: %q, posts_per_second: 0}
destinations: {oncall: {slack: %s}}
routes: [{to: [oncall], remind_after: 0}]
storms: {enabled: false}
`, slack.Token, slack.SigningSecret, apiURL, channel)
}

// mark is the word by which the nth card is known wherever it is shown.
func mark(n int) string { return fmt.Sprintf("K%dx", n) }

// agents send cards as they should: again and again until one is accepted, and
// never after that. Even cards go over HTTP, and odd ones over JetStream.
type agents struct {
	t *testing.T
	// httpURL and natsURL return where to try next, or nothing.
	httpURL func(try int) string
	natsURL func() string
	// claimEvery is how many cards there are for each that a person claims, or zero.
	claimEvery int
	sending    sync.WaitGroup

	mu       sync.Mutex
	sent     int
	accepted map[string]bool // whether it was claimed too
	conn     *nats.Conn
}

func newAgents(t *testing.T, httpURL func(int) string, natsURL func() string) *agents {
	a := &agents{t: t, httpURL: httpURL, natsURL: natsURL, accepted: map[string]bool{}}
	t.Cleanup(func() {
		a.sending.Wait()
		if a.conn != nil {
			a.conn.Close()
		}
	})
	return a
}

// send begins to send the next card, and returns its mark.
func (a *agents) send() string {
	a.mu.Lock()
	n := a.sent
	a.sent++
	a.mu.Unlock()
	body := apptest.JSON(a.t, apptest.Card(mark(n)))
	a.sending.Go(func() {
		var verdict card.Verdict
		accepted := a.retry(n, func(try int) bool {
			if n%2 == 1 {
				return a.publish(body) == nil
			}
			status, reply := call(a.t.Context(), http.MethodPost, a.httpURL(try)+"/v1/handoffs", body)
			return status/100 == 2 && json.Unmarshal(reply, &verdict) == nil
		})
		if accepted {
			a.note(n, false)
		}
		if verdict.ID != "" && a.claimEvery > 0 && n%a.claimEvery == 0 &&
			a.retry(n, func(try int) bool { return claim(a.t, a.httpURL(try), verdict.ID, "anna") == http.StatusOK }) {
			a.note(n, true)
		}
	})
	return mark(n)
}

// retry calls try until it succeeds or the test is over.
func (a *agents) retry(first int, try func(int) bool) bool {
	for n := first / 2; !try(n); n++ {
		select {
		case <-a.t.Context().Done():
			return false
		case <-time.After(retryEvery):
		}
	}
	return true
}

func (a *agents) note(n int, claimed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.accepted[mark(n)] = claimed
}

// marks returns the cards accepted so far.
func (a *agents) marks() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.accepted))
}

// finish waits until every card is accepted, and returns them.
func (a *agents) finish() map[string]bool {
	a.t.Helper()
	done := make(chan struct{})
	go func() {
		a.sending.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(waitTimeout):
		a.t.Fatalf("only %d cards were accepted", len(a.marks()))
	}
	return a.accepted
}

func (a *agents) publish(body []byte) error {
	js, err := a.jetStream()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(a.t.Context(), requestTimeout)
	defer cancel()
	_, err = js.Publish(ctx, "handoff.events.bot", body)
	return err
}

func (a *agents) jetStream() (js jetstream.JetStream, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.conn == nil || a.conn.IsClosed() {
		url := a.natsURL()
		if url == "" { // The client would take that for its default address.
			return nil, nats.ErrNoServers
		}
		if a.conn, err = nats.Connect(url, nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})); err != nil {
			return nil, err
		}
	}
	return jetstream.New(a.conn)
}

func claim(t *testing.T, url, id, by string) int {
	status, _ := call(t.Context(), http.MethodPost, url+"/v1/handoffs/"+id+"/claim", apptest.JSON(t, web.Act{By: by}))
	return status
}

// call makes a request, whose status is zero if there was no whole reply.
func call(ctx context.Context, method, url string, body []byte) (int, []byte) {
	ctx, cancel := context.WithTimeout(ctx, 5*requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return 0, nil
	}
	return reply.StatusCode, text
}
