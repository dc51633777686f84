package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"net/url"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/handoff-pipeline/handoff/redact"
)

// TestMain seeds the properties. The command line is parsed later, so -rapid.seed overrides this.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// noise draws text from the corpus, the hostile pieces and arbitrary runes.
func noise(t *testing.T) *rapid.Generator[string] {
	var lines []string
	for _, c := range cases(t, "*.txt") {
		lines = append(lines, plain(fake(c)))
	}
	piece := rapid.OneOf(rapid.SampledFrom(lines), rapid.SampledFrom(hostile()), rapid.StringN(0, 4, -1), rapid.SampledFrom([]string{" ", "\n", `"`}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// checkText asserts what holds for any input.
func checkText(t interface{ Fatalf(string, ...any) }, r *redact.Redactor, text string) string {
	once, found := r.Text(text)
	if (len(found) == 0) != (once == text) {
		t.Fatalf("Text(%q) = %q with findings %v", text, once, found)
	}
	if twice, found := r.Text(once); twice != once || len(found) > 0 {
		t.Fatalf("masking twice: %q, then %q, then %q", text, once, twice)
	}
	if utf8.ValidString(text) && !utf8.ValidString(once) {
		t.Fatalf("Text(%q) = %q cuts a rune", text, once)
	}
	return once
}

func checkJSON(t interface{ Fatalf(string, ...any) }, r *redact.Redactor, raw []byte) []byte {
	once, _ := r.JSON(raw)
	if !json.Valid(once) {
		t.Fatalf("JSON(%s) = %s, which is not valid", raw, once)
	}
	if twice, _ := r.JSON(once); string(twice) != string(once) {
		t.Fatalf("masking twice: %s, then %s, then %s", raw, once, twice)
	}
	return once
}

func TestPlantedSecretNeverSurvives(t *testing.T) {
	own := fake("{a20}")
	r := mustNew(t, redact.Config{Secrets: []string{own}})
	around := noise(t)
	rapid.Check(t, func(t *rapid.T) {
		secret := expand(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), "7{a35}")
		planted := rapid.SampledFrom([]string{
			"ghp_" + secret, "password=" + secret, "Authorization: Bearer " + secret, `{"api_key":"` + secret + `"}`,
			"postgres://app:" + secret + "@db1:5432/x", own,
		}).Draw(t, "planted")
		if planted == own {
			secret = own
		}
		for _, layer := range rapid.SliceOfN(rapid.IntRange(0, 1), 0, 2).Draw(t, "layers") {
			planted = []func(string) string{quote, url.PathEscape}[layer](planted)
		}
		text := around.Draw(t, "before") + "\n" + planted + "\n" + around.Draw(t, "after")
		if got := checkText(t, r, text); strings.Contains(got, secret[4:12]) {
			t.Fatalf("Text(%q) = %q", text, got)
		}
		doc := rapid.SampledFrom([]string{`@`, `[1,{"a":@}]`, `{@:null}`, `{"id":@}`}).Draw(t, "document")
		if got := checkJSON(t, r, []byte(strings.Replace(doc, "@", quote(text), 1))); strings.Contains(string(got), secret[4:12]) {
			t.Fatalf("JSON gave %s", got)
		}
	})
}

// Masking a JSON document as text must leave every string where it was.
func TestMaskStaysInItsJSONString(t *testing.T) {
	texts := noise(t)
	rapid.Check(t, func(t *rapid.T) {
		first := texts.Draw(t, "first")
		cut := rapid.IntRange(0, len(first)).Draw(t, "cut")
		doc := `{"a":` + quote(first[:cut]) + `,"status":"failed","b":` + quote(texts.Draw(t, "second")) + `}`
		if got := checkText(t, redact.Default(), doc); !strings.Contains(got, `","status":"failed","b":"`) || !strings.HasSuffix(got, `"}`) {
			t.Fatalf("Text(%s) = %s", doc, got)
		}
	})
}

func TestSecretInsideBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a-o ]{0,40}`).Draw(t, "before") + fake(" ghp_{a36}")
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "encoding")
		if got, _ := redact.Default().Text("blob " + encoding.EncodeToString([]byte(text))); got != "blob [masked:github_token]" {
			t.Fatalf("got %q", got)
		}
	})
}

func TestIdentifiersSurvive(t *testing.T) {
	forms := []string{"{uuid}", "{h32}", "{h40}", "{a22}", "{u21}", "01J{U23}", "00-{h32}-{h16}-01", "evt_{a24}", "run-{d10}", "sha256:{h64}", "1{d12}", "{U26}"}
	rapid.Check(t, func(t *rapid.T) {
		id := expand(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.SampledFrom(forms).Draw(t, "form"))
		text := rapid.SampledFrom([]string{"", "Idempotency-Key: ", "token expired, request ", "trace_id="}).Draw(t, "label") + id
		if got, _ := redact.Default().Text(text); got != text {
			t.Fatalf("Text(%q) = %q", text, got)
		}
	})
}

// Logs are cut anywhere, so every rule must cope with every end.
func TestEveryTruncationOfTheCorpus(t *testing.T) {
	for _, c := range cases(t, "*.txt") {
		text := plain(fake(c))
		for i := range len(text) {
			checkText(t, redact.Default(), text[:i])
			checkText(t, redact.Default(), text[i:])
		}
	}
}

func TestHostileText(t *testing.T) {
	for _, piece := range hostile() {
		checkText(t, redact.Default(), strings.Repeat(piece, 1000))
	}
}

func FuzzMasking(f *testing.F) {
	for _, c := range cases(f, "*.txt") {
		f.Add(plain(fake(c)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := redact.Default()
		checkText(t, r, text)
		checkJSON(t, r, []byte("{"+quote(text)+":"+quote(text)+"}"))
		if json.Valid([]byte(text)) {
			checkJSON(t, r, []byte(text))
		}
	})
}
