package audit

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

func sequences(t *testing.T, source Source, q Query) (got []uint64) {
	t.Helper()
	check(t, source(t.Context(), q, func(r *state.Record) error {
		got = append(got, r.Seq)
		return nil
	}))
	return got
}

// streamed is a source as it is at the far end of a connection.
func streamed(source Source) Source {
	return func(ctx context.Context, q Query, visit Visit) error {
		var wire bytes.Buffer
		if err := WriteStream(ctx, &wire, nil, source, must(ParseQuery(q.Values(), time.Time{}))); err != nil {
			return err
		}
		return ReadStream(&wire, visit)
	}
}

func TestEverySourceSelectsTheSameRecords(t *testing.T) {
	r := newRig(t)
	revision := func(kind state.Type, id, agent string, c card.Card) *state.Record {
		return r.append(state.Head{Type: kind, Subject: id, Agent: agent}, state.Body{Card: &c})
	}
	act := func(kind state.Type, id, actor, from string) *state.Record {
		return r.append(state.Head{Type: kind, Subject: id, Actor: state.ParseActor(actor)}, state.Body{From: state.ParseActor(from)})
	}
	const ann = "slack:U01 (ann)"
	approval, denial := card.Reason{Code: card.CodeApprovalRequired}, card.Reason{Code: card.CodePermissionDenied}
	revision(state.Opened, "aa11", "billing", card.Card{Reason: approval, Objects: []card.Object{{Ref: "order/7"}}})
	revision(state.Opened, "aa22", "deploy", card.Card{Reason: denial, Actions: []card.Action{{Target: "order/7"}}})
	third := act(state.Claimed, "aa11", ann, "")
	act(state.Claimed, "aa11", "bob", ann)
	fifth := revision(state.Revised, "aa11", "billing", card.Card{Reason: denial, Goal: strings.Repeat("long ", bufferSize/2)})
	act(state.Resolved, "aa11", "bob", "")
	act(state.Resolved, "aa22", "annette", "")
	revision(state.Opened, "bb33", "billing", card.Card{Reason: approval})
	r.erase("bb33")

	sources := map[string]Source{"log": FromLog(r.log), "stream": streamed(FromLog(r.log)), "bundle": Bundle{Dir: r.export()}.Records}
	for _, c := range []struct {
		q    Query
		want []uint64
	}{
		{Query{}, []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
		{Query{From: 3, To: 4}, []uint64{3, 4}},
		{Query{From: 99}, nil},
		{Query{Since: third.Time, Until: fifth.Time}, []uint64{3, 4}},
		{Query{Card: "aa11"}, []uint64{1, 3, 4, 5, 6}},
		{Query{Card: "aa2"}, []uint64{2, 7}},
		{Query{Card: "bb33"}, []uint64{8, 9, 11}},
		{Query{Agent: "Billing"}, []uint64{1, 3, 4, 5, 6, 8, 9, 11}},
		{Query{Reason: card.CodeApprovalRequired}, []uint64{1, 3, 4}},
		{Query{Reason: card.CodePermissionDenied, From: 6}, []uint64{6, 7}},
		{Query{Object: "order/7"}, []uint64{1, 2, 3, 4, 7}},
		{Query{Person: "ann"}, []uint64{3, 4}},
		{Query{Person: "U01"}, []uint64{3, 4}},
		{Query{Person: "bob", Reason: card.CodePermissionDenied}, []uint64{6}},
	} {
		for name, source := range sources {
			if got := sequences(t, source, c.q); !slices.Equal(got, c.want) {
				t.Errorf("%s, %s: got %v, want %v", name, c.q.Values().Encode(), got, c.want)
			}
		}
	}
	if consumers := must(r.broker.LogStream.Info(t.Context())).State.Consumers; consumers != 0 {
		t.Errorf("the scans left %d consumers behind", consumers)
	}
}

func TestFollowGoesOnWithNewRecords(t *testing.T) {
	r := newRig(t)
	r.fill(2)
	enough := errors.New("enough")
	err := FromLog(r.log)(t.Context(), Query{Card: "card1", Follow: true}, func(record *state.Record) error {
		switch record.Seq {
		case 4:
			r.fill(2)
		case 8:
			return enough
		case 5, 6:
			t.Errorf("record %d is another card's", record.Seq)
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Error(err)
	}
}

func TestAStreamThatBreaksOffNeverPassesForWhole(t *testing.T) {
	r := newRig(t)
	r.fill(1)
	var wire bytes.Buffer
	check(t, WriteStream(t.Context(), &wire, nil, FromLog(r.log), Query{}))
	ignore := func(*state.Record) error { return nil }
	for n := range wire.Len() {
		if err := ReadStream(bytes.NewReader(wire.Bytes()[:n]), ignore); !errors.Is(err, ErrTruncated) {
			t.Fatalf("cut after %d of %d bytes: got %v", n, wire.Len(), err)
		}
	}
	f := load(r.export())
	if err := f.with(t.TempDir(), recordsFile, f.lines()[0]).Records(t.Context(), Query{}, ignore); !errors.Is(err, ErrTruncated) {
		t.Errorf("a cut bundle: got %v", err)
	}
}

func TestParseQuery(t *testing.T) {
	now := time.Date(2026, 3, 8, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"since=7d&until=90m":                "since=2026-03-01T12:00:00Z&until=2026-03-08T10:30:00Z",
		"since=2026-03-01&card=7K2M&agent=": "card=7k2m&since=2026-03-01T00:00:00Z",
		"since=2026-03-01T03:00:00%2B03:00": "since=2026-03-01T00:00:00Z",
		"since=yesterday":                   "since must be a time such as",
		"from=-1":                           "from must be a whole number",
		"from=5&to=4":                       "to must not be less than from",
		"since=1d&until=2d":                 "until must be later than since",
		"follow=true&to=4":                  "follow has no end",
		"card=>":                            "card must be a card's id",
		"persons=ann":                       "persons is not a filter",
	} {
		q, err := ParseQuery(must(url.ParseQuery(text)), now)
		got := must(url.QueryUnescape(q.Values().Encode()))
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestCSVRunsNoFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=HYPERLINK(1)":       "'=HYPERLINK(1)",
		"+1":                  "'+1",
		"-2+3":                "'-2+3",
		"@SUM(A1)":            "'@SUM(A1)",
		"\t =1":               "\t '=1",
		"＝1":                  "'＝1",
		`a;=1;"+2`:            `a;'=1;"'+2`,
		`Цена "до", a=b, 3-4`: `Цена "до", a=b, 3-4`,
	} {
		var out strings.Builder
		table := must(NewCSV(&out, "en", func(s string) string { return s }))
		check(t, table.Write(&state.Record{
			Head: state.Head{Type: state.Resolved, Subject: "12345678901e12", Revision: 1, Agent: text, Actor: state.ParseActor(text)},
			Body: &state.Body{Note: text, Card: &card.Card{Goal: text, Reason: card.Reason{Code: text}}},
		}))
		sheet, marked := strings.CutPrefix(out.String(), "\ufeff")
		row := must(csv.NewReader(strings.NewReader(sheet)).ReadAll())[1]
		if !marked || !strings.HasSuffix(sheet, "\r\n") || row[3] != "'12345678901e12" || !strings.HasPrefix(row[12], want) {
			t.Errorf("got %q", out.String())
		}
		for _, column := range []int{5, 6, 9, 10, 11} {
			if row[column] != want {
				t.Errorf("column %d: got %q, want %q", column, row[column], want)
			}
		}
	}
}

// Such a log has no "listed" and no "spans", and says that the part it listed is deleted.
func TestAnErasureThatTheReleaseLeftHalfDoneIsFinished(t *testing.T) {
	r := newRig(t)
	first := r.open("card0")
	r.append(state.Head{Type: state.Revised, Subject: "card0", Revision: 2}, state.Body{Card: &card.Card{Goal: "Second"}})
	erased := r.append(state.Head{Type: state.Erased, Subject: "card0"}, state.Body{Reason: "asked to", Heads: []state.KeptHead{first.Kept()}})
	r.append(state.Head{Type: state.Erasing, Subject: state.ErasuresSubject}, state.Body{Records: []uint64{erased.Seq}})
	r.remove(first.Seq)
	r.append(state.Head{Type: state.Scrubbed, Subject: "card0"}, state.Body{Records: []uint64{erased.Seq}})
	later := r.append(state.Head{Type: state.Revised, Subject: "card0", Revision: 3}, state.Body{Card: &card.Card{Goal: "Third"}})
	if must(r.fold(t.Context(), "card0")).Erasure.UnfinishedSince().IsZero() {
		t.Fatal("it passes for finished")
	}
	r.scrub("card0")
	c := must(r.fold(t.Context(), "card0"))
	if !c.Erasure.UnfinishedSince().IsZero() || c.BodySeq != later.Seq || c.Erased || !c.Waiting() {
		t.Errorf("got %+v", c)
	}
	if report := must(VerifyLive(t.Context(), r.live(), Trust{})); !report.OK || report.Erased != 2 {
		t.Errorf("got %+v", report)
	}
}
