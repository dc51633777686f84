package state

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

func revisionRecord(t Type, n int) *Record {
	return &Record{Head: Head{Type: t, Revision: n, Impact: card.ImpactNone}, Body: &Body{
		Card: &card.Card{Goal: "secret goal"}, Snapshot: &card.Snapshot{Fingerprint: "f"}, Routing: &Routing{To: []string{"a"}},
	}}
}

func actRecord(t Type, revision int) *Record {
	return &Record{Head: Head{Type: t, Revision: revision, Actor: ParseActor("anna"), Decision: card.DecisionContinue}, Body: &Body{Note: "secret note"}}
}

// foldAll numbers records from 1, chains them, and folds them.
func foldAll(records ...*Record) *Case {
	c := &Case{}
	for i, r := range records {
		r.Subject, r.Seq, r.Previous = "id", uint64(i+1), uint64(i)
		c = c.Fold(r)
	}
	return c
}

func TestARevisionClearsTheClaimAndKeepsTheAnswerApart(t *testing.T) {
	c := foldAll(revisionRecord(Opened, 1), actRecord(Claimed, 1), actRecord(Resolved, 1), revisionRecord(Revised, 2))
	if c.State != card.StateOpen || !c.Owner.IsZero() || c.Answer != nil || c.AnswerTo(2) != nil || c.AnswerTo(1).Note != "secret note" {
		t.Errorf("got %+v", c)
	}
}

func TestPositionsCompareOnlyWithinOneIntake(t *testing.T) {
	at := func(position string) *Record { return &Record{Head: Head{Type: Duplicate, Position: position}} }
	c := foldAll(at("20-7"), at("20-5"), at(""))
	if c.LatestIn("20-6") != "20-7" || c.LatestIn("10-1") != "" {
		t.Errorf("the position is %s", c.Position)
	}
	if c = foldAll(at("20-7"), at("10-2")); c.LatestIn("10-1") != "10-2" {
		t.Errorf("beside an older intake, the position is %s", c.Position)
	}
}

func TestACopyOfAnAnswerAnswersNothing(t *testing.T) {
	answer := actRecord(Resolved, 1)
	c := foldAll(revisionRecord(Opened, 1), answer, revisionRecord(Revised, 2))
	replayed := *answer
	replayed.Seq = 4
	if c = c.Fold(&replayed); c.State != card.StateOpen || c.Seq != 4 {
		t.Errorf("got %+v", c)
	}
}

func TestAFoldEndsTheSameWithOrWithoutErasedBodies(t *testing.T) {
	history := func() []*Record {
		return []*Record{
			revisionRecord(Opened, 1),
			{Head: Head{Type: Delivered}, Body: &Body{Delivery: &Delivery{To: "a", Notification: 1, Shown: 1, Root: true, Editable: true, Recipients: 1, Message: notify.Ref{ID: "m"}}}},
			actRecord(Resolved, 1), revisionRecord(Revised, 2),
			{Head: Head{Type: Failed}, Body: &Body{Delivery: &Delivery{To: "a", Notification: 4, Class: "unavailable", Fallback: "b"}}},
			{Head: Head{Type: Gathered}, Body: &Body{Storm: "s", Delivery: &Delivery{To: "b", Notification: 5}}},
			actRecord(Resolved, 2),
			{Head: Head{Type: Erased}, Body: &Body{}},
		}
	}
	headsOnly := history()
	for _, r := range headsOnly {
		if r.Type.Erasable() {
			r.Body = nil
		}
	}
	live := foldAll(history()...)
	if diff := cmp.Diff(live, foldAll(headsOnly...)); diff != "" {
		t.Error(diff)
	}
	if live.Summary.Title != "" || live.Answer.Note != "" || live.Earlier[0].Note != "" || !live.Outdated(live.Messages[0]) {
		t.Errorf("text is left, or the message is not to be edited: %+v", live)
	}
}

func TestACardWithAHoleTakesNoApprovalAndNoConsume(t *testing.T) {
	fold := func(heads ...Head) *Case {
		c := new(Case).Fold(&Record{Head: Head{Type: Opened, Subject: "id", Revision: 1, Impact: card.ImpactNone}, Body: &Body{}, Seq: 1})
		for i, head := range heads {
			head.Subject, head.Revision = "id", 1
			c = c.Fold(&Record{Head: head, Body: &Body{}, Seq: uint64(10 * (i + 1))})
		}
		return c
	}
	approve, consume := Act{Verb: Resolve, Decision: card.DecisionContinue, Revision: 1}, Act{Verb: Consume, Revision: 1, Key: "key"}
	approved := Head{Type: Resolved, Decision: card.DecisionContinue, Previous: 1}
	for name, tt := range map[string]struct {
		c       *Case
		act     Act
		refused bool
	}{
		"whole":                   {fold(Head{Type: Duplicate, Previous: 1}), approve, false},
		"a record is skipped":     {fold(Head{Type: Duplicate, Previous: 5}), approve, true},
		"a marker":                {fold(Head{Type: Lost}, Head{Type: Duplicate, Previous: 10}), approve, true},
		"a reject":                {fold(Head{Type: Lost}), Act{Verb: Resolve, Decision: card.DecisionReject, Revision: 1}, false},
		"whole and approved":      {fold(approved), consume, false},
		"lost after the approval": {fold(approved, Head{Type: Lost}), consume, true},
	} {
		if _, err := tt.c.Decide(tt.act); (err != nil) != tt.refused || tt.refused && (!errors.Is(err, ErrDamaged) || tt.c.Continuable()) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
