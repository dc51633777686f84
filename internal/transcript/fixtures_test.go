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

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read(t testing.TB, data []byte) *transcript.Run {
	t.Helper()
	run, err := transcript.Read(data)
	if err != nil {
		t.Fatal(err)
	}
	return run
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

func draft(calls ...transcript.Call) *card.Card {
	return transcript.Draft(&transcript.Run{Requests: []string{"Sort out order 7."}, Calls: calls}, transcript.Options{})
}

func call(name, arguments string, ending transcript.Ending, output string) transcript.Call {
	return transcript.Call{Name: name, Actor: transcript.ActorAgent, Turn: 1, Arguments: arguments, Ending: ending, Output: output}
}

func changed(a card.Action) string {
	if a.ChangedState == nil {
		return "unknown"
	}
	return fmt.Sprint(*a.ChangedState)
}

// outline is each action as "operation result changed".
func outline(c *card.Card) []string {
	var lines []string
	for _, a := range c.Actions {
		lines = append(lines, fmt.Sprint(a.Operation, " ", a.Result, " ", changed(a)))
	}
	return lines
}
