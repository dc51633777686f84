package audit

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/state"
)

func (r *rig) verify(log Live, checkpoints ...string) *Report {
	return must(VerifyLive(r.t.Context(), log, Trust{Checkpoints: checkpoints}))
}

func (r *rig) storedState() (signedState, uint64) {
	s, revision, err := readState(r.t.Context(), r.broker.StateBucket)
	check(r.t, err)
	return s, revision
}

// refuses checks that a checkpointer signs nothing and says why.
func (r *rig) refuses(n *Checkpointer) {
	r.t.Helper()
	_, before := r.storedState()
	err := n.Sign(r.t.Context())
	if _, after := r.storedState(); !errors.Is(err, ErrContradiction) || after != before {
		r.t.Errorf("got %v, and the stored checkpoint went from revision %d to %d", err, before, after)
	}
	if seal := must(n.Seal(r.t.Context())); seal.Contradiction == "" {
		r.t.Errorf("the seal does not say so: %+v", seal)
	}
}

func TestAnIdleLogIsNotSignedAgain(t *testing.T) {
	r := newRig(t)
	check(t, r.checkpointer.Sign(t.Context()))
	r.fill(2)
	check(t, r.checkpointer.Sign(t.Context()))
	_, before := r.storedState()
	check(t, errors.Join(r.checkpointer.Sign(t.Context()), r.replica().Sign(t.Context())))
	if s, after := r.storedState(); after != before || s.Tree.Size != 4 {
		t.Errorf("revision %d became %d, at size %d", before, after, s.Tree.Size)
	}
}

func TestASealTakesInWhatHasNotBeenSeenYet(t *testing.T) {
	r := newRig(t)
	r.checkpointer.See(r.open("seen"))
	r.fill(2)
	if report := r.verify(r.live()); len(report.Faults) > 0 {
		t.Errorf("got %+v", report)
	}
	if s, _ := r.storedState(); s.Tree.Size != 5 {
		t.Errorf("signed %d records of 5", s.Tree.Size)
	}
}

// Had the second checkpointer read the first records, it would have missed one.
func TestARestartReadsOnlyTheTail(t *testing.T) {
	r := newRig(t)
	r.fill(3)
	var want tree
	grow := func(from uint64) {
		check(t, FromLog(r.log)(t.Context(), Query{From: from}, func(r *state.Record) error { want.add(leafHash(r)); return nil }))
	}
	grow(1)
	check(t, r.checkpointer.Sign(t.Context()))
	r.remove(2)
	r.fill(2)
	grow(7)
	check(t, r.replica().Sign(t.Context()))
	if s, _ := r.storedState(); s.Tree.Size != 10 || s.Tree.root() != want.root() {
		t.Errorf("signed another tree, of %d records", s.Tree.Size)
	}
}

