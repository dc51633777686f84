package inbox

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

type cardPage struct {
	casePage
	Handoff *card.Handoff
	// NeedsInput is set where the agent cannot continue without a note.
	NeedsInput bool
	// Storms are the pages of those of its storms that the visitor may open.
	Storms  []string
	Changes []revisionChanges
	// Source is the card as it is stored.
	Source string
}

func (in *inbox) showCard(w http.ResponseWriter, r *request, outcome result, history []*state.Record) error {
	h, err := in.Service.Handoff(r.Context(), r.Principal, r.subject)
	if err != nil {
		return err
	}
	p := cardPage{casePage: r.casePage(notify.Notice{Handoff: h}, outcome, history), Handoff: h}
	p.Undelivered = h.Undelivered
	for _, id := range h.Storms {
		if r.Link == nil || id == r.Link.Case {
			p.Storms = append(p.Storms, r.pageOf(&state.Case{ID: id, Kind: state.KindStorm}))
		}
	}
	if h.Card != nil {
		p.NeedsInput = h.Card.Reason.Code == card.CodeRequiredInputMissing
		p.Body = append(p.Body, appendix(h.Card, r.Language)...)
		p.Changes = changes(history, r.Language)
		if p.Source, err = source(h.Card); err != nil {
			return err
		}
	}
	return in.render(w, r, outcome.Status, "card", p)
}

// appendix words the fields that a message has no room for.
func appendix(c *card.Card, l i18n.Language) []view.Section {
	extra := map[string]string{}
	for name, value := range c.Extra {
		var text string
		if json.Unmarshal(value, &text) != nil || text == "" {
			text = string(value)
		}
		extra[name] = text
	}
	return slices.DeleteFunc([]view.Section{
		{Heading: l.Say("Labels", "Метки"), Lines: pairs(c.Labels)},
		{Heading: l.Say("Other fields", "Прочие поля"), Lines: pairs(extra)},
	}, func(s view.Section) bool { return len(s.Lines) == 0 })
}

func pairs(values map[string]string) (lines []view.Line) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, view.Line{Spans: []view.Span{
			{Kind: view.Code, Text: view.Sanitize(name)}, {Kind: view.Plain, Text: " "}, {Kind: view.Quote, Text: view.Sanitize(values[name])},
		}})
	}
	return lines
}

func source(c *card.Card) (string, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(c); err != nil {
		return "", err
	}
	var safe strings.Builder
	for line := range strings.Lines(text.String()) {
		rest := strings.TrimLeft(line, " ")
		safe.WriteString(line[:len(line)-len(rest)] + view.Sanitize(rest) + "\n")
	}
	return safe.String(), nil
}
