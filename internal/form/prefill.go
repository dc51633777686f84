package form

import (
	"cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
)

// Prefill is what a field's input starts with.
type Prefill struct {
	// Texts are as [Field.Initial] has them.
	Texts []string
	// Approved is the value that earlier approvers gave, as [Text] shows it, if they gave one.
	Approved string
}

// Prefills returns one for each of [Fields]. A form starts with the values that
// have been approved so far, since the next approver must give the same.
func Prefills(ask *card.Ask, approvals []card.Approval) []Prefill {
	var given Values
	if len(approvals) > 0 {
		given = approvals[0].Values.Map()
	}
	approved := Fields(&card.Ask{Fields: ask.Fields, Arguments: Overlay(ask.Arguments, given)})
	all := make([]Prefill, len(approved))
	for i, f := range approved {
		switch _, isGiven := given[f.Name]; {
		case isGiven:
			all[i] = Prefill{f.Initial, f.Current}
		case f.Edits || len(approvals) == 0: // Otherwise the earlier approvers left out the default.
			all[i].Texts = f.Initial
		}
	}
	return all
}

// Options returns a field's choices, or yes and no for a boolean, each with a title to show.
func Options(f Field, language i18n.Language) []card.Choice {
	if f.Type == Boolean {
		return []card.Choice{{Value: "true", Title: language.Say("Yes", "Да")}, {Value: "false", Title: language.Say("No", "Нет")}}
	}
	options := make([]card.Choice, len(f.Choices))
	for i, c := range f.Choices {
		options[i] = card.Choice{Value: c.Value, Title: Visible(cmp.Or(c.Title, c.Value))}
	}
	return options
}
