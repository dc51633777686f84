package faulttest

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// saboteur makes Slack fail at random, and kills the service from within a post.
type saboteur struct {
	mu     sync.Mutex
	random *rand.Rand
	// rate is the share of calls that fail before their effect. Half as many fail after it.
	rate   float64
	faults int
	// trap is sprung by the last of so many posts.
	trap      func()
	posts     int
	afterPost bool
}

// A reply with one of these may hide a success.
func doubtfulFaults() []*slacktest.Fault {
	return []*slacktest.Fault{
		slacktest.Code("internal_error"), slacktest.Code("fatal_error"), slacktest.Code("service_unavailable"), slacktest.Code("never_heard_of"),
		slacktest.Status(http.StatusInternalServerError, ""), slacktest.Status(http.StatusServiceUnavailable, "<html>"),
		slacktest.Reset(), slacktest.Unreadable(), slacktest.Empty(),
	}
}

func (s *saboteur) before(c slacktest.Call) *slacktest.Fault {
	faults := append(doubtfulFaults(), slacktest.RateLimited(time.Second), slacktest.Status(http.StatusTooManyRequests, ""), slacktest.Code("request_timeout"))
	// A look-up that is refused for good allows a duplicate, so only writes are.
	if c.Method == postMessage || c.Method == "chat.update" {
		faults = append(faults, slacktest.Code("invalid_blocks"), slacktest.Code("msg_too_long"), slacktest.Code("not_in_channel"), slacktest.Code("invalid_auth"))
	}
	if c.Args.Get("thread_ts") != "" {
		faults = append(faults, slacktest.Code("cannot_reply_to_message"))
	}
	return s.strike(c, false, faults)
}

func (s *saboteur) after(c slacktest.Call) *slacktest.Fault {
	faults := doubtfulFaults()
	if c.Method == postMessage && *kills > 20 { // Waiting out a hang takes too long for a short run.
		faults = append(faults, slacktest.Hang())
	}
	return s.strike(c, true, faults)
}

func (s *saboteur) strike(c slacktest.Call, after bool, faults []*slacktest.Fault) *slacktest.Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trap != nil && c.Method == postMessage && after == s.afterPost {
		if s.posts--; s.posts <= 0 {
			s.trap()
			s.trap = nil
			return nil
		}
	}
	if roll := s.random.Float64(); roll >= s.rate || after && roll >= s.rate/2 {
		return nil
	}
	s.faults++
	return faults[s.random.IntN(len(faults))]
}

func (s *saboteur) setRate(rate float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rate = rate
}

// spring runs a trap within the nth post from now, before Slack takes it or after.
// It calls feed meanwhile, which may send cards for the purpose.
func (s *saboteur) spring(t *testing.T, n int, after bool, trap, feed func()) {
	t.Helper()
	sprung := make(chan struct{})
	s.mu.Lock()
	s.posts, s.afterPost, s.trap = n, after, func() {
		trap()
		close(sprung)
	}
	s.mu.Unlock()
	apptest.Until(t, "the service posts", func() bool {
		select {
		case <-sprung:
			return true
		default:
			feed()
			return false
		}
	})
}

func sabotage(s *screen) *saboteur {
	b := &saboteur{random: rand.New(rand.NewPCG(*seed, 1))}
	s.slack.Before(b.before)
	s.slack.After(b.after)
	return b
}

// alone starts one service with its embedded NATS, and agents for it.
func alone(t *testing.T, s *screen) (*process, *agents) {
	service := serve(t, "handoff", config(s.slack, s.slack.APIURL()))
	return service, newAgents(t, func(int) string { return service.addresses().HTTP }, func() string { return service.addresses().NATS })
}

