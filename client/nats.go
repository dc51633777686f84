package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/natsclient"
	"github.com/handoff-pipeline/handoff/internal/retry"
)

const (
	// natsPollTime is the length of one long poll. It is short because a service
	// that dies behind a healthy broker drops its inquiries in silence.
	natsPollTime = 10 * time.Second
	// verdictWait is how long Send waits for a verdict once the event is stored.
	verdictWait = 2 * time.Second
)

var errNoEvent = errors.New("the ticket has no event id; a card's id alone works only over HTTP")

type natsTransport struct{ conn *natsclient.Conn }

func newNATSTransport(cfg Config) (natsTransport, error) {
	conn, err := natsclient.Connect(
		natsclient.Config{URL: cfg.Server, Token: cfg.Token, Agent: cfg.Agent, Prefix: cfg.Prefix},
		append([]nats.Option{nats.RetryOnFailedConnect(true)}, cfg.NATSOptions...)...,
	)
	return natsTransport{conn}, err
}

func (n natsTransport) send(ctx context.Context, e envelope) (*card.Verdict, error) {
	verdict, err := n.conn.Send(ctx, natsclient.Event{Source: e.source, ID: e.id, Body: e.body}, verdictWait)
	if errors.Is(err, nats.ErrMaxPayload) {
		return nil, tooLarge(len(e.body), int(n.conn.MaxPayload()))
	}
	return verdict, err
}

func (n natsTransport) poll(ctx context.Context, t Ticket) (*card.Answer, error) {
	reply, err := n.inquire(ctx, t, "", natsPollTime)
	if err := cmp.Or(err, refusal(reply.Verdict)); err != nil {
		return nil, err
	}
	switch reply.Status {
	case card.ReplyAnswered:
		return reply.Answer, nil
	case card.ReplyClosed:
		return nil, closed(reply.State, reply.Errors)
	}
	return nil, nil
}

func (n natsTransport) withdraw(ctx context.Context, t Ticket) error {
	verdict, err := sendAbout(ctx, n, t, card.TypeWithdrawn, card.Withdrawal{EventID: t.EventID})
	if err != nil || verdict == nil {
		return err
	}
	// The withdrawal is stored either way; the card's state tells whether it came too late.
	reply, _ := n.inquire(ctx, t, "", 0)
	switch {
	case reply.State == card.StateWithdrawn:
		return nil
	case reply.State == card.StateResolved, reply.State == card.StateExpired:
		return fmt.Errorf("%w: it is already %s", ErrClosed, reply.State)
	case reply.Status == card.ReplyAnswered, reply.Status == card.ReplyClosed:
		return fmt.Errorf("%w: a later revision has replaced this one, and stays open", ErrClosed)
	}
	return refusal(verdict)
}

func (n natsTransport) consume(ctx context.Context, t Ticket, key string) (card.Answer, error) {
	reply, err := n.inquire(ctx, t, key, 0)
	waiting := reply.State == card.StateOpen || reply.State == card.StateClaimed
	switch {
	case err != nil:
		return card.Answer{}, err
	case reply.Status == card.ReplyAnswered && !reply.ConsumedAt.IsZero():
		return *reply.Answer, nil
	case reply.Status == card.ReplyNotYet && !waiting:
		// The service failed partway, perhaps after it had consumed for this key.
		return card.Answer{}, retry.TemporaryError{Err: errors.New("the service did not confirm the consume")}
	}
	return card.Answer{}, fmt.Errorf("%w: the service has no approval of this revision to consume", ErrNotApproved)
}

func (n natsTransport) report(ctx context.Context, t Ticket, result card.Result, summary string) error {
	verdict, err := sendAbout(ctx, n, t, card.TypeReported, card.ReportEvent{EventID: t.EventID, Result: result, Summary: summary})
	if verdict != nil && verdict.Outcome == card.OutcomeRefused {
		return problemError(verdict.Errors)
	}
	return err
}

// inquire asks about the ticket's event, and consumes its answer if there is a key.
func (n natsTransport) inquire(ctx context.Context, t Ticket, consumeKey string, wait time.Duration) (card.Reply, error) {
	if t.EventID == "" {
		return card.Reply{}, errNoEvent
	}
	reply, err := n.conn.Inquire(ctx, card.Inquiry{Source: t.Source, EventID: t.EventID, Consume: consumeKey}, wait)
	if reply.Status == card.ReplyError {
		return card.Reply{}, problemError(reply.Errors)
	}
	return reply, err
}

// sendAbout sends an event that refers to the ticket's.
func sendAbout[Data card.Withdrawal | card.ReportEvent](ctx context.Context, n natsTransport, t Ticket, eventType string, data Data) (*card.Verdict, error) {
	if t.EventID == "" {
		return nil, errNoEvent
	}
	e, err := wrap(eventType, t.Source, data)
	if err != nil {
		return nil, err
	}
	return n.send(ctx, e)
}

func (n natsTransport) close() { n.conn.Close() }
