package card_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

func asking(ask string) string { return `{"goal":"g","ask":` + ask + "}" }

func TestAnAskInYAML(t *testing.T) {
	r := accept(t, `
goal: Refund order 1042
ask:
  tool: refund_order
  arguments: {order: "1042", amount: 400.00, id: 12345678901234567890, zip: 007, dry: no}
  fields:
    method: {type: string, enum: [card, store_credit]}
    amount: {type: number, minimum: 0, maximum: 400.50}
  required: [method]
  requested_by: alice
  expires_after: 1h
  group: turn-7
`)
	want := &card.Ask{
		Tool: "refund_order", Arguments: json.RawMessage(`{"order":"1042","amount":400.00,"id":12345678901234567890,"zip":"007","dry":"no"}`),
		Fields: card.Fields{
			{Name: "method", Type: "string", Choices: []card.Choice{{Value: "card"}, {Value: "store_credit"}}},
			{Name: "amount", Type: "number", Minimum: "0", Maximum: "400.50"},
		},
		Required: []string{"method"}, RequestedBy: "alice", ExpiresAfter: "1h", Group: "turn-7",
	}
	var stored card.Card
	if err := json.Unmarshal([]byte(marshal(t, r.Card)), &stored); err != nil {
		t.Fatal(err)
	}
	for _, got := range []*card.Ask{r.Card.Ask, stored.Ask} {
		if diff := cmp.Diff(want, got); diff != "" || len(r.Repairs) > 0 || got.Expiry() != time.Hour {
			t.Errorf("repairs %v, ask (-want +got):\n%s", r.Repairs, diff)
		}
	}
}

func TestAskDefaults(t *testing.T) {
	for ask, code := range map[string]string{`{"tool":"pay"}`: card.CodeApprovalRequired, `{"title":"Where to?"}`: card.CodeRequiredInputMissing} {
		c := accept(t, asking(ask)).Card
		if _, unknown := c.Changes(); c.Reason.Code != code || len(unknown) != 1 {
			t.Errorf("%s: reason %q, unknown steps %v", ask, c.Reason.Code, unknown)
		}
		warnings := places(card.Review(c, nil))
		for _, name := range []string{"current_state", "actions", "next_steps"} {
			if !slices.Contains(warnings, "missing_field@"+name) {
				t.Errorf("%s: no warning of %s in %v", ask, name, warnings)
			}
		}
	}
	if _, unknown := accept(t, `{"goal":"g","actions":[],"ask":{"tool":"pay"}}`).Card.Changes(); len(unknown) > 0 {
		t.Errorf("an empty list of actions gave the unknown steps %v", unknown)
	}
}

func TestAskRepairs(t *testing.T) {
	withField := func(schema string) string { return `{"title":"t","fields":{"a":` + schema + "}}" }
	for given, want := range map[string]string{
		`{"Tool":"pay","args":"{\"b\": 1.50, \"A b\": \"3\"}"}`:      `{"tool":"pay","arguments":{"b":1.50,"A b":"3"}}`,
		`"{\"tool\":\"pay\",\"arguments\":\"\"}"`:                    `{"tool":"pay"}`,
		`{"title":"a\nb","requestedBy":"x","expiresAfter":"2 days"}`: `{"title":"a b","requested_by":"x","expires_after":"48h"}`,

		`{"title":"t","fields":{"a":"text"},"required":"a"}`:                                             `{"title":"t","fields":{"a":{"type":"string"}},"required":["a"]}`,
		`{"title":"t","fields":[{"name":"a","type":"bool","required":true}]}`:                            `{"title":"t","fields":{"a":{"type":"boolean"}},"required":["a"]}`,
		`{"title":"t","fields":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}}`: `{"title":"t","fields":{"a":{"type":"string"}},"required":["a"]}`,

		withField(`{"type":"Int","min":"1","max":5}`):                         withField(`{"type":"integer","minimum":1,"maximum":5}`),
		withField(`{"type":["string","null"],"format":"URL","max_length":9}`): withField(`{"type":"string","format":"uri","maxLength":9}`),
		withField(`{"enum":["x"],"enumNames":["X"]}`):                         withField(`{"type":"string","oneOf":[{"const":"x","title":"X"}]}`),
		withField(`{"enum":[1,2.50]}`):                                        withField(`{"type":"number","enum":[1,2.50]}`),
		withField(`{"type":"array","uniqueItems":true,"items":{"oneOf":[{"const":"x","title":"X"}]},"default":["x"]}`): withField(
			`{"type":"array","items":{"type":"string","anyOf":[{"const":"x","title":"X"}]},"default":["x"]}`),
	} {
		if got := marshal(t, accept(t, asking(given)).Card.Ask); got != want {
			t.Errorf("%s\nread as %s\nwant    %s", given, got, want)
		}
		if again := accept(t, asking(want)); len(again.Repairs) > 0 || marshal(t, again.Card.Ask) != want {
			t.Errorf("%s: repaired again by %v", want, again.Repairs)
		}
	}
}

