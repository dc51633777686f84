package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ErrContradiction means that the log is not the one that has been signed.
var ErrContradiction = errors.New("the log contradicts what has been signed")

const (
	// stateKey is where the replicas keep the latest checkpoint.
	stateKey = "checkpoint"
	// maxRecent bounds the hashes that wait to be signed. Any more are read back from the log.
	maxRecent = 1 << 17
	// stateTimeout bounds one request to the bucket.
	stateTimeout = 4 * time.Second
)

// signedState is the latest checkpoint with the tree that it signs, so that the next
// one needs only the records since.
type signedState struct {
	Key         string   `json:"key"`
	Successions []string `json:"successions,omitempty"`
	Checkpoint  string   `json:"checkpoint"`
	Tree        tree     `json:"tree"`

	opened *checkpoint
}

// Checkpointer signs checkpoints. Each extends the last, and replicas take turns by a
// compare-and-set, so all of them sign one history. It is safe for concurrent use.
type Checkpointer struct {
	log         *journal.Log
	bucket      jetstream.KeyValue
	key         *signingKey
	successions []string
	folder      func() string
	logger      zerolog.Logger

	// signing is held while a checkpoint is made, and guards the fields up to mu.
	signing chan struct{}
	// known is the latest state that was found to fit the log.
	known  signedState
	copied string // the folder that has known's checkpoint
	// logWasShort is set once the log has ended before known does. Should it grow
	// that far again, it may be with other records.
	logWasShort bool

	mu sync.Mutex
	// recent holds the leaf hashes of consecutive records, the last being record seen.
	recent []tlog.Hash
	seen   uint64
}

// NewCheckpointer returns the checkpointer of a log. folder returns the one that gets a copy
// of each checkpoint, or nothing.
func NewCheckpointer(log *journal.Log, bucket jetstream.KeyValue, secret keys.Secret, successions []string, folder func() string, logger zerolog.Logger) (*Checkpointer, error) {
	key, err := newSigningKey(secret)
	if err == nil {
		err = key.inherit(successions)
	}
	return &Checkpointer{log: log, bucket: bucket, key: key, successions: successions, folder: folder, logger: logger, signing: make(chan struct{}, 1)}, err
}

// See takes a record that was read for another purpose, which spares the checkpointer
// from reading it. Records that it is not shown are read from the log.
func (n *Checkpointer) See(r *state.Record) {
	leaf := leafHash(r)
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.Seq != n.seen+1 || len(n.recent) == maxRecent {
		n.recent = nil
	}
	n.recent, n.seen = append(n.recent, leaf), r.Seq
}

// recentAfter returns the cached hashes of the records after a sequence, and the
// sequence of the record before the first of them. It forgets all earlier ones.
func (n *Checkpointer) recentAfter(seq uint64) (leaves []tlog.Hash, after uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.recent = n.recent[uint64(len(n.recent))-min(n.seen-min(seq, n.seen), uint64(len(n.recent))):]
	return slices.Clip(n.recent), n.seen - uint64(len(n.recent))
}

// Sign signs the records that are new, and copies the checkpoint out. It may
// leave the very last ones, which have not been seen yet, for the next call.
func (n *Checkpointer) Sign(ctx context.Context) error {
	return n.exclusively(ctx, func() error {
		if err := n.advance(ctx, false); err != nil {
			return err
		}
		dir := n.folder()
		if dir == "" || dir == n.copied || n.known.opened == nil {
			return nil
		}
		if err := saveCopy(dir, n.key.publicKey, n.known.opened, n.known.Checkpoint); err != nil {
			return fmt.Errorf("copy the checkpoint to audit.checkpoint_dir: %w", err)
		}
		n.copied = dir
		return nil
	})
}

// Seal returns a checkpoint of all that is in the log now. If the log
// contradicts the last checkpoint, it returns that one and says so.
func (n *Checkpointer) Seal(ctx context.Context) (seal Seal, err error) {
	err = n.exclusively(ctx, func() error {
		err := n.advance(ctx, true)
		seal = Seal{Key: n.key.text, Successions: n.successions, Checkpoint: n.known.Checkpoint}
		if !errors.Is(err, ErrContradiction) {
			return err
		}
		seal.Contradiction = err.Error()
		stored, _, err := readState(ctx, n.bucket)
		if c, invalid := n.key.open(stored.Checkpoint); invalid == nil && c.size > n.known.Tree.Size {
			seal.Checkpoint = stored.Checkpoint
		}
		return err
	})
	return seal, err
}

