package stages

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/redact"
)

const (
	maxExcerpt = 600
	maxAgent   = 100
)

// mask hides secrets in all that will be stored, and only then reviews the
// card, so that no warning can quote one.
type mask struct{ redactor *redact.Redactor }

func (mask) Name() string { return "redact" }

func (m mask) Process(_ context.Context, it *pipeline.Item) error {
	it.Agent = truncate.Bytes(m.text(it.Message.Agent), maxAgent)
	it.Masked = it.Event.Mask(m.redactor)
	m.problems(it.Errors)
	m.problems(it.Repairs)
	if it.Card != nil {
		m.card(it)
	}
	switch {
	case it.Refused():
		it.Excerpt = m.excerpt(it.Message.Body)
	case it.Report != nil:
		it.Report.HandoffID, it.Report.EventID, it.Report.Summary = m.text(it.Report.HandoffID), m.text(it.Report.EventID), m.text(it.Report.Summary)
	case it.Withdrawal != nil:
		it.Withdrawal = &card.Withdrawal{HandoffID: m.text(it.Withdrawal.HandoffID), EventID: m.text(it.Withdrawal.EventID)}
	}
	return nil
}

// card masks and reviews the card, or refuses it if its ask is unusable once masked.
func (m mask) card(it *pipeline.Item) {
	masked := it.Card.Mask(m.redactor)
	if refusals := form.Refusals(it.Card.Ask); len(refusals) > 0 {
		it.Card, it.Content, it.Errors = nil, nil, refusals
		return
	}
	it.Masked = append(masked, it.Masked...)
	it.Warnings = card.Review(it.Card, it.Masked)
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
	return truncate.Bytes(m.text(string(text)), maxExcerpt)
}
