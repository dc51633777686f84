package card_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// examples is how many seeded values each property is tried on.
const examples = 300

func cards() *rapid.Generator[*card.Card] {
	awkward := rapid.SampledFrom([]string{"007", "no", "null", "1. a 2. b", "a: b", "x #1", "```", `C:\new`, `["a"]`, `{"goal":1}`, "Повторить шаг 1", "a\nb"})
	printable := rapid.StringOfN(rapid.RuneFrom([]rune(" \"'\\:#{}[],"), unicode.Letter, unicode.Digit), 0, 12, -1)
	text := rapid.OneOf(awkward, rapid.Map(printable, func(s string) string { return "t" + s }))
	action := rapid.Custom(func(t *rapid.T) card.Action {
		return card.Action{
			Step: rapid.IntRange(0, 99).Draw(t, "step"), Action: text.Draw(t, "action"), Error: text.Draw(t, "error"),
			Result:       rapid.SampledFrom([]card.Result{"", card.ResultSuccess, card.ResultFailed, card.ResultUnknown}).Draw(t, "result"),
			ChangedState: rapid.Ptr(rapid.Bool(), true).Draw(t, "changed"),
		}
	})
	return rapid.Custom(func(t *rapid.T) *card.Card {
		return &card.Card{
			Status: card.StatusNeedsHuman, CreatedAt: time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "time"), 0).UTC(),
			Goal: text.Draw(t, "goal"), CurrentState: text.Draw(t, "state"), Reason: card.Reason{Code: "c", Evidence: text.Draw(t, "evidence")},
			Actions:     append([]card.Action{}, rapid.SliceOfN(action, 0, 4).Draw(t, "actions")...),
			NextSteps:   rapid.SliceOfN(text, 1, 3).Draw(t, "next"),
			DoNotRepeat: rapid.SliceOfN(text, 0, 2).Draw(t, "bans"),
			Labels:      rapid.MapOfN(text, text, 0, 2).Draw(t, "labels"),
			Extra:       map[string]json.RawMessage{text.Draw(t, "key"): json.RawMessage(`{"a":[1,null,"b"]}`)},
		}
	})
}

func TestTextIsKeptInEverySyntax(t *testing.T) {
	for seed := range examples {
		want := marshal(t, cards().Example(seed))
		var tree map[string]any
		if err := json.Unmarshal([]byte(want), &tree); err != nil {
			t.Fatal(err)
		}
		asYAML, err := yaml.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{want, string(asYAML), marshal(t, want), eventOf(marshal(t, tree)), "Hi\n```\n" + want + "\n```", "```yaml\n" + string(asYAML) + "```"} {
			if got := marshal(t, accept(t, text).Card); got != want {
				t.Fatalf("seed %d: %s\nread as %s\nwant    %s", seed, text, got, want)
			}
		}
	}
}

// checkReading holds any input to what every reading promises.
func checkReading(t *testing.T, data []byte) {
	t.Helper()
	r := card.Read(data)
	if refused := r.Card == nil && r.Withdrawal == nil; refused != (len(r.Errors) > 0) {
		t.Fatalf("%q: card %v with errors %v", data, r.Card, r.Errors)
	}
	if r.Card == nil {
		return
	}
	repaired := marshal(t, r.Card)
	again := card.Read([]byte(repaired))
	// Unknown fields go a level down, under extra, and escapes take room.
	if has(again.Errors, "too_deep") || has(again.Errors, "too_large") {
		return
	}
	if len(again.Errors)+len(again.Repairs) > 0 || marshal(t, again.Card) != repaired {
		t.Fatalf("%q\nrepaired to %s\nand again to %s\nwith %v %v", data, repaired, marshal(t, again.Card), again.Errors, again.Repairs)
	}
	card.Review(r.Card, r.Card.Mask(redact.Default()))
	r.Card.Shorten()
	marshal(t, r.Card)
}

func TestReadingARepairedCardChangesNothing(t *testing.T) {
	keys := rapid.SampledFrom(strings.Fields(`handoff_id createdAt Status goal done_when constraints reason actions action artifacts
		next_steps objects labels extra evidence confidence code summary step result changed_state error_class ref location expected other`))
	scalars := rapid.SampledFrom([]string{`null`, `true`, `0`, `1.0`, `1773480413`, `""`, `" A b "`, `"none"`, `"TimedOut"`, `"1. a 2. b"`, `"k=v"`, `"[\"a\"]"`, `"yes"`})
	var values *rapid.Generator[string]
	members := rapid.Custom(func(t *rapid.T) string { return fmt.Sprintf("%q:%s", keys.Draw(t, "key"), values.Draw(t, "value")) })
	joined := func(open string, item *rapid.Generator[string], closer string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(item, 0, 3), func(items []string) string { return open + strings.Join(items, ",") + closer })
	}
	nested := rapid.Deferred(func() *rapid.Generator[string] { return values })
	values = rapid.OneOf(scalars, scalars, scalars, joined("[", nested, "]"), joined("{", members, "}"))
	for seed := range 10 * examples {
		checkReading(t, []byte(cardWith(members.Example(seed))))
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		cleanJSON, cleanYAML, eventOf(cleanJSON), "Hi\n```yaml\n" + cleanYAML + "```\n",
		cardWith(`'next_steps':"1. Repeat steps 1-2 2. Не повторять шаг 3",/**/"actions":[{"action":"Paid","changed":True},"Read"],`),
		cardWith(`"labels":["a=b"],"objects":{"ref":1,"observed_at":"3 Jan 2026 4:05 pm"},"reason":"NoAccess"`),
		asking(`{"tool":"pay","args":"{\"to\":\"ann@example.com\",\"n\":1.0}","expires_after":"2d","required":"b","fields":{"a":"int",` +
			`"b":{"enum":["x",1],"default":"x"},"c":{"type":"array","items":{"anyOf":[{"const":"y","title":"Y"}]},"minItems":1}}}`),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkReading)
}
