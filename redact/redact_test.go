package redact_test

import (
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/redact"
)

func mustNew(t testing.TB, c redact.Config) *redact.Redactor {
	t.Helper()
	r, err := redact.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestFindings(t *testing.T) {
	_, got := redact.Default().Text(fake("ann@example.com, password={p} GH_TOKEN=ghp_{a36} bob@example.com"))
	want := []redact.Finding{{Kind: "email", Count: 2}, {Kind: "password", Count: 1}, {Kind: "github_token", Count: 1}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	r := redact.Default()
	texts := cardFields(false)
	for _, c := range cases(t, "*.txt") {
		if !strings.Contains(c, "⟦") {
			texts = append(texts, fake(c))
		}
	}
	for _, text := range texts {
		// The best run counts, because the race detector empties pools at random.
		n := 1.0
		for try := 0; try < 100 && n > 0; try++ {
			n = testing.AllocsPerRun(1, func() { r.Text(text) })
		}
		if n > 0 {
			t.Errorf("%v allocations for %q", n, text)
		}
	}
}

func TestField(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"password", "two words", "[masked:password]"},
		{"db.Password", "x", "[masked:password]"},
		{"X-Api-Key", "abc", "[masked:api_key]"},
		{"Authorization", "Bearer abc", "[masked:token]"},
		{"пароль", "ромашка", "[masked:password]"},
		{"password", "[masked:password]x", "[masked:password]"},
		{"password", "[masked:token]", "[masked:token]"},
		{"password", "", ""},
		{"has_password", "true", "true"},
		{"max_tokens", "4096", "4096"},
		{"token_type", "bearer", "bearer"},
		{"key", "reports/q3.csv", "reports/q3.csv"},
		{"key", fake("{a32}"), "[masked:secret]"},
		{"idempotency_key", fake("key-{h32}"), fake("key-{h32}")},
		{"order_id", "4111111111111111", "4111111111111111"},
		{"id", fake("ghp_{a36}"), "[masked:github_token]"},
		{"name", "billing-bot", "billing-bot"},
		{"name", "Mary Smith", "[masked:name]"},
		{"address", "10.0.0.5:80", "10.0.0.5:80"},
		{"address", "12 Main St", "[masked:address]"},
		{"note", "ask ann@example.com", "ask [masked:email]"},
		{"", "plain", "plain"},
	} {
		got, found := redact.Default().Field(c.key, c.value)
		if got != c.want || (len(found) > 0) != (c.value != c.want) {
			t.Errorf("Field(%q, %q) = %q, %v; want %q", c.key, c.value, got, found, c.want)
		}
	}
}

func TestJSON(t *testing.T) {
	for _, c := range []struct{ name, in, want string }{
		{"order, spacing and numbers stay", `{ "z": 1e400, "a": 12345678901234567890123, "s": "\u003c" }`, `{ "z": 1e400, "a": 12345678901234567890123, "s": "\u003c" }`},
		{"string", `["<ann@example.com>\n"]`, `["<[masked:email]>\n"]`},
		{"number", `{"pin":4821,"n":4821}`, `{"pin":"[masked:password]","n":4821}`},
		{"nested", `{"credentials":{"a":["x",7,null,true]},"b":"x"}`, `{"credentials":{"a":["[masked:secret]","[masked:secret]",null,true]},"b":"x"}`},
		{"escaped key", `{"pass\u0077ord":"x"}`, `{"pass\u0077ord":"[masked:password]"}`},
		{"keys stay distinct", `{"a@example.com":1,"b@example.com":2,"[masked:email]":3}`, `{"[masked:email] (2)":1,"[masked:email] (3)":2,"[masked:email]":3}`},
		{"name and value", `{"name":"DB_PASSWORD","value":"x"}`, `{"name":"DB_PASSWORD","value":"[masked:password]"}`},
		{"value and name", `{"value":"x","name":"DB_PASSWORD"}`, `{"value":"[masked:password]","name":"DB_PASSWORD"}`},
		{"arguments", `["--password","x","--host","db1"]`, `["--password","[masked:password]","--host","db1"]`},
		{"short flag", `["sshpass","-p","x y","ssh","-p","22"]`, `["sshpass","-p","[masked:password]","ssh","-p","22"]`},
		{"flag with its value", `["mysql","-uapp","-pabc","shop"]`, `["mysql","-uapp","-p[masked:password]","shop"]`},
		{"flag of another program", `["mkdir","-p","out"]`, `["mkdir","-p","out"]`},
		{"cues are not keys", `{"phone":{"home":"5550142"},"passwordText":"x","mr":"Fix it"}`, `{"phone":{"home":"[masked:phone]"},"passwordText":"[masked:password]","mr":"Fix it"}`},
		{"repository", `{"full_name":"acme/api"}`, `{"full_name":"acme/api"}`},
		{"JSON in a string", `"{\"token\":\"abc1\"}"`, `"{\"token\":\"[masked:token]\"}"`},
		{"not JSON", `{"password":"x1`, `{"password":"[masked:password]`},
	} {
		got, found := redact.Default().JSON([]byte(c.in))
		if string(got) != c.want || (len(found) > 0) != (c.in != c.want) {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, found, c.want)
		}
	}
}

