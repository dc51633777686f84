// Package datadir owns the data folder: its lock, its format version and the
// installation's secret.
package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
		return nil, fmt.Errorf("the data folder %s is held by another handoff process; stop that one, or choose another folder with --data", path)
	}
	if err := d.load(opts); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Store is where an embedded NATS server keeps its streams.
func (d *Dir) Store() string { return filepath.Join(d.path, storeFolder) }

// Index is the file of the search index.
func (d *Dir) Index() string { return filepath.Join(d.path, indexFile) }

// Close lets go of the folder.
func (d *Dir) Close() error { return d.lock.Unlock() }

func (d *Dir) load(opts Options) error {
	m, err := d.readManifest()
	if err != nil {
		return err
	}
	text := opts.Secret
	if len(text) == 0 {
		if text, err = d.ownSecret(m == nil); err != nil {
			return err
		}
	}
	if d.Secret, err = keys.Parse(text); err != nil {
		return err
	}
	switch {
	case m == nil:
		m = &manifest{Format, d.Secret.Fingerprint(), opts.Encrypted, rand.Text()}
		data, err := json.MarshalIndent(m, "", "  ")
		if err != nil {
			return err
		}
		if err := d.write(manifestFile, append(data, '\n')); err != nil {
			return err
		}
	case m.Fingerprint != d.Secret.Fingerprint():
		return fmt.Errorf("the data folder %s was made with secret %s, and this is %s; supply the original", d.path, m.Fingerprint, d.Secret)
	case m.Encrypted != opts.Encrypted:
		return fmt.Errorf("the data folder %s was made with storage.encrypt: %t; to change that, take a backup and restore it into a new folder", d.path, m.Encrypted)
	}
	d.Replica = m.Replica
	return nil
}

// readManifest returns nil for a folder that has not been used yet.
func (d *Dir) readManifest() (*manifest, error) {
	path := filepath.Join(d.path, manifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the data folder: %w", err)
	}
	var m manifest
	err = json.Unmarshal(data, &m)
	if m.Format > Format {
		return nil, fmt.Errorf("the data folder %s has format %d, and this handoff knows only format %d; use a newer handoff", d.path, m.Format, Format)
	} else if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return &m, nil
}

func (d *Dir) ownSecret(firstUse bool) ([]byte, error) {
	text, err := os.ReadFile(filepath.Join(d.path, secretFile))
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return text, err
	case !firstUse:
		return nil, fmt.Errorf("the data folder %s was made with a secret that is not in it; supply it in HANDOFF_SECRET or with --secret-file", d.path)
	}
	text = keys.Generate()
	return text, d.write(secretFile, append(text, '\n'))
}

// write puts a file in place whole or not at all.
func (d *Dir) write(name string, data []byte) error {
	f, err := os.CreateTemp(d.path, name+".*")
	if err != nil {
		return fmt.Errorf("write to the data folder: %w", err)
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), filepath.Join(d.path, name))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("write to the data folder: %w", err), os.Remove(f.Name()))
	}
	return nil
}
