package slacktest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Modal is a view that was opened for a person.
type Modal struct {
	User  string
	Title string
	// SubmitLabel is the text of the button that submits it.
	SubmitLabel string
	Content

	view   node
	inputs []node
}

type trigger struct {
	user   string
	issued time.Time
	used   bool
}

func (s *Server) openModal(c Call) reply {
	id, raw := c.Args.Get("trigger_id"), c.Args.Get("view")
	t, known := s.triggers[id]
	switch {
	case !known:
		return reply{Error: "invalid_trigger_id"}
	case t.used:
		return reply{Error: "exchanged_trigger_id"}
	case time.Since(t.issued) > ackTimeout:
		return reply{Error: "expired_trigger_id"}
	case len(raw) > 250_000:
		return s.reject(c, &violation{"view_too_large", "the view is over 250 kB"})
	}
	var view node
	if err := json.Unmarshal([]byte(raw), &view); err != nil {
		return s.reject(c, &violation{"invalid_arguments", err.Error()})
	}
	in := inspector{}
	in.need(view.Type == "modal", "the view is not a modal")
	in.plainText("modal title", view.Title, 24)
	for _, button := range []*node{view.Submit, view.Close} {
		if button != nil {
			in.plainText("modal button", button, 24)
		}
	}
	in.length("private_metadata", view.PrivateMetadata, 0, 3000)
	in.length("callback_id", view.CallbackID, 0, 255)
	in.blocks(view.Blocks, 100)
	in.need(len(in.inputs) == 0 || view.Submit != nil, "a modal with inputs needs a submit button")
	if in.broken != nil {
		return s.reject(c, &violation{"invalid_arguments", in.broken.detail})
	}
	submit := ""
	if view.Submit != nil {
		submit = view.Submit.Text.literal
	}
	t.used = true
	s.triggers[id] = t
	s.modals = append(s.modals, Modal{User: t.user, Title: view.Title.Text.literal, SubmitLabel: submit, Content: in.Content, view: view, inputs: in.inputs})
	return reply{OK: true}
}

type submitted struct {
	Type            string `json:"type"`
	CallbackID      string `json:"callback_id"`
	PrivateMetadata string `json:"private_metadata"`
	State           struct {
		Values map[string]map[string]entered `json:"values"`
	} `json:"state"`
}

// entered is the state of one input.
type entered struct {
	Type     string   `json:"type"`
	Value    string   `json:"value,omitzero"`
	Date     string   `json:"selected_date,omitzero"`
	Selected fields   `json:"selected_option,omitzero"`
	Several  []fields `json:"selected_options,omitzero"`
}

// Initial returns what an input starts with, written as [Person.Submit] takes it.
func (m Modal) Initial(blockID string) string {
	i := slices.IndexFunc(m.inputs, func(input node) bool { return input.BlockID == blockID })
	if i < 0 {
		return ""
	}
	element := m.inputs[i].Element
	var labels []string
	for _, o := range element.initialOptions() {
		labels = append(labels, o.label())
	}
	return cmp.Or(element.InitialValue, element.InitialDate, strings.Join(labels, "\n"))
}

// enter returns the state of an input that holds a text, or an error if no person could
// make it hold that.
func enter(element *node, text string) (entered, error) {
	e := entered{Type: element.Type}
	switch {
	case element.Type == "datepicker":
		e.Date = text
		if _, err := time.Parse(time.DateOnly, text); text != "" && err != nil {
			return e, fmt.Errorf("%q cannot be picked as a date", text)
		}
	case element.Options == nil:
		e.Value = text
		if !element.Multiline {
			e.Value = strings.ReplaceAll(text, "\n", " ")
		}
		if utf8.RuneCountInString(text) > cmp.Or(element.MaxInput, maxTyped) {
			return e, fmt.Errorf("the input cannot hold %d bytes", len(text))
		}
	case text != "":
		for name := range strings.SplitSeq(text, "\n") {
			i := slices.IndexFunc(element.Options, func(o node) bool { return o.label() == name || o.Value == name })
			if i < 0 {
				return e, fmt.Errorf("the option %q is not offered", name)
			}
			if option := (fields{"value": element.Options[i].Value}); element.Type == "checkboxes" || element.Type == "multi_static_select" {
				e.Several = append(e.Several, option)
			} else {
				e.Selected = option
			}
		}
	}
	return e, nil
}

// Submit fills in a modal and submits it. values holds, by block id, a text, a date, or
// the labels or values of options, a line each. An input that is left out keeps what it
// started with. Submit returns the errors that the modal then shows, by block id, and
// none if it closed.
func (p *Person) Submit(ctx context.Context, m Modal, values map[string]string) (map[string]string, error) {
	view := &submitted{Type: "modal", CallbackID: m.view.CallbackID, PrivateMetadata: m.view.PrivateMetadata}
	view.State.Values = map[string]map[string]entered{}
	for _, input := range m.inputs {
		text, given := values[input.BlockID]
		if !given {
			text = m.Initial(input.BlockID)
		}
		if text == "" && !input.Optional {
			return map[string]string{input.BlockID: "Please complete this required field."}, nil
		}
		e, err := enter(input.Element, text)
		if err != nil {
			return nil, fmt.Errorf("block %q: %w", input.BlockID, err)
		}
		view.State.Values[input.BlockID] = map[string]entered{input.Element.ActionID: e}
	}
	for block := range values {
		if _, ok := view.State.Values[block]; !ok {
			return nil, fmt.Errorf("the modal has no input %q", block)
		}
	}
	ack, err := p.act(ctx, interaction{Type: "view_submission", View: view})
	if err != nil || len(ack) == 0 {
		return nil, err
	}
	var response struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
	}
	if err := json.Unmarshal(ack, &response); err != nil {
		return nil, fmt.Errorf("reading the ack: %w", err)
	}
	for block, text := range response.Errors {
		if _, ok := view.State.Values[block]; !ok || text == "" || response.Action != "errors" {
			return nil, fmt.Errorf("the ack's error for block %q would not be shown", block)
		}
	}
	return response.Errors, nil
}
