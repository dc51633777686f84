// Package backup copies an installation's log and checkpoints to a file, and
// back into an empty installation.
//
// A backup holds nothing unmasked and no secret. So the intake stream is not
// copied: a backup waits until the events in it are in the log instead.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Format is the version of a backup's layout.
const Format = 1

// A backup is a ZIP file of three entries. The manifest comes last, so that only
// a whole backup has one.
const (
	stateEntry    = "state.json"
	logEntry      = "log.snapshot"
	manifestEntry = "manifest.json"
)

// Manifest describes a backup.
type Manifest struct {
	Format    int       `json:"format"`
	LogFormat int       `json:"log_format"`
	TakenAt   time.Time `json:"taken_at"`
	// Fingerprint is that of the secret without which the backup cannot be restored.
	Fingerprint string `json:"secret_fingerprint"`
	// Prefix is the installation's in NATS, with which every record's subject begins.
	Prefix string        `json:"prefix"`
	Log    broker.Extent `json:"log"`
	// WithoutIntake tells that accepted events may be missing.
	WithoutIntake bool `json:"without_intake,omitzero"`
}

// Options say how to treat the intake.
type Options struct {
	// StallTimeout is how long the intake may make no progress. It is zero where
	// nothing can be consuming it.
	StallTimeout time.Duration
	// WithoutIntake goes ahead whatever waits there.
	WithoutIntake bool
}

// DefaultStallTimeout is longer than the redelivery of an event that a dead replica held.
const DefaultStallTimeout = 15 * time.Second

// Write takes a backup. Every event that was accepted before the call is in it.
func Write(ctx context.Context, w io.Writer, b *broker.Broker, opts Options) error {
	m := Manifest{
		Format: Format, LogFormat: state.Format, TakenAt: time.Now().UTC().Truncate(time.Second),
		Fingerprint: b.Fingerprint(), Prefix: b.Prefix(), WithoutIntake: opts.WithoutIntake,
	}
	if !opts.WithoutIntake {
		if err := awaitIntake(ctx, b, opts.StallTimeout); err != nil {
			return fmt.Errorf("%w; a backup takes events only once they are masked, so let the service work them off, or leave them out with --without-intake", err)
		}
	}
	// The state is read first, so that no checkpoint in it is ahead of the log.
	entries, err := readState(ctx, b.StateBucket)
	if err != nil {
		return fmt.Errorf("read %s: %w", b.State(), err)
	}
	archive := zip.NewWriter(w)
	if err := writeJSON(archive, stateEntry, m.TakenAt, entries); err != nil {
		return err
	}
	snapshot, err := archive.CreateHeader(&zip.FileHeader{Name: logEntry, Modified: m.TakenAt}) // It comes compressed.
	if err != nil {
		return err
	}
	if m.Log, err = b.Snapshot(ctx, snapshot); err != nil {
		return err
	}
	// An erasure that began later may have deleted a record before the snapshot read
	// it. The snapshot then has neither the record nor its kept head.
	if erasure, err := journal.New(b.JetStream, b.LogStream, b.Records("")).Last(ctx, state.ErasuresSubject); err != nil {
		return err
	} else if erasure > m.Log.Last {
		return errors.New("a card was erased while the backup was taken; take it again")
	}
	if err := writeJSON(archive, manifestEntry, m.TakenAt, m); err != nil {
		return err
	}
	return archive.Close()
}

// awaitIntake returns once all that is in the intake now has left it.
func awaitIntake(ctx context.Context, b *broker.Broker, stallTimeout time.Duration) error {
	queue, err := b.StreamState(ctx, b.Intake())
	last, movedAt := queue.LastSeq, time.Now()
	for err == nil && queue.Msgs > 0 && queue.FirstSeq <= last {
		if time.Since(movedAt) >= stallTimeout {
			return fmt.Errorf("%s holds events that are not in the log yet (%d)", b.Intake(), queue.Msgs)
		}
		time.Sleep(50 * time.Millisecond)
		first := queue.FirstSeq
		if queue, err = b.StreamState(ctx, b.Intake()); queue.FirstSeq != first {
			movedAt = time.Now()
		}
	}
	return err
}

// readState leaves the leases out. Without one, a restored service treats every
// pending message as possibly sent, as it may have been after the backup.
func readState(ctx context.Context, bucket jetstream.KeyValue) (map[string][]byte, error) {
	watcher, err := bucket.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return nil, err
	}
	defer func() { _ = watcher.Stop() }() // The server forgets an idle one by itself.
	entries := map[string][]byte{}
	for entry := range watcher.Updates() {
		if entry == nil {
			return entries, nil
		}
		if !strings.HasPrefix(entry.Key(), "lease.") && entry.Key() != broker.ProbeKey {
			entries[entry.Key()] = entry.Value()
		}
	}
	return nil, errors.Join(errors.New("the reading broke off"), ctx.Err())
}

func writeJSON[T any](archive *zip.Writer, name string, at time.Time, value T) error {
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Modified: at, Method: zip.Deflate})
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(value)
}
