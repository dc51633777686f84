package journal

import (
	"context"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

// A round holds every kind of append that a batch cannot take, among others that it can.
func TestOneAppendDoesNotFailItsNeighbours(t *testing.T) {
	for _, takesBatches := range []bool{true, false} {
		js := brokertest.Connect(t, brokertest.StartWith(t, "sync_interval: always", "").ClientURL())
		stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log.>"}, AllowAtomicPublish: takesBatches})
		if err != nil {
			t.Fatal(err)
		}
		for _, subject := range []string{"log.stale", "log.known"} {
			if _, err := js.Publish(t.Context(), subject, nil); err != nil {
				t.Fatal(err)
			}
		}
		b := &batcher{log: New(js, stream, "log."), writing: true}
		queue := func(ctx context.Context, subject string, previous uint64, size int) *queuedAppend {
			header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(previous, 10)}}
			a := &queuedAppend{ctx, &nats.Msg{Subject: "log." + subject, Header: header, Data: make([]byte, size)}, previous, make(chan appendResult, 1)}
			b.queue = append(b.queue, a)
			return a
		}
		ended, end := context.WithCancel(t.Context())
		end()
		batched := []*queuedAppend{queue(t.Context(), "known", 2, 1)}
		conflicts := []*queuedAppend{queue(t.Context(), "stale", 0, 1), queue(t.Context(), "known", 2, 1)}
		abandoned, large := queue(ended, "abandoned", 0, 1), queue(t.Context(), "large", 0, maxBatchedSize+1)
		for n := range minBatch {
			batched = append(batched, queue(t.Context(), strconv.Itoa(n), 0, 1))
		}
		if !takesBatches { // Sent alone, either of two rivals may win.
			b.queue, conflicts = append(b.queue[:2], b.queue[3:]...), conflicts[:1]
		}
		b.writeRounds()

		for _, a := range append(batched, large) {
			result := <-a.result
			stored, err := stream.GetMsg(t.Context(), result.seq)
			if result.err != nil || err != nil || stored.Subject != a.msg.Subject {
				t.Fatalf("%s: got %+v, where the log has %+v, %v", a.msg.Subject, result, stored, err)
			}
			if got, want := stored.Header.Get("Nats-Batch-Id") != "", takesBatches && a != large; got != want {
				t.Errorf("%s: in a batch: %v, want %v", a.msg.Subject, got, want)
			}
		}
		for _, a := range conflicts {
			if result := <-a.result; errorCode(result.err) != jetstream.JSErrCodeStreamWrongLastSequence {
				t.Errorf("%s: got %+v, want a conflict", a.msg.Subject, result)
			}
		}
		if last, err := b.log.Last(t.Context(), "abandoned"); last != 0 || err != nil || (<-abandoned.result).err == nil {
			t.Errorf("an append that was given up is stored at %d: %v", last, err)
		}
	}
}
