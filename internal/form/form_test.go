package form_test

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/redact"
)

// masked returns an ask as the service stores it.
func masked(t *testing.T, ask string) *card.Ask {
	t.Helper()
	r := card.Read([]byte(`{"goal":"g","ask":` + ask + "}"))
	if r.Card == nil {
		t.Fatalf("refused: %v", r.Errors)
	}
	r.Card.Mask(redact.Default())
	return r.Card.Ask
}

const refund = `{"tool":"refund","arguments":{"amount":400.00,"iban":"DE89370400440532013000","memo":"a\nb","tags":["y","x"],"notify":true},"fields":{
	"amount":{"type":"number","minimum":0.1,"maximum":400},"iban":{"type":"string"},"memo":{"type":"string","maxLength":5},
	"tags":{"type":"array","items":{"enum":["x","y","z"]},"maxItems":2},"notify":{"type":"boolean"},
	"count":{"type":"integer","default":1},"method":{"enum":["card","credit"]},"to":{"type":"string","format":"email"},
	"day":{"type":"string","format":"date"},"at":{"type":"string","format":"date-time"},"link":{"type":"string","format":"uri"}}}`

func values(t *testing.T, text string) (v form.Values) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestFields(t *testing.T) {
	var got []string
	for _, f := range form.Fields(masked(t, refund))[:6] {
		got = append(got, f.Label()+"="+f.Current+"|"+strings.Join(f.Initial, ","))
	}
	want := []string{"amount=400.00|400.00", "iban=[masked:iban …3000]|", "memo=a\nb|a\nb", `tags=["y", "x"]|y,x`, "notify=true|true", "count=|1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLines(t *testing.T) {
	got := form.Lines(masked(t, `{"tool":"t","arguments":{"z":1.50,"order":"1042","none":null,"empty":{},"a.b":"","a":{"b":" x"},
		"items":[{"sku":"A","n":2},["p",1]],"cmd":"ls\nrm x","file":"a\u202eb\\","blank":"a\u3164b\ufe0f"}}`))
	want := []form.Line{
		{"z", "1.50"}, {"order", `"1042"`}, {"none", "null"}, {"empty", "{}"}, {`"a.b"`, `""`}, {"a.b", `" x"`},
		{"items[0].sku", "A"}, {"items[0].n", "2"}, {"items[1]", `["p", 1]`}, {"cmd", "ls\nrm x"},
		{"file", `"a\u202eb\\"`}, {"blank", `"a\u3164b\ufe0f"`},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if lines := append(form.Lines(nil), form.Lines(&card.Ask{Tool: "t"})...); len(lines) > 0 {
		t.Errorf("no arguments gave %v", lines)
	}
}

func TestCheck(t *testing.T) {
	ask := masked(t, refund)
	for _, good := range []string{
		`{}`, `{"amount":0.1}`, `{"amount":4e2}`, `{"count":12345678901234567890}`, `{"memo":"пятьб"}`, `{"tags":[]}`, `{"notify":false}`,
		`{"to":"a.b+c@example.com","day":"2028-02-29","at":"2026-01-31T09:30:00.5+03:00","link":"mailto:a@example.com"}`,
	} {
		if errs := form.Check(ask, values(t, good)); len(errs) > 0 {
			t.Errorf("%s: %v", good, errs)
		}
	}
	for name, bad := range map[string][]string{
		"amount": {`"40"`, `-7`, `400.00000000000000000001`, `7e999999999`, `null`},
		"count":  {`2.5`},
		"iban":   {`"[masked:iban …3000]"`, `"x [MASKED:"`, `77`, `"` + strings.Repeat("q", 64<<10) + `"`},
		"memo":   {`"sixsix"`, `"\ud800"`},
		"tags":   {`"x"`, `["w"]`, `["x","x"]`, `["x","y","z"]`},
		"notify": {`"true"`},
		"method": {`"cash"`},
		"to":     {`"ann"`, `"Ann <a@b.example>"`, `"a@b.example, c@d.example"`, `"a@b.example\n"`},
		"day":    {`"2026-02-30"`, `"31.01.2026"`},
		"at":     {`"2026-01-30T09:30:00"`, `"2026-01-30T9:30:00Z"`},
		"link":   {`"b.example/x"`, `"https://b.example/a b"`},
		"other":  {`7`},
	} {
		for _, value := range bad {
			errs := form.Check(ask, form.Values{name: json.RawMessage(value)})
			if len(errs) != 1 || errs[0].Field != name {
				t.Errorf("%s = %.40s: errors %v", name, value, errs)
				continue
			}
			m := errs[0].Message
			if !strings.HasPrefix(m.English, name+": ") || !strings.HasPrefix(m.Russian, name+": ") || m.Russian == m.English || strings.Contains(m.English+m.Russian, value) {
				t.Errorf("%s = %.40s: message %v", name, value, m)
			}
		}
	}
	ask.Required = []string{"amount", "memo"}
	if errs := form.Check(ask, values(t, `{"memo":" "}`)); len(errs) != 2 {
		t.Errorf("two required fields without values gave %v", errs)
	}
	if errs := form.Check(nil, values(t, `{"a":1}`)); len(errs) != 1 {
		t.Errorf("values without an ask gave %v", errs)
	}
}

func TestCheckAgreesWithJSONSchema(t *testing.T) {
	ask := masked(t, `{"title":"t","fields":{"n":{"type":"number","minimum":1,"maximum":2.5},"i":{"type":"integer","enum":[1,3]},"b":{"type":"boolean"},
		"s":{"type":"string","minLength":1,"maxLength":2},"c":{"oneOf":[{"const":"a","title":"A"}]},"l":{"type":"array","items":{"enum":["a","b"]},"minItems":1}}}`)
	fields, err := json.Marshal(ask.Fields)
	if err != nil {
		t.Fatal(err)
	}
	var schemas map[string]*jsonschema.Schema
	if err := json.Unmarshal(fields, &schemas); err != nil {
		t.Fatal(err)
	}
	for name, schema := range schemas {
		resolved, err := schema.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		for text := range strings.FieldsSeq(`null true 0 1 1.0 2.5 3 "" "1" "a" "да" "abc" [] ["a"] ["a","b"] ["c"] [1] {}`) {
			var value any
			if err := json.Unmarshal([]byte(text), &value); err != nil {
				t.Fatal(err)
			}
			if errs, want := form.Check(ask, form.Values{name: json.RawMessage(text)}), resolved.Validate(value); (errs == nil) != (want == nil) {
				t.Errorf("%s = %s: errors %v, but the validator says %v", name, text, errs, want)
			}
		}
	}
}

func TestParse(t *testing.T) {
	ask := masked(t, refund)
	for query, want := range map[string]string{
		"amount=400.00&iban=&memo=a%0D%0Ab&tags=x&tags=y&notify=true&count=&method=&to=": `{}`,

		"iban=[masked:iban …3000]":  `{}`,
		"amount= 40.50 &count=007":  `{"amount":40.50,"count":7}`,
		"amount=.5&count=−0":        `{"amount":0.5,"count":-0}`,
		"memo= x &to= a@b.example ": `{"memo":" x ","to":"a@b.example"}`,
		"memo=&tags=&notify=No":     `{"memo":"","notify":false,"tags":[]}`,
		"tags=z, x&iban=12":         `{"iban":"12","tags":["z","x"]}`,

		"amount=":                     "amount: must be a number",
		"amount=forty":                "amount: must be a number",
		"amount=e5":                   "amount: must be a number",
		"amount=1,5":                  "amount: a comma or another separator could mark either thousands or decimals",
		"amount=1 000":                "amount: a comma",
		"amount=1.000.000":            "amount: a comma",
		"count=1.000":                 "count: must be a whole number, and a separator",
		"amount=401":                  "amount: must be at most 400",
		"amount=1&amount=2":           "amount: is given more than once",
		"iban=[masked:iban …3000] ok": "iban: holds a mask",
		"iban=%FF":                    "iban: is not UTF-8",
		"amout=4":                     "amout: there is no such field; the fields are amount, iban",
	} {
		inputs, err := url.ParseQuery(query)
		if err != nil {
			t.Fatal(err)
		}
		parsed, errs := form.Parse(ask, inputs)
		got := string(form.Overlay(nil, parsed))
		if len(errs) == 1 {
			got = errs[0].Error()
		}
		if !strings.HasPrefix(got, want) || len(errs) > 1 {
			t.Errorf("%s: got %s and %v, want %s", query, got, errs, want)
		}
	}
	ask.Required = []string{"amount"}
	if parsed, errs := form.Parse(ask, map[string][]string{"amount": {"400.00"}}); string(parsed["amount"]) != "400.00" || errs != nil {
		t.Errorf("a required argument, unchanged: %s, %v", parsed, errs)
	}
}

func TestMaskAndOverlay(t *testing.T) {
	ask := masked(t, refund)
	got, found := form.Mask(redact.Default(), ask, values(t, `{"iban":"DE89 3704 0044 0532 0130 00","to":"bob@example.com","amount":40.0,"method":"card"}`))
	const want = `{"amount":40.0,"iban":"[masked:iban …3000 #2]","memo":"a\nb","tags":["y","x"],"notify":true,"method":"card","to":"[masked:email b…@example.com]"}`
	if call := string(form.Overlay(ask.Arguments, got)); call != want || len(found) != 2 {
		t.Errorf("call = %s, found %v", call, found)
	}
}

func TestRefusals(t *testing.T) {
	for fields, want := range map[string][]string{
		`"payee":{"oneOf":[{"const":"account_1","title":"DE89370400440532013000"}]}`: nil,
		`"to":{"type":"string","format":"email","default":"ann@example.com"}`:        nil,
		`"payee":{"enum":["DE89370400440532013000"]}`:                                {"masked_choice"},
		`"to":{"type":"array","items":{"enum":["ann@example.com"]}}`:                 {"masked_choice"},
		`"ann@example.com":{"type":"boolean"}`:                                       {"masked_choice"},
		`"n":{"type":"integer","enum":[1.5]}`:                                        {"invalid_field"},
		`"n":{"type":"number","maximum":1,"default":2}`:                              {"invalid_field"},
	} {
		var got []string
		for _, p := range form.Refusals(masked(t, `{"title":"t","fields":{`+fields+"}}")) {
			got = append(got, p.Rule)
			if strings.Contains(p.Path+p.Message, "ann@") {
				t.Errorf("%s: %v quotes a value", fields, p)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: refused for %v, want %v", fields, got, want)
		}
	}
}