func TestAskRefusals(t *testing.T) {
	numbered := func(format string, n int) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	withField := func(schema string) string { return `{"title":"t","fields":{"a":` + schema + "}}" }
	for ask, want := range map[string]string{
		`{"title":" "}`:                                          "required@ask.title",
		`{"title":"t","arguments":{"a":1}}`:                      "required@ask.tool",
		`{"title":"t","tool":["a"]}`:                             "wrong_shape@ask.tool",
		`{"tool":"t","argumnts":{"a":1}}`:                        "unknown_field@ask.argumnts",
		`{"tool":"t","arguments":[1]}`:                           "wrong_shape@ask.arguments",
		`{"tool":"t","arguments":"{'a': True}"}`:                 "wrong_shape@ask.arguments",
		`{"tool":"t","arguments":{"a":1,"a":1}}`:                 "conflicting_key@ask.arguments.a",
		`{"tool":"t","arguments":"{\"l\":[{\"a\":1,\"a\":2}]}"}`: "conflicting_key@ask.arguments.l[0].a",
		`{"tool":"t","arguments":{"a":1},"args":{"a":2}}`:        "unknown_field@ask.args",
		`{"tool":"t"},"Ask":{"tool":"u"}`:                        "conflicting_key@ask",
		`{"tool":"t","expires_after":3600}`:                      "wrong_shape@ask.expires_after",
		`{"tool":"t","expires_after":"-1h"}`:                     "wrong_shape@ask.expires_after",
		`{"tool":"t","required":["a"]}`:                          "invalid_field@ask.required[0]",
		`{"title":"t","fields":{"a":"string","a":"string"}}`:     "conflicting_key@ask.fields.a",
		`{"title":"t","fields":[{"type":"string"}]}`:             "invalid_field@ask.fields.(key)",
		withField(`{}`):                                          "invalid_field@ask.fields.a",
		withField(`{"type":"object"}`):                           "invalid_field@ask.fields.a",
		withField(`{"type":"string","pattern":"x"}`):             "unknown_field@ask.fields.a.pattern",
		withField(`{"type":"string","format":"ipv4"}`):           "invalid_field@ask.fields.a",
		withField(`{"type":"string","maximum":4}`):               "invalid_field@ask.fields.a",
		withField(`{"type":"number","minimum":2,"maximum":1}`):   "invalid_field@ask.fields.a",
		withField(`{"type":"number","maximum":"1,5"}`):           "wrong_shape@ask.fields.a.maximum",
		withField(`{"type":"number","maximum":1e999999999}`):     "wrong_shape@ask.fields.a.maximum",
		withField(`{"type":"array","items":{"type":"string"}}`):  "invalid_field@ask.fields.a",
		withField(`{"enum":[]}`):                                 "invalid_field@ask.fields.a.enum",
		withField(`{"enum":["x","x"]}`):                          "invalid_field@ask.fields.a",
		withField(`{"enum":[` + numbered(`"c%d"`, 101) + `]}`):   "too_large@ask.fields.a.enum",

		`{"title":"t","fields":{` + numbered(`"f%d":"string"`, 21) + `}}`:      "too_large@ask.fields",
		`{"tool":"t","arguments":{"a":"` + strings.Repeat("x", 64<<10) + `"}}`: "too_large@ask",
	} {
		r := card.Read([]byte(asking(ask)))
		if got := strings.Join(places(r.Errors), " "); got != want {
			t.Errorf("%.100s: errors %.300v, want %s", ask, r.Errors, want)
		}
	}
}

func TestWhatIsNoAskStaysUnderExtra(t *testing.T) {
	for _, member := range []string{`"ask":"please look"`, `"ask":{"question":"q"}`, `"ask":["a"]`, `"extra":{"ask":{"tool":"pay"}}`} {
		r := accept(t, cardWith(member))
		if r.Card.Ask != nil || r.Card.Extra["ask"] == nil {
			t.Errorf("%s: ask %v, extra %s", member, r.Card.Ask, r.Card.Extra)
		}
		var stored card.Card
		if err := json.Unmarshal([]byte(marshal(t, r.Card)), &stored); err != nil || stored.Ask != nil || stored.Extra["ask"] == nil {
			t.Errorf("%s: stored as %+v, %v", member, stored, err)
		}
	}
}

