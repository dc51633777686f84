package audit

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// erasurePause is how long an export waits for an erasure to finish or be signed.
const erasurePause = time.Second

// Export writes a log as a bundle, into a folder that is new or empty, and
// verifies it on the way. A log with faults is exported as it is, as evidence.
// After an error, nothing is left in the folder.
func Export(ctx context.Context, log Live, dir string) (*Report, error) {
	switch entries, err := os.ReadDir(dir); {
	case len(entries) > 0:
		return nil, fmt.Errorf("%s is not empty; choose a new folder, so that no earlier bundle is overwritten", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		report, err := export(ctx, log, dir)
		if err == nil && (report.OK || report.Faults[0].Kind != Unerased) {
			return report, nil
		}
		for _, name := range []string{manifestFile, checkpointFile, hashesFile, recordsFile} {
			_ = os.Remove(filepath.Join(dir, name)) // It may not have been reached.
		}
		if err == nil && attempt == maxRounds {
			err = fmt.Errorf("record %d is erased but its text is still stored; export again once the service has finished that erasure", report.Faults[0].From)
		}
		if err == nil {
			err = pause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

func export(ctx context.Context, log Live, dir string) (_ *Report, err error) {
	seal, err := log.Seal(ctx)
	if err != nil {
		return nil, err
	}
	v, latest, err := newVerifier(seal, Trust{})
	if err != nil {
		return nil, err
	} else if latest == nil {
		return nil, errors.New("the log has no valid checkpoint; the service signs one within seconds of its start")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	records, hashes := createFile(dir, recordsFile), createFile(dir, hashesFile)
	defer func() { err = errors.Join(err, records.close(), hashes.close()) }()

	c := newChain(tree{}, []*checkpoint{latest})
	v.place = func(leaf tlog.Hash) bool {
		c.add(leaf)
		hashes.write(leaf[:])
		return true
	}
	var line []byte
	for round := 1; ; round++ {
		if v.at < latest.size {
			err := log.Records(ctx, Query{From: v.at + 1, To: latest.size}, func(r *state.Record) error {
				line = append(r.AppendLine(line[:0]), '\n')
				records.write(line)
				return errors.Join(v.see(r), records.err, hashes.err)
			})
			if err != nil {
				return nil, err
			}
		} else if err := pause(ctx); err != nil {
			return nil, err
		}
		if len(v.bare) == 0 || len(v.Faults) > 0 || v.at < latest.size {
			break
		}
		if round == maxRounds {
			return nil, errors.New("a card was erased after the last checkpoint; export again once the service has signed a new one")
		}
		// A card was erased after the checkpoint, so the bundle must reach that erasure.
		if seal, err = log.Seal(ctx); err != nil {
			return nil, err
		}
		if latest, err = v.accept(seal); err != nil || latest == nil || latest.size < v.at {
			return nil, errors.Join(errors.New("the log's checkpoint was replaced during the export"), err)
		}
		if latest.size > v.at {
			c.pending = append(c.pending, latest)
		}
	}
	if err := errors.Join(records.close(), hashes.close(), writeFile(dir, checkpointFile, seal.Checkpoint)); err != nil {
		return nil, err
	}
	v.judge(c)
	// The manifest comes last, so that an export which was killed is no bundle.
	return v.finishBundle([]*checkpoint{latest}), writeFile(dir, manifestFile, manifest{Format, seal.Key, seal.Successions}.text())
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(erasurePause):
		return nil
	}
}

// bufferedFile is a new file that keeps its first error, and ignores writes after it.
type bufferedFile struct {
	f   *os.File
	out *bufio.Writer
	err error
}

func createFile(dir, name string) *bufferedFile {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &bufferedFile{f, bufio.NewWriterSize(f, bufferSize), err}
}

func (f *bufferedFile) write(data []byte) {
	if f.err == nil {
		_, f.err = f.out.Write(data)
	}
}

// close returns once the file is on disk. A second call returns nil.
func (f *bufferedFile) close() error {
	err := f.err
	if f.f != nil {
		err = errors.Join(f.out.Flush(), f.f.Sync(), f.f.Close())
	}
	f.f, f.err = nil, nil
	return err
}

func writeFile(dir, name, text string) error {
	f := createFile(dir, name)
	f.write([]byte(text))
	return f.close()
}
