package index

import (
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
)

func TestAnEarlyWithdrawalSparesALaterPlea(t *testing.T) {
	x, cases := tallied(t, time.Now(), 0), map[string]*state.Case{}
	for i, head := range []state.Head{
		{Type: state.Withdrawn, Subject: "w1", Target: "e1"},
		{Type: state.Opened, Subject: "retried", EventKey: "e1"},
		{Type: state.Duplicate, Subject: "retried", EventKey: "e1"},
		{Type: state.Withdrawn, Subject: "w2", Target: "e2"},
		{Type: state.Opened, Subject: "asked again", EventKey: "e2"},
		{Type: state.Duplicate, Subject: "asked again", EventKey: "e3"},
	} {
		before := cases[head.Subject]
		if before == nil {
			before = &state.Case{}
		}
		head.Previous, head.Revision, head.ContentKey = before.Seq, 1, "content"
		r := &state.Record{Head: head, Body: &state.Body{}, Seq: uint64(i + 1)}
		cases[r.Subject] = before.Fold(r)
		x.next.add(r, before, []*state.Case{cases[r.Subject]})
	}
	if err := x.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	got, err := x.Overtaken(t.Context())
	if err != nil || len(got) == 0 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for _, s := range got {
		if s.Card != "retried" {
			t.Errorf("the card %q would be withdrawn", s.Card)
		}
	}
}
