// Package index follows the log and keeps its fold: in memory for cases with work
// pending, and in a SQLite file that can be deleted at any time for the rest.
//
// Each replica has its own. It is written in batches, off the path of a card;
// look-ups by id see every record that has been followed, and searches write
// the batch out first.
package index

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Index is safe for concurrent use.
type Index struct {
	log  *journal.Log
	file *file
	// db runs searches, under a time limit. lookups runs the short queries by key
	// that acts, intake and delivery wait for.
	db, lookups *pool
	logger      zerolog.Logger

	// flushing is held while a batch is written.
	flushing sync.Mutex

	mu      sync.Mutex
	applied uint64
	losses  []Loss
	// live holds every case that the file does not have as it is now, and those
	// with a message still to send.
	live map[string]*state.Case
	// next collects changes, while writing is the batch on its way to the file.
	next, writing *batch
	waiters       map[uint64][]chan struct{}
	watchers      map[string][]chan struct{}
	subscribers   []func(*state.Case)
	observers     []func(*state.Record)
}

// Open opens the index of a log, and starts it afresh if it belongs to another
// log or has gone further than this one.
func Open(ctx context.Context, path string, log *journal.Log, logger zerolog.Logger) (*Index, error) {
	f, err := openFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the index %s: %w", path, err)
	}
	x := &Index{
		log: log, file: f, db: &f.search, lookups: &f.lookups, logger: logger, next: newBatch(), writing: newBatch(),
		live: map[string]*state.Case{}, waiters: map[uint64][]chan struct{}{}, watchers: map[string][]chan struct{}{},
	}
	fits, err := x.resume(ctx)
	if err == nil && !fits {
		logger.Warn().Msg("the index is damaged or does not fit the log, and is built again")
		x.applied, x.losses = 0, nil
		err = f.recreate(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the index %s: %w", path, err), f.disconnect())
	}
	for _, l := range x.losses {
		x.report(l)
	}
	return x, nil
}

// resume loads the file's position and pending work, if its last record is the log's.
func (x *Index) resume(ctx context.Context) (fits bool, err error) {
	var (
		id     string
		losses []byte
	)
	if x.lookups.QueryRowContext(ctx, "SELECT seq, record, losses FROM progress").Scan(&x.applied, &id, &losses) != nil || json.Unmarshal(losses, &x.losses) != nil {
		return false, ctx.Err()
	}
	if x.applied == 0 {
		return true, nil
	}
	switch last, err := x.log.Get(ctx, x.applied); {
	case errors.Is(err, journal.ErrNoRecord):
		return false, x.markCutLog(ctx)
	case err != nil || last.ID != id:
		return false, err
	}
	// An erasure may have been cut short just before it emptied the write-ahead log.
	if x.truncateWAL(ctx) != nil {
		return false, ctx.Err()
	}
	pending, err := collect(ctx, x.lookups, scanCase, "SELECT fold FROM cases INDEXED BY cases_pending WHERE pending")
	for _, c := range pending {
		x.live[c.ID] = c
	}
	return err == nil, ctx.Err()
}

// markCutLog leaves a marker in a log that ends before the index does, if the two
// lie in one folder. A log elsewhere may have been restored from a backup instead.
func (x *Index) markCutLog(ctx context.Context) error {
	end, err := x.log.End(ctx)
	if err != nil || end >= x.applied || !x.log.SingleWriter() {
		return err
	}
	x.logger.Error().Uint64("sequence", end+1).Msgf("the log ends at record %d, and had reached %d", end, x.applied)
	return x.log.MarkLoss(ctx)
}

// Close writes what is left. Run must have returned.
func (x *Index) Close() error {
	err := x.Flush(context.Background())
	if errors.Is(err, errDamaged) {
		err = nil // The next start builds it again.
	}
	return errors.Join(err, x.file.close())
}

// Case returns a subject's fold as far as the log has been followed. For an
// unknown subject, that is a Case with nothing but its ID.
func (x *Index) Case(ctx context.Context, id string) (*state.Case, error) {
	c, err := x.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return x.markSuspect(c), nil
}

func (x *Index) load(ctx context.Context, id string) (*state.Case, error) {
	x.mu.Lock()
	c := x.live[id]
	x.mu.Unlock()
	if c != nil {
		return c, nil
	}
	// An interrupted query costs its connection, and this one is over in an instant.
	found, err := collect(context.WithoutCancel(ctx), x.lookups, scanCase, "SELECT fold FROM cases WHERE id = ?", id)
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return &state.Case{ID: id}, nil
	}
	return found[0], nil
}

// Latest is like [Index.Case], but first waits for the subject's last record, so
// that it sees what other replicas wrote. It fails if the case and the log disagree
// on that record, as no append could then succeed.
func (x *Index) Latest(ctx context.Context, id string) (*state.Case, error) {
	last, err := x.log.Last(ctx, id)
	if err == nil {
		err = x.WaitFor(ctx, last)
	}
	if err != nil {
		return nil, err
	}
	c, err := x.Case(ctx, id)
	if err != nil {
		return nil, err
	}
	if c.Seq < last {
		return nil, x.file.check(fmt.Errorf("%w: it lacks record %d", errDamaged, last))
	}
	if c.Seq > last { // Almost always, that record has only just come.
		if last, err = x.log.Last(ctx, id); err != nil {
			return nil, err
		} else if c.Seq > last {
			return nil, fmt.Errorf("the log cannot read the last record of %s; run `handoff audit verify`", id)
		}
	}
	return c, nil
}

// Pending returns the cases for which some destination has something to do.
func (x *Index) Pending() []*state.Case {
	x.mu.Lock()
	defer x.mu.Unlock()
	var pending []*state.Case
	for _, c := range x.live {
		if len(c.PendingDestinations()) > 0 {
			pending = append(pending, c)
		}
	}
	return pending
}

// cases runs a search whose one column is a fold.
func (x *Index) cases(ctx context.Context, query string, args ...any) ([]*state.Case, error) {
	return collect(ctx, x.db, scanCase, query, args...)
}

// encodeCase puts a checksum before the fold, on which approvals depend.
func encodeCase(c *state.Case) ([]byte, error) {
	fold, err := json.Marshal(c, jsontext.AllowInvalidUTF8(true))
	return append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(fold)), fold...), err
}

func scanCase(rows *sql.Rows) (*state.Case, error) {
	var stored sql.RawBytes
	if err := rows.Scan(&stored); err != nil {
		return nil, err
	}
	if len(stored) < crc32.Size || binary.BigEndian.Uint32(stored) != crc32.ChecksumIEEE(stored[crc32.Size:]) {
		return nil, fmt.Errorf("%w: a case fails its checksum", errDamaged)
	}
	var c state.Case
	return &c, json.Unmarshal(stored[crc32.Size:], &c)
}
