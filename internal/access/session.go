package access

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// SignSession returns a session for the holder of a token. The token goes into
// the signature alone, so the session cannot give it away and does not outlive it.
func (s Signer) SignSession(token string, expires time.Time) string {
	hash := sha256.Sum256([]byte(token))
	return s.sessions.sign(expires, hash[:], rand.Text())
}

// SignIdentity returns a session for someone who came through single sign-on.
func (s Signer) SignIdentity(id Identity, d Directory, expires time.Time) string {
	fields := []string{rand.Text(), id.Email}
	// A listed person's session has no groups, so that it ends with their entry.
	if d.Person(state.Actor{Name: id.Email}) == nil {
		for _, group := range id.Groups {
			if _, configured := d.oidc.Groups[group]; configured {
				fields = append(fields, group)
			}
		}
	}
	return s.sessions.sign(expires, d.providerBinding(), fields...)
}

// providerBinding ends the sessions of an identity provider that is replaced.
func (d Directory) providerBinding() []byte {
	hash := sha256.Sum256([]byte("oidc " + d.oidc.Issuer + " " + d.oidc.ClientID))
	return hash[:]
}

// OpenSession returns whom a session stands for under the configuration of today.
func (s Signer) OpenSession(text string, d Directory, now time.Time) (Principal, error) {
	if d.oidc != nil {
		if fields, err := s.sessions.open(text, now, d.providerBinding()); err == nil {
			if p, admitted := d.Admit(Identity{Email: fields[1], Groups: fields[2:]}); admitted {
				return p, nil
			}
		}
	}
	for hash, holder := range d.tokens {
		if _, err := s.sessions.open(text, now, hash[:]); err == nil && holder.valid(now) {
			return holder.Principal, nil
		} else if errors.Is(err, ErrExpired) {
			return Principal{}, err
		}
	}
	return Principal{}, ErrAltered
}

// Admit returns the person with an identity's address, or else one with what the
// identity's groups grant.
func (d Directory) Admit(id Identity) (p Principal, admitted bool) {
	if !strings.Contains(id.Email, "@") || strings.ContainsFunc(id.Email, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' || r == ':' }) {
		return p, false // It could pass for another's name, or fold into another's address.
	}
	if person := d.Person(state.Actor{Name: id.Email}); person != nil {
		return person.Principal(), true
	}
	person := &Person{Name: strings.ToLower(id.Email)}
	strength := []Role{Auditor, Responder, Admin}
	for _, group := range id.Groups {
		grant := d.oidc.Groups[group]
		if slices.Index(strength, grant.Role) > slices.Index(strength, person.Role) {
			person.Role = grant.Role
		}
		if grant.Role != Auditor {
			person.Teams = append(person.Teams, grant.Teams...)
		}
	}
	return person.Principal(), person.Role != ""
}

// Login is a sign-in at the identity provider that has begun. The browser keeps it, signed.
type Login struct {
	State, Nonce, Verifier string
	// Next is the page to go on to.
	Next string
}

// NewLogin returns a login with fresh random values.
func NewLogin(next string) Login {
	return Login{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), next}
}

// SignLogin returns a login as text for a cookie.
func (s Signer) SignLogin(l Login, expires time.Time) string {
	return s.logins.sign(expires, nil, l.State, l.Nonce, l.Verifier, l.Next)
}

// OpenLogin returns the login that [Signer.SignLogin] made a text of.
func (s Signer) OpenLogin(text string, now time.Time) (Login, error) {
	fields, err := s.logins.open(text, now, nil)
	if err != nil {
		return Login{}, err
	}
	return Login{fields[0], fields[1], fields[2], fields[3]}, nil
}
