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
	var limit int64
	for tick := time.Tick(roomInterval); ; {
		if err := s.current().failure(); err != nil {
			return err
		}
		room, err := s.room()
		if err != nil {
			return err
		}
		// A third of what is free is a quarter of what the intake and the log share.
		// The slack saves an update at every tick.
		want := min(max(room/3, 1), maxIntakeBytes)
		if want < limit*3/4 || want > limit*3/2 {
			if b.limitIntake(ctx, want) == nil { // The intake's own probe reports a failure.
				limit = want
			}
		}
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

// limitIntake sets the intake's size limit, and brings one that an earlier release
// made up to date. The embedded server drops nothing that is over a new limit.
func (b *Broker) limitIntake(ctx context.Context, bytes int64) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	config := b.intakeConfig()
	config.MaxBytes = bytes
	_, err := b.JetStream.UpdateStream(ctx, config)
	return err
}
