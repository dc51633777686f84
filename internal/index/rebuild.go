package index

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Rebuild makes the file again from the log, as far as that has been followed.
// It builds beside the old file, so that no subscriber sees a record twice and no
// reader sees a card's past. Run must not be running.
func (x *Index) Rebuild(ctx context.Context) error {
	path := x.file.path + ".new"
	defer func() { _ = Remove(path) }() // What is left is deleted by the next rebuild.
	if err := Remove(path); err != nil {
		return err
	}
	fresh, err := Open(ctx, path, x.log, x.logger)
	if err != nil {
		return err
	}
	if err := errors.Join(fresh.catchUp(ctx, x.Applied()), fresh.Flush(ctx), fresh.file.disconnect()); err != nil {
		return fmt.Errorf("rebuild the index: %w", err)
	}
	if _, err := os.Stat(path + "-wal"); err == nil { // Closing has failed to move it into the file.
		return errors.New("rebuild the index: its write-ahead log cannot be emptied")
	}

	x.flushing.Lock()
	defer x.flushing.Unlock()
	if err := x.file.replace(path); err != nil {
		return fmt.Errorf("rebuild the index: %w", err)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.live, x.losses, x.next, x.writing = fresh.live, fresh.losses, newBatch(), newBatch()
	return nil
}

// catchUp follows the log up to a sequence that it is known to have reached.
func (x *Index) catchUp(ctx context.Context, end uint64) error {
	if x.Applied() >= end {
		return nil
	}
	err := x.log.Scan(ctx, journal.Range{From: x.Applied() + 1, To: end}, func(r *state.Record) error { return x.apply(ctx, r) })
	if err == nil {
		x.skipTo(end)
	}
	return err
}
