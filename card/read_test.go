package card_test

import (
	"encoding/binary"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
)

const cleanJSON = `{
  "handoff_id": "007",
  "created_at": "2026-03-14T09:26:53Z",
  "goal": "Продлить домен",
  "current_state": "Not renewed",
  "reason": {"code": "permission_denied", "evidence": "HTTP 403: Forbidden"},
  "actions": [{"step": 1, "action": "Renew order #17", "result": "failed", "changed_state": false}],
  "next_steps": ["Check the role: it should list renew"],
  "ticket": 12345678901234567890123
}`

const cleanYAML = `handoff_id: 007
created_at: 2026-03-14 09:26:53
goal: Продлить домен
current_state: Not renewed
reason:
  code: permission_denied
  evidence: "HTTP 403: Forbidden"
actions:
  - step: 1
    action: "Renew order #17"
    result: failed
    changed_state: false
next_steps:
  - "Check the role: it should list renew"
ticket: 12345678901234567890123
`

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEverySyntaxGivesTheSameCard(t *testing.T) {
	inJSON := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanJSON) }
	inYAML := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanYAML) }
	want := accept(t, cleanJSON)
	for name, test := range map[string]struct{ text, repair string }{
		"YAML":                  {cleanYAML, "time"},
		"CRLF":                  {inYAML("\n", "\r\n"), ""},
		"CR":                    {inYAML("\n", "\r"), ""},
		"document markers":      {"---\n" + cleanYAML + "...\n", ""},
		"front matter":          {"---\n" + cleanYAML + "---\nThanks for looking\n", "surrounding_text"},
		"bare colons in YAML":   {inYAML(`"`, ""), "quotes"},
		"YAML comment":          {inYAML("failed", "failed # alas"), ""},
		"no-break space":        {inYAML("code: ", "code:\u00a0"), "spacing"},
		"YAML no":               {inYAML("false", "No"), "as_boolean"},
		"YAML merge":            {inYAML("  - step: 1\n", "  - <<: {step: 1, result: success}\n"), ""},
		"one action":            {inYAML("actions:\n  - step", "action:\n    step"), "field_name"},
		"top-level evidence":    {inYAML("  evidence", "evidence"), "field_name"},
		"flow YAML":             {inJSON(`"handoff_id"`, "handoff_id", `"failed"`, "failed"), ""},
		"BOM":                   {"\ufeff" + cleanJSON, "encoding"},
		"UTF-16LE":              {inUTF16("\ufeff"+cleanJSON, binary.LittleEndian), "encoding"},
		"UTF-16BE with no BOM":  {inUTF16(cleanYAML, binary.BigEndian), "encoding"},
		"fence":                 {"Sorry: I'm stuck {again}.\n```json\n" + cleanJSON + "\n```\nBye", "surrounding_text"},
		"fence after another":   {"```sh\ncurl -d '{\"a\":' x\n```\n~~~\n" + cleanJSON + "\n~~~", "surrounding_text"},
		"fence left open":       {"```json\n" + cleanJSON, "surrounding_text"},
		"fence on one line":     {"```json " + inJSON("\n", "") + "```", "surrounding_text"},
		"indented fence":        {"1. The card\n   ```yaml\n   " + inYAML("\n", "\n   ") + "```\n", "surrounding_text"},
		"YAML fence":            {"Here:\r\n```yaml\r\n" + inYAML("\n", "\r\n") + "```\r\n", "surrounding_text"},
		"chat with no fence":    {`The API said {"code": 403}. Card: ` + cleanJSON + " Good luck!", "surrounding_text"},
		"chat that is YAML":     {"Here is the card:\n" + cleanJSON, ""},
		"chat before YAML":      {"I could not finish.\n\n" + cleanYAML, "surrounding_text"},
		"chat that is a key":    {"Here is the card:\n\n" + cleanYAML, "surrounding_text"},
		"chat around YAML":      {"I could not finish. Here is the card:\n\n" + cleanYAML + "\nLet me know if you need more.\n", "surrounding_text"},
		"chat after":            {cleanJSON + "\nAnything else?", "surrounding_text"},
		"chat in quotes":        {`"Stuck", I fear. ` + cleanJSON, "surrounding_text"},
		"tags":                  {"<handoff>\n" + cleanJSON + "\n</handoff>", "surrounding_text"},
		"the same card twice":   {cleanJSON + cleanJSON, "surrounding_text"},
		"comments":              {"// saved\n" + inJSON(`"goal"`, `/* why */ "goal"`, `"Not renewed",`, `"Not renewed", # so far`), "comment"},
		"trailing commas":       {inJSON("false}]", "false,},]"), "trailing_comma"},
		"missing comma":         {inJSON(`"Not renewed",`, `"Not renewed"`), "missing_comma"},
		"Python":                {inJSON(`"`, "'", "false", "False"), "literal"},
		"JavaScript":            {inJSON(`"goal"`, "goal", `"step"`, "step"), "quotes"},
		"typographic quotes":    {inJSON(`"Not renewed"`, "“Not renewed”"), "quotes"},
		"bare id with zeros":    {inJSON(`"007"`, "007"), "literal"},
		"serialised twice":      {strconv.Quote(cleanJSON), "serialised_twice"},
		"serialised thrice":     {strconv.Quote(strconv.Quote(cleanJSON)), "serialised_twice"},
		"list in a string":      {inJSON(`["Check the role: it should list renew"]`, `"[\"Check the role: it should list renew\"]"`), "serialised_twice"},
		"key styles":            {inJSON("current_state", "Current State", "next_steps", "NEXT-STEPS", "changed_state", "changedState"), "key_style"},
		"code styles":           {inJSON("permission_denied", "PermissionDenied", "failed", " FAILED."), "code_style"},
		"quoted scalars":        {inJSON("false", `"False"`, ": 1,", `: "1",`), "as_number"},
		"whole float":           {inJSON(": 1,", ": 1.0,"), "as_number"},
		"a key twice, the same": {inJSON("false", `false, "changedState": "false"`), "repeated_key"},
		"wrapper":               {`{"handoff":` + cleanJSON + "}", "wrapper"},
		"tool call":             {`{"status":"completed","function":{"name":"hand_off","arguments":` + strconv.Quote(cleanJSON) + "}}", "serialised_twice"},
		"deep in a reply":       {`{"id":"r1","result":[{"handoff":` + cleanJSON + "}]}", "wrapper"},
		"string in a fence":     {"```json\n" + strconv.Quote(cleanJSON) + "\n```", "serialised_twice"},
		"a draft of one field":  {`First I wrote {"goal": "?"}, then: ` + cleanJSON, "surrounding_text"},
		"a field quoted after":  {"```yaml\n" + cleanYAML + "```\nNote:\n```yaml\ncurrent_state: Not renewed\n```", "surrounding_text"},
		"list of one":           {"[" + cleanJSON + "]", "wrapper"},
		"event":                 {eventOf(cleanJSON), ""},
		"event with a string":   {eventOf(strconv.Quote(cleanJSON)), "serialised_twice"},
		"event in YAML":         {"specversion: 1.0\nid: e\nsource: /a\ntype: t\ndata:\n  " + inYAML("\n", "\n  "), ""},
		"another zone":          {inJSON("09:26:53Z", "12:26:53+03:00"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := accept(t, test.text)
			if diff := cmp.Diff(want.Card, got.Card); diff != "" {
				t.Errorf("card (-want +got):\n%s", diff)
			}
			if string(got.Content) != string(want.Content) {
				t.Errorf("content = %s, want %s", got.Content, want.Content)
			}
			if test.repair != "" && !has(got.Repairs, test.repair) {
				t.Errorf("repairs = %v, want %s among them", places(got.Repairs), test.repair)
			}
		})
	}
}

