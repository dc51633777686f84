package audit

import (
	"fmt"
	"slices"
	"time"
)

// Report is the result of a verification.
type Report struct {
	// OK tells that there is no fault.
	OK bool `json:"ok"`
	// Records is how many were read. Erased of them have lost their text to a
	// recorded erasure, and Foreign of them were not written by handoff.
	Records uint64 `json:"records"`
	Erased  uint64 `json:"erased"`
	Foreign uint64 `json:"foreign"`

	// Signed is how many records the latest checkpoint covers, as of SignedAt.
	Signed   uint64    `json:"signed"`
	SignedAt time.Time `json:"signed_at,omitzero"`
	Key      string    `json:"key"`
	// KeyGiven is false if the key came from what was being verified.
	KeyGiven bool `json:"key_given"`
	// Earlier is how many other checkpoints the records were verified against.
	Earlier int `json:"earlier_checkpoints"`

	// Faults holds the first hundred.
	Faults []Fault `json:"faults"`
	// Notes are remarks that are not faults.
	Notes []string `json:"notes"`
}

// Fault is a place where the records are not those that were signed.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// From and To are the sequences between which it lies, both included. They
	// are zero for a fault in the proof itself.
	From    uint64 `json:"from,omitzero"`
	To      uint64 `json:"to,omitzero"`
	Message string `json:"message"`
}

// FaultKind is a stable name for what is wrong.
type FaultKind string

// The kinds of fault.
const (
	Edit     FaultKind = "edit"     // a record is not as it was written
	Gap      FaultKind = "gap"      // records are missing from the middle
	Cut      FaultKind = "cut"      // records are missing from the end
	Order    FaultKind = "order"    // records are out of place, or repeated
	Extra    FaultKind = "extra"    // a bundle has records that were not signed
	Removal  FaultKind = "removal"  // text is gone with no erasure to account for it
	Unerased FaultKind = "unerased" // a bundle has text that was erased
	Proof    FaultKind = "proof"    // the checkpoint, the key or the hashes are wrong
)

const maxFaults = 100

func (f Fault) String() string {
	switch f.From {
	case 0:
		return fmt.Sprintf("%s: %s", f.Kind, f.Message)
	case f.To:
		return fmt.Sprintf("%s at record %d: %s", f.Kind, f.From, f.Message)
	}
	return fmt.Sprintf("%s in records %d to %d: %s", f.Kind, f.From, f.To, f.Message)
}

// fault adds a fault, or extends the last one if this is the same and follows it directly.
func (r *Report) fault(kind FaultKind, from, to uint64, format string, args ...any) {
	f := Fault{kind, from, to, fmt.Sprintf(format, args...)}
	if n := len(r.Faults); n > 0 {
		if last := &r.Faults[n-1]; last.Kind == kind && last.Message == f.Message && last.To+1 == from {
			last.To = to
			return
		}
	}
	if len(r.Faults) < maxFaults {
		r.Faults = append(r.Faults, f)
	}
}

// found takes a record out of the gap that it was thought to lie in.
func (r *Report) found(seq uint64) bool {
	i := slices.IndexFunc(r.Faults, func(f Fault) bool { return f.Kind == Gap && f.From <= seq && seq <= f.To })
	if i < 0 {
		return false
	}
	before, after := r.Faults[i], r.Faults[i]
	before.To, after.From = seq-1, seq+1
	rest := slices.DeleteFunc([]Fault{before, after}, func(f Fault) bool { return f.From > f.To })
	r.Faults = slices.Replace(r.Faults, i, i+1, rest...)
	return true
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