func TestConfig(t *testing.T) {
	const own = "own secret/1"
	r := mustNew(t, redact.Config{
		Patterns: []redact.Pattern{{Kind: "badge", Regexp: `badge (\S+)`}, {Kind: "case", Regexp: `CASE-\d+|masked`}},
		Keys:     []string{"door code", "κωδικός"},
		Allow:    []string{"help@example.com", "CASE-0", own},
		Keep:     []string{"phone"},
		Secrets:  []string{own, "", "email", "t1"},
	})
	for in, want := range map[string]string{
		"badge 77 for CASE-12 and CASE-0":     "badge [masked:badge] for [masked:case] and CASE-0",
		"badge [masked:token]77":              "badge [masked:badge]",
		"frontDoorCode=abc κωδικός=abc":       "frontDoorCode=[masked:secret] κωδικός=[masked:secret]",
		"help@example.com or ann@example.com": "help@example.com or [masked:email]",
		"door_code: not the one; floor: 2":    "door_code: [masked:secret]; floor: 2",
		`my door code: "red" tulip`:           "my door code: [masked:secret]",
		`{"door_code":{"a":["]",1]},"b":2}`:   `{"door_code":[masked:secret],"b":2}`,
		"host1 t12 t1_a emails (t1)":          "host1 t12 t1_a emails ([masked:credential])",
		"phone: +1 415 555 0132":              "phone: +1 415 555 0132",
		"password=+14155550132":               "password=[masked:password]",
		"x" + own + "x":                       "x[masked:credential]x",
		"password='" + own + "'":              "password='[masked:credential]'",
		url.QueryEscape(own):                  "[masked:credential]",
		url.PathEscape(own):                   "[masked:credential]",
		`own secret\/1`:                       "[masked:credential]",
	} {
		if got := checkText(t, r, in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestNewReportsEveryProblem(t *testing.T) {
	_, err := redact.New(redact.Config{
		Patterns: []redact.Pattern{{Kind: "ok", Regexp: "("}, {Kind: "Not OK", Regexp: "a*"}},
		Keys:     []string{"--"},
		Keep:     []string{"email", "password"},
	})
	if err == nil {
		t.Fatal("no error")
	}
	var got []string
	for line := range strings.Lines(err.Error()) {
		key, _, _ := strings.Cut(line, ":")
		got = append(got, key)
	}
	if diff := cmp.Diff([]string{"patterns[0].regexp", "patterns[1].kind", "patterns[1].regexp", "keys[0]", "keep[1]"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestInvisibleCharacters(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[1mpassword\x1b[0m=\x1b[31mabc\x1b[0m ok": "\x1b[1mpassword\x1b[0m=\x1b[31m[masked:password]\x1b[0m ok",
		"pass\u200bword=abc":                           "pass\u200bword=[masked:password]",
		"+7\u00a0912\u00a0345\u201167\u201189":         "[masked:phone]",
		"p\x00w\x00d\x00=\x00a\x00b\x00c\x00":          "p\x00w\x00d\x00=\x00[masked:password]\x00",
		"\xff\xfe password=a\xffb":                     "\xff\xfe password=[masked:password]",
	} {
		if got := checkText(t, redact.Default(), in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	var wg sync.WaitGroup
	for n := range 8 {
		wg.Go(func() {
			pad := strings.Repeat("%20", n)
			for range 200 {
				if got, _ := redact.Default().Text(pad + "%22pwd%22%3A%22abc%22"); got != pad+"%22pwd%22%3A%22[masked:password]%22" {
					t.Errorf("got %q", got)
					return
				}
			}
		})
	}
	wg.Wait()
}
