package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/lenient"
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

func (r cardResult) result() (*sdk.CallToolResult, error) { return toolResult(r, len(r.Errors) > 0) }

// keyArgument is the one argument of hand_off that is not part of the card.
const keyArgument = "idempotency_key"

// cardSchema returns the card's schema with [keyArgument] added, and its properties in their order.
func cardSchema() (json.RawMessage, error) {
	schema, err := lenient.JSON(string(card.Schema()))
	if err != nil {
		return nil, err
	}
	key, err := lenient.JSON(`{"type": ["string", "null"], "description": "A name of your own for this one request, such as refund-1042. ` +
		`The same key with the same goal and ask finds the earlier card and its answer. Use a new key to ask again."}`)
	if err != nil {
		return nil, err
	}
	key.Value.Key = keyArgument
	for i := range schema.Value.Items {
		switch member := &schema.Value.Items[i]; member.Key {
		case "properties":
			member.Items = append(member.Items, key.Value)
		case "required": // Strict structured output wants every property here. It may be null.
			member.Items = append(member.Items, lenient.Value{Kind: lenient.String, Text: keyArgument})
		}
	}
	return schema.Value.AppendInOrder(nil), nil
}

// splitKey takes [keyArgument] out of a tool's arguments, and returns it and the card.
func splitKey(arguments json.RawMessage) (key string, rest []byte) {
	doc, err := lenient.JSON(string(arguments))
	if err != nil {
		return "", arguments // The card's reader says what is wrong.
	}
	i := slices.IndexFunc(doc.Value.Items, func(member lenient.Value) bool { return member.Key == keyArgument })
	if i < 0 {
		return "", arguments
	}
	if member := doc.Value.Items[i]; member.Scalar() {
		key = member.Text
	}
	doc.Value.Items = slices.Delete(doc.Value.Items, i, i+1)
	return key, doc.Value.AppendInOrder(nil)
}

func refused(problems []card.Problem) cardResult {
	return cardResult{Status: "refused", Next: "Nobody has this card. Fix these errors and call hand_off with the whole card.", Errors: problems}
}

// review reads a card as the service will. The card comes back masked, or nil if refused.
func (s *Server) review(arguments []byte) (*card.Card, cardResult) {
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
	_, arguments := splitKey(req.Params.Arguments)
	c, r := s.review(arguments)
	if c != nil {
		r.Status, r.Next = "valid", "Nothing was sent. Call hand_off with this card."
		if len(r.Warnings) > 0 {
			r.Next = "Nothing was sent. Fix the warnings that you can fix truthfully, then call hand_off."
		}
	}
	return r.result()
}

func (s *Server) handOff(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	key, arguments := splitKey(req.Params.Arguments)
	c, r := s.review(arguments)
	if c == nil {
		return r.result()
	}
	ctx, cancel := s.withSendTimeout(ctx)
	defer cancel()
	// The client gets the card unmasked, to keep apart cards that mask alike.
	ticket, err := s.Client.SendOnce(ctx, key, card.Read(arguments).Card)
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