// StoredSeal returns the last checkpoint that any replica signed.
func StoredSeal(ctx context.Context, bucket jetstream.KeyValue) (Seal, error) {
	stored, _, err := readState(ctx, bucket)
	return Seal{Key: stored.Key, Successions: stored.Successions, Checkpoint: stored.Checkpoint}, err
}

func (n *Checkpointer) exclusively(ctx context.Context, do func() error) error {
	select {
	case n.signing <- struct{}{}:
		defer func() { <-n.signing }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func readState(ctx context.Context, bucket jetstream.KeyValue) (s signedState, revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	entry, err := bucket.Get(ctx, stateKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return s, 0, nil
	} else if err != nil {
		return s, 0, fmt.Errorf("read the last checkpoint: %w", err)
	}
	_ = json.Unmarshal(entry.Value(), &s) // Whoever uses it checks its signature.
	return s, entry.Revision(), nil
}

// advance leaves known at a checkpoint that takes in the log's tail, or unless
// whole is set, all that has been seen.
func (n *Checkpointer) advance(ctx context.Context, whole bool) error {
	for target := uint64(0); ; {
		stored, revision, err := readState(ctx, n.bucket)
		if err != nil {
			return err
		}
		tail, err := n.log.Tail(ctx)
		if err != nil {
			return err
		}
		pending, err := n.adopt(ctx, stored, tail)
		if err != nil {
			return err
		}
		if target == 0 { // It stays, so that the loop ends if another replica signs that far first.
			target = tail
			if leaves, after := n.recentAfter(n.known.Tree.Size); !whole && len(leaves) > 0 && len(pending) == 0 {
				target = min(tail, after+uint64(len(leaves)))
			}
		}
		next := n.known
		if target > n.known.Tree.Size {
			if next, err = n.extend(ctx, target, pending); err != nil {
				return err
			}
		}
		if next.Checkpoint == stored.Checkpoint || next.opened == nil {
			return nil
		}
		switch err := n.store(ctx, next, revision); {
		case err == nil:
			n.known, n.copied = next, ""
			return nil
		case !lostRace(err):
			return fmt.Errorf("store the checkpoint: %w", err)
		}
	}
}

// adopt moves known up to a stored state that is ahead of it. It returns the
// checkpoints further ahead whose trees are lost, and which the log must still match.
func (n *Checkpointer) adopt(ctx context.Context, stored signedState, tail uint64) (pending []*checkpoint, err error) {
	if stored.Checkpoint != n.known.Checkpoint && stored.Checkpoint != "" {
		switch stored.opened, err = n.key.openEarlier(stored.Checkpoint); {
		case errors.Is(err, ErrNewerFormat):
			return nil, fmt.Errorf("the last checkpoint: %w", err)
		case err != nil:
			n.logger.Error().Err(err).Msg("the stored checkpoint is not this installation's, and is replaced")
		case stored.opened.size == n.known.Tree.Size && !n.known.Tree.matches(stored.opened):
			return nil, fmt.Errorf("%w: another replica signed different records in %s", ErrContradiction, stored.opened)
		case stored.opened.size <= n.known.Tree.Size:
		case !stored.Tree.matches(stored.opened) || stored.opened.size > tail:
			pending = append(pending, stored.opened)
		default:
			if err := n.checkLast(ctx, stored); err != nil {
				return nil, err
			}
			if pending = n.copyAhead(stored.Tree); len(pending) == 0 {
				n.known, n.copied = stored, ""
			}
		}
	}
	if n.known.opened == nil {
		pending = append(pending, n.copyAhead(tree{})...)
	}
	for _, c := range append(slices.Clip(pending), n.known.opened) {
		if c != nil && c.size > tail {
			n.logWasShort = c == n.known.opened
			return nil, fmt.Errorf("%w: it ends at record %d, short of %s", ErrContradiction, tail, c)
		}
	}
	if n.logWasShort {
		if err := n.checkStored(ctx, n.known); err != nil {
			return nil, err
		}
		n.logWasShort = false
	}
	return pending, nil
}

// copyAhead returns the folder's last checkpoint if it is ahead of a tree, as it
// is after the bucket has been emptied or set back. A process asks only until it
// knows a checkpoint itself.
func (n *Checkpointer) copyAhead(t tree) []*checkpoint {
	dir := n.folder()
	if dir == "" || n.known.opened != nil {
		return nil
	}
	c, err := lastCopy(dir, n.key.publicKey)
	if err != nil { // A folder that is out of order must not leave records unsigned.
		n.logger.Error().Err(err).Msg("cannot hold the log against the last checkpoint in audit.checkpoint_dir")
	}
	if c == nil || c.size < t.Size || t.matches(c) {
		return nil
	}
	return []*checkpoint{c}
}

// checkLast makes sure that a state belongs to this log, by its last record. That
// record's id is random, so no other log has it.
func (n *Checkpointer) checkLast(ctx context.Context, s signedState) error {
	if leaves, after := n.recentAfter(s.Tree.Size - 1); len(leaves) > 0 && after == s.Tree.Size-1 && leaves[0] == s.Tree.Last {
		return nil
	}
	return n.checkStored(ctx, s)
}

// checkStored is checkLast by reading the log. A record that is missing there
// contradicts nothing that comes after it, and is left for verification to name.
func (n *Checkpointer) checkStored(ctx context.Context, s signedState) error {
	return n.log.Scan(ctx, journal.Range{From: s.Tree.Size, To: s.Tree.Size, HeadsOnly: true}, func(r *state.Record) error {
		if r.Type != state.Lost && leafHash(r) != s.Tree.Last {
			return fmt.Errorf("%w: record %d is not the one in %s", ErrContradiction, r.Seq, s.opened)
		}
		return nil
	})
}

// extend returns known, grown to a size and signed.
func (n *Checkpointer) extend(ctx context.Context, size uint64, pending []*checkpoint) (signedState, error) {
	c := newChain(n.known.Tree.clone(), pending)
	leaves, after := n.recentAfter(c.Size)
	if after > size || after+uint64(len(leaves)) < size { // The cached hashes do not reach that size.
		leaves, after = nil, size
	}
	fill := func(upTo uint64) {
		if c.Size < upTo {
			n.logger.Error().Uint64("from", c.Size+1).Uint64("to", upTo).Msg("records are missing from the log, and no erasure accounts for them")
		}
		for c.Size < upTo {
			c.add(missingLeaf())
		}
	}
	if c.Size < after {
		err := n.log.Scan(ctx, journal.Range{From: c.Size + 1, To: after, HeadsOnly: true}, func(r *state.Record) error {
			fill(r.Seq - 1)
			c.add(leafHash(r))
			return nil
		})
		if err != nil {
			return signedState{}, err
		}
		fill(after)
	}
	for _, leaf := range leaves[:size-after] {
		c.add(leaf)
	}
	if c.mismatch != nil {
		return signedState{}, fmt.Errorf("%w: its records do not match %s", ErrContradiction, c.mismatch)
	}
	next := signedState{Key: n.key.text, Successions: n.successions, Tree: c.tree, opened: &checkpoint{size, c.root(), time.Now().UTC().Truncate(time.Second)}}
	var err error
	next.Checkpoint, err = n.key.sign(next.opened)
	return next, err
}

func (n *Checkpointer) store(ctx context.Context, s signedState, revision uint64) error {
	value, err := json.Marshal(s)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	if revision == 0 {
		_, err = n.bucket.Create(ctx, stateKey, value)
	} else {
		_, err = n.bucket.Update(ctx, stateKey, value, revision)
	}
	return err
}

// codeWriteInFlight is how a replicated bucket may report a lost compare-and-set.
const codeWriteInFlight jetstream.ErrorCode = 10164

func lostRace(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return errors.Is(err, jetstream.ErrKeyExists) || ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == codeWriteInFlight)
}
