package redact_test

import (
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/redact"
)

// The files in testdata hold one model-labelled case a line. What stands in ⟦ ⟧ must be
// masked, and all else must stay. ⏎ is a line break and ⇥ a tab. Secrets are drawn at run
// time: {p} is a password, {uuid} a UUID, and {a20} is 20 characters of the alphabet "a".

const (
	lower = "abcdefghijklmnopqrstuvwxyz"
	upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digit = "0123456789"
)

var (
	template    = regexp.MustCompile(`\{(p|uuid|[abdhuU]\d+)\}`)
	marked      = regexp.MustCompile(`(?s)⟦(.*?)⟧`)
	maskPattern = regexp.MustCompile(`\[masked:[a-z0-9_]+\]`)
)

func draw(rng *rand.Rand, alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(b)
}

func expand(rng *rand.Rand, text string) string {
	alphabets := map[byte]string{
		'a': lower + upper + digit, 'b': lower + upper + digit + "+/", 'u': lower + upper + digit + "-_",
		'd': digit, 'h': digit + "abcdef", 'U': upper + digit,
	}
	text = strings.NewReplacer("⏎", "\n", "⇥", "\t").Replace(text)
	return template.ReplaceAllStringFunc(text, func(m string) string {
		switch m {
		case "{uuid}":
			return expand(rng, "{h8}-{h4}-4{h3}-a{h3}-{h12}")
		case "{p}":
			words := []string{"Winter", "hunter", "Tr0ub4dor", "kitten", "Qwerty", "s3cure", "Moscow"}
			return words[rng.IntN(len(words))] + draw(rng, "!#$*_", rng.IntN(2)) + draw(rng, digit, 2+rng.IntN(3)) + draw(rng, lower+upper, rng.IntN(3))
		}
		n, _ := strconv.Atoi(m[2 : len(m)-1])
		return draw(rng, alphabets[m[1]], n)
	})
}

// fake expands a template the same way each time.
func fake(text string) string {
	h := fnv.New64a()
	h.Write([]byte(text))
	return expand(rand.New(rand.NewPCG(h.Sum64(), 0)), text)
}

func cases(t testing.TB, glob string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("testdata", glob))
	if err != nil || len(files) == 0 {
		t.Fatalf("no files match %s: %v", glob, err)
	}
	var all []string
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			if line = strings.TrimSuffix(line, "\n"); line != "" && !strings.HasPrefix(line, "## ") {
				all = append(all, line)
			}
		}
	}
	return all
}

func plain(text string) string { return marked.ReplaceAllString(text, "$1") }

func TestCorpus(t *testing.T) {
	r := redact.Default()
	for _, c := range cases(t, "*.txt") {
		text := fake(c)
		got, _ := r.Text(plain(text))
		want := marked.ReplaceAllString(maskPattern.ReplaceAllString(text, "█"), "█")
		if maskPattern.ReplaceAllString(got, "█") != want {
			t.Errorf("\n case %q\n  got %q", text, got)
		}
	}
}
