package transcript_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func draftWith(t testing.TB, data string, opts transcript.Options) *card.Card {
	t.Helper()
	c, err := transcript.Draft([]byte(data), opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func drafted(t testing.TB, data string) *card.Card {
	t.Helper()
	return draftWith(t, data, transcript.Options{})
}

func encode(t testing.TB, c *card.Card) string {
	t.Helper()
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(c); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func quote(s string) string {
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

// call is a call and its result, in a format that has no flag for errors.
func call(name, arguments, output string) string {
	return fmt.Sprintf(`{"type":"function_call","call_id":"1","name":%q,"arguments":%s}
		{"type":"function_call_output","call_id":"1","output":%s}`+"\n", name, quote(arguments), quote(output))
}

// failedCall is a call whose result is flagged as an error.
func failedCall(name, arguments, output string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":"1","name":%q,"input":%s}]}
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","is_error":true,"content":%s}]}`+"\n", name, arguments, quote(output))
}

func bash(command, output string) string {
	return call("Bash", `{"command":`+quote(command)+`}`, output)
}

func says(role, text string) string { return `{"role":"` + role + `","content":` + quote(text) + "}\n" }

func changed(a card.Action) string {
	if a.ChangedState == nil {
		return "unknown"
	}
	return fmt.Sprint(*a.ChangedState)
}

// outline is each action as "operation result changed", and a gap as "gap".
func outline(c *card.Card) string {
	var lines []string
	for _, a := range c.Actions {
		if a.Operation == "" && a.ChangedState == nil {
			lines = append(lines, "gap")
		} else {
			lines = append(lines, fmt.Sprint(a.Operation, " ", a.Result, " ", changed(a)))
		}
	}
	return strings.Join(lines, "; ")
}
