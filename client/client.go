// Package client lets a Go agent hand its task to a person and wait for the answer.
//
// A [Client] speaks to the service over HTTP or over NATS JetStream, and masks
// every card before it leaves the process. [Approve] runs a function once a person
// has approved its arguments, and [Input] asks a person for values. A [Recorder]
// wraps the agent's tool calls, says when to stop, and builds a card from their results.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/retry"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/redact"
)

// Config says where the service is and who is speaking. The zero value reaches
// a service that runs on this machine with its defaults.
type Config struct {
	// Server is the service's http or https URL, or the nats, tls, ws or wss URL
	// of its broker. The default is http://127.0.0.1:8080.
	Server string
	// Token is the agent's token, if the service has tokens.
	Token string
	// Agent is the agent's name in NATS subjects. With a Token it is required and
	// must be that token's name. Over HTTP the token alone names the agent.
	Agent string
	// Source is the CloudEvents source, which scopes [card.Card.HandoffID].
	// The default is "handoff-client".
	Source string
	// Prefix is the first part of the NATS subjects. The default is "handoff".
	Prefix string
	// Redactor masks cards before they are sent. The default is [redact.Default].
	Redactor *redact.Redactor
	// HTTPClient replaces [http.DefaultClient].
	HTTPClient *http.Client
	// NATSOptions, such as credentials and TLS, apply after the client's own.
	NATSOptions []nats.Option
}

// Ticket names one sending of a card. Keep it as JSON, and an agent that has
// restarted can go on waiting through a Client with the same [Config].
//
// Over HTTP the Verdict's ID is enough, and a Revision of zero means the latest.
type Ticket struct {
	Source  string `json:"source"`
	EventID string `json:"event_id"`
	// Verdict is nil when JetStream has kept the card and the service has not
	// read it yet.
	Verdict *card.Verdict `json:"verdict,omitempty"`
}

// ErrClosed means that a card is past the point of the call: it was withdrawn,
// revised or left to expire with no answer, it was answered or revised before a
// withdrawal, or its approval expired or was erased. It never means approval.
var ErrClosed = errors.New("the card is closed")

// ErrNotApproved means that the answer is not [card.DecisionContinue], or that
// there is none to consume or report on.
var ErrNotApproved = errors.New("not approved")

// ErrConsumed means that another attempt has taken the approval. The call may be
// running or finished there, and must not be made again.
var ErrConsumed = errors.New("the approval is used")

// RefusedError means that the service cannot read a card. Sending it again
// unchanged will not help.
type RefusedError struct {
	Problems []card.Problem
}

// Error lists the causes.
func (e *RefusedError) Error() string { return "the card was refused: " + describe(e.Problems) }

// maxSummary is the most characters that the service takes in a report's summary.
const maxSummary = 4000

// transport makes single attempts. A failure that is worth a retry is a
// [retry.TemporaryError].
type transport interface {
	// send returns no verdict when the event is kept but not yet read.
	send(ctx context.Context, e envelope) (*card.Verdict, error)
	// poll waits for a while, and returns no answer if there is none yet.
	poll(ctx context.Context, t Ticket) (*card.Answer, error)
	withdraw(ctx context.Context, t Ticket) error
	consume(ctx context.Context, t Ticket, key string) (card.Answer, error)
	report(ctx context.Context, t Ticket, result card.Result, summary string) error
	close()
}

// Client sends cards and waits for answers. It is safe for concurrent use.
type Client struct {
	transport transport
	encoder   encoder
}

