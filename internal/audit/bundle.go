package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// The files of a bundle.
const (
	manifestFile   = "bundle.json"
	recordsFile    = "records.jsonl"
	hashesFile     = "hashes"
	checkpointFile = "checkpoint"
)

type manifest struct {
	Format      int      `json:"format"`
	Key         string   `json:"key"`
	Successions []string `json:"successions,omitempty"`
}

func (m manifest) text() string {
	text, _ := json.Marshal(m) // Numbers and strings cannot fail.
	return string(text) + "\n"
}

// readManifest refuses a newer format before anything else is read. intact tells
// whether the file is byte for byte what an export writes.
func readManifest(dir string) (m manifest, intact bool, err error) {
	text, err := readSmallFile(filepath.Join(dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return m, false, fmt.Errorf("%s is not a bundle, or its export did not finish: it has no %s", dir, manifestFile)
	} else if err != nil {
		return m, false, err
	}
	_ = json.Unmarshal([]byte(text), &m) // What does not parse is not intact.
	if m.Format > Format {
		return m, false, fmt.Errorf("the bundle %s, of format %d: %w", dir, m.Format, ErrNewerFormat)
	}
	return m, m.Format == Format && text == m.text(), nil
}

// Bundle is an export, in its folder.
type Bundle struct {
	Dir string
	// Reached, if set, is told the sequence of each record that is read.
	Reached func(seq uint64)
}

// Seal returns the bundle's checkpoint and key, unchecked.
func (b Bundle) Seal() (Seal, error) {
	m, _, err := readManifest(b.Dir)
	if err != nil {
		return Seal{}, err
	}
	signed, err := readSmallFile(filepath.Join(b.Dir, checkpointFile))
	return Seal{Key: m.Key, Successions: m.Successions, Checkpoint: signed}, err
}

// Size is how many records a seal's checkpoint takes in, or 0 if it is not valid.
func (s Seal) Size() uint64 {
	if key, err := parseKey(s.Key); err == nil {
		if c, err := key.open(s.Checkpoint); err == nil {
			return c.size
		}
	}
	return 0
}

// Records is a [Source]. It proves nothing, but fails if the records end before
// their checkpoint does.
func (b Bundle) Records(ctx context.Context, q Query, visit Visit) error {
	return withOutcomes(b.records)(ctx, q, visit)
}

func (b Bundle) records(ctx context.Context, q Query, visit Visit) error {
	if q.Follow {
		return errors.New("a bundle does not grow, so it cannot be followed")
	}
	seal, err := b.Seal()
	if err != nil {
		return err
	}
	visit = q.filter(visit)
	var last uint64
	err = b.read(ctx, func(r *state.Record) error {
		last = r.Seq
		return visit(r)
	}, func(line uint64, cause error) error {
		return fmt.Errorf("line %d of %s is not a record: %w", line, filepath.Join(b.Dir, recordsFile), cause)
	})
	if size := seal.Size(); err == nil && last < size {
		return fmt.Errorf("%w: the bundle ends at record %d of %d", ErrTruncated, last, size)
	}
	return err
}

// read passes each line of the records to visit, or to unreadable.
func (b Bundle) read(ctx context.Context, visit Visit, unreadable func(line uint64, cause error) error) error {
	f, err := os.Open(filepath.Join(b.Dir, recordsFile))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	for lines := newLineReader(f); ctx.Err() == nil; {
		var r *state.Record
		line, err := lines.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			r, err = state.ParseLine(line)
		case !errors.Is(err, errNoLineEnd) && !errors.Is(err, errLineTooLong):
			return err
		}
		switch {
		case errors.Is(err, state.ErrNewerFormat):
		case err != nil:
			err = unreadable(lines.number, err)
		default:
			if b.Reached != nil {
				b.Reached(r.Seq)
			}
			err = visit(r)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Verify holds the bundle against its own checkpoint and any earlier ones, with
// no network. An error means that it could not be checked.
func (b Bundle) Verify(ctx context.Context, trust Trust) (*Report, error) {
	seal, err := b.Seal()
	if err != nil {
		return nil, err
	}
	v, own, err := newVerifier(seal, trust)
	if err != nil {
		return nil, err
	}
	if _, intact, _ := readManifest(b.Dir); !intact || seal.Key == "" {
		v.fault(Proof, 0, 0, "%s has been changed", manifestFile)
	}
	if own == nil {
		return v.finish(nil), nil
	}
	checkpoints, err := v.earlier(trust.Checkpoints, own)
	if err != nil {
		return nil, err
	}
	checkpoints = append(checkpoints, own)

	hashes, err := os.Open(filepath.Join(b.Dir, hashesFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = hashes.Close() }()
	c, err := v.placeBy(hashes, own, checkpoints)
	if err != nil {
		return nil, err
	}
	err = b.read(ctx, func(r *state.Record) error {
		if r.Seq == 0 || r.Seq > own.size {
			v.fault(Extra, r.Seq, r.Seq, "outside the %d records that were signed", own.size)
			return nil
		}
		return v.see(r)
	}, func(line uint64, cause error) error {
		v.excused = max(v.excused, v.at) + 1
		v.fault(Edit, v.excused, v.excused, "line %d is not a record: %v", line, cause)
		return nil
	})
	if err != nil {
		return nil, err
	}
	v.judge(c)
	return v.finishBundle(checkpoints), nil
}

// placeBy checks the file of hashes. If that is the one signed, each record is
// compared with its own hash, which tells exactly where an edit lies. If not, the
// records are hashed into a tree themselves. It returns the chain to be judged.
func (v *verifier) placeBy(hashes io.ReadSeeker, own *checkpoint, checkpoints []*checkpoint) (*chain, error) {
	var signed tlog.Hash
	c, in := newChain(tree{}, checkpoints), bufio.NewReaderSize(hashes, bufferSize)
	_, err := io.ReadFull(in, signed[:])
	for ; err == nil; _, err = io.ReadFull(in, signed[:]) {
		c.add(signed)
	}
	switch {
	case errors.Is(err, io.EOF) && c.matches(own):
		_, err := hashes.Seek(0, io.SeekStart)
		in.Reset(hashes)
		v.place = func(leaf tlog.Hash) bool {
			_, err := io.ReadFull(in, signed[:])
			return err == nil && leaf == signed
		}
		return c, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		v.fault(Proof, 0, 0, "the file of hashes is not the one that was signed")
		c = newChain(tree{}, checkpoints)
		v.place = func(leaf tlog.Hash) bool { c.add(leaf); return true }
		return c, nil
	}
	return nil, err
}

// finishBundle also holds erased text against the bundle, unless another fault
// may be why an erasure's record was not found bare.
func (v *verifier) finishBundle(checkpoints []*checkpoint) *Report {
	if v.finish(checkpoints).OK {
		for _, seq := range v.unerased {
			v.fault(Unerased, seq, seq, "the text is there, though it was erased")
		}
	}
	v.OK = len(v.Faults) == 0
	return &v.Report
}
