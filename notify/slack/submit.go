package slack

import (
	"context"
	"errors"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
)

// submission is a modal as it was filled in.
type submission struct {
	CallbackID string `json:"callback_id"`
	Metadata   string `json:"private_metadata"`
	// AppWorkspace is the workspace that the app is installed in.
	AppWorkspace string `json:"app_installed_team_id"`
	State        struct {
		// Values is keyed by block id, and then by action id.
		Values map[string]map[string]entry `json:"values"`
	} `json:"state"`
}

// inputErrors holds what to show beside a modal's inputs, by block id. The modal stays
// open, with all that was typed. With none it closes.
type inputErrors map[string]string

// submit carries out a modal's answer. It returns the act, if that was stored.
func (r receiver) submit(ctx context.Context, in *interaction) (Act, i18n.Language, inputErrors) {
	o, err := parseOrigin(in.View.Metadata)
	if err != nil {
		return Act{}, "", inputErrors{inputNote: explain(o.language, err)}
	}
	// A submission's payload may name a guest's workspace as the app's, so the click's verdict stands.
	if o.workspace == "" {
		o.workspace = r.foreignWorkspace(ctx, in)
	}
	entries := in.View.State.Values
	act := in.act(ActContinue, o)
	act.Note = strings.TrimSpace(entries[inputNote][inputNote].Value)

	var inputs []input
	var faults inputErrors
	if in.View.CallbackID == formModal {
		h, err := r.waitingAsk(ctx, act)
		if err != nil {
			return Act{}, "", inputErrors{inputNote: explain(o.language, err)}
		}
		inputs = inputsOf(o.language, h)
		act.Values, faults = parseValues(o.language, h.Card.Ask, inputs, entries)
	} else {
		act.Kind = ActKind(entries[inputDecision][inputDecision].Selected.Value)
		offered := act.Kind == ActDone || act.Kind == ActReject || act.Kind == ActContinue && o.mayContinueWithNote()
		if !offered {
			faults = inputErrors{inputDecision: o.language.Say("Choose a decision.", "Выберите решение.")}
		}
	}
	if len(faults) > 0 {
		return Act{}, "", faults
	}
	if act.Kind == ActContinue && o.needsNote && act.Note == "" {
		return Act{}, "", inputErrors{inputNote: o.language.Say("The agent cannot continue without what it asked for.", "Без этих данных агент не сможет продолжить.")}
	}
	if err := r.store(ctx, act); err != nil {
		return Act{}, "", placeErrors(o.language, err, inputs)
	}
	return act, o.language, nil
}

// parseValues returns what a person changed or filled in, or what is wrong with it.
func parseValues(language i18n.Language, ask *card.Ask, inputs []input, entries map[string]map[string]entry) (card.Values, inputErrors) {
	texts := map[string][]string{}
	for _, in := range inputs {
		e, sent := entries[in.blockID][valueAction]
		entered := in.texts(e)
		// An input that started empty and stayed so keeps its argument, as its hint says.
		if sent && len(entered)+len(in.prefill) > 0 {
			texts[in.Name] = entered
		}
	}
	values, errs := form.Parse(ask, texts)
	faults := inputErrors{}
	for _, e := range errs {
		faults.add(blockOf(inputs, e.Field), view.Sanitize(e.Message.In(language)))
	}
	return card.NewValues(values), faults
}

// placeErrors puts each of the service's faults beside its field, and any other beside the note.
func placeErrors(language i18n.Language, err error, inputs []input) inputErrors {
	refusal, ok := errors.AsType[*state.Error](err)
	if !ok {
		return inputErrors{inputNote: explain(language, err)}
	}
	faults := inputErrors{}
	for _, e := range append([]*state.Error{refusal}, refusal.More...) {
		if name, isValue := strings.CutPrefix(e.Field, valuePrefix); isValue {
			faults.add(blockOf(inputs, name), view.Sanitize(e.Message.In(language)))
		} else {
			faults.add(inputNote, explain(language, e))
		}
	}
	return faults
}

func (e inputErrors) add(blockID, text string) {
	// Twenty of these must stay under the 20 KiB that an ack over Socket Mode may have.
	const maxBytes = 600
	e[blockID] = truncate.Bytes(strings.TrimSpace(e[blockID]+" "+text), maxBytes)
}

// blockOf returns the id of a field's block, or the note's if there is no such field.
func blockOf(inputs []input, name string) string {
	for _, in := range inputs {
		if in.Name == name {
			return in.blockID
		}
	}
	return inputNote
}
