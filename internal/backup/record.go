package backup

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// restoredKey holds a [state.Restore] in the state bucket, from a restore until the service
// first starts. The NATS user who restores need not be allowed to append to the log.
const restoredKey = "restored"

// RecordRestore appends the record of a restore that has none yet. It is safe to repeat,
// and to run on several replicas.
func RecordRestore(ctx context.Context, bucket jetstream.KeyValue, log *journal.Log) error {
	entry, err := bucket.Get(ctx, restoredKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var restore state.Restore
	if err := json.Unmarshal(entry.Value(), &restore); err != nil {
		return err
	}
	previous, err := log.Last(ctx, state.RestoresSubject)
	if err == nil && previous <= restore.Last {
		err = log.Append(ctx, &state.Record{
			Head: state.Head{Type: state.Restored, Subject: state.RestoresSubject, Previous: previous},
			Body: &state.Body{Restore: &restore},
		})
	}
	if err != nil && !errors.Is(err, journal.ErrConflict) {
		return err
	}
	return bucket.Delete(ctx, restoredKey)
}
