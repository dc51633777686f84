package stages

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/redact"
)

const (
	maxExcerpt = 600
	maxAgent   = 100
	// maxAttribute bounds each of the envelope's texts, so that a refusal always fits.
	maxAttribute  = 1000
	maxExtensions = 32
)

// mask hides secrets in all that will be stored. Only then does it hold the card
// to the method and shorten it: a secret cut in half could no longer be found.
type mask struct{ redactor *redact.Redactor }

func (mask) Name() string { return "redact" }

func (m mask) Process(_ context.Context, it *pipeline.Item) error {
	it.Agent = clip(m.text(it.Message.Agent), maxAgent)
	it.Masked = it.Event.Mask(m.redactor)
	clipEvent(&it.Event)
	m.problems(it.Errors)
	m.problems(it.Repairs)
	switch {
	case it.Refused():
		it.Excerpt = m.excerpt(it.Message.Body)
	case it.Withdrawal != nil:
		it.Withdrawal = &card.Withdrawal{HandoffID: m.text(it.Withdrawal.HandoffID), EventID: m.text(it.Withdrawal.EventID)}
	default:
		it.Masked = append(it.Card.Mask(m.redactor), it.Masked...)
		it.Warnings = card.Review(it.Card, it.Masked)
		it.Repairs = append(it.Repairs, it.Card.Shorten()...)
	}
	return nil
}

func (m mask) text(s string) string {
	masked, _ := m.redactor.Text(s)
	return masked
}

// problems masks the keys that the reader named, by the operator's rules too.
func (m mask) problems(problems []card.Problem) {
	for i, p := range problems {
		problems[i].Path, problems[i].Message = m.text(p.Path), m.text(p.Message)
	}
}

// excerpt is the masked start of a refused event. Bytes that are not text are
// left out, as masking could not see into them.
func (m mask) excerpt(body []byte) string {
	text, _, err := charset.Decode(body)
	if err != nil || strings.ContainsRune(string(text), 0) {
		return fmt.Sprintf("(%d bytes that are not text)", len(body))
	}
	if json.Valid(text) {
		text, _ = m.redactor.JSON(text)
	}
	return clip(m.text(string(text)), maxExcerpt)
}

func clipEvent(e *card.Event) {
	for _, text := range []*string{&e.ID, &e.Source, &e.Type, &e.Subject, &e.TraceParent, &e.TraceState, &e.SendKey} {
		*text = clip(*text, maxAttribute)
	}
	if len(e.Extensions) == 0 {
		return
	}
	kept := make(map[string]string, min(len(e.Extensions), maxExtensions))
	for _, name := range sortedKeys(e.Extensions)[:min(len(e.Extensions), maxExtensions)] {
		kept[clip(name, maxAttribute)] = clip(e.Extensions[name], maxAttribute)
	}
	e.Extensions = kept
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
