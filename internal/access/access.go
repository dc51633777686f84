// Package access says who is asking, and what they may do.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/secret"
)

// Role is what a token is for.
type Role string

// The roles.
const (
	Agent     Role = "agent"
	Responder Role = "responder"
	Auditor   Role = "auditor"
	Admin     Role = "admin"
)

// Roles lists them all.
func Roles() []string {
	return []string{string(Agent), string(Responder), string(Auditor), string(Admin)}
}

// Right is something that a role may be allowed.
type Right int

// The rights. An agent's Read and Withdraw reach its own cards alone.
const (
	Read Right = iota
	Send
	Withdraw
	Oversee // read what spans agents: storms, statistics, the inbox
	Answer  // claim, release, resolve and redrive
	Audit   // read the log itself
	Erase
	Backup
)

// Token is an entry of the configuration's tokens key.
type Token struct {
	Name  string       `yaml:"name"`
	Role  Role         `yaml:"role"`
	Token secret.Value `yaml:"token"`
}

// NewToken returns a random token, marked so that scanners can know it.
func NewToken() string { return "hof_" + strings.ToLower(rand.Text()+rand.Text()[:6]) }

// Principal is whoever made a request.
type Principal struct {
	// Name is empty where no tokens are configured. Callers then name themselves.
	Name string
	Role Role
}

// May reports whether the principal has a right.
func (p Principal) May(r Right) bool {
	switch p.Role {
	case Agent:
		return r == Read || r == Send || r == Withdraw
	case Responder:
		return r == Read || r == Oversee || r == Answer
	case Auditor:
		return r == Read || r == Oversee || r == Audit
	}
	return p.Role == Admin
}

// Scope is the agent to whose cards the principal is confined, if it is.
func (p Principal) Scope() string {
	if p.Role == Agent {
		return p.Name
	}
	return ""
}

// Tokens are those in force. With none, everyone is an admin with no name.
type Tokens struct {
	// Looking up a hash tells a caller nothing by its timing.
	byHash map[[sha256.Size]byte]Principal
}

// NewTokens indexes the configured tokens.
func NewTokens(tokens []Token) Tokens {
	t := Tokens{map[[sha256.Size]byte]Principal{}}
	for _, token := range tokens {
		t.byHash[sha256.Sum256([]byte(token.Token.Reveal()))] = Principal{token.Name, token.Role}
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
