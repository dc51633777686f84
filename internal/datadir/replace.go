package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

// A replacement of the secret is prepared in stagingFolder. Renaming that to
// stagedFolder decides it, and whoever opens the data folder next completes it.
const (
	stagingFolder = "replacing"
	stagedFolder  = "replaced"
)

// OwnsSecret reports whether the secret in use is the folder's own file.
func (d *Dir) OwnsSecret() bool {
	text, err := os.ReadFile(filepath.Join(d.path, secretFile))
	own, unreadable := keys.Parse(text)
	return err == nil && unreadable == nil && own.Fingerprint() == d.Secret.Fingerprint()
}

// SecretFile is where the folder keeps its own secret.
func (d *Dir) SecretFile() string { return filepath.Join(d.path, secretFile) }

// ReplaceSecret moves the folder to another secret, in one step. If convert is not
// nil, it is given a copy of the embedded store, which then takes the store's place.
func (d *Dir) ReplaceSecret(text []byte, convert func(store string) error) error {
	next, err := keys.Parse(text)
	if err != nil {
		return err
	}
	m, err := d.readManifest()
	if err != nil {
		return err
	}
	m.Fingerprint = next.Fingerprint()
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	staging := &Dir{path: filepath.Join(d.path, stagingFolder)}
	if err := os.Mkdir(staging.path, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging.path)
	if convert != nil {
		if err := os.CopyFS(staging.Store(), os.DirFS(d.Store())); err != nil {
			return fmt.Errorf("copy the store, which needs as much free space as it takes: %w", err)
		}
		if err := convert(staging.Store()); err != nil {
			return err
		}
	}
	if d.OwnsSecret() {
		err = staging.write(secretFile, text)
	}
	if err = errors.Join(err, staging.write(manifestFile, data), syncTree(staging.path)); err != nil {
		return err
	}
	if err := os.Rename(staging.path, filepath.Join(d.path, stagedFolder)); err != nil {
		return err
	}
	d.Secret = next
	return d.finishReplacement()
}

// finishReplacement completes a replacement that was decided, and drops one that
// was not. It is safe to repeat.
func (d *Dir) finishReplacement() error {
	if err := os.RemoveAll(filepath.Join(d.path, stagingFolder)); err != nil {
		return err
	}
	staged := filepath.Join(d.path, stagedFolder)
	entries, err := os.ReadDir(staged)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	syncFolder(d.path) // The decision must be on the disk before the old store is not.
	for _, entry := range entries {
		target := filepath.Join(d.path, entry.Name())
		if entry.IsDir() {
			err = os.RemoveAll(target)
		}
		if err = errors.Join(err, os.Rename(filepath.Join(staged, entry.Name()), target)); err != nil {
			return fmt.Errorf("complete the replacement of the secret: %w", err)
		}
	}
	syncFolder(d.path)
	return os.Remove(staged)
}

// syncTree returns once all that is under a folder is on the disk.
func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			syncFolder(path)
			return err
		}
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
}

// syncFolder reports nothing, as Windows cannot sync a folder.
func syncFolder(path string) {
	if f, err := os.Open(path); err == nil {
		_, _ = f.Sync(), f.Close()
	}
}
