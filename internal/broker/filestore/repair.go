package filestore

import (
	"errors"
	"os"
	"path/filepath"
)

// Repair rewrites the stream's files so that a server loads every intact message
// and reuses no sequence. Left alone, the server would cut a block off at its
// first damaged record. No server may be running on the store. A repair that is
// interrupted can be made again.
func (r *Report) Repair() error {
	if r.end > r.highest {
		// This is how the server keeps a last sequence whose message is gone. It
		// encrypts a block that has no key.
		path := r.blockPath(r.nextBlock)
		tombstone := nameBlock(r.stream, r.nextBlock).append(nil, record{seq: r.end | tombstoneBit, time: r.last.time})
		if err := errors.Join(os.RemoveAll(keyPath(path)), writeFile(path, tombstone)); err != nil {
			return err
		}
	}
	var stale []string
	if r.BadConfig || len(r.Losses) > 0 || len(r.rewrites) > 0 {
		stale = append(stale, stateFile)
	}
	if r.BadConfig {
		stale = append(stale, metaFile, sumFile, keyFile)
	}
	for _, name := range stale {
		if err := os.RemoveAll(filepath.Join(r.dir, name)); err != nil {
			return err
		}
	}
	var errs []error
	for path, data := range r.rewrites {
		if data == nil {
			errs = append(errs, os.Remove(path), os.RemoveAll(keyPath(path)))
		} else {
			errs = append(errs, writeFile(path, data))
		}
	}
	return errors.Join(errs...)
}

// DeleteStream deletes all of the stream's files.
func (r *Report) DeleteStream() error { return os.RemoveAll(r.dir) }

// DeleteConsumers deletes the files of the stream's consumers.
func (r *Report) DeleteConsumers() error { return os.RemoveAll(filepath.Join(r.dir, consumersFolder)) }

// writeFile replaces a file atomically.
func writeFile(path string, data []byte) error {
	f, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}
