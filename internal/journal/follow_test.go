package journal_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

func openLog(t *testing.T) (*journal.Log, jetstream.JetStream) {
	t.Helper()
	server, err := broker.Start(broker.Embedded{Names: broker.Config{}.Names(), Store: t.TempDir(), Listen: "127.0.0.1:0", Sync: time.Minute, Logger: zerolog.Nop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log.>"}})
	if err != nil {
		t.Fatal(err)
	}
	return journal.New(js, stream, "log."), js
}

func TestAppendIsACompareAndSet(t *testing.T) {
	log, _ := openLog(t)
	for i, tt := range []struct {
		previous uint64
		want     error
	}{{0, nil}, {0, journal.ErrConflict}, {1, nil}, {1, journal.ErrConflict}} {
		if err := log.Append(t.Context(), &state.Record{Head: state.Head{Type: state.Claimed, Subject: "a", Previous: tt.previous}}); !errors.Is(err, tt.want) {
			t.Errorf("append %d: got %v, want %v", i, err, tt.want)
		}
	}
}

// The follower starts late, is sent more than it can be handed, and meets a
// message that no Append announced, and that looks like a status of the server's.
func TestTheFollowerMissesNothing(t *testing.T) {
	for _, alone := range []bool{true, false} {
		const each = 3000
		log, js := openLog(t)
		if alone {
			log.SetSingleWriter()
		}
		write := func(round int) error {
			var writers errgroup.Group
			writers.SetLimit(16)
			for i := range each {
				writers.Go(func() error {
					return log.Append(t.Context(), &state.Record{Head: state.Head{Type: state.Opened, Subject: fmt.Sprint(round, "-", i)}})
				})
			}
			_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: "log.x", Header: nats.Header{"Status": {"503"}}})
			return errors.Join(err, writers.Wait())
		}
		var writing errgroup.Group
		if err := write(0); err != nil {
			t.Fatal(err)
		}
		writing.Go(func() error { return write(1) })

		ctx, done := context.WithCancel(t.Context())
		last, foreign := uint64(0), 0
		err := log.Follow(ctx, 1, func(r *state.Record) error {
			if last++; r.Seq != last {
				return fmt.Errorf("record %d came in place of %d", r.Seq, last)
			}
			if r.Type == state.Foreign {
				foreign++
			}
			if last == 2*(each+1) {
				done()
			}
			return nil
		})
		done()
		if !errors.Is(err, context.Canceled) || foreign != 2 || writing.Wait() != nil {
			t.Errorf("alone %t: stopped at record %d with %d foreign: %v", alone, last, foreign, err)
		}
	}
}
