package mcp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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

type withdrawInput struct {
	Ticket string `json:"ticket" jsonschema:"The ticket that hand_off returned."`
}

// answerResult is the result of get_answer and withdraw.
type answerResult struct {
	Status   string        `json:"status" jsonschema:"answered, not_yet, closed or withdrawn"`
	Next     string        `json:"next" jsonschema:"What to do now."`
	Decision card.Decision `json:"decision,omitempty" jsonschema:"continue, done or reject"`
	Note     string        `json:"note,omitempty" jsonschema:"What the person wrote."`
	By       string        `json:"by,omitempty"`
	Detail   string        `json:"detail,omitempty"`
}

func (s *Server) getAnswer(ctx context.Context, _ *sdk.CallToolRequest, in answerInput) (*sdk.CallToolResult, answerResult, error) {
	ticket, err := parseTicket(in.Ticket)
	if err != nil {
		return nil, answerResult{}, err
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
		return nil, answerResult{Status: "answered", Next: advice(answer.Decision), Decision: answer.Decision, Note: answer.Note, By: answer.By}, nil
	case errors.Is(err, client.ErrClosed):
		return nil, answerResult{Status: "closed", Next: "This ticket will get no answer. This is not approval: do not go on.", Detail: err.Error()}, nil
	case errors.Is(err, context.DeadlineExceeded):
		notYet := answerResult{Status: "not_yet", Next: "There is no answer yet. This is not approval: do not go on. Call get_answer again, or end your turn."}
		if err.Error() != context.DeadlineExceeded.Error() {
			notYet.Detail = "The service is unreachable: " + err.Error()
		}
		return nil, notYet, nil
	}
	return nil, answerResult{}, fmt.Errorf("no answer, which is not approval: %w", err)
}

func advice(decision card.Decision) string {
	switch decision {
	case card.DecisionContinue:
		return "You may go on. Follow the note, and read the current state before you change anything."
	case card.DecisionDone:
		return "The person has finished the task. Do nothing more on it."
	default:
		return "Do not go on with the task. Tell the user."
	}
}

func (s *Server) withdraw(ctx context.Context, _ *sdk.CallToolRequest, in withdrawInput) (*sdk.CallToolResult, answerResult, error) {
	ticket, err := parseTicket(in.Ticket)
	if err != nil {
		return nil, answerResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, min(s.MaxWait, sendTimeout))
	defer cancel()
	switch err := s.Client.Withdraw(ctx, ticket); {
	case errors.Is(err, client.ErrClosed):
		return nil, answerResult{Status: "closed", Next: "It is too late to withdraw. Call get_answer, and respect any decision.", Detail: err.Error()}, nil
	case err != nil:
		return nil, answerResult{}, err
	}
	return nil, answerResult{Status: "withdrawn", Next: "Nobody will answer this card. This is not approval."}, nil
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
