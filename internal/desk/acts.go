package desk

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

// MaxNote is the most characters that a note may have.
const MaxNote = 4000

// Request is an act on a card or a storm.
type Request struct {
	ID    string
	Actor Actor
	// Revision is the one that the person saw. An answer must name it, and a claim
	// or a release may.
	Revision int
	// Version is that of the storm whose counts the person saw.
	Version uint64
	// Takeover lets a claim or a release override another person's claim.
	Takeover bool
	Decision card.Decision
	Note     string
}

func (q Request) record(t journal.Type, c *journal.Case) *journal.Record {
	return &journal.Record{
		Head: journal.Head{Type: t, Revision: c.Revision, Agent: c.Agent, Actor: q.Actor.Name, Via: q.Actor.Via},
		Body: &journal.Body{},
	}
}

// Claim gives a card, or a storm and all its unclaimed cards, to the actor.
func (d *Desk) Claim(ctx context.Context, q Request) (*journal.Case, error) {
	return d.act(ctx, q, func(c *journal.Case) (*journal.Record, error) {
		if q.Actor.Is(c.Owner) && (c.Storm == nil || c.Storm.Tally.Unclaimed == 0) {
			return nil, nil
		}
		return q.changeHands(journal.Claimed, c)
	})
}

// Release makes a claimed card or storm open again.
func (d *Desk) Release(ctx context.Context, q Request) (*journal.Case, error) {
	return d.act(ctx, q, func(c *journal.Case) (*journal.Record, error) {
		if c.Owner == "" {
			return nil, nil
		}
		return q.changeHands(journal.Released, c)
	})
}

func (q Request) changeHands(t journal.Type, c *journal.Case) (*journal.Record, error) {
	r := q.record(t, c)
	if q.heldByAnother(c) {
		if !q.Takeover {
			return nil, held(c)
		}
		r.Body.From = c.Owner
	}
	return r, nil
}

func (q Request) heldByAnother(c *journal.Case) bool { return c.Owner != "" && !q.Actor.Is(c.Owner) }

func held(c *journal.Case) error {
	return conflict("held", "%s holds this %s; take it over if they cannot go on", c.Owner, c.Kind)
}

// Resolve answers one revision of a card.
func (d *Desk) Resolve(ctx context.Context, q Request) (*journal.Case, error) {
	note, err := d.checkAnswer(q)
	if err != nil {
		return nil, err
	}
	return d.act(ctx, q, func(c *journal.Case) (*journal.Record, error) {
		switch goOn := q.Decision == card.DecisionContinue; {
		case c.Kind == journal.KindStorm:
			return nil, conflict("storm", "this is a storm; answer its cards, or let those that changed nothing continue")
		case q.heldByAnother(c):
			return nil, held(c)
		case goOn && c.Erased:
			return nil, conflict("erased", "this card has been erased, so nobody can see what going on would mean; answer done or reject")
		case goOn && note == "" && c.Summary.Code == card.CodeRequiredInputMissing:
			return nil, invalid("note_required", "note", "the agent lacks an input; give it in a note to let the agent continue")
		}
		r := q.record(journal.Resolved, c)
		r.Decision, r.Body.Note = q.Decision, note
		return r, nil
	})
}

// checkAnswer returns the note as it is to be stored.
func (d *Desk) checkAnswer(q Request) (string, error) {
	note := strings.TrimSpace(strings.ToValidUTF8(q.Note, "\uFFFD"))
	switch {
	case !slices.Contains([]card.Decision{card.DecisionContinue, card.DecisionDone, card.DecisionReject}, q.Decision):
		return "", invalid("bad_decision", "decision", "the decision must be continue, done or reject")
	case q.Revision < 1:
		return "", invalid("revision_required", "revision", "name the revision that you read; an answer holds for that one alone")
	case utf8.RuneCountInString(note) > MaxNote:
		return "", invalid("note_too_long", "note", fmt.Sprintf("a note may have %d characters at most", MaxNote))
	}
	masked, findings := d.Redactor().Text(note)
	if masked != note && q.Decision == card.DecisionContinue {
		kind := "secret"
		if len(findings) > 0 {
			kind = findings[0].Kind
		}
		return "", invalid("note_sensitive", "note",
			fmt.Sprintf("the note holds a value that would be masked (%s), so the agent would not get it; say where the value can be found instead", kind))
	}
	return masked, nil
}

// Withdraw closes a card for its agent, claimed or not. Doing so twice is harmless.
func (d *Desk) Withdraw(ctx context.Context, q Request) (*journal.Case, error) {
	return d.Index.Update(ctx, q.ID, func(c *journal.Case) (*journal.Record, error) {
		if c.State == card.StateWithdrawn {
			return nil, nil
		}
		if c.Kind == journal.KindStorm {
			return nil, conflict("storm", "this is a storm; only its cards can be withdrawn")
		}
		return q.record(journal.Withdrawn, c), q.admissible(c)
	})
}

// act applies decide to a card or a storm that is still waiting, in the revision
// that the person saw.
func (d *Desk) act(ctx context.Context, q Request, decide func(*journal.Case) (*journal.Record, error)) (*journal.Case, error) {
	c, err := d.Index.Update(ctx, q.ID, func(c *journal.Case) (*journal.Record, error) {
		if err := q.admissible(c); err != nil {
			return nil, err
		}
		return decide(c)
	})
	if err != nil || c.Storm == nil {
		return c, err
	}
	return d.spread(ctx, c)
}

func (q Request) admissible(c *journal.Case) error {
	switch {
	case c.Kind == "":
		return &Refusal{Fault: NotFound, Rule: "not_found", Message: "there is no card with that id"}
	case c.State == card.StateRefused:
		return conflict("closed", "this event was refused, so there is nothing to answer")
	case c.Kind == journal.KindCard && q.Revision != 0 && q.Revision != c.Revision:
		return conflict("outdated", "you saw revision %d, but the card is at revision %d; read that one first", q.Revision, c.Revision)
	case c.Answer != nil:
		return conflict("closed", "%s has already answered this card: %s", c.Answer.By, c.Answer.Decision)
	case c.State.Closed():
		return conflict("closed", "this %s is already %s", c.Kind, c.State)
	}
	return nil
}