// TestCrashes kills the service at random moments while Slack fails in every way.
func TestCrashes(t *testing.T) {
	s := newScreen(t)
	saboteur, random := sabotage(s), rand.New(rand.NewPCG(*seed, 2))
	service, agents := alone(t, s)
	agents.claimEvery = 10
	pause := func(limit time.Duration) { <-time.After(time.Duration(random.Int64N(int64(limit)))) }

	var firstPost, caughtUp []time.Duration
	sent := 0
	for life := range *kills + 1 {
		// In some lives Slack is well until the backlog is out, to time the recovery alone.
		backlog, timed := agents.marks(), life%5 == 4 || life == *kills
		saboteur.setRate(0.08)
		if timed {
			saboteur.setRate(0)
		}
		began, posts := time.Now(), len(s.slack.Posts())
		service.start()
		if timed {
			s.await(t, backlog...)
			caughtUp = append(caughtUp, time.Since(began))
		}
		share := *cards*(life+1)/(*kills+1) - sent
		for range share {
			agents.send()
		}
		if sent += share; life == *kills {
			break
		}
		saboteur.setRate(0.08)
		switch moment := random.IntN(10); {
		case moment < 1: // while it starts
			pause(200 * time.Millisecond)
		case moment < 2: // in an outage
			saboteur.setRate(1)
			service.awaitReady()
			pause(3 * time.Second)
		case moment < 4: // at any point of its work
			service.awaitReady()
			pause(2500 * time.Millisecond)
		default: // with a post on its way, or taken and without a receipt
			saboteur.spring(t, 1+random.IntN(max(1, share/2)), moment >= 6, service.kill, func() {})
		}
		service.kill()
		// A post that was on its way at the last kill is not this life's.
		if i := slices.IndexFunc(s.slack.Posts()[posts:], func(m slacktest.Message) bool { return m.At.Sub(began) > 50*time.Millisecond }); i >= 0 {
			firstPost = append(firstPost, s.slack.Posts()[posts+i].At.Sub(began))
		}
	}

	service.awaitReady()
	accepted := agents.finish()
	log := finalLedger(t, service.addresses().HTTP, len(accepted))
	b := reconcile(accepted, log, s)
	b.report(t)
	if len(b.doubles) > 0 || len(accepted) != *cards {
		t.Errorf("%d cards of %d were accepted, and %d were posted twice", len(accepted), *cards, len(b.doubles))
	}
	service.checkSound()
	saboteur.setRate(0)
	t.Logf("seed %d: %d kills, %d failed calls, %d claims, %d events sent again, %d messages found by a look-up",
		*seed, *kills, saboteur.faults, log.types[journal.Claimed], log.types[journal.Duplicate], log.found)
	t.Logf("from a restart to the first post, with Slack failing: %s", spread(firstPost))
	t.Logf("from a restart until every accepted card is in Slack, with Slack well: %s", spread(caughtUp))
}

func spread(times []time.Duration) string {
	if slices.Sort(times); len(times) == 0 {
		return "not seen"
	}
	round := func(d time.Duration) string { return d.Round(100 * time.Millisecond).String() }
	return "median " + round(times[len(times)/2]) + ", longest " + round(times[len(times)-1])
}

// The reconciliation must be able to fail: without the look-up, a kill between a
// post and its receipt doubles the card, and a card that nobody sent is missed.
func TestTheReconciliationSeesDuplicatesAndLosses(t *testing.T) {
	s := newScreen(t)
	s.slack.SetScopes("chat:write")
	service, agents := alone(t, s)
	service.start()
	sabotage(s).spring(t, 1, true, service.kill, sync.OnceFunc(func() { agents.send() }))
	service.start()
	service.awaitReady()
	accepted := agents.finish()
	log := finalLedger(t, service.addresses().HTTP, 1)
	if b := reconcile(accepted, log, s); len(b.doubles) != 1 || len(b.faults) > 0 {
		t.Errorf("got %s and the faults %q, want one duplicate", b, b.faults)
	}
	accepted[mark(1)] = false
	if b := reconcile(accepted, log, s); len(b.faults) == 0 {
		t.Errorf("got %s and no fault, though a card was lost", b)
	}
}
