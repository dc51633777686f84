package mcp

import (
	"context"
	"encoding/json"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/form"
)

// cardResult is the result of hand_off and check_card.
type cardResult struct {
	// Status is sent, valid, refused or unconfirmed.
	Status string `json:"status"`
	// Next tells the model what to do now.
	Next     string         `json:"next"`
	Ticket   string         `json:"ticket,omitzero"`
	ID       string         `json:"id,omitzero"`
	Outcome  card.Outcome   `json:"outcome,omitzero"`
	Errors   []card.Problem `json:"errors,omitempty"`
	Warnings []card.Problem `json:"warnings,omitempty"`
	Repairs  []card.Problem `json:"repairs,omitempty"`
}

func (r cardResult) result() (*sdk.CallToolResult, error) {
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: string(encoded)}},
		StructuredContent: json.RawMessage(encoded),
		IsError:           len(r.Errors) > 0,
	}, nil
}

func refused(problems []card.Problem) cardResult {
	return cardResult{Status: "refused", Next: "Nobody has this card. Fix these errors and call hand_off with the whole card.", Errors: problems}
}

// review reads a card as the service will. The card comes back masked, or nil if refused.
func (s *Server) review(arguments json.RawMessage) (*card.Card, cardResult) {
	reading := card.Read(arguments)
	if reading.Card == nil || len(reading.Errors) > 0 {
		if reading.Withdrawal != nil {
			reading.Errors = []card.Problem{{Rule: "not_a_card", Message: "This is a withdrawal; use the withdraw tool."}}
		}
		return nil, refused(reading.Errors)
	}
	masked := reading.Card.Mask(s.Redactor)
	if refusals := form.Refusals(reading.Card.Ask); len(refusals) > 0 {
		return nil, refused(refusals)
	}
	return reading.Card, cardResult{Warnings: card.Review(reading.Card, masked), Repairs: reading.Repairs}
}

func (s *Server) checkCard(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	c, r := s.review(req.Params.Arguments)
	if c != nil {
		r.Status, r.Next = "valid", "Nothing was sent. Call hand_off with this card."
		if len(r.Warnings) > 0 {
			r.Next = "Nothing was sent. Fix the warnings that you can fix truthfully, then call hand_off."
		}
	}
	return r.result()
}

func (s *Server) handOff(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	c, r := s.review(req.Params.Arguments)
	if c == nil {
		return r.result()
	}
	ctx, cancel := context.WithTimeout(ctx, min(s.MaxWait, sendTimeout))
	defer cancel()
	// The client gets the card unmasked, to keep apart cards that mask alike.
	ticket, err := s.Client.Send(ctx, card.Read(req.Params.Arguments).Card)
	if refusal, ok := errors.AsType[*client.RefusedError](err); ok {
		return refused(refusal.Problems).result()
	}
	if err != nil {
		return cardResult{
			Status: "unconfirmed",
			Next:   "Assume that nobody has this card, and do not go on with the task. Calling hand_off again with the same card is safe. If that fails too, tell the user.",
			Errors: []card.Problem{{Rule: "not_sent", Message: err.Error()}},
		}.result()
	}
	r.Status, r.Ticket = "sent", formatTicket(ticket)
	r.Next = "Stop work on the task, and call get_answer with this ticket."
	if len(r.Warnings) > 0 && c.HandoffID != "" {
		r.Next += " To fix a warning first, send the card again with the same handoff_id and use the new ticket."
	}
	if ticket.Verdict != nil {
		r.ID, r.Outcome = ticket.Verdict.ID, ticket.Verdict.Outcome
	}
	return r.result()
}
