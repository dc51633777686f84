package dispatch

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// settleTime lets a post that was under way show up before it is looked for.
	settleTime = 1500 * time.Millisecond
	// lookBack makes one look-up cover earlier doubts too, and another replica's clock.
	lookBack = 30 * time.Second
	// lookupPatience is how long failing look-ups may hold a message back. After
	// that, sending twice is the lesser harm.
	lookupPatience = 30 * time.Second
	lookupLife     = time.Minute
)

// errBlind means that a doubt cannot be resolved, and must hold nothing back.
var errBlind = errors.New("the destination's history cannot be read")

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

	mu      sync.Mutex
	lookups map[notify.Ref]lookup
	// err is that of the last look-up. Until held, none is made at all; until
	// paused, none unless a message is about to be sent regardless.
	err                        *notify.Error
	failingSince, held, paused time.Time
}

type lookup struct {
	since, began time.Time
	// found holds messages by their case, then by their key.
	found map[string]map[string]notify.Ref
}

// find returns what a thread, or the channel, holds of the messages in doubt.
func (f *finder) find(ctx context.Context, thread notify.Ref, d doubt) (map[string]map[string]notify.Ref, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(f.lookups, func(_ notify.Ref, l lookup) bool { return now.Sub(l.began) > lookupLife })
	if l, ok := f.lookups[thread]; ok && !l.since.After(d.since) && !l.began.Before(d.settled) {
		return l.found, nil
	}
	if f.err != nil && (now.Before(f.held) || now.Before(f.paused) && !f.blind(now)) {
		return nil, f.err
	}
	l := lookup{since: d.since.Add(-lookBack), began: now, found: map[string]map[string]notify.Ref{}}
	refs, err := f.editor.Find(ctx, thread, l.since)
	if failure, ok := errors.AsType[*notify.Error](err); ok && failure.Class != notify.Gone {
		if f.err == nil || now.Sub(f.paused) > forgetAfter {
			f.failingSince = now
		}
		f.err, f.held, f.paused = failure, time.Now().Add(failure.RetryAfter), time.Now().Add(firstPause)
		return nil, failure
	}
	for key, ref := range refs {
		id, _, _ := strings.Cut(key, ".")
		if l.found[id] == nil {
			l.found[id] = map[string]notify.Ref{}
		}
		l.found[id][key] = ref
	}
	f.lookups[thread], f.err = l, nil
	return l.found, nil
}

func (f *finder) blind(now time.Time) bool {
	return f.err != nil && (f.err.Class.Permanent() || now.Sub(f.failingSince) > lookupPatience)
}

// holdBack returns a look-up's error, or errBlind once waiting is futile. Each
// send still follows a fresh look, so that the end of an outage doubles nothing.
func (f *finder) holdBack(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blind(time.Now()) {
		return errBlind
	}
	return err
}

// sentBlind notes that a post went through where a look-up did not. If the token
// lacks the scope, asking again for each message would only use up the rate.
func (f *finder) sentBlind() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil && f.err.Class.Permanent() && time.Now().After(f.held) {
		f.held = time.Now().Add(lookupLife)
	}
}

// resolve ends the job's doubt about a notice. It returns the message if that was
// sent, and else whether it came upon another, which may change what is to be sent.
func (a *attempt) resolve(ctx context.Context, n notify.Notice) (sent notify.Ref, other bool, err error) {
	found, err := a.finder.find(ctx, notify.Ref{}, a.doubt)
	if err != nil {
		return sent, false, a.finder.holdBack(err)
	}
	if sent = found[a.c.ID][n.Key]; sent.ID == "" && n.Thread.ID != "" {
		replies, err := a.finder.find(ctx, n.Thread, a.doubt)
		if err != nil {
			return sent, false, a.finder.holdBack(err)
		}
		sent = replies[a.c.ID][n.Key]
	}
	if other, err = a.adopt(ctx, a.c.ID, found[a.c.ID]); err == nil && sent.ID == "" {
		a.doubt = doubt{}
	}
	return sent, other, err
}

// look ends a doubt that no send will: the card was erased, gathered or told by a
// fallback meanwhile. A message that did go out must still be kept up to date.
func (a *attempt) look(ctx context.Context) error {
	found, err := a.finder.find(ctx, notify.Ref{}, a.doubt)
	if failure, ok := errors.AsType[*notify.Error](err); ok && !failure.Class.Permanent() {
		return err
	}
	if a.c.ID != anyCase {
		found = map[string]map[string]notify.Ref{a.c.ID: found[a.c.ID]}
	}
	for id, messages := range found {
		if _, err := a.adopt(ctx, id, messages); err != nil {
			return err
		}
	}
	a.doubt = doubt{}
	return nil
}

// adopt writes the missing receipts of a case's top-level messages.
func (a *attempt) adopt(ctx context.Context, id string, messages map[string]notify.Ref) (adopted bool, err error) {
	for key, ref := range messages {
		order, err := strconv.ParseUint(strings.TrimPrefix(key, id+a.keyTag+rootMark), 10, 64)
		if err != nil {
			continue // A reply, or another destination's.
		}
		// What it shows is unknown, but no older than its order.
		d := &state.Delivery{
			To: a.dest.Name, Recipient: a.recipient, Notification: order, Shown: order, Message: ref,
			Root: true, Editable: true, Recipients: len(a.lanes), Found: true,
		}
		_, err = a.Service.Update(ctx, access.System, id, func(c *state.Case) (*state.Record, error) {
			// A message from beyond the end of the log belongs to another log.
			if c.Kind == "" || order > max(c.Seq, c.Version) || c.Has(d) {
				return nil, nil
			}
			adopted = true
			return receipt(state.Delivered, c, &state.Body{Delivery: d}), nil
		})
		if err != nil {
			return adopted, err
		}
	}
	return adopted, nil
}
