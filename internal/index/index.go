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
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Index is safe for concurrent use.
type Index struct {
	log    *journal.Log
	db     *sql.DB
	byID   *sql.Stmt
	logger zerolog.Logger

	// flushing is held while a batch is written.
	flushing sync.Mutex

	mu      sync.Mutex
	applied uint64
	// live holds every case that the file does not have as it is now, and those
	// that still owe someone a message.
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
	db, err := openFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the index %s: %w", path, err)
	}
	x := &Index{
		log: log, db: db, logger: logger, next: newBatch(), writing: newBatch(),
		live: map[string]*state.Case{}, waiters: map[uint64][]chan struct{}{}, watchers: map[string][]chan struct{}{},
	}
	fits, err := x.resume(ctx)
	if err == nil && !fits {
		logger.Warn().Msg("the index does not fit the log, and is built again")
		x.applied = 0
		if db, err = recreate(ctx, db, path); err != nil {
			return nil, fmt.Errorf("open the index %s: %w", path, err)
		}
		x.db = db
	}
	if err == nil {
		x.byID, err = x.db.PrepareContext(ctx, "SELECT fold FROM cases WHERE id = ?")
	}
	if err == nil {
		err = x.truncateWAL(ctx) // An erasure may have been cut short just before this step.
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the index %s: %w", path, err), db.Close())
	}
	return x, nil
}

// resume loads the file's position and pending work, if its last record is the log's.
func (x *Index) resume(ctx context.Context) (fits bool, err error) {
	var id string
	if x.db.QueryRowContext(ctx, "SELECT seq, record FROM progress").Scan(&x.applied, &id) != nil {
		return false, nil
	}
	if x.applied == 0 {
		return true, nil
	}
	switch last, err := x.log.Get(ctx, x.applied); {
	case errors.Is(err, journal.ErrNoRecord), err == nil && last.ID != id:
		return false, nil
	case err != nil:
		return false, err
	}
	pending, err := x.cases(ctx, "SELECT fold FROM cases INDEXED BY cases_owed WHERE owed")
	for _, c := range pending {
		x.live[c.ID] = c
	}
	return err == nil, ctx.Err()
}

// Close writes what is left. Run must have returned.
func (x *Index) Close() error {
	return errors.Join(x.Flush(context.Background()), x.byID.Close(), x.db.Close())
}

// Case returns a subject's fold as far as the log has been followed. For an
// unknown subject, that is a Case with nothing but its ID.
func (x *Index) Case(ctx context.Context, id string) (*state.Case, error) {
	x.mu.Lock()
	c := x.live[id]
	x.mu.Unlock()
	if c != nil {
		return c, nil
	}
	var fold []byte
	// An interrupted query costs its connection, and this one is over in an instant.
	err := x.byID.QueryRowContext(context.WithoutCancel(ctx), id).Scan(&fold)
	if errors.Is(err, sql.ErrNoRows) {
		return &state.Case{ID: id}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	return decodeCase(fold)
}

// Latest is like [Index.Case], but first waits for the subject's last record, so
// that it sees what other replicas wrote.
func (x *Index) Latest(ctx context.Context, id string) (*state.Case, error) {
	last, err := x.log.Last(ctx, id)
	if err == nil {
		err = x.WaitFor(ctx, last)
	}
	if err != nil {
		return nil, err
	}
	return x.Case(ctx, id)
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

// cases runs a query whose one column is a fold.
func (x *Index) cases(ctx context.Context, query string, args ...any) ([]*state.Case, error) {
	return collect(ctx, x.db, func(rows *sql.Rows) (*state.Case, error) {
		var fold sql.RawBytes
		if err := rows.Scan(&fold); err != nil {
			return nil, err
		}
		return decodeCase(fold)
	}, query, args...)
}

func collect[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("read the index: %w", err)
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func decodeCase(fold []byte) (*state.Case, error) {
	var c state.Case
	if err := json.Unmarshal(fold, &c); err != nil {
		return nil, fmt.Errorf("the index is damaged, and is built again if you delete it: %w", err)
	}
	return &c, nil
}
