package index

import (
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/journal"
)

func TestAnEarlyWithdrawalSparesALaterPlea(t *testing.T) {
	x, cases := tallied(t, time.Now(), 0), map[string]*journal.Case{}
	for i, head := range []journal.Head{
		{Type: journal.Withdrawn, Subject: "w1", Target: "e1"},
		{Type: journal.Opened, Subject: "retried", EventKey: "e1"},
		{Type: journal.Duplicate, Subject: "retried", EventKey: "e1"},
		{Type: journal.Withdrawn, Subject: "w2", Target: "e2"},
		{Type: journal.Opened, Subject: "asked again", EventKey: "e2"},
		{Type: journal.Duplicate, Subject: "asked again", EventKey: "e3"},
	} {
		before := cases[head.Subject]
		if before == nil {
			before = &journal.Case{}
		}
		head.Previous, head.Revision, head.ContentKey = before.Seq, 1, "content"
		r := &journal.Record{Head: head, Body: &journal.Body{}, Seq: uint64(i + 1)}
		cases[r.Subject] = before.Fold(r)
		x.next.add(r, before, []*journal.Case{cases[r.Subject]})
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
