// Package keys derives every key of an installation from its one secret.
package keys

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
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
	Logins      Purpose = "logins/1"
	Checkpoints Purpose = "checkpoints/1"
	Answers     Purpose = "answers/1"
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

// Digest returns a keyed hash of some texts, by which they can be compared but not
// guessed. The first text says what the others are.
func (s Secret) Digest(texts ...string) string {
	mac := hmac.New(sha256.New, s.Key(Identity))
	for _, text := range texts {
		fmt.Fprintf(mac, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Seal encrypts what a person typed, so that only [Secret.Open] with the same
// label can read it.
func (s Secret) Seal(plain []byte, label string) []byte {
	return s.cipher().Seal(nil, nil, plain, []byte(label))
}

// Open is the reverse of [Secret.Seal].
func (s Secret) Open(sealed []byte, label string) ([]byte, error) {
	return s.cipher().Open(nil, nil, sealed, []byte(label))
}

func (s Secret) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(s.Key(Answers)) // Both fail only on a key of another size.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
