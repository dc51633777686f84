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
	for failures, most := range map[int]time.Duration{1: firstBackoff, 2: 2 * firstBackoff, 6: maxBackoff, 1000: maxBackoff} {
		seen := map[time.Duration]bool{}
		for range 100 {
			delay := backoff(failures, maxBackoff)
			if seen[delay] = true; delay < most/2 || delay > most {
				t.Fatalf("after %d failures the delay is %s, want %s to %s", failures, delay, most/2, most)
			}
		}
		if len(seen) == 1 {
			t.Errorf("after %d failures the delay never varies", failures)
		}
	}
}

func TestTheBreakerKeepsToTheRateLimit(t *testing.T) {
	b, now := breaker{rateLimit: rate.NewLimiter(1, 1), maxInFlight: 4}, time.Now()
	first, _ := b.acquire(now)
	second, retry := b.acquire(now)
	third, _ := b.acquire(retry)
	if !first || second || !third || retry.Sub(now) != time.Second {
		t.Errorf("admitted %t, %t and, %s later, %t", first, second, retry.Sub(now), third)
	}
}

func TestATrippedBreakerLetsOneProbeThroughEvenPastAHungAttempt(t *testing.T) {
	b, now := breaker{maxInFlight: 4}, time.Now()
	b.acquire(now)
	b.acquire(now)
	b.release()
	b.failed("a", now, now, failure(notify.Unavailable, 30*time.Second))
	if ok, retry := b.acquire(now.Add(29 * time.Second)); ok || retry.Sub(now) != 30*time.Second {
		t.Errorf("within Retry-After: admitted %t, retry after %s", ok, retry.Sub(now))
	}
	probe, _ := b.acquire(now.Add(30 * time.Second))
	another, _ := b.acquire(now.Add(30 * time.Second))
	if !probe || another {
		t.Errorf("after Retry-After: admitted %t and %t, want the first alone", probe, another)
	}
}

func TestWhenFailuresCountAsAnOutage(t *testing.T) {
	for name, test := range map[string]struct {
		failing       []string // a case fails each second, from zero
		class         notify.Class
		queued, asked time.Duration
		down          bool
	}{
		"a brief failure":     {[]string{"a", "b"}, notify.Unavailable, 0, time.Second, false},
		"an outage":           {[]string{"a", "b", "a"}, notify.Unavailable, 0, 3 * time.Second, true},
		"a permanent failure": {[]string{"a", "b"}, notify.BadCredentials, 0, time.Second, true},
		"one bad card":        {[]string{"a", "a", "a", "a"}, notify.Doubtful, 0, 3 * time.Second, false},
		"an outage long past": {[]string{"a", "b", "a"}, notify.BadDestination, time.Hour, time.Hour, false},
	} {
		b, zero := breaker{maxInFlight: 1}, time.Now()
		for i, id := range test.failing {
			at := zero.Add(time.Duration(i) * time.Second)
			b.failed(id, at, at, failure(test.class, 0))
		}
		if down := b.outage(zero.Add(test.queued), zero.Add(test.asked)) != nil; down != test.down {
			t.Errorf("%s: down is %t", name, down)
		}
	}
}
