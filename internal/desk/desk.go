// Package desk is what people and agents do to cards. Slack, the inbox, the API
// and the command line all come through here, so one set of rules holds for all.
package desk

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/redact"
)

// Desk is safe for concurrent use. It trusts its caller to have checked who may act.
type Desk struct {
	Index *index.Index
	// Redactor returns the one in force, for notes.
	Redactor func() *redact.Redactor
}

// Actor is who acts, and through which surface.
type Actor struct{ Name, Via string }

// SlackActor names a Slack user by id, and by a name that may change.
func SlackActor(id, name string) Actor {
	if name != "" && name != id {
		id += " (" + name + ")"
	}
	return Actor{"slack:" + id, journal.ViaSlack}
}

// Is reports whether a recorded name, such as a card's owner, is the actor's.
func (a Actor) Is(name string) bool { return identity(a.Name) == identity(name) }

func identity(name string) string {
	if strings.HasPrefix(name, "slack:") {
		name, _, _ = strings.Cut(name, " ")
	}
	return name
}

// Fault is the kind of a [Refusal].
type Fault int

// The kinds of refusal.
const (
	NotFound Fault = iota
	Conflict       // the card is not in a state for the act
	Invalid        // the act is wrong in itself
)

// Refusal is the desk's "no", in words for the person who asked.
type Refusal struct {
	Fault Fault
	// Rule is a stable name, and Field the part of the request at fault, if any.
	Rule, Field, Message string
}

func (r *Refusal) Error() string { return r.Message }

func conflict(rule, format string, args ...any) error {
	return &Refusal{Fault: Conflict, Rule: rule, Message: fmt.Sprintf(format, args...)}
}

func invalid(rule, field, message string) error {
	return &Refusal{Fault: Invalid, Rule: rule, Field: field, Message: message}
}

// MinPrefix is the shortest beginning of an id that names a card.
const MinPrefix = 4

// Find returns the card, refusal or storm with an id, or with the only id that
// begins so. Given an agent, it finds that agent's alone.
func (d *Desk) Find(ctx context.Context, id, agent string) (*journal.Case, error) {
	missing := &Refusal{Fault: NotFound, Rule: "not_found", Message: "there is no card with that id"}
	id = strings.ToLower(id)
	if len(id) < MinPrefix || len(id) > 64 || strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		return nil, missing
	}
	c, err := d.Index.Fresh(ctx, id)
	if err != nil {
		return nil, err
	}
	if c.Kind != "" && (agent == "" || agent == c.Agent) {
		return c, nil
	}
	if err := d.Index.Sync(ctx); err != nil {
		return nil, err
	}
	switch found, err := d.Index.WithPrefix(ctx, id, agent, 2); {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, missing
	case len(found) > 1:
		return nil, invalid("ambiguous_id", "id", fmt.Sprintf("both %s and %s begin with %s; give more of the id", found[0].ID, found[1].ID, id))
	default:
		return found[0], nil
	}
}

// ParseWait reads how long an agent asks to wait, up to a limit: a time such as
// 30s, a number of seconds, true for as long as it may, or nothing.
func ParseWait(text string, limit time.Duration) (wait time.Duration, ok bool) {
	switch {
	case text == "true":
		return limit, true
	case text == "false" || text == "null":
		return 0, true
	case strings.Trim(text, "0123456789.") == "":
		text = "0" + text + "s"
	}
	wait, err := time.ParseDuration(text)
	return min(wait, limit), err == nil && wait >= 0
}

// Wait returns a card once it is closed, or has moved past a revision other than
// zero, or as it stands when until is closed. It polls nothing.
func (d *Desk) Wait(ctx context.Context, id string, revision int, until <-chan struct{}) (*journal.Case, error) {
	changes, stop := d.Index.Watch(id)
	defer stop()
	for {
		c, err := d.Index.Case(ctx, id)
		if err != nil || c.State.Closed() && revision <= c.Revision || 0 < revision && revision < c.Revision {
			return c, err
		}
		select {
		case <-changes:
		case <-until:
			return c, nil
		}
	}
}
