package dispatch

import (
	"errors"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// situation is the input of the planner: at first, a card that was routed just now to
// a channel that can edit and has a fallback.
type situation struct {
	planner
	job *job
	c   *state.Case
	now time.Time
}

func newSituation(addresses ...string) *situation {
	s := &situation{now: time.Unix(1e9, 0)}
	s.planner = newPlanner(Destination{Name: "oncall", Channel: &archive{}, Recipients: addresses, Senders: 1, Fallback: "backup", FallbackAfter: time.Minute})
	s.storms = &stormDetector{}
	s.job = s.recipients[0].job("id")
	s.job.notification, s.job.plannedAt = 1, s.now
	s.c = &state.Case{ID: "id", Kind: state.KindCard, State: card.StateOpen, Version: 1, Notable: 1,
		Notifications: []state.Notification{{To: "oncall", Purpose: notify.Routed, Seq: 1, At: s.now}}}
	return s
}

type change = func(*situation)

func delivered(s *situation) {
	s.c.Notifications[0].Done = true
	s.c.Messages = []state.Message{{To: "oncall", Ref: notify.Ref{Channel: "C1", ID: "1"}, Editable: true, Shown: 1, FollowedUp: 1}}
}

func claimed(s *situation) { s.c.State, s.c.Version, s.c.Notable = card.StateClaimed, 2, 2 }

func edited(s *situation) { s.c.Messages[0].Shown = s.c.Version }

func revised(s *situation) { s.c.Notifications[0].Done, s.c.Version, s.c.Notable = false, 2, 2 }

func purpose(p notify.Purpose) change {
	return func(s *situation) { s.c.Notifications[0].Done, s.c.Notifications[0].Purpose = false, p }
}

func failed(k kind, class notify.Class) change {
	return func(s *situation) { s.job.scheduleRetry(k, s.now, failure(class, 0)) }
}

func recorded(address string, class notify.Class) change {
	return func(s *situation) {
		n := &s.c.Notifications[0]
		n.Failures, n.FailedAt = append(n.Failures, state.Failure{Recipient: address, Class: string(class)}), s.now
	}
}

func after(d time.Duration) change { return func(s *situation) { s.now = s.now.Add(d) } }

func TestPlan(t *testing.T) {
	const nothing = kinds
	down := []change{failed(post, notify.Unavailable), recorded("", notify.Unavailable)}
	for name, test := range map[string]struct {
		addresses []string
		changes   []change
		kind      kind
		// inThread is whether the step names an earlier message.
		inThread bool
		fallback string
	}{
		"a new card is posted":                  {kind: post},
		"a delivered card needs nothing":        {changes: []change{delivered}, kind: nothing},
		"a change is edited in first":           {changes: []change{delivered, claimed}, kind: edit, inThread: true},
		"and then followed up":                  {changes: []change{delivered, claimed, edited}, kind: followUp, inThread: true},
		"a failing edit lets the reply pass":    {changes: []change{delivered, claimed, failed(edit, notify.Unavailable)}, kind: followUp, inThread: true},
		"a revision waits for its edit":         {changes: []change{delivered, revised, failed(edit, notify.Unavailable)}, kind: edit, inThread: true},
		"and then replies":                      {changes: []change{delivered, revised, edited}, kind: post, inThread: true},
		"or is posted anew after the timeout":   {changes: []change{delivered, revised, after(editTimeout + 1)}, kind: post},
		"or at once if it can never be edited":  {changes: []change{delivered, revised, failed(edit, notify.BadContent)}, kind: post},
		"an escalation is a new message":        {changes: []change{delivered, purpose(notify.Escalation)}, kind: post},
		"a claim holds an escalation back":      {changes: []change{purpose(notify.Escalation), claimed}, kind: nothing},
		"a reminder is a reply":                 {changes: []change{delivered, claimed, edited, purpose(notify.Reminder)}, kind: post, inThread: true},
		"a failure is recorded":                 {changes: down[:1], kind: recordFailure},
		"once, and then retried":                {changes: append(down, after(time.Minute-1)), kind: post},
		"until the fallback is due":             {changes: append(down, after(time.Minute)), kind: recordFailure, fallback: "backup"},
		"a permanent failure falls back":        {changes: []change{failed(post, notify.BadCredentials)}, kind: recordFailure, fallback: "backup"},
		"a reminder never falls back":           {changes: []change{claimed, purpose(notify.Reminder), failed(post, notify.BadCredentials)}, kind: recordFailure},
		"the fallback waits for all recipients": {addresses: []string{"a", "b"}, changes: []change{failed(post, notify.BadDestination)}, kind: recordFailure},
		"and comes with the last one's failure": {
			addresses: []string{"a", "b"}, changes: []change{recorded("b", notify.BadDestination), failed(post, notify.BadDestination)},
			kind: recordFailure, fallback: "backup",
		},
		"a removed recipient is given up": {addresses: []string{"a"}, changes: []change{delivered, claimed}, kind: giveUp},
		"an unconfirmed send is reconciled": {
			changes: []change{delivered, func(s *situation) { s.job.unconfirmed.since = s.now }}, kind: reconcile,
		},
	} {
		s := newSituation(test.addresses...)
		for _, change := range test.changes {
			change(s)
		}
		got, ok := s.plan(s.job, s.c, s.now)
		if !ok {
			got = step{kind: nothing}
		}
		if got.kind != test.kind || (got.message != nil) != test.inThread || got.fallback != test.fallback {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnUnclassifiedErrorIsAFailure(t *testing.T) {
	for _, cause := range []error{errors.New("broken"), &notify.Error{Err: errors.New("broken")}} {
		var counted notify.Class
		d := &Dispatcher{Count: func(_ string, class notify.Class) { counted = class }}
		a := &attempt{worker: &worker{Dispatcher: d, lease: &lease{renewed: time.Now()}}}
		// The worker retries, records and falls back on exactly the errors of this type.
		got, ok := errors.AsType[*notify.Error](a.call(func() error { return cause }))
		if !ok || got.Class != notify.Doubtful || counted != notify.Doubtful || a.accepted {
			t.Errorf("%T: got %v, counted as %q, accepted %t", cause, got, counted, a.accepted)
		}
	}
}
