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
	err   error
	looks int
}

func (a *archive) Find(context.Context, notify.Ref, time.Time) (map[string]notify.Ref, error) {
	a.looks++
	return map[string]notify.Ref{"card.tag.o1": {ID: "1"}}, a.err
}

func TestOneLookServesTheDoubtsThatItCovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, now := &archive{}, time.Now()
		f := &finder{editor: a, lookups: map[notify.Ref]lookup{}}
		for i, step := range []struct {
			doubt
			looks int
		}{
			{doubt{now, now}, 1},
			{doubt{now.Add(-time.Second), now}, 1},
			{doubt{now.Add(-time.Hour), now}, 2},
			{doubt{now, now.Add(time.Second)}, 3},
		} {
			sleep(t.Context(), time.Until(step.settled))
			if found, err := f.find(t.Context(), notify.Ref{}, step.doubt); err != nil || len(found["card"]) != 1 || a.looks != step.looks {
				t.Errorf("doubt %d: found %v, %v, after %d looks", i, found, err, a.looks)
			}
		}
	})
}

func TestFailingLooksHoldAMessageBackOnlySoLong(t *testing.T) {
	for name, test := range map[string]struct {
		err   *notify.Error
		held  time.Duration
		looks int
	}{
		"no scope":     {failure(notify.BadCredentials, 0), 0, 1},
		"down":         {failure(notify.Unavailable, 0), lookupPatience + time.Second, 32},
		"rate limited": {failure(notify.Unavailable, time.Minute), lookupPatience + time.Second, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			a, began := &archive{err: test.err}, time.Now()
			f := &finder{editor: a, lookups: map[notify.Ref]lookup{}}
			for ; ; sleep(t.Context(), time.Second) {
				if _, err := f.find(t.Context(), notify.Ref{}, doubt{began, began}); errors.Is(f.holdBack(err), errBlind) {
					break
				}
			}
			if time.Since(began) != test.held || a.looks != test.looks {
				t.Errorf("%s: held for %s over %d looks, want %s and %d", name, time.Since(began), a.looks, test.held, test.looks)
			}
		})
	}
}
