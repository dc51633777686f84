package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// ErrOtherSecret means that the log belongs to an installation with another secret.
var ErrOtherSecret = errors.New("give every replica the same secret, in HANDOFF_SECRET or with --secret-file; " +
	"unless you supplied one, it is the file named secret in the first replica's data folder")

const (
	// The secret's fingerprint is a key of the state, and a label on a log that
	// handoff made, where it survives the loss of the state.
	secretKey   = "secret"
	secretLabel = "handoff.secret"
	// restoringKey is in the state while the log may be restored only in part.
	restoringKey = "restoring"
	// ProbeKey is written only to see that the state takes writes.
	ProbeKey = "probe"

	watchInterval = 2 * time.Second
)

// stateConfig describes an ordinary bucket without direct reads. Any node answers
// those, even one that has been partitioned off and has stale leases.
func (b *Broker) stateConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: b.stateStream(), Description: "Leases and checkpoints of handoff", Subjects: []string{"$KV." + b.State() + ".>"},
		Storage: jetstream.FileStorage, Replicas: b.config.Replicas,
		MaxBytes: b.sizes.state, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true,
	}
}

func (b *Broker) ensureState(ctx context.Context) (jetstream.KeyValue, error) {
	bucket, err := b.JetStream.KeyValue(ctx, b.State())
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		if _, err = b.JetStream.CreateStream(ctx, b.stateConfig()); err == nil {
			bucket, err = b.JetStream.KeyValue(ctx, b.State())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the bucket %s: %w", b.State(), err)
	}
	return bucket, b.registerSecret(ctx, bucket)
}

// registerSecret stores the secret's fingerprint, or compares it with the stored one.
// A replica with another secret would compute other card ids.
func (b *Broker) registerSecret(ctx context.Context, bucket jetstream.KeyValue) error {
	entry, err := bucket.Get(ctx, secretKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		if _, err = bucket.Create(ctx, secretKey, []byte(b.fingerprint)); err == nil {
			return nil
		} else if errors.Is(err, jetstream.ErrKeyExists) {
			entry, err = bucket.Get(ctx, secretKey)
		}
	}
	if err != nil {
		return fmt.Errorf("compare the secret in %s: %w", b.State(), err)
	}
	if slices.Contains(b.retired, string(entry.Value())) { // A replica that still runs with that one then stops being ready.
		_, err = bucket.Put(ctx, secretKey, []byte(b.fingerprint))
	}
	return cmp.Or(err, fatalError(b.compareSecret(string(entry.Value()))))
}

// ReplacedBy is the error for a secret other than the one, with this fingerprint,
// that the installation has moved to.
type ReplacedBy string

func (r ReplacedBy) Error() string {
	return "the installation has moved to a new secret (fingerprint " + string(r) + "); supply that, and run `handoff secret replace` on this replica's data folder if it has not been"
}

// Unwrap returns [ErrOtherSecret].
func (ReplacedBy) Unwrap() error { return ErrOtherSecret }

// checkReplacement refuses any secret but the last that the log names, if it names one.
// The log's label and the state may still have an earlier one.
func (b *Broker) checkReplacement(ctx context.Context, log jetstream.Stream) error {
	m, err := log.GetLastMsgForSubject(ctx, b.Records(state.SecretSubject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	r, err := state.Decode(m.Sequence, state.SecretSubject, m.Time, m.Data)
	if err != nil || r.Data().SecretChange == nil {
		return err
	}
	change := r.Data().SecretChange
	if change.Fingerprint != b.fingerprint {
		return ReplacedBy(change.Fingerprint)
	}
	b.retired = change.Retired
	return nil
}

func (b *Broker) compareSecret(known string) []Finding {
	if known == "" || known == b.fingerprint || slices.Contains(b.retired, known) {
		return nil
	}
	return []Finding{{
		Problem: fmt.Sprintf("the log %s was written with a secret that this replica does not have (fingerprint %s)", b.Log(), known),
		Fix:     ErrOtherSecret.Error(), Fatal: true, cause: ErrOtherSecret,
	}}
}

// KeepState recreates the state bucket if it is deleted, since nothing is sent
// without leases. It runs until ctx ends or the bucket takes no writes. A partitioned
// node keeps its clients, so KeepState then reconnects to another node.
func (b *Broker) KeepState(ctx context.Context) error {
	for tick, failing := time.Tick(watchInterval), false; ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := b.probeState(attempt)
		clustered := len(b.Conn.Servers()) > 1 && b.Conn.IsConnected()
		if err == nil && clustered { // The node may reach one leader and not the other.
			_, err = b.stream(attempt, b.Log())
		}
		cancel()
		switch {
		case err == nil:
			failing = false
		case !clustered || !transient(err):
			return err
		case failing: // For longer than an election takes.
			return errors.Join(err, b.Conn.ForceReconnect())
		default:
			failing = true
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (b *Broker) probeState(ctx context.Context) error {
	bucket, err := b.ensureState(ctx)
	if err != nil {
		return err
	}
	if _, err := bucket.Put(ctx, ProbeKey, nil); err != nil {
		return fmt.Errorf("write to the bucket %s: %w", b.State(), err)
	}
	return nil
}

// stateValue returns a key's value, or nothing, as the bucket's leader has it.
func (b *Broker) stateValue(ctx context.Context, key string) (string, error) {
	reply, err := request[struct {
		Message struct {
			Data []byte `json:"data"`
		} `json:"message"`
	}](ctx, b.JetStream, "STREAM.MSG.GET."+b.stateStream(), map[string]string{"last_by_subj": "$KV." + b.State() + "." + key})
	if errors.Is(err, jetstream.ErrStreamNotFound) || code(err) == jetstream.JSErrCodeMessageNotFound {
		err = nil
	}
	return string(reply.Message.Data), err
}
