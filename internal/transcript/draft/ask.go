package draft

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
)

// ask returns the one call that waits for approval, whole. It returns nil if
// several wait, as one answer must not approve them all, and if the call is more
// than an ask can hold.
func (a *analysis) ask() *card.Ask {
	if len(a.pending) != 1 {
		return nil
	}
	call := a.pending[0].call
	ask := &card.Ask{Tool: call.Name, Arguments: json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))}
	if fields(string(ask.Arguments)) == nil {
		// A tool that takes free text, such as a patch.
		ask.Arguments, _ = json.Marshal(map[string]string{"input": call.Arguments}) // Strings always encode.
	}
	encoded, err := json.Marshal(card.Card{Goal: "Approve the call", Ask: ask})
	if err != nil {
		return nil
	}
	if read := card.Read(encoded); len(read.Errors) == 0 {
		return read.Card.Ask
	}
	return nil
}

// copyAsk returns a deep copy, since a card is masked in place.
func copyAsk(ask *card.Ask) *card.Ask {
	if ask == nil {
		return nil
	}
	copied := *ask
	copied.Arguments, copied.Required, copied.Fields = slices.Clone(ask.Arguments), slices.Clone(ask.Required), slices.Clone(ask.Fields)
	for i := range copied.Fields {
		field := &copied.Fields[i]
		field.Choices, field.Default = slices.Clone(field.Choices), slices.Clone(field.Default)
	}
	return &copied
}
