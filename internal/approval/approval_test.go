package approval

import (
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
)

func TestAnArgumentEscapesARuleOnlyIfItPlainlyFails(t *testing.T) {
	for _, test := range []struct {
		path, condition, arguments string
		edit                       card.Values
		want                       bool
	}{
		{"amount", "> 1000", `{"amount":1001}`, "", true},
		{"amount", ">1000", `{"amount":1000}`, "", false},
		{"amount", ">= 1000", `{"amount":1e3}`, "", true},
		{"amount", "> 1000", `{"amount":1000.00000000000000000001}`, "", true},
		{"amount", "< 0", `{"amount":-0.5}`, "", true},
		{"amount", "!= 0", `{"amount":0.0}`, "", false},
		{"amount", "1000", `{"amount":1000.0}`, "", true},
		{"amount", "> 1000", `{"amount":40}`, `{"amount":5000}`, true},
		{"amount", "> 1000", `{"amount":5000}`, `{"amount":40}`, false},
		{"amount", "> 1000", `{"Amount":40}`, "", true},
		{"amount", "> 1000", `{"amount":"40"}`, "", true},
		{"amount", "> 1000", `{"amount":null}`, "", true},
		{"amount", "> 1000", `{"amount":[40]}`, "", true},
		{"amount", "> 1000", `{"amount":1e-99999999}`, "", true},
		{"amount", "> 1000", ``, "", true},
		{"pay.lines.1.sum", "> 10", `{"pay":{"lines":[{"sum":50},{"sum":5}]}}`, "", false},
		{"pay.lines.sum", "> 10", `{"pay":{"lines":[{"sum":5}]}}`, "", true},
		{"env", "prod*", `{"env":" Production"}`, "", true},
		{"env", "prod*", `{"env":"staging"}`, "", false},
		{"env", "prod*", `{"env":{"name":"staging"}}`, "", true},
		{"force", "true", `{"force":false}`, "", false},
		{"iban", "RU*", `{"iban":"[masked:iban …3000]"}`, "", true},
	} {
		rules := Rules{{Tool: []string{"refund_*"}, Arguments: map[string]string{test.path: test.condition}, Count: 2}}
		c := &card.Card{Ask: &card.Ask{Tool: "Refund_Order", Arguments: []byte(test.arguments)}}
		if got := len(rules.Matching("billing", c, &card.Snapshot{}, test.edit)) > 0; got != test.want {
			t.Errorf("%s %s, on %s %s: applies is %t", test.path, test.condition, test.arguments, test.edit, got)
		}
		if c.Ask.Tool = "read_order"; len(rules.Matching("billing", c, &card.Snapshot{}, test.edit)) > 0 {
			t.Errorf("%s applies to another tool", test.condition)
		}
	}
}

func TestARequesterIsKnownHoweverTheyAreWritten(t *testing.T) {
	secret, _ := keys.Parse(keys.Generate())
	alice := []state.Actor{{Name: "Alice Smith"}, {Name: "alice@example.com"}, {SlackID: "U0ALICE"}}
	bob := []state.Actor{{Name: "bob"}, {Name: "bob@example.com"}, {SlackID: "U0BOB"}}
	for _, text := range []string{
		"Alice@Example.com ", "Al <alice@example.com>", "mailto:alice@example.com", "Asked by alice@example.com.", "user='alice@example.com'",
		"<@U0ALICE>", "slack:U0ALICE (al)", "users/U0ALICE", "@alice smith", "Alice Smith (support)",
		"[masked:email a…@example.com], [masked:phone …4567]",
	} {
		if hashes := RequesterKeys(secret, text); !IsRequester(secret, hashes, alice) || IsRequester(secret, hashes, bob) {
			t.Errorf("%q does not name Alice alone", text)
		}
	}
}
