package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/stages"
)

// Submit runs an event through the pipeline at once, so that its unmasked text
// never reaches a disk. It goes on even if the sender hangs up.
func (s *Service) Submit(ctx context.Context, p access.Principal, header http.Header, event []byte) (card.Verdict, error) {
	if _, err := s.admit(p, access.Send); err != nil {
		return card.Verdict{}, err
	}
	it, err := s.settings().Pipeline.Process(context.WithoutCancel(ctx), pipeline.Message{
		Header: header, Body: event[:min(len(event), card.MaxEventSize+1)], Agent: p.Actor.Name, ReceivedAt: time.Now(),
	})
	if err != nil {
		return card.Verdict{}, err
	}
	return it.Verdict(), nil
}

// Inquire says what became of an event that the agent p published, and waits for
// more to say unless until is closed. Beside an error, it returns what it knew by then.
func (s *Service) Inquire(ctx context.Context, p access.Principal, q card.Inquiry, until <-chan struct{}) (card.Reply, error) {
	reply := card.Reply{Status: card.ReplyNotYet}
	if _, err := s.admit(p, access.Send); err != nil {
		return reply, err
	}
	event, err := s.waitForEvent(ctx, stages.EventKey(s.secret.Key(keys.Identity), p.Actor.Name, q.Source, q.EventID), until)
	if event == nil || err != nil {
		return reply, err
	}
	if reply.Verdict, err = s.verdict(ctx, event); err != nil {
		return reply, err
	}
	c, err := s.index.Case(ctx, event.Card)
	if err == nil {
		c, err = s.ReopenIfRestored(ctx, p, c)
	}
	if err == nil && q.Until != "verdict" && event.Revision != 0 {
		c, err = s.Wait(ctx, p, event.Card, event.Revision, until)
	}
	if err != nil {
		return reply, err
	}
	reply.State = c.State
	answer := c.AnswerTo(event.Revision)
	if answer == nil {
		if c.State.Closed() || event.Revision != c.Revision {
			reply.Status = card.ReplyClosed
		}
		return reply, nil
	}
	if q.Consume != "" && answer.Decision == card.DecisionContinue {
		c, err = s.Act(ctx, p, c.ID, state.Act{Verb: state.Consume, Revision: event.Revision, Key: q.Consume})
		if refusal, refused := errors.AsType[*state.Error](err); refused {
			reply.Status, reply.Errors = card.ReplyError, refusal.Problems()
		}
		if err != nil {
			return reply, err
		}
		answer = c.AnswerTo(event.Revision)
		reply.ConsumedAt = answer.ConsumedAt
	}
	if answer.Erased && answer.Approvers != "" { // Without the person's edits, it would approve another call.
		reply.Status = card.ReplyClosed
		return reply, nil
	}
	plain, err := s.answer(ctx, p, c, answer)
	if err == nil {
		reply.Status, reply.Answer, reply.Report = card.ReplyAnswered, plain, answer.Report
	}
	return reply, err
}

// RecordReport stores an event of the type [card.TypeReported] that the agent p sent,
// and notes on the item what became of it.
func (s *Service) RecordReport(ctx context.Context, p access.Principal, it *pipeline.Item) error {
	id, act := it.ID, state.Act{Verb: state.Report, Revision: it.Report.Revision, Result: it.Report.Result, Summary: it.Report.Summary}
	if err := s.index.Sync(ctx); err != nil {
		return err
	}
	if it.Keys.Target != "" {
		event, err := s.index.Event(ctx, it.Keys.Target)
		if event == nil || err != nil {
			return cmp.Or[error](err, state.ErrNotFound)
		}
		id, act.Revision = event.Card, event.Revision
	}
	_, err := s.update(ctx, id, func(c *state.Case) (*state.Record, error) {
		r, err := s.decide(ctx, p, c, act)
		if err != nil {
			return nil, err
		} else if r == nil {
			r = c.NewRecord(state.Duplicate, &state.Body{})
		}
		r.Revision, r.Via, r.EventKey, r.ContentKey = act.Revision, p.Via, it.Keys.Event, it.Keys.Content
		it.ID, it.Revision, it.Outcome = id, r.Revision, r.Outcome()
		return r, nil
	})
	return err
}

// waitForEvent returns nil if the event has not reached the log when until is closed.
func (s *Service) waitForEvent(ctx context.Context, key string, until <-chan struct{}) (*index.EventRef, error) {
	if err := s.index.Sync(ctx); err != nil {
		return nil, err
	}
	changes, stop := s.index.Watch(key)
	defer stop()
	for {
		if event, err := s.index.Event(ctx, key); event != nil || err != nil {
			return event, err
		}
		select {
		case <-changes:
		case <-until:
			return nil, nil
		}
	}
}

func (s *Service) verdict(ctx context.Context, event *index.EventRef) (*card.Verdict, error) {
	b, err := s.body(ctx, event.Seq)
	if err != nil {
		return nil, err
	}
	v := &card.Verdict{
		ID: event.Card, Outcome: event.Outcome, Revision: event.Revision,
		Errors: []card.Problem{}, Warnings: []card.Problem{}, Repairs: []card.Problem{},
	}
	if b != nil {
		v.Errors, v.Warnings, v.Repairs = append(v.Errors, b.Errors...), append(v.Warnings, b.Warnings...), append(v.Repairs, b.Repairs...)
	}
	return v, nil
}
