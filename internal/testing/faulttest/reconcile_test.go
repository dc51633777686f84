package faulttest

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

var markPattern = regexp.MustCompile(`\bK\d+x\b`)

// channelView is what a person in the channel has seen of each card.
type channelView struct {
	slack *slacktest.Server

	mu      sync.Mutex
	read    int
	copies  map[string][]slacktest.Message // by mark
	replies map[string]int                 // by the parent's timestamp
}

func newChannelView(t *testing.T) *channelView {
	s := &channelView{slack: slacktest.New(), copies: map[string][]slacktest.Message{}, replies: map[string]int{}}
	t.Cleanup(s.slack.Close)
	return s
}

// of returns the top-level messages of a card.
func (s *channelView) of(mark string) []slacktest.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	for posts := s.slack.Posts(); s.read < len(posts); s.read++ {
		if m := posts[s.read]; m.ThreadTS != "" {
			s.replies[m.ThreadTS]++
		} else {
			shown := markPattern.FindString(m.Words + "\n" + m.Text)
			s.copies[shown] = append(s.copies[shown], m)
		}
	}
	return s.copies[mark]
}

func (s *channelView) await(t *testing.T, marks ...string) {
	t.Helper()
	for _, mark := range marks {
		until(t, mark+" is in Slack", func() bool { return len(s.of(mark)) > 0 })
	}
}

// logSummary is what the log says.
type logSummary struct {
	ids    map[string][]string // by mark, one for each record that opened or revised it
	cases  map[string]*state.Case
	claims map[string][]string // who made them, by id
	types  map[state.Type]int
	found  int // receipts for messages that had to be looked for
}

func readLog(t *testing.T, url string) (*logSummary, error) {
	l := &logSummary{ids: map[string][]string{}, cases: map[string]*state.Case{}, claims: map[string][]string{}, types: map[state.Type]int{}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/v1/log", nil)
	if err != nil {
		return l, err
	}
	reply, err := http.DefaultClient.Do(request) // With no timeout, as the log may be large.
	if err != nil {
		return l, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return l, fmt.Errorf("read the log: status %d", reply.StatusCode)
	}
	return l, audit.ReadStream(reply.Body, func(r *state.Record) error {
		if err := r.DecodeBody(); err != nil {
			return err
		}
		if l.cases[r.Subject] == nil {
			l.cases[r.Subject] = &state.Case{}
		}
		l.cases[r.Subject] = l.cases[r.Subject].Fold(r)
		switch l.types[r.Type]++; {
		case r.Type == state.Opened || r.Type == state.Revised:
			mark := markPattern.FindString(r.Body.Card.Goal)
			l.ids[mark] = append(l.ids[mark], r.Subject)
		case r.Type == state.Claimed:
			l.claims[r.Subject] = append(l.claims[r.Subject], r.Actor.String())
		case r.Body.Delivery != nil && r.Body.Delivery.Found:
			l.found++
		}
		return nil
	})
}

// awaitLog waits until the log holds a number of cards and nothing is pending. If it
// never does, it returns the log as it is, for the reconciliation to say what is wrong.
func awaitLog(t *testing.T, url string, cards int) *logSummary {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for tick := time.Tick(500 * time.Millisecond); ; <-tick {
		l, err := readLog(t, url)
		done := err == nil && len(l.ids) >= cards
		for _, c := range l.cases {
			done = done && len(c.PendingDestinations()) == 0
		}
		if done || time.Now().After(deadline) {
			if err != nil {
				t.Fatal(err)
			}
			return l
		}
	}
}

// reconciliation is the outcome of a reconciliation.
type reconciliation struct {
	accepted, logged, delivered int
	// duplicates are the messages that repeat an earlier one, and faults all else that is wrong.
	duplicates []slacktest.Message
	faults     []string
}

// reconcile compares what was accepted with the log, and both with Slack.
func reconcile(accepted map[string]bool, l *logSummary, s *channelView) reconciliation {
	b := reconciliation{accepted: len(accepted), logged: len(l.ids)}
	fault := func(format string, args ...any) { b.faults = append(b.faults, fmt.Sprintf(format, args...)) }
	for _, mark := range slices.Sorted(maps.Keys(accepted)) {
		ids, copies := l.ids[mark], s.of(mark)
		if len(copies) > 0 {
			b.delivered, b.duplicates = b.delivered+1, append(b.duplicates, copies[1:]...)
		}
		if len(ids) != 1 || len(copies) == 0 {
			fault("%s was accepted, logged %d times and delivered %d times", mark, len(ids), len(copies))
			continue
		}
		c, claims := l.cases[ids[0]], l.claims[ids[0]]
		if len(c.PendingDestinations()) > 0 || len(c.Messages) == 0 {
			fault("%s has %d receipts and is still owed to %v", mark, len(c.Messages), c.PendingDestinations())
		}
		if len(claims) > 1 || accepted[mark] && len(claims) == 0 {
			fault("%s was claimed by %v", mark, claims)
		}
		for _, m := range c.Messages {
			i := slices.IndexFunc(copies, func(posted slacktest.Message) bool { return posted.TS == m.Ref.ID })
			if i < 0 {
				fault("%s has a receipt for a message that Slack lacks", mark)
			} else if now := s.slack.Latest(copies[i]); len(now.Blocks) > 0 && strings.Contains(now.Words, "Claimed by") != (len(claims) > 0) {
				fault("%s has %d claims, and its message does not agree", mark, len(claims))
			} else if n := s.replies[now.TS]; n > len(claims) {
				fault("%s has %d replies for %d claims", mark, n, len(claims))
			}
		}
	}
	if b.logged != b.accepted || len(s.copies) != b.delivered || l.types[state.Refused] > 0 {
		fault("%d cards were accepted, %d logged and %d refused, and Slack shows %d", b.accepted, b.logged, l.types[state.Refused], len(s.copies))
	}
	return b
}

func (b reconciliation) String() string {
	return fmt.Sprintf("%d accepted, %d logged, %d delivered, %d duplicate messages", b.accepted, b.logged, b.delivered, len(b.duplicates))
}

func (b reconciliation) report(t *testing.T) {
	t.Helper()
	t.Log(b)
	for _, fault := range b.faults[:min(len(b.faults), 20)] {
		t.Error(fault)
	}
}
