package dispatch

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/notify"
)

func failure(class notify.Class, retryAfter time.Duration) *notify.Error {
	return &notify.Error{Class: class, RetryAfter: retryAfter, Err: errors.New(string(class))}
}

func TestBackoffGrowsToItsCapWithJitter(t *testing.T) {
	for failures, most := range map[int]time.Duration{1: firstPause, 2: 2 * firstPause, 6: maxPause, 1000: maxPause} {
		seen := map[time.Duration]bool{}
		for range 100 {
			pause := backoff(failures, maxPause)
			if seen[pause] = true; pause < most/2 || pause > most {
				t.Fatalf("after %d failures the pause is %s, want %s to %s", failures, pause, most/2, most)
			}
		}
		if len(seen) == 1 {
			t.Errorf("after %d failures the pause never varies", failures)
		}
	}
}

func TestAGateKeepsItsPace(t *testing.T) {
	g, now := gate{limiter: rate.NewLimiter(1, 1), senders: 4}, time.Now()
	first, _ := g.admit(now)
	second, retry := g.admit(now)
	third, _ := g.admit(retry)
	if !first || second || !third || retry.Sub(now) != time.Second {
		t.Errorf("admitted %t, %t and, %s later, %t", first, second, retry.Sub(now), third)
	}
}

func TestAFailingGateLetsOneProbeThroughEvenPastAHungAttempt(t *testing.T) {
	g, now := gate{senders: 4}, time.Now()
	g.admit(now)
	g.admit(now)
	g.leave()
	g.failed("a", now, now, failure(notify.Unavailable, 30*time.Second))
	if ok, retry := g.admit(now.Add(29 * time.Second)); ok || retry.Sub(now) != 30*time.Second {
		t.Errorf("within Retry-After: admitted %t, retry after %s", ok, retry.Sub(now))
	}
	probe, _ := g.admit(now.Add(30 * time.Second))
	another, _ := g.admit(now.Add(30 * time.Second))
	if !probe || another {
		t.Errorf("after Retry-After: admitted %t and %t, want the first alone", probe, another)
	}
}

func TestWhenAGateCountsAsDown(t *testing.T) {
	for name, test := range map[string]struct {
		failing        []string // a case fails each second, from zero
		class          notify.Class
		ordered, asked time.Duration
		down           bool
	}{
		"a hiccup":            {[]string{"a", "b"}, notify.Unavailable, 0, time.Second, false},
		"an outage":           {[]string{"a", "b", "a"}, notify.Unavailable, 0, 3 * time.Second, true},
		"a permanent failure": {[]string{"a", "b"}, notify.BadCredentials, 0, time.Second, true},
		"one bad card":        {[]string{"a", "a", "a", "a"}, notify.Doubtful, 0, 3 * time.Second, false},
		"an outage long past": {[]string{"a", "b", "a"}, notify.BadDestination, time.Hour, time.Hour, false},
	} {
		g, zero := gate{senders: 1}, time.Now()
		for i, id := range test.failing {
			at := zero.Add(time.Duration(i) * time.Second)
			g.failed(id, at, at, failure(test.class, 0))
		}
		if down := g.down(zero.Add(test.ordered), zero.Add(test.asked)) != nil; down != test.down {
			t.Errorf("%s: down is %t", name, down)
		}
	}
}
