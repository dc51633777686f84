package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Flush writes all that has been followed to the file. A batch that fails is kept
// for the next call.
func (x *Index) Flush(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // Others rely on the batch too.
	x.flushing.Lock()
	defer x.flushing.Unlock()

	x.mu.Lock()
	if x.writing.seq == 0 {
		x.writing = x.next
	} else {
		x.writing.merge(x.next)
	}
	x.next = newBatch()
	b, losses := x.writing, slices.Clone(x.losses)
	x.mu.Unlock()
	if b.seq == 0 {
		return nil
	}
	err := x.file.writes.use(ctx, func(ctx context.Context, db *sql.DB) error { return write(ctx, db, b, losses) })
	if err != nil {
		return fmt.Errorf("write the index: %w", err)
	}
	if b.checkpoint {
		if err := x.truncateWAL(ctx); err != nil {
			return fmt.Errorf("write the index: %w", err)
		}
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.writing = newBatch()
	for _, c := range b.cases {
		if x.live[c.ID] == c && len(c.PendingDestinations()) == 0 {
			delete(x.live, c.ID)
		}
	}
	return nil
}

// truncateWAL empties the write-ahead log, where old pages would keep erased text.
func (x *Index) truncateWAL(ctx context.Context) error {
	var busy, frames, moved int
	if err := x.file.writes.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved); err != nil {
		return err
	}
	if busy != 0 {
		return errors.New("a long read keeps the write-ahead log from being emptied")
	}
	return nil
}

// write stores a batch in one transaction. Writing it twice does no harm.
func write(ctx context.Context, db *sql.DB, b *batch, losses []Loss) error {
	lost, err := json.Marshal(losses)
	if err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	w := writer{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}
	for _, first := range slices.Sorted(maps.Keys(b.cases)) {
		w.putCase(b.cases[first])
		for _, s := range b.caseEvents[first] {
			w.exec("INSERT OR IGNORE INTO events VALUES (?, ?, ?, nullif(?, ''), ?, ?, ?)",
				first, s.ContentKey, s.Seq, s.EventKey, s.Position, string(s.Outcome), s.Revision)
		}
	}
	for _, first := range slices.Sorted(maps.Keys(b.revisions)) {
		w.putRevision(first, b.revisions[first])
	}
	for m, is := range b.members {
		if is {
			w.exec("INSERT OR IGNORE INTO members VALUES (?, ?)", m.storm, m.first)
		} else {
			w.exec("DELETE FROM members WHERE storm = ? AND first = ?", m.storm, m.first)
		}
	}
	for _, s := range b.tally {
		w.exec(s.query, s.args...)
	}
	w.exec("UPDATE progress SET seq = ?, record = ?, losses = ?", b.seq, b.record, lost)
	if w.err != nil {
		return errors.Join(w.err, tx.Rollback())
	}
	return tx.Commit()
}

// writer runs statements in a transaction until one fails.
type writer struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil && w.statements[query] == nil {
		w.statements[query], w.err = w.tx.PrepareContext(w.ctx, query)
	}
	if w.err == nil {
		_, w.err = w.statements[query].ExecContext(w.ctx, args...)
	}
}

func (w *writer) putCase(c *state.Case) {
	fold, err := encodeCase(c)
	if err != nil {
		w.err = err
		return
	}
	alarm, at := c.NextTimer()
	due := sql.NullInt64{Int64: at.UnixMilli(), Valid: alarm != state.NoTimer}
	target := ""
	if c.Early != nil {
		target = c.Early.Target
	}
	w.exec("INSERT OR REPLACE INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, nullif(?, ''), nullif(?, 0), ?, ?, ?, ?, ?, ?)",
		c.First, c.ID, string(c.Kind), string(c.State), c.Agent, c.Summary.Code, c.Revision, nullMillis(c.UnclaimedSince()),
		due, len(c.PendingDestinations()) > 0, len(c.Undelivered()) > 0, target, c.Team, readers(c.Readers), c.GroupKey, c.Closed,
		nullMillis(c.Erasure.UnfinishedSince()), nullMillis(c.RetainedSince()), ownerKey(c.Owner), c.Continuable(), c.Unseen(), fold)
}

func (w *writer) putRevision(first uint64, r revision) {
	if r.replaces {
		w.exec("DELETE FROM words WHERE rowid = ?", first)
		w.exec("DELETE FROM objects WHERE first = ?", first)
		w.exec("DELETE FROM labels WHERE first = ?", first)
	}
	if r.words == "" {
		return
	}
	w.exec("INSERT OR REPLACE INTO words (rowid, text) VALUES (?, ?)", first, r.words)
	for name, value := range r.labels {
		w.exec("INSERT OR IGNORE INTO labels VALUES (?, ?)", labelKey(name, value), first)
	}
	for _, o := range r.objects {
		w.exec("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?)", o.Ref, first, o.Version, o.ObservedAt.UnixMilli())
	}
}