// Identity is a hash of these bytes, so a change to them makes every retry that
// spans an upgrade a revision.
func TestContentIsStable(t *testing.T) {
	const want = `{"handoff_id":"007","created_at":"2026-03-14T09:26:53Z","goal":"Продлить домен","current_state":"Not renewed",` +
		`"reason":{"code":"permission_denied","evidence":"HTTP 403: Forbidden"},` +
		`"actions":[{"step":1,"action":"Renew order #17","result":"failed","changed_state":false}],` +
		`"next_steps":["Check the role: it should list renew"],"extra":{"ticket":12345678901234567890123}}`
	if got := string(accept(t, cleanJSON).Content); got != want {
		t.Errorf("content = %s\nwant      %s", got, want)
	}
}

func TestRepairedFields(t *testing.T) {
	for _, test := range []struct{ members, want string }{
		{`"next_steps":"Do a, then b"`, `"next_steps":["Do a, then b"]`},
		{`"next_steps":"1. Do a\n   slowly\r\n2. Do b"`, `"next_steps":["Do a\n   slowly","Do b"]`},
		{`"next_steps":"1.Do a\n1) Do b\n  1. gently\n4. Do c"`, `"next_steps":["Do a","Do b\n  1. gently","Do c"]`},
		{`"next_steps":"Step 1. Do a\nStep 2: Do b"`, `"next_steps":["Do a","Do b"]`},
		{`"do_not_repeat":"Step 1: it is paid"`, `"do_not_repeat":["Step 1: it is paid"]`},
		{`"next_steps":"1) Do a; 2) Do b"`, `"next_steps":["Do a","Do b"]`},
		{`"next_steps":"1. Repeat step 2. Then wait. 2. Pay 3.5 EUR"`, `"next_steps":["Repeat step 2. Then wait.","Pay 3.5 EUR"]`},
		{`"next_steps":"- Do a - now\n- Do b"`, `"next_steps":["Do a - now","Do b"]`},
		{`"do_not_repeat":"Never:\n1. pay\n2. mail"`, `"do_not_repeat":["Never:\n1. pay\n2. mail"]`},
		{`"next_steps":[{"step":1,"action":"Read it","expected":"900"}," ",null]`, `"next_steps":["Read it → 900"]`},
		{`"next_steps":{"action":"Read it","owner":"ops"}`, `"next_steps":["Read it (owner: ops)"]`},
		{`"next_steps":{"2":"b","1":"a"}`, `"next_steps":["a","b"]`},
		{`"goal":"  as written "`, `"goal":"  as written "`},
		{`"goal":"Open C:\Users\new\temp"`, `"goal":"Open C:\\Users\\new\\temp"`},
		{`"goal":"\ud83d\ude80 \ud83d"`, "\"goal\":\"🚀 \ufffd\""},
		{`"current_state":{"paid":true,"rows":[1,2]}`, `"current_state":"paid: true\nrows: [1,2]"`},
		{`"reason":"No date was given"`, `"reason":{"code":"unspecified","summary":"No date was given"}`},
		{`"reason":"ApprovalRequired"`, `"reason":{"code":"approval_required"}`},
		{`"reason":{"code":"HTTPTimeout"}`, `"code":"http_timeout"`},
		{`"reason":{"code":"Billing.Over-Limit"}`, `"code":"billing.over_limit"`},
		{`"reason":{"code":403,"evidence":["a","b"],"confidence":"HIGH"}`, `{"code":"403","evidence":"a\nb","confidence":"high"}`},
		{`"reason":{"code":"c","confidence":0.8}`, `"extra":{"reason":{"confidence":0.8}}`},
		{`"reason":{"code":"c","evidence":"a"},"evidence":"b"`, `"extra":{"evidence":"b"}`},
		{`"reason":"Why","actions":[{"result":"failed","error_class":"a"},{"result":"failed","error_class":"RateLimited"},{"result":"ok"}]`, `"code":"rate_limited"`},
		{`"actions":null`, `"actions":[{"step":1,"result":"unknown","changed_state":null}]`},
		{`"actions":"none"`, `"actions":[{"step":1,"result":"unknown","changed_state":null}]`},
		{`"actions":["Read it","Paid"]`, `[{"step":1,"action":"Read it","changed_state":null},{"step":2,"action":"Paid","changed_state":null}]`},
		{`"actions":[{"action":{"step":"step 3","tool":"pay","status":"OK","changed":1}}]`, `[{"step":3,"operation":"pay","result":"success","changed_state":true}]`},
		{`"actions":[{"step":1,"result":"timeout","changed_state":"maybe","ms":30}]`,
			`"result":"unknown","changed_state":null}],"next_steps":["n"],"extra":{"actions[0]":{"changed_state":"maybe","ms":30,"result":"timeout"}}`},
		{`"actions":[{"step":1,"changed_state":-1}]`, `"changed_state":null`},
		{`"actions":[{"step":1,"error":{"status":403}}]`, `"error":"status: 403"`},
		{`"artifacts":["s3://b/k",{"url":"https://x.test"}]`, `"artifacts":[{"location":"s3://b/k"},{"location":"https://x.test"}]`},
		{`"objects":{"ref":"o","version":90071992547409931,"observedAt":1773480413}`, `{"ref":"o","version":"90071992547409931","observed_at":"2026-03-14T09:26:53Z"}`},
		{`"labels":{"tier":1,"team":"ops","gone":null}`, `"labels":{"team":"ops","tier":"1"}`},
		{`"labels":["team=ops","env: prod"]`, `"labels":{"env":"prod","team":"ops"}`},
		{`"labels":["urgent"]`, `"extra":{"labels":["urgent"]}`},
		{`"handoff_when":["retry_count >= 2"],"extra":{"b":1.50}`, `"extra":{"b":1.50,"handoff_when":["retry_count \u003e= 2"]}`},
		{`"status":"Needs Human","done_when":null,"doneWhen":"x"`, `"status":"needs_human","goal":"g","done_when":"x"`},
	} {
		t.Run(test.members, func(t *testing.T) {
			r := accept(t, cardWith(test.members))
			got := marshal(t, r.Card)
			if !strings.Contains(got, test.want) {
				t.Errorf("card = %s\nwant in it %s", got, test.want)
			}
			if again := accept(t, got); len(again.Repairs) > 0 || marshal(t, again.Card) != got {
				t.Errorf("read again: %s with repairs %v", marshal(t, again.Card), again.Repairs)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += "a" + strconv.Itoa(i+1) + ": &a" + strconv.Itoa(i+1) + " [" + strings.Repeat("*a"+strconv.Itoa(i)+", ", 8) + "]\n"
	}
	for name, test := range map[string]struct{ text, want string }{
		"nothing":                 {" \n", "empty@"},
		"prose":                   {"I give up.", "not_a_card@"},
		"a number":                {"42", "not_a_card@"},
		"only an error":           {`{"error":"boom"}`, "required@goal required@current_state required@reason required@actions required@next_steps"},
		"blank":                   {cardWith(`"goal":"\u200b ","next_steps":[" "],"reason":{"evidence":"e"}`), "required@goal required@reason required@next_steps"},
		"a placeholder":           {cardWith(`"current_state":"..."`), "required@current_state"},
		"an ellipsis in chat":     {"Card: " + cardWith(`"actions":[{"step":1}, ...]`), "syntax@"},
		"shapes":                  {cardWith(`"goal":7,"reason":true,"actions":"12","next_steps":3`), "wrong_shape@goal wrong_shape@reason wrong_shape@actions wrong_shape@next_steps"},
		"shapes in a list":        {cardWith(`"actions":[4,{"changed_state":[true]}]`), "wrong_shape@actions[0] wrong_shape@actions[1].changed_state"},
		"two goals":               {minimal + `,"goal":"other"}`, "conflicting_key@goal"},
		"two goals in YAML":       {cleanYAML + "Goal: other\n", "conflicting_key@goal"},
		"true and unknown":        {cardWith(`"actions":[{"changed_state":true,"ChangedState":null}]`), "conflicting_key@actions[0].changed_state"},
		"two labels":              {cardWith(`"labels":{"team":"a","team":"b"}`), "conflicting_key@labels.team"},
		"deep in extra":           {cardWith(`"x":[{"a":1,"a":2}]`), "conflicting_key@extra.x"},
		"code page":               {cardWith("\"goal\":\"\xcf\xf0\xe8\xe2\xe5\xf2\""), "encoding@"},
		"stray quote":             {cardWith(`"goal":"say "hi" now"`), "syntax@"},
		"ellipsis":                {cardWith(`"actions":[{"step":1}, ...]`), "syntax@"},
		"closed early":            {minimal + `}, "do_not_repeat":["pay"]}`, "syntax@"},
		"two cards":               {cleanJSON + "\n" + minimal + "}", "several_documents@"},
		"two fences":              {"```\n" + cleanJSON + "\n```\n```\n" + cleanYAML + "```", "several_documents@"},
		"two in a list":           {"[" + cleanJSON + "," + minimal + "}]", "several_documents@"},
		"two in a fenced list":    {"```\n[" + cleanJSON + "," + minimal + "}]\n```", "several_documents@"},
		"list cut off":            {"[" + cleanJSON + `,{"sta`, "cut_off@"},
		"cut off in a fence":      {"Card:\n```json\n" + minimal + "\n```", "cut_off@"},
		"correction cut off":      {"```\n" + cleanJSON + "\n```\nBetter:\n```\n" + minimal, "cut_off@"},
		"event cut off":           {strings.TrimSuffix(eventOf(cleanJSON), "}"), "cut_off@"},
		"inner JSON cut off":      {cardWith(`"do_not_repeat":"[\"pay\", \"ma"`), "cut_off@do_not_repeat"},
		"YAML fence cut off":      {"```yaml\n" + cleanYAML, "cut_off@"},
		"YAML cut off in a quote": {cleanYAML + "do_not_repeat:\n  - \"Do not p", "cut_off@"},
		"YAML cut off at a key":   {cleanYAML + "do_not_repeat:", "cut_off@"},
		"YAML cut off in a key":   {cleanYAML + "do_not_re", "syntax@"},
		"YAML with a tab":         {strings.Replace(cleanYAML, "  code", "\tcode", 1), "syntax@"},
		"too large":               {cardWith(`"x":"` + strings.Repeat("a", card.MaxEventSize) + `"`), "too_large@"},
		"too deep":                {cardWith(`"x":` + nested(64)), "too_deep@"},
		"too deep in YAML":        {cleanYAML + "x: " + nested(64), "too_deep@"},
		"alias of itself":         {cleanYAML + "x: &x [*x]", "too_deep@"},
		"alias bomb":              {cleanYAML + bomb, "too_large@"},
		"too many actions":        {cardWith(`"actions":[` + strings.Repeat("{},", 5000) + `{}]`), "too_many_actions@actions"},
	} {
		t.Run(name, func(t *testing.T) {
			r := card.Read([]byte(test.text))
			if got := strings.Join(places(r.Errors), " "); got != test.want {
				t.Errorf("errors = %+v, want %s", r.Errors, test.want)
			}
			if r.Card != nil || r.Content != nil {
				t.Errorf("a refusal has a card: %s", r.Content)
			}
		})
	}
	accept(t, cardWith(`"x":`+nested(63)))
}

func TestNoPrefixOfACardPasses(t *testing.T) {
	for _, whole := range []string{cleanJSON, eventOf(cleanJSON), "Card:\n```json\n" + cleanJSON, strconv.Quote(cleanJSON)} {
		for n := range len(whole) {
			if r := card.Read([]byte(whole[:n])); len(r.Errors) == 0 {
				t.Fatalf("accepted %q", whole[:n])
			}
		}
	}
}

func TestProblemsQuoteNoSecret(t *testing.T) {
	token := fakeToken()
	for _, text := range []string{
		cardWith(`"` + token + `":1`),
		cardWith(`"` + token + `":1,"` + token + `":2`),
		cardWith(`"labels":{"` + token + `":1},"created_at":"` + token + `"`),
		cardWith(`"actions":[{"` + token + `":1,"result":"` + token + `"}]`),
		cardWith(`"goal":` + token),
		cleanYAML + "x: *" + token,
		`{"specversion":"` + token + `","` + token + `":{}}`,
	} {
		r := card.Read([]byte(text))
		said := marshal(t, append(r.Repairs, r.Errors...))
		if said == "null" || strings.Contains(strings.ToLower(said), strings.ToLower(token[4:16])) {
			t.Errorf("%s\ndrew %s", text, said)
		}
	}
}

func TestRepairsAreCapped(t *testing.T) {
	r := accept(t, cardWith(`"actions":[`+strings.Repeat(`{"step":"1"},`, 4999)+`{"step":1,"result":"OK"}]`))
	last := r.Repairs[len(r.Repairs)-1]
	if len(r.Repairs) != 12 || !has(r.Repairs, "code_style") || last.Rule != "more_repairs" || !strings.Contains(last.Message, "4989") {
		t.Errorf("repairs = %v, ending in %+v", places(r.Repairs), last)
	}
}
