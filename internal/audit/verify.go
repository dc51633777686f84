package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Trust is what an auditor brings to a verification from elsewhere.
type Trust struct {
	// Key is the public key. With none, the one that comes with the records is used.
	Key string
	// Checkpoints are the paths of earlier checkpoints: files, folders of copies, or bundles.
	Checkpoints []string
}

// Live is a log that may still be growing.
type Live struct {
	Records Source
	Seal    func(context.Context) (Seal, error)
}

// verifier takes records one at a time, in constant memory but for those that
// have lost their text and whose erasure is yet to come.
type verifier struct {
	Report
	key *publicKey
	// at is the highest sequence that has been passed.
	at uint64
	// place is told the hash of each record in turn, and reports whether that may
	// be the one that was signed.
	place func(leaf tlog.Hash) bool
	// excused is the sequence up to which unreadable lines account for a gap.
	excused  uint64
	bare     map[uint64]tlog.Hash
	unerased []uint64
}

// newVerifier opens a seal. If that fails, the fault is reported and the
// checkpoint is nil.
func newVerifier(seal Seal, trust Trust) (*verifier, *checkpoint, error) {
	v := &verifier{bare: map[uint64]tlog.Hash{}}
	v.Report = Report{Key: cmp.Or(trust.Key, seal.Key), KeyGiven: trust.Key != "", Faults: []Fault{}, Notes: []string{}}
	var err error
	switch v.key, err = parseKey(v.Key); {
	case err != nil && v.KeyGiven:
		return nil, nil, fmt.Errorf("the key: %w", err)
	case err != nil:
		v.fault(Proof, 0, 0, "the key that comes with the records is unreadable")
		return v, nil, nil
	}
	switch own, err := parseKey(seal.Key); {
	case seal.Key == "":
	case err == nil && own.inherit(seal.Successions) != nil:
		v.fault(Proof, 0, 0, "the succession of keys that comes with the records does not hold")
	case err != nil || !own.succeeds(v.Key):
		v.fault(Proof, 0, 0, "the records come with another key than the one given")
	default:
		if own.text != v.Key {
			v.note("The secret has been replaced, and the key that was given vouches for the new one below. Whoever has the old secret could do that too, so confirm the new key with the operator.")
		}
		v.key, v.Key = own, own.text
	}
	c, err := v.accept(seal)
	return v, c, err
}

// accept makes a seal's checkpoint the latest.
func (v *verifier) accept(seal Seal) (*checkpoint, error) {
	if seal.Contradiction != "" {
		v.fault(Proof, 0, 0, "the service refuses to sign, as %s", seal.Contradiction)
	}
	c, err := v.key.open(seal.Checkpoint)
	switch {
	case errors.Is(err, ErrNewerFormat):
		return nil, fmt.Errorf("the checkpoint: %w", err)
	case seal.Checkpoint == "":
		v.fault(Proof, 0, 0, "there is no checkpoint")
	case err != nil:
		v.fault(Proof, 0, 0, "the checkpoint is not valid: %v", err)
	default:
		v.Signed, v.SignedAt = c.size, c.at
	}
	return c, nil
}

// earlier reads the checkpoints at some paths. Given a bundle's own, it passes
// over those in a folder that were signed later, as a folder goes on growing.
func (v *verifier) earlier(paths []string, own *checkpoint) ([]*checkpoint, error) {
	if v.key == nil {
		return nil, nil
	}
	var all []*checkpoint
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			c, err := v.key.read(path)
			if err != nil {
				return nil, err
			}
			all = append(all, c)
			continue
		}
		found, err := v.key.readAll(path)
		if err != nil {
			return nil, err
		}
		kept := slices.DeleteFunc(found, func(c *checkpoint) bool { return own != nil && c.size > own.size && !c.at.Before(own.at) })
		if later := len(found) - len(kept); later > 0 {
			v.note("The log went on after this bundle: checkpoints in %s that are later than it, and were not used: %d.", path, later)
		}
		all = append(all, kept...)
	}
	v.Earlier = len(all)
	return all, nil
}

// maxGap bounds the work that one forged sequence can cause.
const maxGap = 1 << 26

