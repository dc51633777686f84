package card_test

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// fill sets every string in v, keys included, so that a field added to the card
// and forgotten by Mask fails the test.
func fill(v reflect.Value, text string) {
	switch {
	case v.Type().Name() == "RawMessage":
		v.SetBytes([]byte(`{"` + text + `":["` + text + `"]}`))
	case v.Type().Name() == "Number":
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text)
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text)
	case v.Kind() == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, text)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(text), value)
	case v.Kind() == reflect.Struct && v.Type().Name() != "Time":
		for _, field := range v.Fields() {
			fill(field, text)
		}
	}
}

func TestMaskReachesEveryString(t *testing.T) {
	var c card.Card
	var e card.Event
	fill(reflect.ValueOf(&c).Elem(), fakeToken())
	fill(reflect.ValueOf(&e).Elem(), fakeToken())
	masked := append(c.Mask(redact.Default()), e.Mask(redact.Default())...)
	if all := marshal(t, c) + marshal(t, e) + marshal(t, masked); strings.Contains(all, fakeToken()[4:16]) {
		t.Errorf("the token survives in %s", all)
	}
	for _, path := range []string{"goal", "actions[0].error", "objects[0].version", "event.source"} {
		if !slices.ContainsFunc(masked, func(m card.Masked) bool { return m.Path == path && m.Count == 1 }) {
			t.Errorf("%s is not in %v", path, masked)
		}
	}
}

func TestMaskGoesByKeys(t *testing.T) {
	c := accept(t, cardWith(`"password":"tulip-meadow","labels":{"api_key":"tulip-meadow","ann@example.com":"a","bob@example.com":"b"},`+
		`"actions":[{"step":1,"secret":{"v":"tulip-meadow"}}],"current_state":{"password":"a red tulip","secret":["b tulip"]},"reason":{"code":"`+fakeToken()+`"}`)).Card
	c.Mask(redact.Default())
	got := strings.ToLower(marshal(t, c))
	if strings.Contains(got, "tulip") || strings.Contains(got, "example.com") || !strings.Contains(c.Reason.Code, "masked") || len(c.Labels) != 3 {
		t.Errorf("masked card = %s", got)
	}
	if again := c.Mask(redact.Default()); len(again) > 0 {
		t.Errorf("masking again found %v", again)
	}
}

func TestOperatorRulesReachWhatTheReaderRewrote(t *testing.T) {
	r, err := redact.New(redact.Config{
		Keys:     []string{"door_code"},
		Patterns: []redact.Pattern{{Kind: "badge", Regexp: `BADGE-\d+|[A-Z]{6}-[A-Z]+`}},
	})
	if err != nil {
		t.Fatal(err)
	}
	c := accept(t, cardWith(`"status":"BADGE-4417","reason":{"code":"BADGE-4417"},`+
		`"current_state":{"door_code":"it is red,\nthe tulip","front":{"door_code":["not tulip",4417]},"floor":"second"},`+
		`"actions":[{"action":"Knock","error_class":"BADGE-4417"},{"action":"Ring","error_class":"AccessDenied"}]`)).Card
	c.Mask(r)
	got := marshal(t, c)
	if strings.Contains(got, "tulip") || strings.Contains(got, "4417") || !strings.Contains(got, "floor: second") || !strings.Contains(got, "access_denied") {
		t.Errorf("masked card = %s", got)
	}
	if again := c.Mask(r); len(again) > 0 {
		t.Errorf("masking again found %v", again)
	}
}

func TestMaskedIsCappedAndCountsAll(t *testing.T) {
	c := with(func(c *card.Card) { c.Actions = slices.Repeat([]card.Action{did("Mailed ann@example.com", yes)}, 300) })
	masked, total := c.Mask(redact.Default()), 0
	for _, m := range masked {
		total += m.Count
	}
	if len(masked) != 101 || total != 300 {
		t.Errorf("%d entries count %d, want 101 and 300", len(masked), total)
	}
}

