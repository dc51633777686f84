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
	if t.EventID == "" {
		return nil, errNoEvent
	}
	reply, err := n.conn.Inquire(ctx, card.Inquiry{Source: t.Source, EventID: t.EventID}, natsPollTime)
	if err := cmp.Or(err, refusal(reply.Verdict)); err != nil {
		return nil, err
	}
	switch reply.Status {
	case card.ReplyAnswered:
		return reply.Answer, nil
	case card.ReplyClosed:
		return nil, closed(reply.State, reply.Errors)
	case card.ReplyError:
		return nil, errors.New(describe(reply.Errors))
	}
	return nil, nil
}

func (n natsTransport) withdraw(ctx context.Context, t Ticket) error {
	if t.EventID == "" {
		return errNoEvent
	}
	e, err := wrap(card.TypeWithdrawn, t.Source, "", card.Withdrawal{EventID: t.EventID})
	if err != nil {
		return err
	}
	verdict, err := n.send(ctx, e)
	if err != nil || verdict == nil {
		return err
	}
	// The withdrawal is stored either way; the card's state tells whether it came too late.
	reply, _ := n.conn.Inquire(ctx, card.Inquiry{Source: t.Source, EventID: t.EventID}, 0)
	if reply.State == card.StateResolved || reply.State == card.StateExpired {
		return fmt.Errorf("%w: it was %s first", ErrClosed, reply.State)
	}
	return refusal(verdict)
}

func (n natsTransport) close() { n.conn.Close() }
