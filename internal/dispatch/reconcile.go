package dispatch

import (
	"context"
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
	// visibilityDelay is how long a post may take to show in the channel's history.
	visibilityDelay = 1500 * time.Millisecond
	// searchMargin widens a search, to serve other jobs too and to allow for clock skew.
	searchMargin = 30 * time.Second
	// searchTimeout is how long failing searches may delay a message. After that, a
	// duplicate is the lesser harm.
	searchTimeout = 30 * time.Second
	// searchTTL is how long a result is kept after its last use. Counted from the
	// search's start, a slow search would serve a single job and then be made again.
	searchTTL = time.Minute
)

// unconfirmedSend says that a message may have been sent, at since or later, and has
// no receipt. A search that begins after visibleAt would find it.
type unconfirmedSend struct{ since, visibleAt time.Time }

func (u unconfirmedSend) exists() bool { return !u.since.IsZero() }

// history searches a destination for unconfirmed sends, and caches the results.
type history struct {
	editor notify.Editor
	now    func() time.Time

	mu       sync.Mutex
	searches map[notify.Ref]search
	// err is that of the last search. None is made before retryAfter, and none before
	// backoffUntil unless a message is about to be sent without one.
	err                                    *notify.Error
	failingSince, retryAfter, backoffUntil time.Time
}

type search struct {
	since, began, used time.Time
	found              messagesByCase
}

// messagesByCase holds messages by their case's id, then by their notice's key.
type messagesByCase map[string]map[string]notify.Ref

// find returns the messages of a thread, or of the channel, from the time of a send.
func (h *history) find(ctx context.Context, thread notify.Ref, send unconfirmedSend) (messagesByCase, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	maps.DeleteFunc(h.searches, func(_ notify.Ref, s search) bool { return now.Sub(s.used) > searchTTL })
	if s, ok := h.searches[thread]; ok && !s.since.After(send.since) && !s.began.Before(send.visibleAt) {
		s.used = now
		h.searches[thread] = s
		return s.found, nil
	}
	backingOff := now.Before(h.retryAfter) || now.Before(h.backoffUntil) && !h.unreadable()
	if h.err != nil && backingOff {
		return nil, h.err
	}
	s := search{since: send.since.Add(-searchMargin), began: now, found: messagesByCase{}}
	refs, err := h.editor.Find(ctx, thread, s.since)
	if err != nil && classify(err).Class != notify.Gone {
		if h.err == nil || now.Sub(h.backoffUntil) > resetAfter {
			h.failingSince = now
		}
		h.err = classify(err)
		h.retryAfter, h.backoffUntil = h.now().Add(h.err.RetryAfter), h.now().Add(firstBackoff)
		return nil, h.err
	}
	for key, ref := range refs {
		id, _, _ := strings.Cut(key, ".")
		if s.found[id] == nil {
			s.found[id] = map[string]notify.Ref{}
		}
		s.found[id][key] = ref
	}
	s.used = h.now()
	h.searches[thread], h.err = s, nil
	return s.found, nil
}

// unreadable reports whether searches have failed permanently, or for too long.
func (h *history) unreadable() bool {
	return h.err != nil && (h.err.Class.Permanent() || h.now().Sub(h.failingSince) > searchTimeout)
}

// retryable returns a search's error, or nil if the message should go out regardless.
// Each send still tries a search first, so that the end of an outage duplicates nothing.
func (h *history) retryable(err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unreadable() {
		return nil
	}
	return err
}

// sentWithoutSearch notes that a post succeeded where a search failed. If the token
// lacks the scope, a search for each message would only use up the rate limit.
func (h *history) sentWithoutSearch() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err != nil && h.err.Class.Permanent() && h.now().After(h.retryAfter) {
		h.retryAfter = h.now().Add(searchTTL)
	}
}

// findEarlierSend returns the message of an unconfirmed send of this notice, if there
// is one. If it finds only another message of the case, the step must be planned again.
func (a *attempt) findEarlierSend(ctx context.Context, n notify.Notice) (sent notify.Ref, stalePlan bool, err error) {
	if !a.unconfirmed.exists() {
		return sent, false, nil
	}
	roots, err := a.history.find(ctx, notify.Ref{}, a.unconfirmed)
	sent = roots[a.c.ID][n.Key]
	if err == nil && sent.ID == "" && n.Thread.ID != "" {
		var replies messagesByCase
		replies, err = a.history.find(ctx, n.Thread, a.unconfirmed)
		sent = replies[a.c.ID][n.Key]
	}
	if err != nil {
		return sent, false, a.history.retryable(err)
	}
	added, err := a.addReceipts(ctx, a.c.ID, roots[a.c.ID])
	if err == nil && sent.ID == "" {
		a.unconfirmed = unconfirmedSend{}
	}
	return sent, added && sent.ID == "", err
}

// reconcile searches for an unconfirmed send that will not be retried, because the card
// was erased, joined a storm or went to a fallback. The message still needs its edits.
func (a *attempt) reconcile(ctx context.Context) error {
	found, err := a.history.find(ctx, notify.Ref{}, a.unconfirmed)
	if err != nil && !classify(err).Class.Permanent() {
		return err
	}
	if a.c.ID != allCases {
		found = messagesByCase{a.c.ID: found[a.c.ID]}
	}
	for id, messages := range found {
		if _, err := a.addReceipts(ctx, id, messages); err != nil {
			return err
		}
	}
	a.unconfirmed = unconfirmedSend{}
	return nil
}

// addReceipts writes the missing receipts of a case's top-level messages.
func (a *attempt) addReceipts(ctx context.Context, id string, messages map[string]notify.Ref) (added bool, err error) {
	for key, ref := range messages {
		seq, err := strconv.ParseUint(strings.TrimPrefix(key, id+a.keyTag+rootMark), 10, 64)
		if err != nil {
			continue // A reply, or another destination's.
		}
		// What it shows is unknown, but no older than its notification.
		d := &state.Delivery{
			To: a.dest.Name, Recipient: a.address, Notification: seq, Shown: seq, Message: ref,
			Root: true, Editable: true, Recipients: len(a.recipients), Found: true,
		}
		_, err = a.Service.Update(ctx, access.System, id, func(c *state.Case) (*state.Record, error) {
			if fromAnotherLog := c.Kind == "" || seq > c.Progress(); fromAnotherLog || c.Has(d) {
				return nil, nil
			}
			added = true
			return c.NewRecord(state.Delivered, &state.Body{Delivery: d}), nil
		})
		if err != nil {
			return added, err
		}
	}
	return added, nil
}
