package journal

import (
	"bytes"
	"sync"
)

// ownRecords holds what this process has appended and its follower has not yet
// read back, which spares the follower from decoding it.
type ownRecords struct {
	mu      sync.Mutex
	records map[string]Record
}

const maxOwnRecords = 4096

func (o *ownRecords) remember(r *Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.records == nil || len(o.records) >= maxOwnRecords {
		o.records = make(map[string]Record)
	}
	o.records[r.ID] = *r
}

func (o *ownRecords) take(id string) (Record, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r, ok := o.records[id]
	delete(o.records, id)
	return r, ok
}

// recognise returns the record that a stored message holds, if it is one of ours.
func (o *ownRecords) recognise(seq uint64, stored []byte) *Record {
	rest, ok := bytes.CutPrefix(stored, []byte(`{"specversion":"1.0","id":"`))
	if !ok {
		return nil
	}
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	r, ok := o.take(string(id))
	if !ok {
		return nil
	}
	r.Seq, r.own = seq, true
	return &r
}

// Begins reports whether the record is known to be its subject's first. Only
// for this process's own is that sure without a look, as the log accepted it so.
func (r *Record) Begins() bool { return r.own && r.Previous == 0 }
