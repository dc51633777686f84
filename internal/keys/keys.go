// Package keys derives every key of an installation from its one secret.
package keys

import (
	"bytes"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Purpose names what a key is for. Each carries a generation, so that a key can
// be replaced later while signatures that name the old one stay checkable.
type Purpose string

// The purposes of a key. Identity can never change: card ids depend on it.
const (
	Identity    Purpose = "identity/1"
	Storage     Purpose = "storage/1"
	Links       Purpose = "links/1"
	Sessions    Purpose = "sessions/1"
	Checkpoints Purpose = "checkpoints/1"
	fingerprint Purpose = "fingerprint/1"
)

const minLength = 32

// Secret is an installation's secret. It prints as its fingerprint.
type Secret struct{ text []byte }

// Generate returns the text of a new secret.
func Generate() []byte { return []byte(rand.Text() + rand.Text()) }

// Parse takes a secret's text, less any space around it.
func Parse(text []byte) (Secret, error) {
	text = bytes.TrimSpace(text)
	if len(text) < minLength {
		return Secret{}, fmt.Errorf("the secret has %d characters and needs at least %d; `openssl rand -hex 32` makes one", len(text), minLength)
	}
	return Secret{text}, nil
}

// Key returns the 32-byte key for a purpose.
func (s Secret) Key(p Purpose) []byte {
	key, err := hkdf.Key(sha256.New, s.text, nil, "handoff/"+string(p), sha256.Size)
	if err != nil {
		panic(err) // HKDF fails only on a length that it cannot produce.
	}
	return key
}

// Fingerprint tells secrets apart and reveals nothing of them.
func (s Secret) Fingerprint() string { return hex.EncodeToString(s.Key(fingerprint)[:8]) }

func (s Secret) String() string { return "secret " + s.Fingerprint() }
