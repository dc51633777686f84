// Package access says who is asking, and what they may do.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Token is an entry of the configuration's tokens key.
type Token struct {
	Name  string       `yaml:"name"`
	Role  Role         `yaml:"role"`
	Token secret.Value `yaml:"token"`
}

// NewToken returns a random token, marked so that scanners can know it.
func NewToken() string { return "hof_" + strings.ToLower(rand.Text()+rand.Text()[:6]) }

// Tokens are those in force. With none, everyone is an admin with no name.
type Tokens struct {
	// Looking up a hash tells a caller nothing by its timing.
	byHash map[[sha256.Size]byte]Principal
}

// NewTokens indexes the configured tokens.
func NewTokens(tokens []Token) Tokens {
	t := Tokens{map[[sha256.Size]byte]Principal{}}
	for _, token := range tokens {
		t.byHash[sha256.Sum256([]byte(token.Token.Reveal()))] = Principal{Actor: state.Actor{Name: token.Name}, Role: token.Role}
	}
	return t
}

// Required reports whether any token is configured.
func (t Tokens) Required() bool { return len(t.byHash) > 0 }

// Check returns whom a token stands for.
func (t Tokens) Check(token string) (Principal, bool) {
	if !t.Required() {
		return Principal{Role: Admin}, true
	}
	p, ok := t.byHash[sha256.Sum256([]byte(token))]
	return p, ok
}
