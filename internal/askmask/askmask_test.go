package askmask

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/handoff-pipeline/handoff/redact"
)

func TestJSON(t *testing.T) {
	for plain, want := range map[string]string{
		`{"card":4111111111111111,"n":1.0}`:                          `{"card":"[masked:card …1111]","n":1.0}`,
		`["DE89370400440532013000","GB29NWBK60161331926819"]`:        `["[masked:iban …3000]","[masked:iban …6819]"]`,
		`["ann@a.example","al@a.example","ann@a.example"]`:           `["[masked:email a…@a.example]","[masked:email a…@a.example #2]","[masked:email a…@a.example]"]`,
		`[{"password":"tulip-one"},{"password":"tulip-two"}]`:        `[{"password":"[masked:password]"},{"password":"[masked:password #2]"}]`,
		`{"ann@a.example":1,"al@a.example":2}`:                       `{"[masked:email a…@a.example]":1,"[masked:email a…@a.example #2]":2}`,
		`["[masked:iban …3000] or DE89370400440532013000"]`:          `["[masked:iban …3000] or [masked:iban …3000 #2]"]`,
		`{"iban":"[masked:iban …3000 #2]","to":"ann@a.example"}`:     `{"iban":"[masked:iban …3000 #2]","to":"[masked:email a…@a.example]"}`,
		`["mail -s hi ann@a.example && call +49 30 12345678 today"]`: `["mail -s hi [masked:email a…@a.example] && call [masked:phone …5678] today"]`,
	} {
		if got, _ := New(redact.Default(), plain).JSON([]byte(plain)); string(got) != want {
			t.Errorf("%s\nmasked as %s\nwant      %s", plain, got, want)
		}
		if got, found := New(redact.Default(), want).JSON([]byte(want)); string(got) != want || len(found) > 0 {
			t.Errorf("%s\nmasked again as %s, with %v", want, got, found)
		}
	}
}

func TestAHintShowsNothingElse(t *testing.T) {
	key := "AKIA" + "Q7W3E9R5T1Y8U2I6"
	for plain, hidden := range map[string]string{
		`{"card_number":"4111 1111 1111 1111 cvv 987"}`: "987",
		`{"account_number":"4417"}`:                     "4417",
		`{"password":"DE89370400440532013000x"}`:        "3000",
		`["[masked:email a…@` + key + `.example]"]`:     key,
	} {
		if got, _ := New(redact.Default(), plain).JSON([]byte(plain)); strings.Contains(string(got), hidden) {
			t.Errorf("%s: %s shows %s", plain, got, hidden)
		}
	}
}

func TestDifferentTextsNeverLookAlike(t *testing.T) {
	values := rapid.SampledFrom([]string{
		"ann@a.example", "al@a.example", "DE89 3704 0044 0532 0130 00", "GB29 NWBK 6016 1331 9268 19",
		"password=tulip-one", "password=tulip-two", "[masked:email a…@a.example]", "and",
	})
	texts := rapid.SliceOfN(rapid.Map(rapid.SliceOfN(values, 1, 3), func(parts []string) string { return strings.Join(parts, " ") }), 2, 12)
	for seed := range 200 {
		plain := texts.Example(seed)
		m, behind := New(redact.Default(), strings.Join(plain, " ")), map[string]string{}
		for _, text := range plain {
			masked, _ := m.Text(text)
			if other, seen := behind[masked]; seen && other != text {
				t.Fatalf("seed %d: %q and %q both read %q", seed, text, other, masked)
			}
			behind[masked] = text
		}
	}
}
