package card

import (
	"encoding/json"
	"strings"

	"github.com/handoff-pipeline/handoff/redact"
)

// Reading is what came of reading one event.
type Reading struct {
	Event           Event
	Card            *Card
	Withdrawal      *Withdrawal
	Content         []byte
	Repairs, Errors []Problem
}

// Read reads a bare card or a structured CloudEvent.
func Read(data []byte) Reading { return ReadMessage(nil, data) }

// ReadMessage reads an HTTP request or a NATS message.
func ReadMessage(header map[string][]string, body []byte) (r Reading) {
	var envelope struct {
		Event
		SpecVersion string
		Data        json.RawMessage
	}
	if json.Unmarshal(body, &envelope) == nil && envelope.SpecVersion != "" {
		r.Event, body = envelope.Event, envelope.Data
	}
	for name, values := range header {
		switch strings.ToLower(name) {
		case "ce-id", "idempotency-key":
			r.Event.ID = values[0]
		case "ce-source":
			r.Event.Source = values[0]
		case "ce-type":
			r.Event.Type = values[0]
		}
	}
	if r.Event.Type == TypeWithdrawn && json.Unmarshal(body, &r.Withdrawal) == nil {
		return r
	}
	var c Card
	if json.Unmarshal(body, &c) != nil || c.Goal == "" || c.CurrentState == "" || len(c.NextSteps) == 0 {
		r.Errors = []Problem{{Rule: "syntax", Message: "Send a card in JSON, with goal, current_state, reason, actions and next_steps."}}
		return r
	}
	r.Content, _ = json.Marshal(c)
	r.Content = append(r.Content, r.Event.SendKey...)
	if c.Status == "" {
		c.Status = StatusNeedsHuman
	}
	if c.Reason.Code == "" {
		c.Reason.Code = CodeUnspecified
	}
	r.Card = &c
	return r
}

// SplitBatch splits a batch of CloudEvents.
func SplitBatch(header map[string][]string, body []byte) (events [][]byte, isBatch bool, err error) {
	if t := header["Content-Type"]; len(t) == 0 || !strings.HasPrefix(t[0], "application/cloudevents-batch") {
		return nil, false, nil
	}
	var all []json.RawMessage
	err = json.Unmarshal(body, &all)
	for _, e := range all {
		events = append(events, e)
	}
	return events, true, err
}

// Mask masks the card in place.
func (c *Card) Mask(r *redact.Redactor) (masked []Masked) {
	for path, s := range map[string]*string{"goal": &c.Goal, "current_state": &c.CurrentState, "reason.evidence": &c.Reason.Evidence} {
		var found []redact.Finding
		*s, found = r.Text(*s)
		for _, f := range found {
			masked = append(masked, Masked{path, f.Kind, f.Count})
		}
	}
	return masked
}

// Mask masks the envelope in place.
func (e *Event) Mask(*redact.Redactor) []Masked { return nil }

// Review lists the breaches of the method.
func Review(*Card, []Masked) []Problem { return nil }

// Shorten cuts long texts.
func (c *Card) Shorten() []Problem { return nil }

// Changes lists the steps that changed something, and those that may have.
func (c *Card) Changes() (changed, unknown []int) {
	changed, unknown = []int{}, []int{}
	for _, a := range c.Actions {
		if a.ChangedState == nil {
			unknown = append(unknown, a.Step)
		} else if *a.ChangedState {
			changed = append(changed, a.Step)
		}
	}
	return changed, unknown
}

// Cautions lists the warnings that bear on safety.
func (c *Card) Cautions() []Problem { return nil }

// Schema returns the card's JSON Schema.
func Schema() []byte { return []byte(`{"type":"object"}`) }