// New returns a Client. The service need not be up yet.
func New(cfg Config) (*Client, error) {
	cfg.Server = cmp.Or(cfg.Server, "http://127.0.0.1:8080")
	if cfg.Redactor == nil {
		cfg.Redactor = redact.Default()
	}
	c := &Client{encoder: encoder{
		redactor:   cfg.Redactor,
		source:     cmp.Or(cfg.Source, "handoff-client"),
		nameKey:    cfg.Token,
		contentKey: rand.Text(),
	}}
	var err error
	switch scheme, _, _ := strings.Cut(cfg.Server, "://"); strings.ToLower(scheme) {
	case "http", "https":
		c.transport, err = newHTTPTransport(cfg)
	case "nats", "tls", "ws", "wss":
		c.transport, err = newNATSTransport(cfg)
	default:
		err = errors.New("the server's URL must start with http://, https://, nats://, tls://, ws:// or wss://")
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close releases the connection. Cards that were sent stay open.
func (c *Client) Close() { c.transport.close() }

// Send masks a copy of the card and hands it over. Once it returns nil the card
// is kept, whatever happens to either side. A refusal is a [*RefusedError].
//
// Send retries temporary failures until the context's deadline, or for 30
// seconds if it has none. Neither those retries nor another Send of the same
// card through this Client opens a second card.
func (c *Client) Send(ctx context.Context, handoff *card.Card) (Ticket, error) {
	return c.SendOnce(ctx, "", handoff)
}

// SendOnce is [Client.Send] with an idempotency key, such as a tool call's id, for
// a step that may run again in any process. A repeat gets a ticket for the first
// sending, with its answer if it has one, and reopens nothing.
//
// A repeat is a card with the same key, HandoffID, goal and ask; its time and its
// actions may differ. Without an ask, only its time may. Any other card needs an
// answer of its own. A card with no HandoffID is named after the key, and with an
// empty key SendOnce is Send.
func (c *Client) SendOnce(ctx context.Context, key string, handoff *card.Card) (Ticket, error) {
	if handoff == nil {
		return Ticket{}, errors.New("send: the card is nil")
	}
	e, err := c.encoder.encode(handoff, key)
	if err != nil {
		return Ticket{}, err
	}
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	t := Ticket{Source: e.source, EventID: e.id}
	err = retry.Do(ctx, func() (err error) {
		t.Verdict, err = c.transport.send(ctx, e)
		return err
	})
	if err != nil {
		return t, fmt.Errorf("send: %w", err)
	}
	return t, refusal(t.Verdict)
}

// Wait returns the answer to the ticket's revision, and never another's. Only
// [card.DecisionContinue] lets the agent go on.
//
// It waits through lost connections and restarts of the service until ctx ends;
// the error then wraps the context's, and names the failure if the service was
// unreachable. It returns [ErrClosed] when no answer will ever come, and a
// [*RefusedError] when the card was refused after JetStream had kept it.
func (c *Client) Wait(ctx context.Context, t Ticket) (card.Answer, error) {
	if err := refusal(t.Verdict); err != nil {
		return card.Answer{}, err
	}
	var answer *card.Answer
	err := retry.Do(ctx, func() (err error) {
		answer, err = c.transport.poll(ctx, t)
		if answer == nil && err == nil {
			return retry.ErrNotYet
		}
		return err
	})
	if err != nil {
		return card.Answer{}, err
	}
	return *answer, nil
}

// Withdraw tells people that the card needs them no longer. It retries as
// [Client.Send] does, and withdrawing twice is harmless. It returns [ErrClosed]
// if the card was answered, expired or revised first: a later revision stays open.
func (c *Client) Withdraw(ctx context.Context, t Ticket) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	if err := retry.Do(ctx, func() error { return c.transport.withdraw(ctx, t) }); err != nil {
		return fmt.Errorf("withdraw: %w", err)
	}
	return nil
}

// Consume takes an approval for one attempt at the call, and returns the answer.
// Make the call only if the error is nil, with the answer's values laid over your
// own arguments, and then [Client.Report].
//
// Of all calls of Consume on one revision, in any process, at most one succeeds and
// the others return [ErrConsumed]. It does not wait for an answer: the error is
// [ErrNotApproved] unless that is continue. It retries as [Client.Send] does.
func (c *Client) Consume(ctx context.Context, t Ticket) (card.Answer, error) {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	key := rand.Text() // shared only by the retries of this call
	var answer card.Answer
	err := retry.Do(ctx, func() (err error) {
		answer, err = c.transport.consume(ctx, t, key)
		return err
	})
	if err != nil {
		return card.Answer{}, fmt.Errorf("consume: %w", err)
	}
	return answer, nil
}

// Report records what came of an approval. Any result but success alerts people.
// The summary is masked and cut to 4,000 characters. It retries as [Client.Send]
// does. The same report twice is harmless, and a different one is an error.
// Over NATS it succeeds once JetStream has the report, even while the service is down.
func (c *Client) Report(ctx context.Context, t Ticket, result card.Result, summary string) error {
	if !slices.Contains([]card.Result{card.ResultSuccess, card.ResultFailed, card.ResultPartial, card.ResultUnknown}, result) {
		return errors.New("report: the result must be success, failed, partial or unknown")
	}
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	summary, _ = c.encoder.redactor.Text(summary)
	summary = truncate.Runes(summary, maxSummary)
	if err := retry.Do(ctx, func() error { return c.transport.report(ctx, t, result, summary) }); err != nil {
		return fmt.Errorf("report: %w", err)
	}
	return nil
}

func withDefaultTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, 30*time.Second)
}

func refusal(v *card.Verdict) error {
	if v == nil || v.Outcome != card.OutcomeRefused {
		return nil
	}
	return &RefusedError{Problems: v.Errors}
}

// closed explains why a revision will get no answer, given its card's state.
func closed(state card.State, causes []card.Problem) error {
	switch state {
	case card.StateRefused:
		return &RefusedError{Problems: causes}
	case card.StateWithdrawn, card.StateExpired:
		return fmt.Errorf("%w: %s with no answer", ErrClosed, state)
	default:
		return fmt.Errorf("%w: a later revision has replaced this one, or its approval was erased", ErrClosed)
	}
}

// problemError turns the service's objections to a request into an error, which
// wraps the package's own where a rule has one.
func problemError(problems []card.Problem) error {
	for _, p := range problems {
		switch p.Rule {
		case "consumed":
			return fmt.Errorf("%w: %s", ErrConsumed, p.Message)
		case "not_approved":
			return fmt.Errorf("%w: %s", ErrNotApproved, p.Message)
		case "closed", "outdated", "approval_expired", "erased":
			return fmt.Errorf("%w: %s", ErrClosed, p.Message)
		}
	}
	return errors.New(describe(problems))
}

func describe(problems []card.Problem) string {
	lines := make([]string, len(problems))
	for i, p := range problems {
		lines[i] = p.Message
		if p.Path != "" {
			lines[i] = p.Path + ": " + p.Message
		}
	}
	return strings.Join(lines, "; ")
}
