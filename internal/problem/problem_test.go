package problem

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/redact"
)

// TestEveryRuleHasARussianWording finds the rules in the source that emits them.
func TestEveryRuleHasARussianWording(t *testing.T) {
	emits := regexp.MustCompile(`(?:\b(?:repair|refuse|warn|add|addKey|note)\(|\.list\(|\brule :?= |RuleTooLarge = |(?:CutOff|Syntax|TooDeep|TooLarge|Several) += )"(\w+)"`)
	var rules []string
	for _, folder := range []string{"card", "internal/lenient", "internal/form", "pipeline", "stages"} {
		files, err := filepath.Glob("../../" + folder + "/*.go")
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range emits.FindAllSubmatch(source, -1) {
				rules = append(rules, string(m[1]))
			}
		}
	}
	for _, rule := range rules {
		if inRussian(card.Problem{Rule: rule}) == "" {
			t.Errorf("the rule %s has no Russian wording", rule)
		}
	}
	for _, w := range wordings {
		if !slices.Contains(rules, w.rule) {
			t.Errorf("no source emits the rule %s", w.rule)
		}
	}
}

func TestRussianProblemsKeepTheFacts(t *testing.T) {
	const rest = `"goal":"g","current_state":"s","reason":"no_way","next_steps":["Repeat step 7"]`
	numbers, englishWords := regexp.MustCompile(`\d+`), regexp.MustCompile(`\b(?:a|an|the|is|was|and|or|with|must|text)\b`)
	for _, text := range []string{
		"", "17", "{}", "\ufeff{\n\n\"goal\": 1 2}", `{"goal" 1}`, `{"goal":"g`, "goal: g\nreason:\n\tcode: c\n", "goal: a\n\nx: \xe4\xe0 b", strings.Repeat("[", 70),
		`{"goal":5,"current_state":{"a":1},"Reason":7,"actions":[{"changed_state":[]},3],"next_steps":1,"artifacts":2,"objects":3,"handoff_id":[]}`,
		`{` + rest + `,"actions":[` + strings.Repeat("{},", 5001) + `]}`,
		`{` + rest + `,"actions":[` + strings.Repeat("{},", 30) + `],"created_at":"03/04/26","password":"tulip-meadow"}`,
		`{` + rest + `,"actions":[{"step":7,"action":"Pay","result":"OK","changed":"yes"},{"step":4,"action":"Pay","error":"timeout","changed_state":false},"Look"]}`,
		`{"specversion":"0.3","source":"a b:","data":"{'goal':'g',}"}`,
		`{"goal":"g","ask":{"tool":"t","arguments":"{a}","x":1,"expires_after":5,"required":["z"],"fields":{"a":5,"b":{"type":"number","minimum":9,"maximum":"x","y":1},` +
			`"c":{"enum":[` + strings.Repeat(`"v",`, 101) + `]}}}}`,
		`{"goal":"g","ask":{"tool":"t","arguments":{"a":"` + strings.Repeat("x", 70_000) + `"}}}`,
		`{"goal":"g","ask":{"title":"t","expires_after":"2 days","fields":{"a":"text"}}}`,
	} {
		r := card.Read([]byte(text))
		problems := slices.Concat(r.Errors, r.Repairs)
		if r.Card != nil {
			problems = append(problems, card.Review(r.Card, r.Card.Mask(redact.Default()))...)
		}
		if len(problems) == 0 {
			t.Errorf("%.60s has no problems", text)
		}
		for _, p := range problems {
			russian := Text(i18n.Russian, p)
			lost := slices.ContainsFunc(numbers.FindAllString(strings.TrimPrefix(p.Message, p.Path), -1), func(n string) bool { return !strings.Contains(russian, n) })
			if lost || englishWords.MatchString(russian) || Text(i18n.English, p) != p.Message {
				t.Errorf("%s: %q reads %q", p.Rule, p.Message, russian)
			}
		}
	}
}
