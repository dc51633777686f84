package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

// Why a link or a session is not accepted.
var (
	ErrAltered = errors.New("the signature does not fit")
	ErrExpired = errors.New("the signature has expired")
)

// Signer makes and checks mail links, sessions and logins. It keeps no state, so all
// replicas that share the secret accept each other's.
type Signer struct{ links, sessions, logins key }

// NewSigner derives its keys from an installation's secret.
func NewSigner(secret keys.Secret) Signer {
	derive := func(p keys.Purpose) key { return key{strings.ReplaceAll(string(p), "/", ""), secret.Key(p)} }
	return Signer{derive(keys.Links), derive(keys.Sessions), derive(keys.Logins)}
}

// Link lets one recipient of a mail in to one card or storm.
type Link struct{ Case, Destination, Recipient string }

// SignLink returns the link as text that is safe in a URL.
func (s Signer) SignLink(l Link, expires time.Time) string {
	return s.links.sign(expires, nil, l.Case, l.Destination, l.Recipient)
}

// OpenLink returns the link that [Signer.SignLink] made a text of.
func (s Signer) OpenLink(text string, now time.Time) (Link, error) {
	fields, err := s.links.open(text, now, nil)
	if err != nil {
		return Link{}, err
	}
	return Link{fields[0], fields[1], fields[2]}, nil
}

// key signs texts of the form NAME.EXPIRY.FIELD….SIGNATURE. The signature also
// covers a binding, which the text does not hold.
type key struct {
	name   string
	secret []byte
}

func (k key) sign(expires time.Time, binding []byte, fields ...string) string {
	parts := []string{k.name, strconv.FormatInt(expires.Unix(), 10)}
	for _, field := range fields {
		parts = append(parts, base64.RawURLEncoding.EncodeToString([]byte(field)))
	}
	text := strings.Join(parts, ".")
	return text + "." + k.signature(text, binding)
}

func (k key) signature(text string, binding []byte) string {
	mac := hmac.New(sha256.New, k.secret)
	mac.Write(binding)
	mac.Write([]byte(text))
	// Base 16, since mail clients leave a final "-" or "_" out of a link.
	return hex.EncodeToString(mac.Sum(nil)[:signatureSize])
}

const signatureSize = 20

func (k key) open(text string, now time.Time, binding []byte) ([]string, error) {
	end := strings.LastIndexByte(text, '.')
	if end < 0 || !hmac.Equal([]byte(text[end+1:]), []byte(k.signature(text[:end], binding))) {
		return nil, ErrAltered
	}
	// From here on the text is known to be one that sign wrote.
	parts := strings.Split(text[:end], ".")
	if expires, _ := strconv.ParseInt(parts[1], 10, 64); now.Unix() >= expires {
		return nil, ErrExpired
	}
	fields := parts[2:]
	for i, field := range fields {
		decoded, _ := base64.RawURLEncoding.DecodeString(field)
		fields[i] = string(decoded)
	}
	return fields, nil
}
