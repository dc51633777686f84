package broker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/broker/filestore"
	"github.com/handoff-pipeline/handoff/internal/pull"
)

const (
	chunkSize = 64 << 10
	// chunkTimeout bounds the wait for one chunk to be sent or taken.
	chunkTimeout = time.Minute
	// restoreTimeout is how long a server may take to load a snapshot after its last chunk.
	restoreTimeout = 30 * time.Minute
)

// request calls a part of the JetStream API that nats.go does not wrap.
func request[Reply, Request any](ctx context.Context, js jetstream.JetStream, operation string, body Request) (reply Reply, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	if data, err = roundTrip(ctx, js.Conn(), pull.APIPrefix(js)+operation, data, attemptTimeout); err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(data, &reply)
}

// roundTrip makes a request, and returns the API error in its reply, if any.
func roundTrip(ctx context.Context, conn *nats.Conn, subject string, data []byte, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	msg, err := conn.RequestWithContext(ctx, subject, data)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Error *jetstream.APIError `json:"error"`
	}
	if json.Unmarshal(msg.Data, &reply) == nil && reply.Error != nil {
		return nil, reply.Error
	}
	return msg.Data, nil
}

// Extent is how much of the log a snapshot holds.
type Extent struct {
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
	First    uint64 `json:"first_seq"`
	Last     uint64 `json:"last_seq"`
}

// Snapshot writes the log in JetStream's own format, which alone keeps every
// message's sequence and time. It is not encrypted, even if the store is.
func (b *Broker) Snapshot(ctx context.Context, w io.Writer) (Extent, error) {
	chunks, err := b.Conn.SubscribeSync(b.Conn.NewInbox())
	if err != nil {
		return Extent{}, err
	}
	defer func() { _ = chunks.Unsubscribe() }() // That also ends a snapshot that is left unread.
	reply, err := request[struct {
		State Extent `json:"state"`
	}](ctx, b.JetStream, "STREAM.SNAPSHOT."+b.Log(), struct {
		To          string `json:"deliver_subject"`
		NoConsumers bool   `json:"no_consumers"`
		ChunkSize   int    `json:"chunk_size"`
	}{chunks.Subject, true, chunkSize})
	if err == nil {
		err = receive(ctx, chunks, w)
	}
	if err != nil {
		return Extent{}, fmt.Errorf("take a snapshot of %s: %w", b.Log(), b.explain(err))
	}
	return reply.State, nil
}

func receive(ctx context.Context, chunks *nats.Subscription, w io.Writer) error {
	for {
		wait, cancel := context.WithTimeout(ctx, chunkTimeout)
		chunk, err := chunks.NextMsgWithContext(wait)
		cancel()
		if err != nil {
			return err
		}
		if len(chunk.Data) == 0 {
			if status := chunk.Header.Get("Status"); status != "" && status != "204" {
				return fmt.Errorf("the server broke it off: %s %s", status, chunk.Header.Get("Description"))
			}
			return nil
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
		if chunk.Reply != "" {
			if err := chunk.Respond(nil); err != nil {
				return err
			}
		}
	}
}

// Restore makes the log from a snapshot, and the state from its values, where
// neither exists. Until it has finished, [Open] refuses them and it may be run again.
func Restore(ctx context.Context, conn *nats.Conn, c Config, fingerprint string, snapshot io.Reader, extent Extent, state map[string][]byte) error {
	b, err := newBroker(conn, c, fingerprint)
	if err != nil {
		return err
	}
	if err := b.retry(ctx, b.beginRestore); err != nil {
		return err
	}
	if err := b.send(ctx, snapshot, extent); err != nil {
		return fmt.Errorf("restore %s: %w", b.Log(), b.explain(err))
	}
	return b.retry(ctx, func(ctx context.Context) error {
		got, err := b.StreamState(ctx, b.Log())
		if err != nil {
			return err
		}
		if got.LastSeq < extent.Last {
			return fmt.Errorf("the restored log ends at record %d, and the backup at %d", got.LastSeq, extent.Last)
		}
		for key, value := range state {
			if _, err := b.StateBucket.Put(ctx, key, value); err != nil {
				return fmt.Errorf("restore %s: %w", b.State(), err)
			}
		}
		return b.StateBucket.Delete(ctx, restoringKey)
	})
}

// beginRestore checks that no log exists. It deletes only one that a restore left unfinished.
func (b *Broker) beginRestore(ctx context.Context) error {
	findings, err := b.checkServer(ctx)
	if err = cmp.Or(err, fatalError(findings)); err != nil {
		return err
	}
	unfinished, err := b.stateValue(ctx, restoringKey)
	if err != nil {
		return err
	}
	for _, name := range []string{b.Log(), b.stateStream()} {
		held, err := b.StreamState(ctx, name)
		unusedBucket := name != b.Log() && held.Msgs <= 1 // It holds the fingerprint at most.
		if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && (unfinished != "" || unusedBucket) {
			continue
		}
		return cmp.Or(err, fmt.Errorf("the stream %s exists, and a restore overwrites nothing; use a new data folder, or a NATS account without that stream", name))
	}
	if b.StateBucket, err = b.ensureState(ctx); err != nil {
		return err
	}
	if _, err := b.StateBucket.PutString(ctx, restoringKey, time.Now().UTC().Format(time.RFC3339)); err != nil || unfinished == "" {
		return err
	}
	if err := b.JetStream.DeleteStream(ctx, b.Log()); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

func (b *Broker) send(ctx context.Context, snapshot io.Reader, extent Extent) error {
	reply, err := request[struct {
		To string `json:"deliver_subject"`
	}](ctx, b.JetStream, "STREAM.RESTORE."+b.Log(), struct {
		Config jetstream.StreamConfig `json:"config"`
		State  Extent                 `json:"state"`
	}{b.logConfig(), extent})
	if err != nil {
		return err
	}
	config, err := json.Marshal(struct {
		Created time.Time
		jetstream.StreamConfig
	}{time.Now().UTC(), b.logConfig()})
	if err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(chunkWriter(func(chunk []byte) error {
		_, err := roundTrip(ctx, b.Conn, reply.To, chunk, chunkTimeout)
		return err
	}), chunkSize)
	if err := cmp.Or(filestore.ConvertSnapshot(chunks, snapshot, b.Log(), config, extent.Last), chunks.Flush()); err != nil {
		// End the server's restore, so that another can begin.
		_, _ = roundTrip(ctx, b.Conn, reply.To, nil, attemptTimeout)
		return err
	}
	_, err = roundTrip(ctx, b.Conn, reply.To, nil, restoreTimeout)
	return err
}

// chunkWriter sends what is written to it in chunks of at most chunkSize.
type chunkWriter func([]byte) error

func (send chunkWriter) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := send(chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}
