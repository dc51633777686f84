package index

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Loss is a run of records that the log has lost, other than by an erasure.
type Loss struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
	// Subject is whose they were, if that is known.
	Subject string `json:"subject,omitzero"`
}

func (l Loss) String() string {
	switch {
	case l.Subject != "":
		return fmt.Sprintf("the log has lost record %d, of %s", l.From, l.Subject)
	case l.From == l.To:
		return fmt.Sprintf("the log has lost record %d", l.From)
	}
	return fmt.Sprintf("the log has lost records %d to %d", l.From, l.To)
}

// Losses returns those in the part of the log that has been followed.
func (x *Index) Losses() []Loss {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.losses)
}

// StoredLosses is [Index.Losses] for the index of another process, or of none.
// It changes nothing, and returns nothing for a file that it cannot read.
func StoredLosses(ctx context.Context, path string) (losses []Loss) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil
	}
	db, err := sql.Open("sqlite", fileURL(path, url.Values{"mode": {"ro"}, "immutable": {"1"}}))
	if err != nil {
		return nil
	}
	defer db.Close()
	var stored []byte
	if db.QueryRowContext(ctx, "SELECT losses FROM progress").Scan(&stored) != nil || json.Unmarshal(stored, &losses) != nil {
		return nil
	}
	return losses
}

// skipTo notes that the records up to a sequence that have not come are lost.
func (x *Index) skipTo(seq uint64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.applied < seq {
		x.lose(Loss{From: x.applied + 1, To: seq})
		x.next.seq, x.next.record = seq, ""
		x.advance(seq)
	}
}

// noteLosses takes what a record tells of lost ones. x.mu must be held.
func (x *Index) noteLosses(r *state.Record, before *state.Case) {
	if x.applied+1 < r.Seq {
		x.lose(Loss{From: x.applied + 1, To: r.Seq - 1})
	}
	switch {
	case r.Type == state.Lost && r.Subject == state.LostSubject:
		x.lose(Loss{From: r.Seq, To: r.Seq})
	case r.Type == state.Lost:
		x.lose(Loss{From: r.Seq, To: r.Seq, Subject: r.Subject})
	case r.Previous > before.Seq:
		if i := slices.Index(x.losses, Loss{From: r.Previous, To: r.Previous}); i >= 0 {
			x.losses[i].Subject, x.next.checkpoint = r.Subject, true
		}
	}
}

func (x *Index) lose(l Loss) {
	x.losses, x.next.checkpoint = append(x.losses, l), true
	x.report(l)
}

func (x *Index) report(l Loss) {
	x.logger.Error().Uint64("sequence", l.From).Msgf("%s; a card that may have lost a record takes no approval; run `handoff audit verify`", l)
}

// markSuspect flags a card that may be the owner of a lost record whose owner is
// unknown. Its later records prove nothing, as they may have been written after
// the loss. A later revision is a new question, and is not in doubt.
func (x *Index) markSuspect(c *state.Case) *state.Case {
	x.mu.Lock()
	defer x.mu.Unlock()
	var latest uint64
	for _, l := range x.losses {
		if l.Subject == "" {
			latest = l.To
		}
	}
	if c.Kind != state.KindCard || latest < c.First {
		return c
	}
	suspect := *c
	suspect.Damaged, suspect.EarlierDamaged = c.Damaged || latest > c.BodySeq, true
	return &suspect
}