func (v *verifier) see(r *state.Record) error {
	v.Records++
	switch {
	case r.Seq <= v.at && v.found(r.Seq):
		v.fault(Order, r.Seq, r.Seq, "out of place, after record %d", v.at)
		return nil
	case r.Seq <= v.at:
		v.fault(Order, r.Seq, r.Seq, "there a second time, after record %d", v.at)
		return nil
	case r.Seq-v.at > maxGap:
		return fmt.Errorf("the records leap from %d to %d", v.at, r.Seq)
	}
	if from := max(v.at, v.excused) + 1; from < r.Seq {
		v.fault(Gap, from, r.Seq-1, "missing")
	}
	for v.at++; v.at < r.Seq; v.at++ {
		v.place(missingLeaf())
	}
	leaf := leafHash(r)
	switch signed := v.place(leaf); {
	case r.Type == state.Lost:
		v.fault(Gap, r.Seq, r.Seq, "lost to damage on the disk")
	case !signed:
		v.fault(Edit, r.Seq, r.Seq, "the attributes are not those that were signed")
	case !r.Intact(), r.Type == state.Foreign && r.HasBody():
		v.fault(Edit, r.Seq, r.Seq, "the data is not what was written")
	case r.Type == state.Foreign:
		v.Foreign++
	case !r.HasBody():
		v.bare[r.Seq] = leaf
	case r.Type == state.Erased:
		v.account(r)
	}
	return nil
}

// account accepts the loss of text in the very records that an erasure lists.
func (v *verifier) account(erasure *state.Record) {
	for _, kept := range erasure.Data().Heads {
		original, err := kept.Record()
		if err != nil || original.Subject != erasure.Subject {
			continue
		}
		if leaf, bare := v.bare[kept.Seq]; !bare {
			v.unerased = append(v.unerased, kept.Seq)
		} else if leaf == leafHash(original) {
			delete(v.bare, kept.Seq)
			v.Erased++
		}
	}
}

// judge reports the checkpoints that a chain did not match.
func (v *verifier) judge(c *chain) {
	if c.mismatch == nil {
		return
	}
	from := c.matched + 1
	if slices.ContainsFunc(v.Faults, func(f Fault) bool { return f.Kind != Proof && from <= f.To && f.From <= c.mismatch.size }) {
		v.note("Because of that, the attributes of the other records from %d on could not be checked.", from)
	} else {
		v.fault(Edit, from, c.mismatch.size, "the attributes of at least one differ from those signed in %s", c.mismatch)
	}
}

// finish reports what is still missing, given every checkpoint that was used.
func (v *verifier) finish(checkpoints []*checkpoint) *Report {
	if len(checkpoints) > 0 {
		last := slices.MaxFunc(checkpoints, func(a, b *checkpoint) int { return cmp.Compare(a.size, b.size) })
		if end := max(v.at, v.excused); end < last.size {
			v.fault(Cut, end+1, last.size, "missing from the end, though signed in %s", last)
		}
	}
	for _, seq := range slices.Sorted(maps.Keys(v.bare)) {
		v.fault(Removal, seq, seq, "the data is gone, and no erasure accounts for it")
	}
	if v.Foreign > 0 {
		v.note("Messages in the log that handoff did not write, and that had no effect: %d. Their type is %s.", v.Foreign, state.Foreign)
	}
	v.OK = len(v.Faults) == 0
	return &v.Report
}

// maxRounds bounds how often a reader goes on to take in erasures that were made
// while it read.
const maxRounds = 10

// VerifyLive holds a log against its latest checkpoint and any earlier ones. An
// error means that it could not be checked, and says nothing of its state.
func VerifyLive(ctx context.Context, log Live, trust Trust) (*Report, error) {
	seal, err := log.Seal(ctx)
	if err != nil {
		return nil, err
	}
	if seal.Key == "" && trust.Key == "" {
		return nil, errors.New("the log has no checkpoint; give the key and an earlier checkpoint")
	}
	v, latest, err := newVerifier(seal, trust)
	if err != nil {
		return nil, err
	}
	checkpoints, err := v.earlier(trust.Checkpoints, nil)
	if err != nil {
		return nil, err
	}
	if latest != nil {
		checkpoints = append(checkpoints, latest)
	}
	c := newChain(tree{}, checkpoints)
	v.place = func(leaf tlog.Hash) bool { c.add(leaf); return true }
	for round := 0; round == 0 || len(v.bare) > 0 && round < maxRounds; round++ {
		if err := log.Records(ctx, Query{From: v.at + 1}, v.see); err != nil {
			return nil, err
		}
	}
	v.judge(c)
	if v.at > v.Signed && v.Signed > 0 {
		v.note("Records after %d came later than the checkpoint, so no signature vouches for them yet.", v.Signed)
	}
	if len(v.unerased) > 0 && len(v.Faults) == 0 {
		v.note("Record %d still had its text, though it is erased: an erasure was under way.", v.unerased[0])
	}
	return v.finish(checkpoints), nil
}
