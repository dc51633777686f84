package mcp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

const (
	// sendTimeout is how long a model is kept waiting for a service that is down.
	sendTimeout = 15 * time.Second
	// minWait leaves a fetch the time for one round trip.
	minWait = time.Second
)

type answerInput struct {
	Ticket      string   `json:"ticket" jsonschema:"The ticket that hand_off returned."`
	WaitSeconds *float64 `json:"wait_seconds,omitempty" jsonschema:"How long to wait; 0 only looks. The default is the longest that is safe."`
}

type ticketInput struct {
	Ticket string `json:"ticket" jsonschema:"The ticket that hand_off returned."`
}

type reportInput struct {
	Ticket  string      `json:"ticket" jsonschema:"The ticket that hand_off returned."`
	Result  card.Result `json:"result" jsonschema:"success, failed, partial, or unknown if you cannot know, as after a timeout."`
	Summary string      `json:"summary,omitempty" jsonschema:"What happened, with any id or error that the tool returned."`
}

// answerResult is the result of the tools that take a ticket.
type answerResult struct {
	Status   string        `json:"status" jsonschema:"answered, not_yet, closed, withdrawn, consumed, refused or reported"`
	Next     string        `json:"next" jsonschema:"What to do now."`
	Decision card.Decision `json:"decision,omitempty" jsonschema:"continue, done or reject"`
	Note     string        `json:"note,omitempty" jsonschema:"What the person wrote."`
	Values   card.Values   `json:"values,omitempty" jsonschema:"What the person changed or filled in. Each replaces your argument of that name."`
	By       string        `json:"by,omitempty"`
	Detail   string        `json:"detail,omitempty"`
}

func (s *Server) getAnswer(ctx context.Context, in answerInput) (answerResult, error) {
	ticket, err := parseTicket(in.Ticket)
	if err != nil {
		return answerResult{}, err
	}
	wait := s.MaxWait
	if in.WaitSeconds != nil && *in.WaitSeconds < wait.Seconds() {
		wait = max(minWait, time.Duration(max(0, *in.WaitSeconds)*float64(time.Second)))
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answer, err := s.Client.Wait(ctx, ticket)
	switch {
	case err == nil:
		return answerResult{Status: "answered", Next: advice(answer.Decision), Decision: answer.Decision, Note: answer.Note, Values: answer.Values, By: answer.By}, nil
	case errors.Is(err, client.ErrClosed):
		return answerResult{Status: "closed", Next: "This ticket will get no answer. This is not approval: do not go on.", Detail: err.Error()}, nil
	case errors.Is(err, context.DeadlineExceeded):
		notYet := answerResult{Status: "not_yet", Next: "There is no answer yet. This is not approval: do not go on. Call get_answer again, or end your turn."}
		if err.Error() != context.DeadlineExceeded.Error() {
			notYet.Detail = "The service is unreachable: " + err.Error()
		}
		return notYet, nil
	}
	return answerResult{}, fmt.Errorf("no answer, which is not approval: %w", err)
}

func advice(decision card.Decision) string {
	switch decision {
	case card.DecisionContinue:
		return "You may go on. Follow the note and the values, and read the current state before you change anything. " +
			"If you asked to approve a call, call consume before you make it."
	case card.DecisionDone:
		return "The person has finished the task. Do nothing more on it."
	default:
		return "Do not go on with the task. Tell the user."
	}
}

func (s *Server) withSendTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, min(s.MaxWait, sendTimeout))
}

func (s *Server) consume(ctx context.Context, in ticketInput) (answerResult, error) {
	ticket, err := parseTicket(in.Ticket)
	if err != nil {
		return answerResult{}, err
	}
	ctx, cancel := s.withSendTimeout(ctx)
	defer cancel()
	switch answer, err := s.Client.Consume(ctx, ticket); {
	case err == nil:
		return answerResult{
			Status: "consumed", Decision: answer.Decision, Note: answer.Note, Values: answer.Values, By: answer.By,
			Next: "Make the approved call once, with each of the values in place of your argument of that name. Then call report.",
		}, nil
	case errors.Is(err, client.ErrConsumed):
		return answerResult{Status: "refused", Next: "This approval has been used, and the call may have been made. Do not make it. Tell the user.", Detail: err.Error()}, nil
	case errors.Is(err, client.ErrNotApproved), errors.Is(err, client.ErrClosed):
		return answerResult{Status: "refused", Next: "There is no valid approval. Do not make the call.", Detail: err.Error()}, nil
	default:
		return answerResult{}, fmt.Errorf("do not make the call, but you may call consume again: %w", err)
	}
}

func (s *Server) report(ctx context.Context, in reportInput) (answerResult, error) {
	ticket, err := parseTicket(in.Ticket)
	if err != nil {
		return answerResult{}, err
	}
	ctx, cancel := s.withSendTimeout(ctx)
	defer cancel()
	if err := s.Client.Report(ctx, ticket, in.Result, in.Summary); err != nil {
		return answerResult{}, fmt.Errorf("the outcome is not recorded; do not make the approved call again: %w", err)
	}
	return answerResult{Status: "reported", Next: "The outcome is recorded. Another call needs an approval of its own."}, nil
}

func (s *Server) withdraw(ctx context.Context, in ticketInput) (answerResult, error) {
	ticket, err := parseTicket(in.Ticket)
	if err != nil {
		return answerResult{}, err
	}
	ctx, cancel := s.withSendTimeout(ctx)
	defer cancel()
	switch err := s.Client.Withdraw(ctx, ticket); {
	case errors.Is(err, client.ErrClosed):
		return answerResult{Status: "closed", Next: "It is too late to withdraw. Call get_answer, and respect any decision.", Detail: err.Error()}, nil
	case err != nil:
		return answerResult{}, err
	}
	return answerResult{Status: "withdrawn", Next: "Nobody will answer this card. This is not approval."}, nil
}

// formatTicket writes id:revision:event:source, which a model copies more surely than JSON.
func formatTicket(t client.Ticket) string {
	var verdict card.Verdict
	if t.Verdict != nil {
		verdict = *t.Verdict
	}
	return fmt.Sprintf("%s:%d:%s:%s", verdict.ID, verdict.Revision, t.EventID, t.Source)
}

var errTicket = errors.New("that is not a ticket; pass the whole ticket field of hand_off's result, unchanged")

func parseTicket(s string) (client.Ticket, error) {
	parts := strings.SplitN(strings.TrimSpace(s), ":", 4)
	if len(parts) < 4 || parts[2] == "" {
		return client.Ticket{}, errTicket
	}
	revision, err := strconv.Atoi(parts[1])
	if err != nil {
		return client.Ticket{}, errTicket
	}
	t := client.Ticket{EventID: parts[2], Source: parts[3]}
	if parts[0] != "" {
		t.Verdict = &card.Verdict{ID: parts[0], Revision: revision}
	}
	return t, nil
}
