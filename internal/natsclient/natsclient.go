// Package natsclient is an agent's connection to NATS, shared by the SDK, the
// command line and the demo. It uses plain requests only, as agents may not call
// the JetStream API. Each call is one attempt, which package retry may repeat.
package natsclient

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
	"github.com/handoff-pipeline/handoff/internal/retry"
	"github.com/handoff-pipeline/handoff/redact"
)

const (
	// replyTimeout is how long a reply may take, beyond any wait that was asked for.
	replyTimeout = 10 * time.Second
	// checkInterval is how often a request checks that a reply can still come.
	checkInterval = 200 * time.Millisecond
)

// Config names the server and the agent. Only URL is required.
type Config struct{ URL, Token, Agent, Prefix string }

// Conn publishes one agent's events and asks what became of them.
type Conn struct {
	*nats.Conn
	events, answers string
}

// Connect returns a connection that reconnects for ever. The options apply after its own.
func Connect(cfg Config, options ...nats.Option) (*Conn, error) {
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
	conn, err := nats.Connect(cfg.URL, append([]nats.Option{
		nats.Name("handoff agent " + agent),
		nats.Token(strings.TrimSpace(cfg.Token)),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(500 * time.Millisecond),
		// A buffered event could go out long after Send had reported failure.
		nats.ReconnectBufSize(-1),
		// The default handler prints to stderr; requests report these errors instead.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, options...)...)
	if err != nil {
		cause, _ := redact.Default().Text(err.Error()) // It may quote a URL with a password.
		return nil, fmt.Errorf("connect to NATS: %s", cause)
	}
	return &Conn{Conn: conn, events: prefix + ".events." + agent, answers: prefix + ".answers." + agent}, nil
}

// Event is a message to publish, with the source and the id that the service will read in it.
type Event struct {
	Source, ID string
	Header     nats.Header
	Body       []byte
}

// Send returns once JetStream has stored the event. The verdict is nil if the
// service has not read the event within wait. Send sets no Nats-Msg-Id: the
// service finds duplicates itself, and logs them.
func (c *Conn) Send(ctx context.Context, e Event, wait time.Duration) (*card.Verdict, error) {
	data, err := c.request(ctx, &nats.Msg{Subject: c.events, Header: e.Header, Data: e.Body}, replyTimeout)
	if err != nil {
		return nil, err
	}
	var ack struct {
		Stream string         `json:"stream"`
		Error  *nats.APIError `json:"error"`
	}
	switch err := json.Unmarshal(data, &ack); {
	case ack.Error != nil:
		return nil, retry.TemporaryError{Err: fmt.Errorf("JetStream did not keep the event: %w", ack.Error)}
	case err != nil || ack.Stream == "":
		return nil, retry.TemporaryError{Err: fmt.Errorf("the reply on %s is not a JetStream ack", c.events)}
	}
	// The event is stored, so from here on a failure means only "no verdict yet".
	ctx, cancel := context.WithTimeout(ctx, wait+time.Second)
	defer cancel()
	reply, _ := c.Inquire(ctx, card.Inquiry{Source: e.Source, EventID: e.ID, Until: "verdict"}, wait)
	return reply.Verdict, nil
}

// Inquire asks about an event, and lets the service wait that long for news.
func (c *Conn) Inquire(ctx context.Context, q card.Inquiry, wait time.Duration) (reply card.Reply, err error) {
	q.Wait = wait.String()
	body, err := json.Marshal(q)
	if err != nil {
		return reply, err
	}
	data, err := c.request(ctx, &nats.Msg{Subject: c.answers, Data: body}, wait+replyTimeout/2)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return card.Reply{}, fmt.Errorf("the reply on %s is not the handoff service's: %w", c.answers, err)
	}
	return reply, nil
}

func (c *Conn) request(ctx context.Context, msg *nats.Msg, timeout time.Duration) ([]byte, error) {
	if err := c.check(msg.Subject); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	go c.cancelOnFailure(ctx, cancel, msg.Subject, c.Stats().Reconnects)
	reply, err := c.RequestMsgWithContext(ctx, msg)
	switch {
	case err == nil:
		return reply.Data, nil
	case errors.Is(err, nats.ErrMaxPayload):
		return nil, err
	}
	return nil, cmp.Or[error](c.check(msg.Subject), retry.TemporaryError{Err: fmt.Errorf("request on %s: %w", msg.Subject, err)})
}

// cancelOnFailure cancels a request that can get no reply. NATS tells a request
// neither that it was forbidden nor that its connection was lost.
func (c *Conn) cancelOnFailure(ctx context.Context, cancel context.CancelFunc, subject string, reconnects uint64) {
	defer cancel()
	for c.check(subject) == nil && c.Stats().Reconnects == reconnects {
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
	}
}

// check returns an error if a request on the subject cannot succeed.
func (c *Conn) check(subject string) error {
	last := c.LastError()
	switch {
	case c.IsClosed():
		return cmp.Or(last, nats.ErrConnectionClosed)
	case !c.IsConnected():
		return retry.TemporaryError{Err: fmt.Errorf("NATS is unreachable: %w", cmp.Or(last, nats.ErrDisconnected))}
	case errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), `"`+subject+`"`):
		return fmt.Errorf("%w; check the prefix, and that the agent's name is its token's", last)
	}
	return nil
}
