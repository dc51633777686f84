package lenient

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func hasGoal(v *Value) bool {
	return slices.ContainsFunc(v.Items, func(member Value) bool { return member.Key == "goal" })
}

func TestYAMLKeepsTextAsWritten(t *testing.T) {
	for text, want := range map[string]string{
		"goal: 0x1F\nb: 1e3\nc: 010\nd: TRUE\ne: ~":       `{"b":1e3,"c":"010","d":true,"e":null,"goal":"0x1F"}`,
		"goal: Ask in #ops today\nb: ok #really":          `{"b":"ok","goal":"Ask in #ops today"}`,
		"goal: #17 is stuck\nb: 1":                        `{"b":1,"goal":"#17 is stuck"}`,
		"goal: !urgent Pay it":                            `{"goal":"!urgent Pay it"}`,
		"goal: \"Pay\" failed: twice\nb: `make` it's":     `{"b":"` + "`make` it's" + `","goal":"\"Pay\" failed: twice"}`,
		"goal: a: b\nc: |\n  d: e: f\n  ```\n  {}\n  ```": `{"c":"d: e: f\n` + "```\\n{}\\n```" + `","goal":"a: b"}`,
		"goal: &g [a]\nb: *g":                             `{"b":["a"],"goal":["a"]}`,
	} {
		doc, err := Find(text, hasGoal)
		if got, _ := doc.Value.AppendJSON(nil); err != nil || string(got) != want {
			t.Errorf("%q read as %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrorsGiveThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"goal\": \"я\" 1}":                  "line 2, column 13",
		"Hi\n```\n{\"goal\":?}\n```":             "line 3, column 9",
		"Hi\n```\ngoal: a\nb:\n\tc: d\n```\nBye": "line 5",
	} {
		if _, err := Find(text, hasGoal); err == nil || !strings.Contains(err.Message, want) {
			t.Errorf("%q: error %v, want one at %s", text, err, want)
		}
	}
}

// FuzzJSON checks that strict JSON reads as the standard library reads it.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a":[1,-0.5e+3,true,null,{}],"b":"\u044f\ud83d\ude80\"\\\/\n"}`)
	decode := func(t *testing.T, data []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&v); err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		return v
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		doc, err := JSON(text)
		if !json.Valid([]byte(text)) {
			if err == nil && len(doc.Notes) == 0 {
				t.Fatalf("%q was repaired in silence", text)
			}
			return
		}
		if err != nil && err.Rule != TooDeep {
			t.Fatalf("%q: %v", text, err)
		}
		if got, consistent := doc.Value.AppendJSON(nil); err == nil && consistent && !reflect.DeepEqual(decode(t, got), decode(t, []byte(text))) {
			t.Fatalf("%q read as %s", text, got)
		}
	})
}
