package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// File is a backup that has been read through and found whole.
type File struct {
	Manifest
	name    string
	state   map[string][]byte
	archive *zip.ReadCloser
}

// Open checks a backup's format and checksums. The caller must close it.
func Open(path string) (*File, error) {
	archive, err := zip.OpenReader(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a backup of handoff, or is cut short", path)
	}
	f := &File{name: filepath.Base(path), archive: archive}
	err = f.read(manifestEntry, decodeInto(&f.Manifest))
	if f.Format > Format || f.LogFormat > state.Format {
		return nil, errors.Join(fmt.Errorf("%s has format %d with log format %d, and this handoff knows only %d and %d; use a newer handoff", path, f.Format, f.LogFormat, Format, state.Format), f.Close())
	}
	if err == nil {
		err = errors.Join(f.read(stateEntry, decodeInto(&f.state)), f.read(logEntry, func(io.Reader) error { return nil }))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is damaged: %w", path, err), f.Close())
	}
	return f, nil
}

func decodeInto[T any](value *T) func(io.Reader) error {
	return func(r io.Reader) error { return json.NewDecoder(r).Decode(value) }
}

// read passes an entry to use, and then reads it to its end, which verifies its checksum.
func (f *File) read(name string, use func(io.Reader) error) error {
	entry, err := f.archive.Open(name)
	if err != nil {
		return err
	}
	if err = use(entry); err == nil {
		_, err = io.Copy(io.Discard, entry)
	}
	return errors.Join(err, entry.Close())
}

// Close closes the file.
func (f *File) Close() error { return f.archive.Close() }

// Fits reports why an installation cannot take the backup. fingerprint is that
// of its secret, and empty if it has none yet.
func (f *File) Fits(c broker.Config, fingerprint string) error {
	var errs []error
	if fingerprint != f.Fingerprint {
		errs = append(errs, fmt.Errorf("the backup was taken with secret %s, on which its card ids and signatures depend; supply that in HANDOFF_SECRET or with --secret-file", f.Fingerprint))
	}
	if c.Names().Prefix() != f.Prefix {
		errs = append(errs, fmt.Errorf("the backup's records lie under the prefix %s; set nats.prefix to that", f.Prefix))
	}
	return errors.Join(errs...)
}

// Restore puts the backup on a server that has no log yet, for an installation
// that it [File.Fits].
func (f *File) Restore(ctx context.Context, conn *nats.Conn, c broker.Config) error {
	note, err := json.Marshal(state.Restore{Backup: f.name, TakenAt: f.TakenAt, Last: f.Log.Last})
	if err != nil {
		return err
	}
	entries := map[string][]byte{}
	maps.Copy(entries, f.state)
	entries[restoredKey] = note
	return f.read(logEntry, func(snapshot io.Reader) error {
		return broker.Restore(ctx, conn, c, f.Fingerprint, snapshot, f.Log, entries)
	})
}

// Save keeps what take writes in a new file, which only its owner can read. The
// file appears only once it has been read back and found whole.
func Save(path string, take func(io.Writer) error) (Manifest, error) {
	if _, err := os.Lstat(path); err == nil {
		return Manifest{}, fmt.Errorf("%s exists, and a backup overwrites nothing", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return Manifest{}, fmt.Errorf("create the backup: %w", err)
	}
	defer func() { _ = os.Remove(partial.Name()) }() // After the rename there is none.
	if err := errors.Join(take(partial), partial.Sync(), partial.Close()); err != nil {
		return Manifest{}, err
	}
	f, err := Open(partial.Name())
	if err != nil {
		return Manifest{}, err
	}
	if err := f.Close(); err != nil {
		return Manifest{}, err
	}
	return f.Manifest, os.Rename(partial.Name(), path)
}
