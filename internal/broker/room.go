package broker

import (
	"context"
	"fmt"
	"time"
)

const (
	roomInterval = 100 * time.Millisecond
	// minRoom is the room below which the log counts as full.
	minRoom = 128 << 10
	// restartRoom is the free space that is worth a restart after a failed write.
	restartRoom = 4 << 20
)

// Maintain keeps an embedded server able to write, until ctx ends. It returns an
// error while the server cannot; call it again then.
//
// It shrinks the intake's limit as the room in the store shrinks, so that the log
// can take every event that the intake has acknowledged. And it restarts the
// server after a failed write, since a stream then refuses all further writes.
func (s *Server) Maintain(ctx context.Context, b *Broker) error {
	if err := s.restartIfFailed(); err != nil {
		return err
	}
	for tick := time.Tick(roomInterval); ; {
		if err := s.current().failure(); err != nil {
			return err
		}
		room, err := s.room()
		if err != nil {
			return err
		}
		_ = b.limitIntake(ctx, room) // The intake's own probe reports a failure.
		if room < minRoom {
			return fmt.Errorf("the store has room for only %d bytes; free some of its disk, or raise storage.max_mib", max(room, 0))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// room is how many more bytes the store can take.
func (s *Server) room() (int64, error) {
	free, err := freeSpace(s.config.Store)
	if s.config.MaxBytes > 0 {
		used := int64(s.current().account.JetStreamUsage().Store) //nolint:gosec // It is at most MaxBytes.
		free = min(free, s.config.MaxBytes-used)
	}
	return free, err
}

func (s *Server) restartIfFailed() error {
	failure := s.current().failure()
	if failure == nil {
		return nil
	}
	if free, err := freeSpace(s.config.Store); err != nil || free < restartRoom {
		return fmt.Errorf("%w; writing resumes once the disk has %d MiB free", failure, restartRoom>>20)
	}
	s.config.Logger.Warn().Err(failure).Msg("restarting the embedded NATS")
	s.Close()
	return s.start()
}

// limitIntake fits the intake's size limit to the room in the store, and brings an
// intake that an earlier release made up to date. The embedded server drops nothing
// that is over a new limit.
func (b *Broker) limitIntake(ctx context.Context, room int64) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, err := b.stream(ctx, b.Intake())
	if err != nil {
		return err
	}
	have, want := stream.CachedInfo().Config, b.intakeConfig()
	want.MaxBytes = intakeLimit(room, stream.CachedInfo().State.Bytes)
	// The slack saves an update at every tick.
	closeEnough := want.MaxBytes == have.MaxBytes || want.MaxBytes >= have.MaxBytes*3/4 && want.MaxBytes <= have.MaxBytes*3/2
	if !closeEnough || have.Duplicates != want.Duplicates {
		_, err = b.JetStream.UpdateStream(ctx, want)
	}
	return err
}

// intakeLimit is a third of the room, which is a quarter of what the intake and the
// log share. While that is far off there is no limit, since the server caches a
// stream that has one at its start in blocks four times as large.
func intakeLimit(room int64, used uint64) int64 {
	if room/3 >= maxIntakeBytes && used < maxIntakeBytes/2 {
		return -1
	}
	return min(max(room/3, 1), maxIntakeBytes)
}