func TestReplicasSignOneHistoryWhateverEachHasSeen(t *testing.T) {
	r := newRig(t)
	r.copies = t.TempDir()
	replicas := []*Checkpointer{r.checkpointer, r.replica(), r.replica()}
	for round := range 12 {
		for i := range 5 {
			record := r.open("card")
			replicas[0].See(record)
			if (round+i)%7 > 1 { // The second misses some, and the third sees none.
				replicas[1].See(record)
			}
		}
		var signing sync.WaitGroup
		for _, n := range replicas[round%3:] {
			signing.Go(func() {
				if err := n.Sign(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		signing.Wait()
	}
	report := r.verify(r.stored(), r.copies)
	if wantFaults(t, report); report.Signed != 60 || report.Earlier < 12 {
		t.Errorf("got %+v", report)
	}
}

func TestLiveVerifyCatchesDeletions(t *testing.T) {
	for name, c := range map[string]struct {
		remove uint64
		want   []string
	}{
		"the first":            {1, []string{"gap 1-1"}},
		"in the middle":        {4, []string{"gap 4-4"}},
		"the last":             {9, []string{"cut 9-9"}},
		"an erasure's account": {7, []string{"gap 3-3", "gap 7-7"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(3)
			r.erase("card1")
			wantFaults(t, r.verify(r.live()))
			r.remove(c.remove)
			wantFaults(t, r.verify(r.stored()), c.want...)
			if r.verify(r.live()).OK {
				t.Error("it passes through the service")
			}
		})
	}
}

func TestLiveVerifyNamesARecordLostToDamage(t *testing.T) {
	r := newRig(t)
	r.fill(1)
	check(t, r.log.MarkLoss(t.Context()))
	r.open("later")
	wantFaults(t, r.verify(r.live()), "gap 3-3")
}

func TestLiveVerifyTellsOfRecordsNotYetSigned(t *testing.T) {
	r := newRig(t)
	r.fill(2)
	r.seal()
	r.erase("card0")
	report := r.verify(r.stored())
	if wantFaults(t, report); report.Signed != 4 || report.Records != 7 || !strings.Contains(strings.Join(report.Notes, ""), "after 4") {
		t.Errorf("got %+v", report)
	}
}

func TestACutLogIsNotSigned(t *testing.T) {
	r := newRig(t)
	r.copies = t.TempDir()
	r.fill(3)
	check(t, r.checkpointer.Sign(t.Context()))
	r.remove(6)
	r.refuses(r.checkpointer)
	r.refuses(r.replica())

	// Deleting the stored checkpoint too hides it from neither memory nor the folder.
	check(t, r.broker.StateBucket.Delete(t.Context(), stateKey))
	r.refuses(r.checkpointer)
	r.refuses(r.replica())

	// Only with both gone does the service sign, and the auditor's copy still tells.
	kept := r.copies
	r.copies = ""
	r.checkpointer = r.replica()
	wantFaults(t, r.verify(r.live()))
	wantFaults(t, r.verify(r.live(), kept), "cut 6-6")
}

func TestSigningGoesOnPastADeletedRecord(t *testing.T) {
	r := newRig(t)
	r.fill(2)
	r.seal()
	r.remove(4)
	r.refuses(r.checkpointer)
	r.open("later")
	report := r.verify(r.live())
	if wantFaults(t, report, "gap 4-4"); report.Signed != 5 {
		t.Errorf("got %+v", report)
	}
}

func TestAReplacedLogIsNotSigned(t *testing.T) {
	original, other := newRig(t), newRig(t)
	original.copies = t.TempDir()
	original.fill(2)
	check(t, original.checkpointer.Sign(t.Context()))
	running := original.checkpointer
	running.log, running.bucket = other.log, other.broker.StateBucket

	other.fill(1)
	other.refuses(running)
	other.fill(2) // It is now longer than the original.
	other.refuses(running)

	other.copies = original.copies
	other.refuses(other.replica())

	other.copies = ""
	signed, _ := original.storedState()
	must(other.broker.StateBucket.Put(t.Context(), stateKey, must(json.Marshal(signed))))
	other.refuses(other.checkpointer)
	wantFaults(t, other.verify(other.live()), "proof", "edit 1-4")
}

func TestADamagedStateIsMadeAgainFromTheLog(t *testing.T) {
	for name, damage := range map[string]func(signedState) []byte{
		"garbage":         func(signedState) []byte { return []byte("{") },
		"not signed":      func(s signedState) []byte { s.Checkpoint += "x"; return must(json.Marshal(s)) },
		"forged frontier": func(s signedState) []byte { s.Tree.Frontier[0][0]++; return must(json.Marshal(s)) },
		"no frontier":     func(s signedState) []byte { s.Tree.Frontier = nil; return must(json.Marshal(s)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(3)
			earlier := r.export()
			s, _ := r.storedState()
			must(r.broker.StateBucket.Put(t.Context(), stateKey, damage(s)))
			check(t, r.replica().Sign(t.Context()))
			r.fill(1)
			check(t, r.replica().Sign(t.Context()))
			report := r.verify(r.stored(), earlier)
			if wantFaults(t, report); report.Signed != 8 {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestAFolderThatFailsStopsNoSigning(t *testing.T) {
	r := newRig(t)
	r.copies = filepath.Join(t.TempDir(), "copies")
	check(t, os.WriteFile(r.copies, nil, 0o600))
	r.fill(1)
	if err := r.checkpointer.Sign(t.Context()); err == nil || !strings.Contains(err.Error(), "checkpoint_dir") {
		t.Errorf("got %v", err)
	}
	wantFaults(t, r.verify(r.stored()))
	check(t, os.Remove(r.copies))
	check(t, r.checkpointer.Sign(t.Context()))
	if report := r.verify(r.stored(), r.copies); report.Earlier != 1 {
		t.Errorf("the copy was not made up for: %+v", report)
	}
}

// BenchmarkCheckpointer is what signing adds to each record that the index follows.
func BenchmarkCheckpointer(b *testing.B) {
	r := newRig(b)
	record := r.open("card")
	var signed tree
	for record.Seq = 1; b.Loop(); record.Seq++ {
		r.checkpointer.See(record)
		leaves, _ := r.checkpointer.recentAfter(signed.Size)
		signed.add(leaves[0])
	}
}