func TestEventMaskKeepsTraceAndBoundsSize(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	e := card.Event{TraceParent: trace, Subject: strings.Repeat("a b ", 50_000), Extensions: map[string]string{}}
	for i := range 1000 {
		e.Extensions["x"+strconv.Itoa(i)] = strings.Repeat("c d ", 1000)
	}
	if masked := e.Mask(redact.Default()); len(masked) > 0 || e.TraceParent != trace || len(marshal(t, e)) > 64<<10 {
		t.Errorf("masked %v, trace %s, %d bytes", masked, e.TraceParent, len(marshal(t, e)))
	}
}

func TestShortenLeavesOrdinaryCards(t *testing.T) {
	for _, steps := range []int{2, 2000} {
		build := func(c *card.Card) { c.Actions = slices.Repeat([]card.Action{did("Read a row", no)}, steps) }
		c := with(build)
		if cuts := c.Shorten(); len(cuts) > 0 || !cmp.Equal(c, with(build)) {
			t.Errorf("a card of %d steps was cut: %v", steps, cuts)
		}
	}
}

func TestShortenKeepsHeadTailAndMasks(t *testing.T) {
	const mask = "[masked:email]"
	for shift := range 20 {
		pad := strings.Repeat("x", shift)
		c := with(func(c *card.Card) {
			c.Reason.Evidence = "head" + pad + strings.Repeat("я🙂"+mask, 3000) + pad + "tail"
		})
		cuts, got := c.Shorten(), c.Reason.Evidence
		if !slices.Equal(places(cuts), []string{"shortened@reason.evidence"}) || len(got) > 8<<10 || !utf8.ValidString(got) {
			t.Fatalf("cuts %v left %d bytes", cuts, len(got))
		}
		rest := strings.NewReplacer(mask, "", "я", "", "🙂", "", "x", "").Replace(got)
		if rest != "head […] tail" {
			t.Errorf("with shift %d, the text comes down to %q", shift, rest)
		}
	}
}

func TestShortenCutsWhatIsVitalLast(t *testing.T) {
	ban, change := strings.Repeat("Do not pay. ", 2000), strings.Repeat("Paid it. ", 2000)
	c := with(func(c *card.Card) {
		c.Actions = slices.Repeat([]card.Action{did(strings.Repeat("Read a row. ", 15), no)}, 5000)
		c.Actions[2500] = did(change, yes)
		c.DoNotRepeat, c.Constraints = []string{ban}, []string{ban}
	})
	cuts := c.Shorten()
	if size := len(marshal(t, c)); size > 700<<10 || len(c.Actions) != 5000 || len(cuts) != 11 {
		t.Errorf("%d bytes, %d steps, %d cuts listed", size, len(c.Actions), len(cuts))
	}
	if c.DoNotRepeat[0] != ban || c.Constraints[0] != ban || c.Actions[2500].Action != change {
		t.Error("a ban, a constraint or a change was cut while reads remained")
	}
}

func TestShortenFitsAnyCard(t *testing.T) {
	many := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	keys := func(n int) string {
		var members []string
		for i := range n {
			members = append(members, `"k`+strconv.Itoa(i)+`":"<>"`)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	angles := `"` + strings.Repeat("<", 20) + `"`
	for name, members := range map[string]string{
		"changes":   `"actions":` + many(`{"action":`+angles+`,"target":`+angles+`,"error":`+angles+`,"operation":`+angles+`,"result":"partial"}`, 5000),
		"bans":      `"do_not_repeat":` + many(`"<<"`, 100_000),
		"one ban":   `"do_not_repeat":["` + strings.Repeat("<", 500_000) + `"]`,
		"artifacts": `"artifacts":` + many(`{}`, 100_000),
		"maps":      `"labels":` + keys(25_000) + `,"extra":` + keys(25_000),
		"a key":     `"` + strings.Repeat("<", 500_000) + `":1`,
	} {
		t.Run(name, func(t *testing.T) {
			c := accept(t, cardWith(members)).Card
			_, before := c.Changes()
			cuts := c.Shorten()
			short := marshal(t, c)
			if _, after := c.Changes(); len(short) > 700<<10 || len(cuts) == 0 || !slices.Equal(before, after) {
				t.Errorf("%d bytes after %d cuts, with %d of %d unknown steps", len(short), len(cuts), len(after), len(before))
			}
			accept(t, short)
		})
	}
}
