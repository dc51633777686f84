package inbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

type cardPage struct {
	casePage
	Handoff *card.Handoff
	// Storms are the pages of those of its storms that the visitor may open.
	Storms []string
	// Revised is set if the form was sent from a page with an earlier revision.
	Revised bool
	// News is what has changed since the revision that the visitor last had on the
	// screen, or else since the one before. Changes has the last revisions one by one.
	News    *revisionChanges
	Changes []revisionChanges
	// Source is the card as it is stored.
	Source string
	answerForm
}

// answerForm is what a card's form has besides its buttons.
type answerForm struct {
	// Ask is set if the card has one, and Approves if that has a call.
	Ask, Approves bool
	// NeedsNote is set where the agent cannot continue without one.
	NeedsNote bool
	NoteError string
	Inputs    []input
	// OneClick is set if the only input is shown as a button for each choice.
	OneClick bool
	// Pending is the values that have been approved so far.
	Pending card.Values
	// WhyNotApprove is set if an approval rule keeps the visitor from approving.
	WhyNotApprove string
	// FirstError is the id of the first input that was refused.
	FirstError string
}

func (in *inbox) showCard(w http.ResponseWriter, r *request, outcome result) error {
	c := r.subject
	h, err := in.Service.Handoff(r.Context(), r.Principal, c)
	if err != nil {
		return err
	}
	since := c.PreviousSeq
	if shown := r.number("since"); 0 < shown && shown < c.BodySeq {
		since = shown
	}
	earlier, err := in.Service.EarlierRevision(r.Context(), r.Principal, c, since)
	if err != nil {
		return err
	}
	if earlier != nil && h.Previous != nil {
		h.Previous = earlier.Body.Card
	}
	p := cardPage{Handoff: h, Revised: r.revisedSinceShown()}
	if p.casePage, err = in.casePage(r, notify.Notice{Handoff: h}, outcome); err != nil {
		return err
	}
	p.Card, p.Erasure = c.ID, c.Erasure.Intent
	if p.Waiting && r.Answers {
		p.Draft = r.draftVersion()
	}
	for _, id := range h.Storms {
		if r.Link == nil || id == r.Link.Case {
			p.Storms = append(p.Storms, r.pageOf(&state.Case{ID: id, Kind: state.KindStorm}))
		}
	}
	if h.Card != nil {
		p.Body = append(p.Body, appendix(h.Card, r.Language)...)
		p.News, p.Changes = news(earlier, h, r.Language), changes(p.records, r.Language)
		p.Changes = slices.DeleteFunc(p.Changes, func(one revisionChanges) bool {
			return p.News != nil && one.From == p.News.From && one.Revision == p.News.Revision
		})
		if p.Source, err = source(h.Card); err != nil {
			return err
		}
		if p.answerForm, err = in.answerForm(r, h); err != nil {
			return err
		}
	}
	p.Edits = p.restore(p.Edits)
	if outcome.Refusal != nil {
		p.showErrors(outcome.Refusal, r)
	}
	return in.render(w, r, outcome.Status, "card", p)
}

// draftVersion changes whenever a draft that the browser keeps must be dropped: with the
// person, an answer, their own approval and an erasure.
func (r *request) draftVersion() string {
	c, approval := r.subject, uint64(0)
	for _, a := range c.Approvals {
		if r.is(state.ParseActor(a.By)) {
			approval = a.Seq
		}
	}
	return fmt.Sprintf("%d %d %d %s", len(c.Earlier), approval, c.Erasure.Intent, r.Actor)
}

func (in *inbox) answerForm(r *request, h *card.Handoff) (f answerForm, err error) {
	ask := h.Card.Ask
	f.Ask, f.Approves = ask != nil, ask != nil && ask.Tool != ""
	if !r.Answers || !r.subject.Waiting() {
		return f, nil
	}
	err = in.Service.CheckApprover(r.Context(), r.Principal, r.subject)
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		f.WhyNotApprove = r.explain(refusal)
		return f, nil
	}
	if len(h.Approvals) > 0 {
		f.Pending = h.Approvals[0].Values
	}
	f.Inputs = inputs(h, r.Language)
	f.OneClick = isOneClick(h, f.Inputs)
	f.NeedsNote = len(f.Inputs) == 0 && h.Card.Reason.Code == card.CodeRequiredInputMissing
	return f, err
}

// restore puts edits back into their inputs, and returns those that have none.
func (f *answerForm) restore(edits []edit) (rest []edit) {
	for _, e := range edits {
		i := slices.IndexFunc(f.Inputs, func(in input) bool { return in.Name == e.Name })
		if i < 0 || f.OneClick || !f.Inputs[i].restore(e.Texts) {
			rest = append(rest, e)
		}
	}
	return rest
}

// showErrors puts each fault of a refusal beside its input.
func (f *answerForm) showErrors(refusal *state.Error, r *request) {
	for _, fault := range append([]*state.Error{refusal}, refusal.More...) {
		i := slices.IndexFunc(f.Inputs, func(in input) bool { return "values."+in.Name == fault.Field })
		switch {
		case fault.Field == "note":
			f.NoteError, f.FirstError = r.explain(fault), cmp.Or(f.FirstError, "note")
		case i >= 0 && f.Inputs[i].Error == "":
			f.Inputs[i].Error = strings.TrimPrefix(r.explain(fault), form.Visible(f.Inputs[i].Name)+": ")
			f.FirstError = cmp.Or(f.FirstError, fmt.Sprint("field-", i))
		}
	}
}

// appendix shows the fields that a message has no room for.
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
