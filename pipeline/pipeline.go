// Package pipeline defines what a stage is, runs stages in order, and feeds them
// from a JetStream consumer.
//
// Stages write nothing. The one write is the append that follows them, which is
// a compare-and-set on the card's own records. A new card therefore costs no
// read, and an event counts as seen only once it is safely in the log.
//
// It is not an extension point: the service takes no other stage, and its only
// [Log] is internal. Its names stay exported so that programs which use them keep
// building.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Stage is one step. It neither acknowledges nor sleeps. An event that it
// refuses or finds to be a duplicate is an outcome, which it notes on the item;
// an error means that the event must be tried again.
type Stage interface {
	Name() string
	Process(ctx context.Context, it *Item) error
}

// Log keeps what became of events.
type Log interface {
	// Append records the item, provided that it.History.Last is still the last
	// record of its card.
	Append(ctx context.Context, it *Item) error
	// Recall returns what is known now of the item's card.
	Recall(ctx context.Context, it *Item) (History, error)
}

// Errors that a [Log] returns from Append.
var (
	ErrConflict = errors.New("the card has records that the item has not seen")
	ErrTooLarge = errors.New("the record does not fit the log")
)

// RuleTooLarge is the rule of the refusal that follows ErrTooLarge.
const RuleTooLarge = "record_too_large"

// Pipeline is the stages in order, and the log that they lead to. It is safe for
// concurrent use if they are.
type Pipeline struct {
	// Prepare runs once for each event.
	Prepare []Stage
	// Decide runs next, and again whenever the item gets a new History.
	Decide []Stage
	Log    Log
	// Observe, if set, is told how long each stage took.
	Observe func(stage string, took time.Duration)
}

// Process takes a message through the stages and into the log.
func (p *Pipeline) Process(ctx context.Context, m Message) (*Item, error) {
	it, err := p.Try(ctx, m)
	if err != nil {
		return nil, err
	}
	return it, p.commit(ctx, it)
}

// Try takes a message through the stages as if its card were new, and leaves
// the log alone.
func (p *Pipeline) Try(ctx context.Context, m Message) (*Item, error) {
	it := &Item{Message: m}
	if err := p.run(ctx, p.Prepare, it); errors.Is(err, errFault) {
		it.refuse("internal", "handoff could not process this event: "+err.Error())
	} else if err != nil {
		return nil, err
	}
	return it, p.run(ctx, p.Decide, it)
}

func (p *Pipeline) commit(ctx context.Context, it *Item) error {
	// A withdrawal is never about a new card, so a blind append would be wasted.
	err := ErrConflict
	if it.Withdrawal == nil {
		err = p.Log.Append(ctx, it)
	}
	for bare := false; ; {
		switch rejected, isRejected := errors.AsType[*state.Error](err); {
		case isRejected && !bare: // The card's state does not allow the event, as with a second report.
			bare = true
			it.refuse(rejected.Rule, rejected.Error())
		case errors.Is(err, ErrConflict):
			if it.History, err = p.Log.Recall(ctx, it); err != nil || it.History.Recorded {
				return err
			}
		case errors.Is(err, ErrTooLarge) && !bare: // A refusal with all its causes may not fit either.
			bare = true
			it.refuse(RuleTooLarge, "even with its long texts shortened, the card is too large to store; send fewer actions, and link to logs as artifacts")
		default:
			return err
		}
		if err := p.run(ctx, p.Decide, it); err != nil {
			return err
		}
		err = p.Log.Append(ctx, it)
	}
}

// errFault stands for a panic, whose value may quote the event.
var errFault = errors.New("a stage failed")

func (p *Pipeline) run(ctx context.Context, stages []Stage, it *Item) (err error) {
	var stage Stage
	defer func() {
		// An event that breaks a stage would break it on every redelivery.
		if recover() != nil {
			err = fmt.Errorf("%w (%s)", errFault, stage.Name())
		}
	}()
	for _, stage = range stages {
		start := time.Now()
		if err := stage.Process(ctx, it); err != nil {
			return fmt.Errorf("%s: %w", stage.Name(), err)
		}
		if p.Observe != nil {
			p.Observe(stage.Name(), time.Since(start))
		}
	}
	return nil
}
