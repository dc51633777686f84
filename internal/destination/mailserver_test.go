package destination

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
)

// mailAll sends to 20 destinations at once, and returns how many sends failed.
func mailAll(t *testing.T, server *mailtest.Server, password string) (failed int) {
	clients := NewClients(Servers{SMTP: &SMTP{
		Host: server.Host, Port: server.Port, TLS: "none", From: "handoff@example.com", Username: "handoff", Password: secret.New(password),
	}}, io.Discard)
	var sending sync.WaitGroup
	errs := make([]error, 20)
	for i := range errs {
		n := viewtest.Refund()
		n.Recipient = fmt.Sprintf("person%d@example.com", i)
		s, err := emailKind().Open(clients, Config{Email: []string{n.Recipient}})
		if err != nil {
			t.Fatal(err)
		}
		sending.Go(func() { _, errs[i] = s.Channel.Send(t.Context(), n) })
	}
	sending.Wait()
	for _, err := range errs {
		if err != nil {
			failed++
		}
	}
	return failed
}

func TestAllDestinationsShareTheMailServersLimits(t *testing.T) {
	server, err := mailtest.New(mailtest.Options{Username: "handoff", Password: "right", MaxConnections: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	server.Fail(mailtest.Refuse("person0@example.com", 550))
	if failed := mailAll(t, server, "right"); failed != 1 {
		t.Errorf("one mailbox is refused, and %d mails failed: %+v", failed, server.Counts())
	}
	if failed := mailAll(t, server, "wrong"); failed != 20 || server.Counts().FailedLogins > mailConnections {
		t.Errorf("with a wrong password, %d mails failed: %+v", failed, server.Counts())
	}
}

type wideError struct{ error }

func (wideError) ServerWide() {}

// failingSender fails with a class, if it has one, and counts the attempts.
type failingSender struct {
	class    notify.Class
	attempts int
}

func (s *failingSender) Send(context.Context, notify.Notice) (notify.Ref, error) {
	s.attempts++
	if s.class == "" {
		return notify.Ref{}, nil
	}
	return notify.Ref{}, &notify.Error{Class: s.class, Err: wideError{errors.New("refused")}}
}

func TestTheMailServersBackOff(t *testing.T) {
	for class, want := range map[notify.Class]struct {
		attempts int
		recovery time.Duration
	}{notify.BadCredentials: {6, maxRefusalDelay}, notify.Unavailable: {153, maxOutageDelay}} {
		synctest.Test(t, func(t *testing.T) {
			sender := &failingSender{class: class}
			server := &mailServer{sender: sender, connections: make(chan struct{}, 1)}
			var failures int
			sendFor := func(d time.Duration) {
				failures = 0
				for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
					if _, err := server.Send(t.Context(), notify.Notice{}); err != nil {
						failures++
					}
				}
			}
			sendFor(10 * time.Minute)
			if sender.attempts != want.attempts || failures != 6000 {
				t.Errorf("%s: %d attempts and %d failures in ten minutes", class, sender.attempts, failures)
			}
			sender.class = ""
			sendFor(want.recovery)
			sendFor(time.Second)
			if failures > 0 {
				t.Errorf("%s: mail still fails %s after the server recovered", class, want.recovery)
			}
		})
	}
}
