package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
)

const (
	// natsHold is the length of one inquiry. It is short because a service that
	// dies behind a healthy broker drops its inquiries in silence.
	natsHold = 10 * time.Second
	// verdictHold is how long Send stays for a verdict once the card is kept.
	verdictHold = 2 * time.Second
	// watchInterval is how often a request checks that a reply can still come.
	watchInterval = 200 * time.Millisecond
)

// natsTransport uses plain requests only, as agents may not call the JetStream API.
type natsTransport struct {
	conn            *nats.Conn
	events, answers string
}

func newNATSTransport(cfg Config) (*natsTransport, error) {
	if cfg.Token != "" && cfg.Agent == "" {
		return nil, errors.New("over NATS a token needs the agent's name too, as the service's configuration spells it")
	}
	agent, prefix := cmp.Or(cfg.Agent, "anonymous"), cmp.Or(cfg.Prefix, "handoff")
	if strings.ContainsAny(agent, ".*> \t\r\n") {
		return nil, fmt.Errorf("the agent's name %q must be one NATS subject token, with no dots, spaces or wildcards", agent)
	}
	if strings.ContainsAny(prefix, "*> \t\r\n") || strings.Contains("."+prefix+".", "..") {
		return nil, fmt.Errorf("the prefix %q is not a NATS subject", prefix)
	}
	options := []nats.Option{
		nats.Name("handoff agent " + agent),
		nats.Token(strings.TrimSpace(cfg.Token)),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(500 * time.Millisecond),
		// A buffered event could go out long after Send had reported failure.
		nats.ReconnectBufSize(-1),
		// The default handler prints to stderr; requests report these errors instead.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	conn, err := nats.Connect(cfg.Server, append(options, cfg.NATSOptions...)...)
	if err != nil {
		cause, _ := cfg.Redactor.Text(err.Error())
		return nil, fmt.Errorf("connect to NATS: %s", cause)
	}
	return &natsTransport{conn: conn, events: prefix + ".events." + agent, answers: prefix + ".answers." + agent}, nil
}

func (n *natsTransport) send(ctx context.Context, e envelope) (*card.Verdict, error) {
	if err := n.publish(ctx, e); err != nil {
		return nil, err
	}
	// The event is kept, so from here on a failure means only "no verdict yet".
	ctx, cancel := context.WithTimeout(ctx, verdictHold+time.Second)
	defer cancel()
	reply, _ := n.inquire(ctx, card.Inquiry{Source: e.source, EventID: e.id, Wait: verdictHold.String(), Until: "verdict"})
	return reply.Verdict, nil
}

func (n *natsTransport) await(ctx context.Context, t Ticket) (*card.Answer, error) {
	if t.EventID == "" {
		return nil, errNoEvent
	}
	reply, err := n.inquire(ctx, card.Inquiry{Source: t.Source, EventID: t.EventID, Wait: natsHold.String()})
	if err = cmp.Or(err, refusal(reply.Verdict)); err != nil {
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

var errNoEvent = errors.New("the ticket has no event id; a card's id alone works only over HTTP")

func (n *natsTransport) withdraw(ctx context.Context, t Ticket) error {
	if t.EventID == "" {
		return errNoEvent
	}
	e, err := wrap(card.TypeWithdrawn, t.Source, "", withdrawal{EventID: t.EventID})
	if err != nil {
		return err
	}
	verdict, err := n.send(ctx, e)
	if err != nil || verdict == nil {
		return err
	}
	// The withdrawal is kept either way; the card's state tells whether it came too late.
	reply, _ := n.inquire(ctx, card.Inquiry{Source: t.Source, EventID: t.EventID})
	if reply.State == card.StateResolved || reply.State == card.StateExpired {
		return fmt.Errorf("%w: it was %s first", ErrClosed, reply.State)
	}
	return refusal(verdict)
}

func (n *natsTransport) close() { n.conn.Close() }

// publish returns once JetStream has stored the event. It sets no Nats-Msg-Id:
// the service finds duplicates itself, and logs them.
func (n *natsTransport) publish(ctx context.Context, e envelope) error {
	data, err := n.request(ctx, n.events, e.body, replyTimeout)
	if err != nil {
		return err
	}
	var ack struct {
		Stream string         `json:"stream"`
		Error  *nats.APIError `json:"error"`
	}
	switch err := json.Unmarshal(data, &ack); {
	case ack.Error != nil:
		return transient{error: fmt.Errorf("JetStream did not keep the event: %w", ack.Error)}
	case err != nil || ack.Stream == "":
		return transient{error: fmt.Errorf("the reply on %s is not a JetStream ack", n.events)}
	}
	return nil
}

func (n *natsTransport) inquire(ctx context.Context, q card.Inquiry) (card.Reply, error) {
	body, err := json.Marshal(q)
	if err != nil {
		return card.Reply{}, err
	}
	data, err := n.request(ctx, n.answers, body, natsHold+replyTimeout/2)
	if err != nil {
		return card.Reply{}, err
	}
	var reply card.Reply
	if err := json.Unmarshal(data, &reply); err != nil {
		return card.Reply{}, fmt.Errorf("the reply on %s is not the handoff service's: %w", n.answers, err)
	}
	if reply.Status == card.ReplyError {
		return card.Reply{}, errors.New(describe(reply.Errors))
	}
	return reply, nil
}

func (n *natsTransport) request(ctx context.Context, subject string, body []byte, timeout time.Duration) ([]byte, error) {
	if err := n.obstacle(subject); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	go n.watch(ctx, cancel, subject, n.conn.Stats().Reconnects)
	msg, err := n.conn.RequestWithContext(ctx, subject, body)
	switch {
	case err == nil:
		return msg.Data, nil
	case errors.Is(err, nats.ErrMaxPayload):
		return nil, tooLarge(len(body), int(n.conn.MaxPayload()))
	}
	return nil, cmp.Or[error](n.obstacle(subject), transient{error: fmt.Errorf("request on %s: %w", subject, err)})
}

// watch cancels a request that can get no reply. NATS tells a request neither
// that it was forbidden nor that its connection was lost.
func (n *natsTransport) watch(ctx context.Context, cancel context.CancelFunc, subject string, reconnects uint64) {
	defer cancel()
	for n.obstacle(subject) == nil && n.conn.Stats().Reconnects == reconnects {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
		}
	}
}

// obstacle says what stands in the way of a request on the subject, if anything.
func (n *natsTransport) obstacle(subject string) error {
	last := n.conn.LastError()
	switch {
	case n.conn.IsClosed():
		return cmp.Or(last, nats.ErrConnectionClosed)
	case !n.conn.IsConnected():
		return transient{error: fmt.Errorf("NATS is out of reach: %w", cmp.Or(last, nats.ErrDisconnected))}
	case errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), `"`+subject+`"`):
		return fmt.Errorf("%w; check that the agent's name is its token's", last)
	}
	return nil
}
