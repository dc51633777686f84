// Package access says who is asking, and what they may do.
package access

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Token is an entry of the configuration's tokens key.
type Token struct {
	Name  string       `yaml:"name"`
	Role  Role         `yaml:"role"`
	Token secret.Value `yaml:"token"`
	// Expires is when it stops working. Zero is never.
	Expires time.Time `yaml:"expires,omitempty"`
}

// NewToken returns a random token, marked so that scanners can know it.
func NewToken() string { return "hof_" + strings.ToLower(rand.Text()+rand.Text()[:6]) }

// Person is an entry of the configuration's people key, or someone whom a group
// of the identity provider admits. The latter's Name is their address.
type Person struct {
	Name  string `yaml:"name"`
	Email string `yaml:"email,omitempty"`
	Slack string `yaml:"slack,omitempty"`
	Grant `yaml:",inline"`
	Token secret.Value `yaml:"token,omitempty"`
}

// Grant is what a person, or a member of a group, may do.
type Grant struct {
	Role  Role     `yaml:"role,omitempty"`
	Teams []string `yaml:"teams,omitempty"`
}

// Identities returns the actors under which a person's acts may be recorded.
func (p *Person) Identities() []state.Actor {
	return slices.DeleteFunc([]state.Actor{{Name: p.Name}, {Name: p.Email}, {SlackID: p.Slack}}, state.Actor.IsZero)
}

// Principal returns the person as the maker of a request.
func (p *Person) Principal() Principal {
	return Principal{Actor: state.Actor{Name: p.Name}, Role: p.Role, Person: p}
}

// Directory is everyone whom a configuration knows. With nobody in it, anyone is
// an admin with no name.
type Directory struct {
	// Looking up a hash tells a caller nothing by its timing.
	tokens map[[sha256.Size]byte]holder
	people map[state.Actor]*Person
	oidc   *OIDC // nil without single sign-on
}

// holder is whom a token stands for, and until when.
type holder struct {
	Principal
	expires time.Time
}

func (h holder) valid(now time.Time) bool { return h.expires.IsZero() || now.Before(h.expires) }

// NewDirectory indexes the configured tokens and people.
func NewDirectory(tokens []Token, people []Person, oidc *OIDC) Directory {
	d := Directory{map[[sha256.Size]byte]holder{}, map[state.Actor]*Person{}, oidc}
	for _, t := range tokens {
		d.tokens[sha256.Sum256([]byte(t.Token.Reveal()))] = holder{Principal{Actor: state.Actor{Name: t.Name}, Role: t.Role}, t.Expires}
	}
	for _, person := range people {
		for _, identity := range person.Identities() {
			d.people[lookupKey(identity)] = &person
		}
		if !person.Token.IsZero() {
			d.tokens[sha256.Sum256([]byte(person.Token.Reveal()))] = holder{Principal: person.Principal()}
		}
	}
	return d
}

func lookupKey(a state.Actor) state.Actor {
	if a.SlackID != "" {
		return state.Actor{SlackID: a.SlackID}
	}
	return state.Actor{Name: strings.ToLower(a.Name)}
}

// Required reports whether callers must authenticate.
func (d Directory) Required() bool { return len(d.tokens) > 0 || d.PeopleOnly() }

// PeopleOnly reports whether a Slack user or an address must be a known person's to act.
func (d Directory) PeopleOnly() bool { return len(d.people) > 0 || d.oidc != nil }

// Authenticate returns whom a token stands for.
func (d Directory) Authenticate(token string, now time.Time) (Principal, bool) {
	if !d.Required() {
		return Principal{Role: Admin, Unauthenticated: true}, true
	}
	if h, known := d.tokens[sha256.Sum256([]byte(token))]; known && h.valid(now) {
		return h.Principal, true
	}
	return Principal{}, false
}

// Person returns the listed person who has an actor's name, address or Slack id, or nil.
func (d Directory) Person(a state.Actor) *Person { return d.people[lookupKey(a)] }

// Aliases returns all the identities of the person with a name, an address or a Slack id.
func (d Directory) Aliases(text string) []state.Actor {
	if person := cmp.Or(d.Person(state.ParseActor(text)), d.Person(state.Actor{SlackID: text})); person != nil {
		return person.Identities()
	}
	return nil
}

// Identify returns a Slack user or a link's holder as the person that they are.
func (d Directory) Identify(p Principal) Principal {
	if p.Role == recipient && p.Person == nil {
		if p.Person = d.Person(p.Actor); p.Person != nil {
			p.Actor = state.Actor{Name: p.Person.Name}
		}
	}
	return p
}

// MayBeSignedIn reports whether an actor is not listed but may have come through
// single sign-on. Only the identity provider knows whether they still can.
func (d Directory) MayBeSignedIn(a state.Actor) bool {
	return d.oidc != nil && len(d.oidc.Groups) > 0 && d.Person(a) == nil && a.SlackID == "" && strings.Contains(a.Name, "@")
}

// Lookup returns the principal whose acts are recorded under an actor, if that is
// a listed person or a token.
func (d Directory) Lookup(a state.Actor) (Principal, bool) {
	if person := d.Person(a); person != nil {
		return person.Principal(), true
	}
	for _, h := range d.tokens {
		if h.Actor == a && h.May(Answer) {
			return h.Principal, true
		}
	}
	return Principal{}, false
}
