package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	checkpointSuffix = ".checkpoint"
	// maxSmallFile bounds a checkpoint, a key and a manifest.
	maxSmallFile = 64 << 10
)

// saveCopy puts a checkpoint in a folder for its day. No file is ever replaced,
// so the folder can be on storage that forbids it.
func saveCopy(dir string, key *publicKey, c *checkpoint, signed string) error {
	day := filepath.Join(dir, c.at.Format(time.DateOnly))
	name := filepath.Join(day, fmt.Sprintf("%020d-%s%s", c.size, key.id(), checkpointSuffix))
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	if err := os.MkdirAll(day, 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(day, ".new-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString(signed)
	err = errors.Join(err, f.Chmod(0o644), f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

// lastCopy returns the latest checkpoint that a key or its predecessors left in a folder, or nil.
func lastCopy(dir string, key *publicKey) (*checkpoint, error) {
	days, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, day := range slices.Backward(days) {
		if _, err := time.Parse(time.DateOnly, day.Name()); err != nil || !day.IsDir() {
			continue
		}
		files, err := os.ReadDir(filepath.Join(dir, day.Name()))
		if err != nil {
			return nil, err
		}
		for _, file := range slices.Backward(files) {
			signed := func(k *publicKey) bool { return strings.HasSuffix(file.Name(), "-"+k.id()+checkpointSuffix) }
			if signed(key) || slices.ContainsFunc(key.predecessors, signed) {
				return key.read(filepath.Join(dir, day.Name(), file.Name()))
			}
		}
	}
	return nil, nil
}

func (k *publicKey) read(path string) (*checkpoint, error) {
	signed, err := readSmallFile(path)
	if err != nil {
		return nil, err
	}
	c, err := k.openEarlier(signed)
	if err != nil {
		return nil, fmt.Errorf("the checkpoint %s: %w", path, err)
	}
	return c, nil
}

// readAll reads the checkpoints in a folder of copies, or in a bundle.
func (k *publicKey) readAll(dir string) (all []*checkpoint, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Name() != checkpointFile && !strings.HasSuffix(path, checkpointSuffix) {
			return nil
		}
		c, err := k.read(filepath.Join(dir, path))
		all = append(all, c)
		return err
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("there is no checkpoint in %s", dir)
	}
	return all, err
}

func readSmallFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxSmallFile))
	return string(text), err
}
