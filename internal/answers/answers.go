// Package answers tells agents that speak only NATS what became of their events.
package answers

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/stages"
)

const (
	// maxWait stays under the two minutes for which a server routes a reply
	// between accounts.
	maxWait    = time.Minute
	maxWaiters = 50_000
	// grace is how long even a request that does not wait gives the intake.
	grace = time.Second
)

// Service answers inquiries. Any replica may take any of them.
type Service struct {
	Broker *broker.Broker
	Log    *journal.Log
	Index  *index.Index
	Desk   *desk.Desk
	// Key is the one for identities.
	Key []byte
}

// Start subscribes, and returns once the server would pass an inquiry on. The
// function that it returns tells all who wait "not yet", and unsubscribes.
func (s *Service) Start() (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	var (
		mu      sync.Mutex // keeps a late request from joining while stop waits
		waiters sync.WaitGroup
		room    = make(chan struct{}, maxWaiters)
	)
	sub, err := s.Broker.Conn.QueueSubscribe(s.Broker.Answers(">"), "handoff", func(m *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		// A reply aimed at our own subjects would have us write there for the sender.
		if m.Reply == "" || s.Broker.Owns(m.Reply) || ctx.Err() != nil {
			return
		}
		select {
		case room <- struct{}{}:
			waiters.Go(func() {
				respond(m, s.answer(ctx, m))
				<-room
			})
		default:
			respond(m, card.Reply{Status: card.ReplyNotYet})
		}
	})
	if err == nil {
		err = s.Broker.Conn.Flush()
	}
	return func() {
		_ = sub.Unsubscribe() // The connection is about to close in any case.
		mu.Lock()
		cancel()
		mu.Unlock()
		waiters.Wait()
	}, err
}

// respond drops a reply that cannot be sent: the agent asks again.
func respond(m *nats.Msg, reply card.Reply) {
	if data, err := json.Marshal(reply); err == nil {
		_ = m.Respond(data)
	}
}

func (s *Service) answer(ctx context.Context, m *nats.Msg) card.Reply {
	q, wait, problem := parse(m.Data)
	if problem != nil {
		return card.Reply{Status: card.ReplyError, Errors: []card.Problem{*problem}}
	}
	agent := m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]
	// When patience ends, the reply is still worked out.
	patience, enough := context.WithTimeout(ctx, wait)
	defer enough()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait+5*grace)
	defer cancel()

	// Whatever fails, the truth is that there is no answer yet.
	reply := card.Reply{Status: card.ReplyNotYet}
	if s.caughtUp(ctx, patience, agent) != nil {
		return reply
	}
	sighting, err := s.sighting(ctx, stages.EventKey(s.Key, agent, q.Source, q.EventID), patience.Done())
	if sighting == nil || err != nil {
		return reply
	}
	if reply.Verdict, err = s.verdict(ctx, sighting); err != nil {
		return reply
	}
	if q.Until == "verdict" || sighting.Revision == 0 {
		enough()
	}
	c, err := s.Desk.Wait(ctx, sighting.Card, sighting.Revision, patience.Done())
	if err != nil {
		return reply
	}
	reply.State = c.State
	switch reply.Answer = c.AnswerTo(sighting.Revision); {
	case reply.Answer != nil:
		reply.Status = card.ReplyAnswered
	case c.State.Closed() || sighting.Revision != c.Revision:
		reply.Status = card.ReplyClosed
	}
	return reply
}

func parse(data []byte) (q card.Inquiry, wait time.Duration, problem *card.Problem) {
	loose := struct {
		*card.Inquiry
		Wait json.RawMessage `json:"wait"`
	}{Inquiry: &q}
	switch {
	case json.Unmarshal(data, &loose) != nil:
		return q, 0, &card.Problem{Rule: "bad_request", Message: `send JSON such as {"source": "/agents/billing", "event_id": "e1", "wait": "30s"}`}
	case q.EventID == "":
		return q, 0, &card.Problem{Rule: "required", Path: "event_id", Message: "give the id of the event that you published"}
	case q.Until != "" && q.Until != "verdict":
		return q, 0, &card.Problem{Rule: "bad_request", Path: "until", Message: `leave it out, or give "verdict"`}
	}
	wait, ok := desk.ParseWait(strings.Trim(string(loose.Wait), `"`), maxWait)
	if !ok {
		return q, 0, &card.Problem{Rule: "bad_request", Path: "wait", Message: `give a time such as "30s"`}
	}
	return q, wait, nil
}

// caughtUp waits until all that the agent has published is in the index. Else
// a revision that reuses its event id would get the answer to the one before.
func (s *Service) caughtUp(ctx, patience context.Context, agent string) error {
	intake, err := s.Broker.IntakeStream(ctx)
	if err != nil {
		return err
	}
	subject := s.Broker.Events(agent)
	last, err := intake.GetLastMsgForSubject(ctx, subject)
	for began, pause := time.Now(), 5*time.Millisecond; err == nil; pause = min(2*pause, grace/4) {
		if patience.Err() != nil && time.Since(began) > grace {
			return patience.Err()
		}
		time.Sleep(pause)
		var first *jetstream.RawStreamMsg
		if first, err = intake.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject)); err == nil && first.Sequence > last.Sequence {
			err = jetstream.ErrMsgNotFound
		}
	}
	if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	return s.Index.Sync(ctx)
}

// sighting waits for an event to reach the log, and returns nil if it does not.
func (s *Service) sighting(ctx context.Context, key string, until <-chan struct{}) (*index.Sighting, error) {
	changes, stop := s.Index.Watch(key)
	defer stop()
	for {
		if sighting, err := s.Index.Event(ctx, key); sighting != nil || err != nil {
			return sighting, err
		}
		select {
		case <-changes:
		case <-until:
			return nil, nil
		}
	}
}

func (s *Service) verdict(ctx context.Context, sighting *index.Sighting) (*card.Verdict, error) {
	v := &card.Verdict{
		ID: sighting.Card, Outcome: sighting.Outcome, Revision: sighting.Revision,
		Errors: []card.Problem{}, Warnings: []card.Problem{}, Repairs: []card.Problem{},
	}
	r, err := s.Log.Get(ctx, sighting.Seq)
	if errors.Is(err, journal.ErrNoRecord) || err == nil && r.Body == nil {
		return v, nil
	} else if err != nil {
		return nil, err
	}
	v.Errors, v.Warnings, v.Repairs = append(v.Errors, r.Body.Errors...), append(v.Warnings, r.Body.Warnings...), append(v.Repairs, r.Body.Repairs...)
	return v, nil
}
