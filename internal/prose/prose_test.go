package prose

import (
	"math"
	"slices"
	"strings"
	"testing"
)

// The warnings built on this package are tested, sentence by sentence, in package card.

func TestClauses(t *testing.T) {
	for text, want := range map[string]string{
		"Check the role, then retry step 2":      "Check retry",
		"Do not create, change or delete it":     "!create !change !delete",
		"Before resending, read it":              "!resending read",
		"The update is pending":                  "",
		"После выдачи права повторить шаг 3":     "повторить",
		"Отправлять не нужно; проверьте выписку": "!Отправлять проверьте",
	} {
		var verbs []string
		for c := range Split(nil, text).Clauses() {
			if c.Verb.Class != 0 {
				verbs = append(verbs, map[bool]string{true: "!"}[c.Negated]+c.Verb.Text)
			}
		}
		if got := strings.Join(verbs, " "); got != want {
			t.Errorf("%q has the verbs %q, want %q", text, got, want)
		}
	}
}

func TestSteps(t *testing.T) {
	for text, want := range map[string][]Span{
		"Repeat steps 1-3, 5 and 7":     {{1, 3}, {5, 5}, {7, 7}},
		"Repeat the fifth step":         {{5, 5}},
		"Rerun from step 2":             {{2, math.MaxInt}},
		"Повторить шаги с 2 по 4":       {{2, 4}},
		"Retry with the id from step 1": nil,
		"Retry 3 times":                 nil,
	} {
		if got := slices.Collect(Split(nil, text).Clauses())[0].Steps(); !slices.Equal(got, want) {
			t.Errorf("%q names %v, want %v", text, got, want)
		}
	}
}

// A word that both reads and writes would make every rule on it a coin toss.
func TestNoWordBothReadsAndWrites(t *testing.T) {
	for i, n := range lexicon() {
		for _, e := range []entry{n.whole, n.stem} {
			if e.class&Read != 0 && e.class&Write != 0 {
				t.Errorf("node %d is in both classes", i)
			}
		}
	}
}
