package index

import (
	"maps"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// batch is what has been followed and is not yet in the file. Cases are keyed
// by their first record.
type batch struct {
	seq    uint64
	record string

	cases      map[uint64]*state.Case
	revisions  map[uint64]revision
	caseEvents map[uint64][]EventRef
	// events has the last event of each event key, and objects the cases that name a ref.
	events  map[string]EventRef
	objects map[string][]uint64
	// groups has the ids of the cards that joined each group of asks.
	groups map[string][]string
	// members tells whether a case is now in a storm.
	members map[membership]bool
	tally   tally
	// checkpoint asks for the write-ahead log to be emptied: after an erasure, so
	// that no old page keeps text, and after a loss, so that [StoredLosses] sees it.
	checkpoint bool
}

// revision is what the file keeps of a case's new revision: nothing, if it was erased.
type revision struct {
	words   string
	objects []card.Object
	labels  map[string]string
	// replaces is set if the file may hold words and objects of an earlier one.
	replaces bool
}

type membership struct {
	storm string
	first uint64
}

func newBatch() *batch {
	return &batch{
		cases: map[uint64]*state.Case{}, revisions: map[uint64]revision{}, caseEvents: map[uint64][]EventRef{},
		events: map[string]EventRef{}, objects: map[string][]uint64{}, members: map[membership]bool{}, groups: map[string][]string{},
	}
}

// add notes a record, given its case before it and the cases that it changed,
// its own first.
func (b *batch) add(r *state.Record, before *state.Case, changed []*state.Case) {
	b.seq, b.record = r.Seq, r.ID
	for _, c := range changed {
		b.cases[c.First] = c
	}
	c := changed[0]
	if r.IsForeign(before) {
		return
	}
	b.tally.add(r, before, c)
	if r.GroupKey != "" {
		b.groups[r.GroupKey] = append(b.groups[r.GroupKey], c.ID)
	}
	if outcome := r.Outcome(); outcome != "" {
		event := EventRef{c.ID, r.Seq, r.EventKey, r.ContentKey, r.Position, outcome, r.Revision}
		b.caseEvents[c.First] = append(b.caseEvents[c.First], event)
		b.events[event.EventKey] = event
	}
	if c.BodySeq == r.Seq || r.BeginsErasure() {
		b.revisions[c.First] = revision{words(c.Body), objects(c.Body), c.Summary.Labels, before.BodySeq != 0}
		for _, o := range b.revisions[c.First].objects {
			b.objects[o.Ref] = append(b.objects[o.Ref], c.First)
		}
	}
	if was, is := before.Storms(), c.Storms(); !slices.Equal(was, is) {
		for _, storm := range slices.Concat(was, is) {
			b.members[membership{storm, c.First}] = slices.Contains(is, storm)
		}
	}
	b.checkpoint = b.checkpoint || r.Type == state.Erased
}

// merge adds a later batch to this one.
func (b *batch) merge(later *batch) {
	if later.seq != 0 {
		b.seq, b.record, b.checkpoint = later.seq, later.record, b.checkpoint || later.checkpoint
	}
	b.tally = append(b.tally, later.tally...)
	maps.Copy(b.cases, later.cases)
	maps.Copy(b.revisions, later.revisions)
	maps.Copy(b.events, later.events)
	maps.Copy(b.members, later.members)
	for first, events := range later.caseEvents {
		b.caseEvents[first] = append(b.caseEvents[first], events...)
	}
	for key, ids := range later.groups {
		b.groups[key] = append(b.groups[key], ids...)
	}
	for ref, cases := range later.objects {
		b.objects[ref] = append(b.objects[ref], cases...)
	}
}

// objects returns those of a revision's objects that can be compared with
// another card's. Two masked refs may look alike and be different things.
func objects(b *state.Body) []card.Object {
	if b == nil || b.Snapshot == nil {
		return nil
	}
	var known []card.Object
	for _, o := range b.Snapshot.Objects {
		if o.Ref != "" && !strings.Contains(o.Ref, "[masked") {
			if o.ObservedAt.IsZero() {
				o.ObservedAt = b.Snapshot.TakenAt
			}
			known = append(known, o)
		}
	}
	return known
}
