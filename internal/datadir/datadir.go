// Package datadir owns the data folder: its lock, its format version and the
// installation's secret.
package datadir

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

// Format is the version of the folder's layout.
const Format = 1

// The entries of a data folder.
const (
	manifestFile = "handoff.json"
	lockFile     = "lock"
	secretFile   = "secret"
	storeFolder  = "nats"
	indexFile    = "index.db"
)

// ErrHeld means that a folder is in use.
var ErrHeld = errors.New("held by another handoff process")

type manifest struct {
	Format int `json:"format"`
	// Fingerprint and Encrypted turn an unreadable store into a clear error.
	Fingerprint string `json:"secret_fingerprint"`
	Encrypted   bool   `json:"encrypted"`
	Replica     string `json:"replica"`
}

// Options say how a folder is to be used.
type Options struct {
	// Secret is the installation's secret. If it is empty, the folder's own is
	// used, and made on first use.
	Secret []byte
	// Encrypted tells whether an embedded server encrypts its store.
	Encrypted bool
}

// Dir is a data folder that this process holds alone.
type Dir struct {
	Secret keys.Secret
	// Replica names this folder's process among the replicas, across restarts.
	Replica string

	path string
	lock *flock.Flock
	// made lists the files that this process wrote on the folder's first use.
	made []string
}

// Open creates the folder if need be, and locks it. A folder of a newer format
// is left untouched.
func Open(path string, opts Options) (*Dir, error) {
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	if _, err := d.readManifest(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the data folder %s: %w", path, err)
	case !locked:
		return nil, fmt.Errorf("the data folder %s is %w; stop that one, or choose another folder with --data", path, ErrHeld)
	}
	if err := d.finishReplacement(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if err := d.load(opts); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Store is where an embedded NATS server keeps its streams.
func (d *Dir) Store() string { return Store(d.path) }

// Store is [Dir.Store] for a folder that is not open.
func Store(path string) string { return filepath.Join(path, storeFolder) }

// Exists reports whether a path is a data folder that has been used.
func Exists(path string) bool {
	_, err := os.Stat(filepath.Join(path, manifestFile))
	return err == nil
}

// HasStore reports whether an embedded server has run on a folder.
func HasStore(path string) bool {
	_, err := os.Stat(filepath.Join(path, storeFolder))
	return err == nil
}

// Index is the file of the search index.
func (d *Dir) Index() string { return Index(d.path) }

// Index is [Dir.Index] for a folder that is not open.
func Index(path string) string { return filepath.Join(path, indexFile) }

// Forget undoes a first use, so that a folder that was opened with the wrong
// secret can be opened with the right one. It leaves a used folder as it is.
func (d *Dir) Forget() error {
	var errs []error
	for _, name := range slices.Backward(d.made) {
		errs = append(errs, os.Remove(filepath.Join(d.path, name)))
	}
	d.made = nil
	return errors.Join(errs...)
}

// Close unlocks the folder.
func (d *Dir) Close() error { return d.lock.Unlock() }

// Inspect returns the error that [Open] would, other than for the lock, and changes
// nothing. The fingerprint is the secret's, and empty if Open would make a new one.
func Inspect(path string, opts Options) (fingerprint string, err error) {
	_, secret, err := (&Dir{path: path}).read(opts)
	if secret == nil {
		return "", err
	}
	return secret.Fingerprint(), err
}

// StorageKey returns the key of a folder's store, or nil for a plain one. Like
// [Inspect], it changes nothing.
func StorageKey(path string, opts Options) ([]byte, error) {
	_, secret, err := (&Dir{path: path}).read(opts)
	if secret == nil || !opts.Encrypted {
		return nil, err
	}
	return secret.Key(keys.Storage), nil
}

// read returns nil for whichever of the two the folder does not have yet.
func (d *Dir) read(opts Options) (*manifest, *keys.Secret, error) {
	m, err := d.readManifest()
	if err != nil {
		return nil, nil, err
	}
	text := opts.Secret
	if len(text) == 0 {
		text, err = os.ReadFile(filepath.Join(d.path, secretFile))
	}
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && m == nil && !HasStore(d.path):
		return nil, nil, nil
	case missing:
		return nil, nil, fmt.Errorf("the data folder %s was made with a secret that is not in it; supply it in HANDOFF_SECRET or with --secret-file", d.path)
	case err != nil:
		return nil, nil, fmt.Errorf("read the secret: %w", err)
	}
	secret, err := keys.Parse(text)
	switch {
	case err != nil && len(opts.Secret) == 0:
		return nil, nil, fmt.Errorf("%s is damaged; put your copy of it back: %w", filepath.Join(d.path, secretFile), err)
	case err != nil:
		return nil, nil, err
	case m != nil && m.Fingerprint != secret.Fingerprint():
		return nil, nil, fmt.Errorf("the data folder %s was made with another secret (fingerprint %s, not %s); supply the original, or if this is it, delete the damaged %s", d.path, m.Fingerprint, secret.Fingerprint(), manifestFile)
	case m != nil && m.Encrypted != opts.Encrypted:
		return nil, nil, fmt.Errorf("the data folder %s was made with storage.encrypt: %t; to change that, take a backup and restore it into a new folder", d.path, m.Encrypted)
	}
	return m, &secret, nil
}

func (d *Dir) load(opts Options) error {
	m, secret, err := d.read(opts)
	if err != nil {
		return err
	}
	if secret == nil {
		opts.Secret = keys.Generate()
		if err := d.write(secretFile, opts.Secret); err != nil {
			return err
		}
		return d.load(opts)
	}
	if m == nil {
		m = &manifest{Format, secret.Fingerprint(), opts.Encrypted, rand.Text()}
		data, err := json.MarshalIndent(m, "", "  ")
		if err != nil {
			return err
		}
		if err := d.write(manifestFile, data); err != nil {
			return err
		}
	}
	d.Secret, d.Replica = *secret, m.Replica
	return nil
}

// readManifest returns nil for a folder that has not been used yet, and for a
// damaged manifest, which is made again. The store itself refuses a wrong secret.
func (d *Dir) readManifest() (*manifest, error) {
	data, err := os.ReadFile(filepath.Join(d.path, manifestFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the data folder: %w", err)
	}
	var m manifest
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	damaged := strict.Decode(&m) != nil || m.Format < 1
	if m.Format > Format {
		return nil, fmt.Errorf("the data folder %s has format %d in its %s, and this handoff knows only format %d; use a newer handoff", d.path, m.Format, manifestFile, Format)
	} else if damaged {
		return nil, nil
	}
	return &m, nil
}

// write creates a file atomically.
func (d *Dir) write(name string, data []byte) error {
	f, err := os.CreateTemp(d.path, name+".*")
	if err != nil {
		return fmt.Errorf("write to the data folder: %w", err)
	}
	_, err = fmt.Fprintf(f, "%s\n", data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), filepath.Join(d.path, name))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("write to the data folder: %w", err), os.Remove(f.Name()))
	}
	d.made = append(d.made, name)
	return nil
}
