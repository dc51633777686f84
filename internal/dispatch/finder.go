package dispatch

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// settleTime lets a post that was under way show up before it is looked for.
	settleTime = 1500 * time.Millisecond
	// clockMargin allows for the destination's clock, and another replica's.
	clockMargin = time.Minute
	// lookupPatience is how long failing look-ups may hold a message back. After
	// that, sending twice is the lesser harm.
	lookupPatience = 30 * time.Second
	lookupLife     = time.Minute
)

// doubt says that a message may have been sent. Its zero value is no doubt.
type doubt struct {
	// since is the earliest that it could have gone out, and a look-up that begins
	// after settled would see it.
	since, settled time.Time
}

// finder looks for messages that may have been sent. One look at a channel or a
// thread serves all the doubts that it covers.
type finder struct {
	editor notify.Editor

	mu           sync.Mutex
	lookups      map[notify.Ref]lookup
	failingSince time.Time
}

type lookup struct {
	since, began time.Time
	found        map[string]notify.Ref
}

// resolve reports whether a notice has been sent already. If it returns an
// error, the notice must wait.
func (f *finder) resolve(ctx context.Context, d *doubt, n notify.Notice) (notify.Ref, bool, error) {
	if d.since.IsZero() {
		return notify.Ref{}, false, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.lookups, func(_ notify.Ref, l lookup) bool { return time.Since(l.began) > lookupLife })
	l, ok := f.lookups[n.Thread]
	if !ok || l.since.After(d.since) || l.began.Before(d.settled) {
		l = lookup{since: d.since.Add(-clockMargin), began: time.Now()}
		var err error
		if l.found, err = f.editor.Find(ctx, n.Thread, l.since.Add(-clockMargin)); err != nil {
			if failure, ok := errors.AsType[*notify.Error](err); !ok || !failure.Class.Permanent() {
				return notify.Ref{}, false, f.holdBack(err)
			}
		}
		f.lookups[n.Thread], f.failingSince = l, time.Time{}
	}
	ref, found := l.found[n.Key]
	if !found {
		*d = doubt{}
	}
	return ref, found, nil
}

// holdBack returns a look-up's error until they have failed for too long. Each
// send still follows a fresh look, so that the end of an outage doubles nothing.
func (f *finder) holdBack(err error) error {
	if f.failingSince.IsZero() {
		f.failingSince = time.Now()
	}
	if time.Since(f.failingSince) > lookupPatience {
		return nil
	}
	return err
}
