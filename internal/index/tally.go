package index

import (
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// The rows of both tables lie in the order of time, so that writing them only
// appends, and a period is read in one sweep.
const tallySchema = `
-- A row for each event. Code, repairs and warnings come from its text, and go with it.
CREATE TABLE arrivals (
	at       INTEGER NOT NULL,
	seq      INTEGER NOT NULL,
	outcome  TEXT NOT NULL,
	agent    TEXT NOT NULL,
	code     TEXT NOT NULL,
	repairs  INTEGER NOT NULL,
	warnings INTEGER NOT NULL,
	PRIMARY KEY (at, seq)
) WITHOUT ROWID;

-- How long a revision waited for its first claim, and for its answer.
CREATE TABLE waits (
	at       INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	answered INTEGER NOT NULL,
	millis   INTEGER NOT NULL,
	PRIMARY KEY (at, revision, answered),
	UNIQUE (revision, answered)
) WITHOUT ROWID;
`

// tally is a batch's share of the statistics.
type tally struct {
	arrivals []arrival
	waits    []wait
	erased   []*state.Record
}

type arrival struct {
	at                time.Time
	seq               uint64
	outcome           card.Outcome
	agent, code       string
	repairs, warnings int
}

type wait struct {
	from, at time.Time
	// revision is the sequence of the revision's record.
	revision uint64
	answered bool
}

// add notes a record, given its case before it.
func (t *tally) add(r *state.Record, before *state.Case) {
	switch outcome := r.Outcome(); {
	case outcome != "":
		a := arrival{at: r.Time, seq: r.Seq, outcome: outcome, agent: r.Agent}
		if b := r.Body; b != nil && b.Card != nil && outcome != card.OutcomeDuplicate {
			a.code, a.repairs, a.warnings = strings.Clone(b.Card.Reason.Code), len(b.Repairs), len(b.Warnings)
		}
		t.arrivals = append(t.arrivals, a)
	case (r.Type == state.Claimed || r.Type == state.Resolved) && before.Kind == state.KindCard:
		t.waits = append(t.waits, wait{before.RevisedAt, r.Time, before.BodySeq, r.Type == state.Resolved})
	case r.Type == state.Erased && r.Body != nil:
		for _, kept := range r.Body.Heads {
			if original, err := kept.Record(); err == nil && original.Subject == r.Subject {
				t.erased = append(t.erased, original)
			}
		}
	}
}

func (t *tally) absorb(later *tally) {
	t.arrivals, t.waits, t.erased = append(t.arrivals, later.arrivals...), append(t.waits, later.waits...), append(t.erased, later.erased...)
}

func (w *writer) putTally(t *tally) {
	for _, a := range t.arrivals {
		w.exec("INSERT OR IGNORE INTO arrivals VALUES (?, ?, ?, ?, ?, ?, ?)", a.at.UnixMilli(), a.seq, string(a.outcome), a.agent, a.code, a.repairs, a.warnings)
	}
	for _, wait := range t.waits { // The clocks of two replicas may differ.
		w.exec("INSERT OR IGNORE INTO waits VALUES (?, ?, ?, ?)", wait.at.UnixMilli(), wait.revision, wait.answered, max(wait.at.Sub(wait.from), 0).Milliseconds())
	}
	for _, r := range t.erased {
		w.exec("UPDATE arrivals SET code = '', repairs = 0, warnings = 0 WHERE at = ? AND seq = ?", r.Time.UnixMilli(), r.Seq)
	}
}
