package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
)

// withdrawTimeout bounds the withdrawal of a card whose caller has given up.
const withdrawTimeout = 2 * time.Second

// Request is what [Approve] and [Input] put to a person. Each gets a card of its own.
type Request struct {
	// Key is an idempotency key, such as the tool call's id. With it, a step that runs
	// again, in any process, finds its card and its answer; see [Client.SendOnce].
	// Without it, every request is a new card, which is withdrawn if ctx ends first.
	Key string
	// Ask names the tool or has a title, and lists what the person may change or fill in.
	Ask card.Ask
	// Card optionally tells the rest, such as the goal, the labels and the steps so far,
	// as [Recorder.Card] does. Its HandoffID and its Ask are not used.
	Card *card.Card
}

// Approve asks a person to approve a call with args, and waits. On continue it
// consumes the approval, calls run with the person's edits laid over args, and
// reports run's summary or its error. Args is a struct or a map, and run gets a
// copy made through JSON, so nothing runs that the person was not shown. Masks
// never reach it, and a number in an interface value is a [json.Number].
//
// The error is run's own if run was called. Otherwise it is [ErrNotApproved] for
// reject and done, [ErrConsumed] if another attempt has the approval, or an error
// of [Client.Send] or [Client.Wait]. The answer is returned whenever there is one:
// pass its note and its values on to the model.
//
// A timeout or a panic in run is reported as unknown, and the panic goes on. A
// report that cannot be delivered within 30 seconds is logged and is not an error,
// as the call has been made; the service alerts people to the missing report.
func Approve[Args any](
	ctx context.Context, c *Client, req Request, args Args, run func(context.Context, Args) (summary string, err error),
) (card.Answer, error) {
	if req.Ask.Tool == "" {
		return card.Answer{}, errors.New("approve: Ask.Tool must name the call")
	}
	arguments, err := json.Marshal(args)
	if err != nil {
		return card.Answer{}, fmt.Errorf("approve: encode the arguments: %w", err)
	}
	if err := checkFields[Args](req.Ask.Fields); err != nil {
		return card.Answer{}, fmt.Errorf("approve: %w", err)
	}
	req.Ask.Arguments = arguments
	ticket, answer, err := c.ask(ctx, req)
	if err != nil {
		return answer, err
	}
	consumed, err := c.Consume(ctx, ticket)
	if err != nil {
		return answer, err
	}

	result, summary := card.ResultUnknown, "The call panicked, and may have done part of its work."
	defer func() {
		if err := c.Report(context.WithoutCancel(ctx), ticket, result, summary); err != nil {
			slog.WarnContext(ctx, "handoff: the outcome of an approved call was not recorded", "tool", req.Ask.Tool, "result", result, "error", err)
		}
	}()
	edited, err := decodeStrictly[Args](form.Overlay(arguments, consumed.Values.Map()))
	if err != nil {
		result, summary = card.ResultFailed, "The call was not made: the approved values do not fit the tool's arguments."
		return consumed, fmt.Errorf("approve: the approved values do not fit the arguments: %w", err)
	}
	text, err := run(ctx, edited)
	result, summary = resultOf(err), text
	if err != nil {
		summary = strings.TrimSpace(text + "\n" + err.Error())
	}
	return consumed, err
}

// Input asks a person to fill in the request's fields, waits, and decodes the values
// into a struct or a map, exactly as they were typed. If the ask has no fields, the
// input is the answer's note. The errors are those of [Approve].
//
// Nothing is consumed, so a step that runs again with the same Key gets the same input.
func Input[Values any](ctx context.Context, c *Client, req Request) (Values, card.Answer, error) {
	var none Values
	if req.Ask.Tool != "" {
		return none, card.Answer{}, errors.New("input: Ask.Tool must be empty; use Approve for a call")
	}
	if err := checkFields[Values](req.Ask.Fields); err != nil {
		return none, card.Answer{}, fmt.Errorf("input: %w", err)
	}
	_, answer, err := c.ask(ctx, req)
	if err != nil {
		return none, answer, err
	}
	// A required value is missing if the card was erased after it was answered.
	if faults := form.Check(&req.Ask, answer.Values.Map()); len(faults) > 0 {
		return none, answer, fmt.Errorf("input: the answer cannot be used: %w", faults[0])
	}
	values, err := decodeStrictly[Values]([]byte(cmp.Or(answer.Values, "{}")))
	if err != nil {
		return none, answer, fmt.Errorf("input: %w", err)
	}
	return values, answer, nil
}

// ask sends a request and waits. The error is nil only if the answer is continue.
func (c *Client) ask(ctx context.Context, req Request) (Ticket, card.Answer, error) {
	ticket, err := c.SendOnce(ctx, cmp.Or(req.Key, "ask-"+strings.ToLower(rand.Text()[:16])), req.card())
	if err != nil {
		return ticket, card.Answer{}, err
	}
	answer, err := c.Wait(ctx, ticket)
	if err != nil && ctx.Err() != nil && req.Key == "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
		defer cancel()
		_ = c.Withdraw(ctx, ticket) // If this fails, an answer is still never consumed.
	}
	if err == nil && answer.Decision != card.DecisionContinue {
		err = fmt.Errorf("%w: %s", ErrNotApproved, strings.TrimSuffix(fmt.Sprintf("%s answered %s: %s", answer.By, answer.Decision, answer.Note), ": "))
	}
	return ticket, answer, err
}

func (req Request) card() *card.Card {
	var c card.Card
	if req.Card != nil {
		c = *req.Card
	}
	c.HandoffID, c.Ask = "", &req.Ask
	c.Goal = cmp.Or(c.Goal, req.Ask.Title, "Call "+req.Ask.Tool)
	// A recorder that saw no failure gives an unspecified reason, but the ask is the reason.
	if c.Reason == (card.Reason{}) || c.Reason.Code == card.CodeUnspecified {
		c.Reason = card.Reason{Code: card.CodeApprovalRequired, Summary: "The agent needs approval before it makes this call."}
		if req.Ask.Tool == "" {
			c.Reason = card.Reason{Code: card.CodeRequiredInputMissing, Summary: "The agent needs input from a person."}
		}
	}
	return &c
}

// resultOf returns the result to report for a call's error. A call that was cut off may have worked.
func resultOf(err error) card.Result {
	_, isUnapplied := errors.AsType[unapplied](err)
	timeout, canTimeOut := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	switch {
	case err == nil:
		return card.ResultSuccess
	case isUnapplied:
		return card.ResultFailed
	case canTimeOut && timeout.Timeout(), errors.Is(err, context.Canceled):
		return card.ResultUnknown
	}
	return card.ResultFailed
}

// checkFields finds, before anyone is asked, a field whose value T has no place for.
func checkFields[T any](fields card.Fields) error {
	for _, f := range fields {
		if _, err := decodeStrictly[T](form.Overlay(nil, form.Values{f.Name: json.RawMessage("null")})); err != nil {
			return fmt.Errorf("the field %q has no place in %T: %w", f.Name, *new(T), err)
		}
	}
	return nil
}

// decodeStrictly loses neither a value nor a digit.
func decodeStrictly[T any](data []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
