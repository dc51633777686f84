package card_test

import (
	"strconv"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

func TestNothingAroundACardIsGuessedAt(t *testing.T) {
	arguments := func(text string) string { return `{"arguments":` + strconv.Quote(text) + "}" }
	for name, test := range map[string]struct{ text, rule string }{
		"a correction after the card": {cleanJSON + ` Sorry: {"goal": "Close the domain"}`, "several_documents"},
		"a field that the card lacks": {`{"goal": "?", "do_not_repeat": "Do not pay"} ` + cleanJSON, "several_documents"},
		"two tool calls":              {`{"calls":[` + arguments(cleanJSON) + "," + arguments(cleanJSON) + "]}", "several_documents"},
		"arguments cut off":           {arguments(cleanJSON[:len(cleanJSON)-40]), "cut_off"},
	} {
		if got := card.Read([]byte(test.text)); got.Card != nil || !has(got.Errors, test.rule) {
			t.Errorf("%s: errors = %v, want %s", name, places(got.Errors), test.rule)
		}
	}
}
