package datadir

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

func use(t *testing.T, path string, opts Options) *Dir {
	t.Helper()
	d, err := Open(path, opts)
	if err == nil {
		err = d.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func contents(t *testing.T, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(path)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(path, entry.Name())) // A folder reads as empty.
		files[entry.Name()] = string(data)
	}
	return files
}

func TestAFolderKeepsItsSecretAndName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new")
	if fingerprint, err := Inspect(path, Options{}); fingerprint != "" || err != nil {
		t.Errorf("a new folder has %q, %v", fingerprint, err)
	}
	first, second := use(t, path, Options{}), use(t, path, Options{})
	fingerprint, err := Inspect(path, Options{})
	if err != nil || fingerprint != first.Secret.Fingerprint() || fingerprint != second.Secret.Fingerprint() || first.Replica != second.Replica {
		t.Errorf("first %v, then %v, and inspected %s, %v", first, second, fingerprint, err)
	}
}

func TestASuppliedSecretIsNotWritten(t *testing.T) {
	path, secret := t.TempDir(), keys.Generate()
	use(t, path, Options{Secret: secret})
	for name, text := range contents(t, path) {
		if strings.Contains(text, string(secret)) {
			t.Errorf("%s holds the secret", name)
		}
	}
}

func TestOneProcessHoldsAFolder(t *testing.T) {
	path := t.TempDir()
	holder, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, Options{}); !errors.Is(err, ErrHeld) {
		t.Errorf("got %v", err)
	}
	if err := holder.Close(); err != nil {
		t.Fatal(err)
	}
	use(t, path, Options{})
}

func TestARefusedFolderIsLeftUntouched(t *testing.T) {
	secret := keys.Generate()
	manifest := func(text string) func(string) error {
		return func(path string) error {
			return errors.Join(os.Remove(filepath.Join(path, lockFile)), os.WriteFile(filepath.Join(path, manifestFile), []byte(text), 0o600))
		}
	}
	for want, c := range map[string]struct {
		opts  Options
		spoil func(path string) error
	}{
		"supply the original": {opts: Options{Secret: keys.Generate()}},
		"not in it":           {},
		"needs at least 32":   {opts: Options{Secret: []byte("short")}},
		"storage.encrypt":     {opts: Options{Secret: secret, Encrypted: true}},
		"use a newer handoff": {Options{Secret: secret}, manifest(`{"format": 2, "replica": {}}`)},
		"was made with a secret": {spoil: func(path string) error {
			return errors.Join(os.Remove(filepath.Join(path, manifestFile)), os.Mkdir(filepath.Join(path, storeFolder), 0o700))
		}},
	} {
		t.Run(want, func(t *testing.T) {
			path := t.TempDir()
			if use(t, path, Options{Secret: secret}); c.spoil != nil {
				if err := c.spoil(path); err != nil {
					t.Fatal(err)
				}
			}
			before := contents(t, path)
			_, inspected := Inspect(path, c.opts)
			_, opened := Open(path, c.opts)
			for _, err := range []error{inspected, opened} {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v", err)
				}
			}
			if after := contents(t, path); !maps.Equal(before, after) {
				t.Errorf("the folder went from %v to %v", before, after)
			}
		})
	}
}

func TestForgetUndoesOnlyAFirstUse(t *testing.T) {
	path, secret := t.TempDir(), keys.Generate()
	if err := use(t, path, Options{}).Forget(); err != nil {
		t.Fatal(err)
	}
	use(t, path, Options{Secret: secret})
	before := contents(t, path)
	if err := use(t, path, Options{Secret: secret}).Forget(); err != nil || !maps.Equal(before, contents(t, path)) {
		t.Errorf("a used folder was changed (%v)", err)
	}
}
