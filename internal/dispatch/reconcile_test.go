package dispatch

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

// archive is a channel of which only the history is used.
type archive struct {
	notify.Editor
	err      error
	takes    time.Duration
	searches int
}

func (a *archive) Find(context.Context, notify.Ref, time.Time) (map[string]notify.Ref, error) {
	a.searches++
	time.Sleep(a.takes)
	return map[string]notify.Ref{"card.tag.o1": {ID: "1"}}, a.err
}

func TestOneSearchServesTheSendsThatItCovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, now := &archive{}, time.Now()
		h := &history{editor: a, now: time.Now, searches: map[notify.Ref]search{}}
		for i, step := range []struct {
			unconfirmedSend
			searches int
		}{
			{unconfirmedSend{now, now}, 1},
			{unconfirmedSend{now.Add(-time.Second), now}, 1},
			{unconfirmedSend{now.Add(-time.Hour), now}, 2},
			{unconfirmedSend{now, now.Add(time.Second)}, 3},
		} {
			sleep(t.Context(), time.Until(step.visibleAt))
			if found, err := h.find(t.Context(), notify.Ref{}, step.unconfirmedSend); err != nil || len(found["card"]) != 1 || a.searches != step.searches {
				t.Errorf("send %d: found %v, %v, after %d searches", i, found, err, a.searches)
			}
		}
	})
}

func TestASlowSearchServesAWholeBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, crash := &archive{takes: 2 * searchTTL}, time.Now()
		h := &history{editor: a, now: time.Now, searches: map[notify.Ref]search{}}
		for range 300 {
			if _, err := h.find(t.Context(), notify.Ref{}, unconfirmedSend{crash, crash}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
		if a.searches != 1 {
			t.Errorf("300 sends took %d searches", a.searches)
		}
	})
}

func TestFailingSearchesDelayAMessageUntilTheTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		err      error
		delayed  time.Duration
		searches int
	}{
		"no scope":     {failure(notify.BadCredentials, 0), 0, 1},
		"down":         {failure(notify.Unavailable, 0), searchTimeout + time.Second, 32},
		"unclassified": {errors.New("broken"), searchTimeout + time.Second, 32},
		"rate limited": {failure(notify.Unavailable, time.Minute), searchTimeout + time.Second, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			a, began := &archive{err: test.err}, time.Now()
			h := &history{editor: a, now: time.Now, searches: map[notify.Ref]search{}}
			for ; ; sleep(t.Context(), time.Second) {
				if _, err := h.find(t.Context(), notify.Ref{}, unconfirmedSend{began, began}); h.retryable(err) == nil {
					break
				}
			}
			if time.Since(began) != test.delayed || a.searches != test.searches {
				t.Errorf("%s: delayed for %s over %d searches, want %s and %d", name, time.Since(began), a.searches, test.delayed, test.searches)
			}
		})
	}
}
