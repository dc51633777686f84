// Package keyring keeps, in the log, the keys that must outlive a replacement of the
// installation's secret: the one for card ids, and those for what people typed.
//
// Each secret has a subject of its own, whose record holds these keys encrypted
// under that secret. A replacement writes the new secret's, then names that secret
// as the current one, and then erases the old secret's.
package keyring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ring is what a secret's record holds.
type ring struct {
	Identity []byte `json:"identity"`
	// Answers are random, so that no secret gives them without its record. The last
	// one encrypts.
	Answers [][]byte `json:"answers"`
}

// Keyring is safe for concurrent use.
type Keyring struct {
	// Secret is the installation's, with the identity key of its first secret.
	Secret keys.Secret
	// Change is the latest replacement of the secret. It is empty if there was none.
	Change state.SecretChange

	log *journal.Log
	// ring is nil until the first text is sealed.
	ring atomic.Pointer[ring]
}

// Subject is where the keys lie that the secret with a fingerprint opens.
func Subject(fingerprint string) string { return state.KeysPrefix + fingerprint }

// Open reads the keyring of a log.
func Open(ctx context.Context, log *journal.Log, secret keys.Secret) (*Keyring, error) {
	k := &Keyring{Secret: secret, log: log}
	last, err := log.LastBody(ctx, state.SecretSubject)
	if err != nil || last.SecretChange == nil {
		return k, err
	}
	k.Change = *last.SecretChange
	r, err := k.load(ctx)
	if err == nil && r == nil {
		err = fmt.Errorf("the log has lost the keys that go with %s, on which card ids depend; restore a backup", secret)
	}
	if err != nil {
		return nil, err
	}
	k.Secret = secret.WithIdentity(r.Identity)
	return k, nil
}

// load returns nil if the log has no keys for the secret.
func (k *Keyring) load(ctx context.Context) (*ring, error) {
	if r := k.ring.Load(); r != nil {
		return r, nil
	}
	subject := Subject(k.Secret.Fingerprint())
	last, err := k.log.LastBody(ctx, subject)
	if err != nil || last.Sealed == nil {
		return nil, err
	}
	var r ring
	text, err := keys.Open(k.Secret.Key(keys.Keyring), last.Sealed, subject)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("decrypt the keyring: %w", err)
	}
	k.ring.Store(&r)
	return &r, nil
}

// store appends a ring for a secret, if that subject's last record is still previous.
func (k *Keyring) store(ctx context.Context, secret keys.Secret, previous uint64, r ring) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	subject := Subject(secret.Fingerprint())
	return k.log.Append(ctx, &state.Record{
		Head: state.Head{Type: state.Keyed, Subject: subject, Previous: previous},
		Body: &state.Body{Sealed: keys.Seal(secret.Key(keys.Keyring), text, subject)},
	})
}

// extended returns a ring, which may be nil, with a new key for answers.
func (k *Keyring) extended(r *ring) ring {
	next := ring{Identity: k.Secret.Key(keys.Identity)}
	if r != nil {
		next.Answers = slices.Clone(r.Answers)
	}
	next.Answers = append(next.Answers, keys.Random())
	return next
}

// Seal encrypts what a person typed, so that only [Keyring.Unseal] with the same
// label can read it.
func (k *Keyring) Seal(ctx context.Context, plain []byte, label string) ([]byte, error) {
	for {
		previous, err := k.previous(ctx)
		if err != nil {
			return nil, err
		}
		if r, err := k.load(ctx); err != nil {
			return nil, err
		} else if r != nil {
			return keys.Seal(r.Answers[len(r.Answers)-1], plain, label), nil
		}
		// Of replicas that make the first key at once, one wins, and all then load that.
		if err := k.store(ctx, k.Secret, previous, k.extended(nil)); err != nil && !errors.Is(err, journal.ErrConflict) {
			return nil, err
		}
	}
}

// previous returns the sequence that a first ring must follow. It is read before
// the ring is looked for, so that one stored in between causes a conflict.
func (k *Keyring) previous(ctx context.Context) (uint64, error) {
	if k.ring.Load() != nil {
		return 0, nil
	}
	return k.log.Last(ctx, Subject(k.Secret.Fingerprint()))
}

// ErrNoKey means that the key of a sealed text has been lost from the log.
var ErrNoKey = errors.New("no key of the keyring opens it")

// Unseal is the reverse of [Keyring.Seal].
func (k *Keyring) Unseal(ctx context.Context, sealed []byte, label string) ([]byte, error) {
	r, err := k.load(ctx)
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, ErrNoKey
	}
	for _, key := range slices.Backward(r.Answers) {
		if plain, err := keys.Open(key, sealed, label); err == nil {
			return plain, nil
		}
	}
	return nil, ErrNoKey
}

// Replace makes another secret the installation's. Its last write decides that, so
// if it is cut short, the old secret still is. succession is the signed note by
// which the two checkpoint keys vouch for each other.
func (k *Keyring) Replace(ctx context.Context, next keys.Secret, succession string) error {
	retired := append(slices.Clone(k.Change.Retired), k.Secret.Fingerprint())
	if slices.Contains(retired, next.Fingerprint()) {
		return fmt.Errorf("%s is, or once was, this installation's; make a new one", next)
	}
	r, err := k.load(ctx)
	if err != nil {
		return err
	}
	previous, err := k.log.Last(ctx, Subject(next.Fingerprint()))
	if err != nil {
		return err
	}
	if err := k.store(ctx, next, previous, k.extended(r)); err != nil {
		return err
	}
	return k.log.AppendNext(ctx, &state.Record{
		Head: state.Head{Type: state.Rekeyed, Subject: state.SecretSubject},
		Body: &state.Body{SecretChange: &state.SecretChange{
			Fingerprint: next.Fingerprint(), Retired: retired, Successions: append(slices.Clone(k.Change.Successions), succession),
		}},
	})
}
