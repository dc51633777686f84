package faulttest

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

// injector makes Slack fail at random, and kills the service from within a post.
type injector struct {
	mu     sync.Mutex
	random *rand.Rand
	// rate is the share of calls that fail before their effect. Half as many fail after it.
	rate   float64
	faults int
	// hook runs during the post at which posts reaches zero.
	hook      func()
	posts     int
	afterPost bool
}

// A reply with one of these may hide a success.
func ambiguousFaults() []*slacktest.Fault {
	return []*slacktest.Fault{
		slacktest.Code("internal_error"), slacktest.Code("fatal_error"), slacktest.Code("service_unavailable"), slacktest.Code("never_heard_of"),
		slacktest.Status(http.StatusInternalServerError, ""), slacktest.Status(http.StatusServiceUnavailable, "<html>"),
		slacktest.Reset(), slacktest.Unreadable(), slacktest.Empty(),
	}
}

func (s *injector) before(c slacktest.Call) *slacktest.Fault {
	faults := append(ambiguousFaults(), slacktest.RateLimited(time.Second), slacktest.Status(http.StatusTooManyRequests, ""), slacktest.Code("request_timeout"))
	// A look-up that is refused for good allows a duplicate, so only writes are.
	if c.Method == postMessage || c.Method == "chat.update" {
		faults = append(faults, slacktest.Code("invalid_blocks"), slacktest.Code("msg_too_long"), slacktest.Code("not_in_channel"), slacktest.Code("invalid_auth"))
	}
	if c.Args.Get("thread_ts") != "" {
		faults = append(faults, slacktest.Code("cannot_reply_to_message"))
	}
	return s.fail(c, false, faults)
}

func (s *injector) after(c slacktest.Call) *slacktest.Fault {
	faults := ambiguousFaults()
	if c.Method == postMessage && *kills > 20 { // Waiting out a hang takes too long for a short run.
		faults = append(faults, slacktest.Hang())
	}
	return s.fail(c, true, faults)
}

func (s *injector) fail(c slacktest.Call, after bool, faults []*slacktest.Fault) *slacktest.Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hook != nil && c.Method == postMessage && after == s.afterPost {
		if s.posts--; s.posts <= 0 {
			s.hook()
			s.hook = nil
			return nil
		}
	}
	if roll := s.random.Float64(); roll >= s.rate || after && roll >= s.rate/2 {
		return nil
	}
	s.faults++
	return faults[s.random.IntN(len(faults))]
}

func (s *injector) setRate(rate float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rate = rate
}

// onPost runs a hook within the nth post from now, before Slack takes it or after.
// It calls feed meanwhile, which may send cards for the purpose.
func (s *injector) onPost(t *testing.T, n int, after bool, hook, feed func()) {
	t.Helper()
	done := make(chan struct{})
	s.mu.Lock()
	s.posts, s.afterPost, s.hook = n, after, func() {
		hook()
		close(done)
	}
	s.mu.Unlock()
	until(t, "the service posts", func() bool {
		select {
		case <-done:
			return true
		default:
			feed()
			return false
		}
	})
}

func injectFaults(s *channelView) *injector {
	b := &injector{random: rand.New(rand.NewPCG(*seed, 1))}
	s.slack.Before(b.before)
	s.slack.After(b.after)
	return b
}

// singleService returns one service with its embedded NATS, and agents for it.
func singleService(t *testing.T, s *channelView) (*process, *agents) {
	service := serve(t, "handoff", config(s.slack, s.slack.APIURL()))
	return service, newAgents(t, func(int) string { return service.addresses().HTTP }, func() string { return service.addresses().NATS })
}

// TestCrashes kills the service at random moments while Slack fails in every way.
func TestCrashes(t *testing.T) {
	long(t)
	s := newChannelView(t)
	s.slack.OmitBlocksFromHistory()
	injector, random := injectFaults(s), rand.New(rand.NewPCG(*seed, 2))
	service, agents := singleService(t, s)
	agents.claimEvery = 10
	pause := func(limit time.Duration) { <-time.After(time.Duration(random.Int64N(int64(limit)))) }

	var firstPost, caughtUp []time.Duration
	sent, killed, deadline := 0, 0, time.Now().Add(*budget)
	for ; ; killed++ {
		last := killed == *kills || time.Now().After(deadline)
		// In some runs Slack is well until the backlog is out, to time the recovery alone.
		var backlog []string
		timed := killed%5 == 4 || last
		injector.setRate(0.08)
		if timed {
			backlog = agents.marks()
			injector.setRate(0)
		}
		began, posts := time.Now(), len(s.slack.Posts())
		service.start()
		if timed {
			s.await(t, backlog...)
			caughtUp = append(caughtUp, time.Since(began))
		}
		share := *cards*(killed+1)/(*kills+1) - sent
		for range share {
			agents.send()
		}
		sent += share
		if last {
			break
		}
		if killed%100 == 99 {
			t.Logf("%s: %d kills, %d cards", time.Now().Format(time.TimeOnly), killed, sent)
		}
		injector.setRate(0.08)
		switch moment := random.IntN(10); {
		case moment < 1: // while it starts
			pause(200 * time.Millisecond)
		case moment < 2: // in an outage
			injector.setRate(1)
			service.awaitReady()
			pause(3 * time.Second)
		case moment < 4: // at any point of its work
			service.awaitReady()
			pause(2500 * time.Millisecond)
		default: // with a post on its way, or taken and without a receipt
			injector.onPost(t, 1+random.IntN(max(1, share/2)), moment >= 6, service.kill, func() {})
		}
		service.kill()
		// A post that was on its way at the last kill is not this run's.
		if i := slices.IndexFunc(s.slack.Posts()[posts:], func(m slacktest.Message) bool { return m.At.Sub(began) > 50*time.Millisecond }); i >= 0 {
			firstPost = append(firstPost, s.slack.Posts()[posts+i].At.Sub(began))
		}
	}

	service.awaitReady()
	accepted := agents.finish()
	log := awaitLog(t, service.addresses().HTTP, len(accepted))
	b := reconcile(accepted, log, s)
	b.report(t)
	if len(b.duplicates) > 0 || len(accepted) != sent {
		t.Errorf("%d cards of %d were accepted, and %d were posted twice", len(accepted), sent, len(b.duplicates))
	}
	service.checkOutput()
	injector.setRate(0)
	t.Logf("seed %d: %d kills, %d failed calls, %d claims, %d events sent again, %d messages found by a look-up",
		*seed, killed, injector.faults, log.types[state.Claimed], log.types[state.Duplicate], log.found)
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
// post and its receipt duplicates the card, and a card that nobody sent is missed.
func TestTheReconciliationSeesDuplicatesAndLosses(t *testing.T) {
	s := newChannelView(t)
	s.slack.SetScopes("chat:write")
	service, agents := singleService(t, s)
	service.start()
	injectFaults(s).onPost(t, 1, true, service.kill, sync.OnceFunc(func() { agents.send() }))
	service.start()
	service.awaitReady()
	accepted := agents.finish()
	log := awaitLog(t, service.addresses().HTTP, 1)
	if b := reconcile(accepted, log, s); len(b.duplicates) != 1 || len(b.faults) > 0 {
		t.Errorf("got %s and the faults %q, want one duplicate", b, b.faults)
	}
	accepted[mark(1)] = false
	if b := reconcile(accepted, log, s); len(b.faults) == 0 {
		t.Errorf("got %s and no fault, though a card was lost", b)
	}
}
