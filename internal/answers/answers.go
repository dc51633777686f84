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
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/service"
)

const (
	// maxWait stays under the two minutes for which a server routes a reply
	// between accounts.
	maxWait    = time.Minute
	maxWaiters = 50_000
	// grace is how long even a request that does not wait gives the intake.
	grace = time.Second
)

// Server answers inquiries. Any replica may take any of them.
type Server struct {
	Broker  *broker.Broker
	Service *service.Service
}

// Start subscribes, and returns once the server would pass an inquiry on. The
// function that it returns tells all who wait "not yet", and unsubscribes.
func (s *Server) Start() (stop func(), err error) {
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

func (s *Server) answer(ctx context.Context, m *nats.Msg) card.Reply {
	q, wait, problem := parse(m.Data)
	if problem != nil {
		return card.Reply{Status: card.ReplyError, Errors: []card.Problem{*problem}}
	}
	agent := m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]
	// When the wait ends, there is still time to work out the reply.
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait+5*grace)
	defer cancel()

	// Whatever fails, it is true that there is no answer yet.
	if s.waitForIntake(ctx, waiting, agent) != nil {
		return card.Reply{Status: card.ReplyNotYet}
	}
	reply, _ := s.Service.Inquire(ctx, access.NATSAgent(agent), q, waiting.Done())
	return reply
}

func parse(data []byte) (q card.Inquiry, wait time.Duration, problem *card.Problem) {
	request := struct {
		*card.Inquiry
		Wait json.RawMessage `json:"wait"`
	}{Inquiry: &q}
	switch {
	case json.Unmarshal(data, &request) != nil:
		return q, 0, &card.Problem{Rule: "bad_request", Message: `send JSON such as {"source": "/agents/billing", "event_id": "e1", "wait": "30s"}`}
	case q.EventID == "":
		return q, 0, &card.Problem{Rule: "required", Path: "event_id", Message: "give the id of the event that you published"}
	case q.Until != "" && q.Until != "verdict":
		return q, 0, &card.Problem{Rule: "bad_request", Path: "until", Message: `leave it out, or give "verdict"`}
	}
	wait, ok := service.ParseWait(strings.Trim(string(request.Wait), `"`), maxWait)
	if !ok {
		return q, 0, &card.Problem{Rule: "bad_request", Path: "wait", Message: `give a time such as "30s"`}
	}
	return q, wait, nil
}

// waitForIntake waits until all that the agent has published has left the intake. Else
// a revision that reuses its event id would get the answer to the one before.
func (s *Server) waitForIntake(ctx, waiting context.Context, agent string) error {
	intake, err := s.Broker.IntakeStream(ctx)
	if err != nil {
		return err
	}
	subject := s.Broker.Events(agent)
	last, err := intake.GetLastMsgForSubject(ctx, subject)
	for began, pause := time.Now(), 5*time.Millisecond; err == nil; pause = min(2*pause, grace/4) {
		if waiting.Err() != nil && time.Since(began) > grace {
			return waiting.Err()
		}
		time.Sleep(pause)
		var first *jetstream.RawStreamMsg
		if first, err = intake.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject)); err == nil && first.Sequence > last.Sequence {
			err = jetstream.ErrMsgNotFound
		}
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}