func TestContentOfAsks(t *testing.T) {
	// The log holds keys made from these bytes.
	const released = `{"goal":"g","current_state":"s","reason":{"code":"c"},"actions":[],"next_steps":["n"]}`
	if got := string(accept(t, minimal+"}").Content); got != released {
		t.Errorf("content without an ask = %s", got)
	}
	content := func(arguments string) []byte {
		return accept(t, asking(`{"tool":"t","arguments":`+arguments+"}")).Content
	}
	if !bytes.Equal(content(`{"a":1,"b":2}`), content(`"{\"b\": 2, \"a\": 1}"`)) {
		t.Error("the order or the form of arguments changes the content")
	}
	if bytes.Equal(content(`{"password":"tulip-one"}`), content(`{"password":"tulip-two"}`)) {
		t.Error("asks that differ in a masked value have one content")
	}
}

func TestAnAskIsNeverShortened(t *testing.T) {
	arguments := `{"command":"` + strings.Repeat("a && ", 13_000) + `"}`
	c := accept(t, `{"goal":"g","assumptions":[`+strings.Repeat(`"`+strings.Repeat("word ", 1500)+`",`, 110)+`"a"],"ask":{"tool":"sh","arguments":`+arguments+"}}").Card
	if cuts := c.Shorten(); len(cuts) == 0 || string(c.Ask.Arguments) != arguments || len(marshal(t, c)) > 700<<10 {
		t.Errorf("%d cuts left %d bytes of arguments in a card of %d", len(cuts), len(c.Ask.Arguments), len(marshal(t, c)))
	}
}

func TestMasksInAnAsk(t *testing.T) {
	c := accept(t, asking(`{"title":"Pay DE89 3704 0044 0532 0130 00","tool":"pay","requested_by":"ann@example.com",`+
		`"arguments":{"iban":"DE89370400440532013000","amount":1.50,"cc":["al@example.com"],"password":"tulip-meadow"},`+
		`"fields":{"password":{"enum":["keep","rotate"],"default":"keep"},"phone":{"type":"string","default":"+49 30 12345678"}}}`)).Card
	const want = `{"title":"Pay [masked:iban …3000]","tool":"pay",` +
		`"arguments":{"iban":"[masked:iban …3000]","amount":1.50,"cc":["[masked:email a…@example.com]"],"password":"[masked:password]"},` +
		`"fields":{"password":{"type":"string","enum":["keep","rotate"],"default":"keep"},"phone":{"type":"string","default":"[masked:phone …5678]"}},` +
		`"requested_by":"[masked:email a…@example.com #2]"}`
	masked := c.Mask(redact.Default())
	if got := marshal(t, c.Ask); got != want {
		t.Errorf("masked ask = %s\nwant         %s", got, want)
	}
	sensitive := slices.DeleteFunc(card.Review(c, masked), func(p card.Problem) bool { return p.Rule != "sensitive_data" })
	if len(sensitive) != 1 || !strings.Contains(sensitive[0].Message, "password") {
		t.Errorf("warnings %v, want one of the password", sensitive)
	}
	// An SDK masks a card, and then the service does.
	sent := accept(t, marshal(t, c)).Card
	if again := sent.Mask(redact.Default()); len(again) > 0 || marshal(t, sent.Ask) != want {
		t.Errorf("masking again found %v in %s", again, marshal(t, sent.Ask))
	}
}

func TestAnAskThatFollowsTheSchema(t *testing.T) {
	const text = `{"title":null,"tool":"pay","arguments":"{\"sum\":5}","required":["how"],"requested_by":null,"expires_after":null,"group":null,"fields":[
		{"name":"how","type":"array","title":"How","description":null,"format":null,"minLength":null,"maxLength":null,"minimum":null,"maximum":null,
		 "minItems":1,"maxItems":null,"oneOf":[{"const":"card","title":null}],"default":null}]}`
	resolved, err := loadSchema(t).Properties["ask"].Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var value map[string]any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	if err := resolved.Validate(value); err != nil {
		t.Error(err)
	}
	const want = `{"tool":"pay","arguments":{"sum":5},"fields":{"how":{"type":"array","title":"How","minItems":1,"items":{"type":"string","enum":["card"]}}},"required":["how"]}`
	if r := accept(t, asking(text)); len(r.Repairs) > 0 || marshal(t, r.Card.Ask) != want {
		t.Errorf("read as %s with the repairs %v", marshal(t, r.Card.Ask), r.Repairs)
	}
}
