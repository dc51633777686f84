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

// Purpose names what a key is for.
type Purpose string

// The purposes of a key. The Identity key outlives its secret, since card ids depend on it.
const (
	Identity    Purpose = "identity/1"
	Storage     Purpose = "storage/1"
	Links       Purpose = "links/1"
	Sessions    Purpose = "sessions/1"
	Logins      Purpose = "logins/1"
	Checkpoints Purpose = "checkpoints/1"
	Keyring     Purpose = "keyring/1"
	fingerprint Purpose = "fingerprint/1"
)

const minLength = 32

// Secret is an installation's secret. It prints as its fingerprint.
type Secret struct {
	text []byte
	// identity is nil unless this secret has replaced another.
	identity []byte
}

// Generate returns the text of a new secret.
func Generate() []byte { return []byte(rand.Text() + rand.Text()) }

// Parse takes a secret's text, less any space around it.
func Parse(text []byte) (Secret, error) {
	text = bytes.TrimSpace(text)
	if len(text) < minLength {
		return Secret{}, fmt.Errorf("the secret has %d characters and needs at least %d; `openssl rand -hex 32` makes one", len(text), minLength)
	}
	return Secret{text: text}, nil
}

// Key returns the 32-byte key for a purpose.
func (s Secret) Key(p Purpose) []byte {
	if p == Identity && s.identity != nil {
		return s.identity
	}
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

// WithIdentity returns the secret with the identity key of the one that it replaced.
func (s Secret) WithIdentity(key []byte) Secret {
	s.identity = key
	return s
}

// Random returns a new key for [Seal].
func Random() []byte {
	key := make([]byte, sha256.Size)
	rand.Read(key)
	return key
}

// Seal encrypts with AES-256-GCM, so that only [Open] with the same key and label can read it.
func Seal(key, plain []byte, label string) []byte {
	return gcm(key).Seal(nil, nil, plain, []byte(label))
}

// Open is the reverse of [Seal].
func Open(key, sealed []byte, label string) ([]byte, error) {
	return gcm(key).Open(nil, nil, sealed, []byte(label))
}

func gcm(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key) // Both fail only on a key of another size.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
