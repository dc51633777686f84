package index

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// The rows of these tables lie in the order of time, so that writing them only
// appends, and a period is read in one sweep.
const tallySchema = `
-- A row for each event, and for each withdrawal by a command. Code, repairs and
-- warnings come from the text, and are erased with it.
CREATE TABLE arrivals (
	at       INTEGER NOT NULL,
	seq      INTEGER NOT NULL,
	outcome  TEXT NOT NULL,
	agent    TEXT NOT NULL,
	code     TEXT NOT NULL,
	repairs  INTEGER NOT NULL,
	warnings INTEGER NOT NULL,
	readers  TEXT NOT NULL,
	PRIMARY KEY (at, seq)
) WITHOUT ROWID;

-- A row for each agent and team that an event has come for.
CREATE TABLE senders (agent TEXT NOT NULL, team TEXT NOT NULL, readers TEXT NOT NULL, PRIMARY KEY (agent, team, readers)) WITHOUT ROWID;

-- How long a revision waited for its first claim, and for its answer.
CREATE TABLE waits (
	at       INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	answered INTEGER NOT NULL,
	millis   INTEGER NOT NULL,
	readers  TEXT NOT NULL,
	PRIMARY KEY (at, revision, answered),
	UNIQUE (revision, answered)
) WITHOUT ROWID;

-- A row for each claim of a card, and for each answer or approval.
CREATE TABLE acts (at INTEGER NOT NULL, seq INTEGER NOT NULL, actor TEXT NOT NULL, answer INTEGER NOT NULL, readers TEXT NOT NULL, PRIMARY KEY (at, seq)) WITHOUT ROWID;

-- A row for each approval that was consumed or reported. Result is empty until it is reported.
CREATE TABLE outcomes (
	at       INTEGER NOT NULL,
	id       TEXT NOT NULL,
	revision INTEGER NOT NULL,
	agent    TEXT NOT NULL,
	result   TEXT NOT NULL,
	readers  TEXT NOT NULL,
	PRIMARY KEY (at, id, revision),
	UNIQUE (id, revision)
) WITHOUT ROWID;
`

// withdrawnByCommand stands in the outcome column for a withdrawal that was no event.
const withdrawnByCommand = "withdrawn_by_command"

// tally is a batch's share of the statistics: the statements that add it, in order.
type tally []statement

type statement struct {
	query string
	args  []any
}

func (t *tally) exec(query string, args ...any) { *t = append(*t, statement{query, args}) }

// add notes a record, given its case before and after it.
func (t *tally) add(r *state.Record, before, after *state.Case) {
	at, who, b := r.Time.UnixMilli(), readers(after.Readers), r.Data()
	if r.Type == state.Consumed || r.Type == state.Reported {
		t.exec("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET result = max(result, excluded.result)",
			at, r.Subject, r.Revision, r.Agent, string(r.Result), who)
	}
	switch outcome := r.Outcome(); {
	case outcome != "":
		code, repairs, warnings := "", 0, 0
		if b.Card != nil && outcome != card.OutcomeDuplicate {
			code, repairs, warnings = strings.Clone(b.Card.Reason.Code), len(b.Repairs), len(b.Warnings)
		}
		t.exec("INSERT OR IGNORE INTO arrivals VALUES (?, ?, ?, ?, ?, ?, ?, ?)", at, r.Seq, string(outcome), r.Agent, code, repairs, warnings, who)
		if after.BodySeq == r.Seq {
			t.exec("INSERT OR IGNORE INTO senders VALUES (?, ?, ?)", after.Agent, after.Team, who)
		}
	case r.Type == state.Withdrawn:
		t.exec("INSERT OR IGNORE INTO arrivals VALUES (?, ?, ?, ?, '', 0, 0, ?)", at, r.Seq, withdrawnByCommand, r.Agent, who)
	case before.Kind == state.KindCard && slices.Contains([]state.Type{state.Claimed, state.Approved, state.Resolved}, r.Type):
		t.exec("INSERT OR IGNORE INTO acts VALUES (?, ?, ?, ?, ?)", at, r.Seq, r.Actor.String(), r.Type != state.Claimed, who)
		waited := max(r.Time.Sub(before.RevisedAt), 0) // The clocks of two replicas may differ.
		if r.Type != state.Approved {
			t.exec("INSERT OR IGNORE INTO waits VALUES (?, ?, ?, ?, ?)", at, before.BodySeq, r.Type == state.Resolved, waited.Milliseconds(), who)
		}
	case r.Type == state.Erased:
		for _, kept := range b.Heads {
			if original, err := kept.Record(); err == nil && original.Subject == r.Subject {
				t.exec("UPDATE arrivals SET code = '', repairs = 0, warnings = 0 WHERE at = ? AND seq = ?", original.Time.UnixMilli(), original.Seq)
			}
		}
	}
}
