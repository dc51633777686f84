package index

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// tallied returns an index of so many cards, a minute apart from start. The nth
// was claimed after n seconds.
func tallied(t testing.TB, start time.Time, cards int) *Index {
	x, err := Open(t.Context(), filepath.Join(t.TempDir(), "index.db"), nil, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = x.Close() })
	for n := 1; n <= cards; n++ {
		at, tally := start.Add(time.Duration(n-1)*time.Minute), &x.next.tally
		opened := state.Head{Type: state.Opened, ContentKey: "key", Time: at, Agent: fmt.Sprint("agent", n%20)}
		waiting := &state.Case{Kind: state.KindCard, BodySeq: uint64(n), RevisedAt: at.Add(-time.Duration(n) * time.Second)}
		tally.add(&state.Record{Head: opened, Seq: uint64(n), Body: &state.Body{Card: &card.Card{Reason: card.Reason{Code: fmt.Sprint("code", n%7)}}}}, waiting, waiting)
		tally.add(&state.Record{Head: state.Head{Type: state.Claimed, Time: at}, Seq: uint64(n)}, waiting, waiting)
	}
	x.next.seq = uint64(cards)
	if err := x.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return x
}

func TestStatsKeepToTheirPeriod(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	x := tallied(t, noon, 150)
	s, err := x.Stats(t.Context(), Everything, noon.Add(50*time.Minute), noon.Add(4*time.Hour), time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	var opened []int
	for _, b := range s.Buckets {
		opened = append(opened, b.Events.Opened)
	}
	if !slices.Equal(opened, []int{10, 60, 30, 0}) || !s.Buckets[0].Start.Equal(noon) || s.TimeToClaim != (Waits{100, 100, 140}) || s.TimeToAnswer != (Waits{}) {
		t.Errorf("got %v opened from %v, and the waits %+v and %+v", opened, s.Buckets[0].Start, s.TimeToClaim, s.TimeToAnswer)
	}
	for until, want := range map[time.Time]int{noon.Add(10 * time.Minute): 10, noon: 0, noon.AddDate(200, 0, 0): 150} {
		if s, err := x.Stats(t.Context(), Everything, time.Time{}, until, 0); err != nil || s.Events.Received != want {
			t.Errorf("until %v: got %+v, %v", until, s, err)
		}
	}
	for _, bucket := range []time.Duration{-time.Hour, time.Millisecond, time.Second} {
		if _, err := x.Stats(t.Context(), Everything, noon, noon.Add(time.Hour), bucket); !errors.Is(err, ErrPeriod) {
			t.Errorf("buckets of %v: got %v", bucket, err)
		}
	}
}

// A log of a million records has about this many cards.
func BenchmarkStats(b *testing.B) {
	const cards = 250_000
	now := time.Now()
	x := tallied(b, now.Add(-cards*time.Minute), cards)
	for name, since := range map[string]time.Time{"all": {}, "week": now.AddDate(0, 0, -7)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := x.Stats(b.Context(), Everything, since, now, 0); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
