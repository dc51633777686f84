package index

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// The limits of a [Query.Text].
const (
	maxSearchBytes = 1000
	maxSearchWords = 32
)

// maxIndexedText is the size in bytes after which no more of a card's fields are indexed.
const maxIndexedText = 64 << 10

var errLongSearch = state.Errorf(state.Invalid, "search_too_long", "a search may have %d different words and %d bytes at most",
	"в запросе может быть не больше %d разных слов и %d байт", maxSearchWords, maxSearchBytes).At("q")

// foldYo spells ё as е, also where it is е with a combining diaeresis. SQLite removes
// accents from Latin letters only.
var foldYo = strings.NewReplacer("ё", "е", "Ё", "Е", "\u0308", "")

// fullTextQuery turns what a person typed into a query for the beginnings of words.
func (x *Index) fullTextQuery(ctx context.Context, text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	typed := strings.FieldsFunc(foldYo.Replace(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	typed = slices.Compact(slices.Sorted(slices.Values(typed)))
	switch {
	case len(text) > maxSearchBytes || len(typed) > maxSearchWords:
		return "", errLongSearch
	case len(typed) == 0:
		return `""`, nil // It matches nothing.
	}
	var phrases []string
	for _, prefix := range typed {
		words, err := x.completions(ctx, prefix)
		if err != nil {
			return "", err
		}
		phrase := `"` + prefix + `"*`
		if len(words) > 0 && len(words) <= maxCompletions {
			phrase = `("` + strings.Join(words, `" OR "`) + `")`
		}
		phrases = append(phrases, phrase)
	}
	return strings.Join(phrases, " AND "), nil
}

// maxCompletions is how many words a query may name in place of their beginning.
const maxCompletions = 64

// Each step seeks the next word, and so skips the cases that have the last one.
const selectCompletions = `WITH RECURSIVE found (word) AS (
		SELECT (SELECT term FROM vocabulary WHERE term >= ?1 LIMIT 1)
		UNION ALL SELECT (SELECT term FROM vocabulary WHERE term >= word || char(1) LIMIT 1) FROM found WHERE instr(word, ?1) = 1 LIMIT ?2
	) SELECT word FROM found WHERE instr(word, ?1) = 1`

// completions returns indexed words that begin with a prefix, up to one more than
// maxCompletions. For a prefix, SQLite reads every match before it gives the first, which
// takes seconds for a common word in a large index. Whole words it reads as far as needed.
//
// It returns none for letters that SQLite may fold otherwise than to their lower case.
func (x *Index) completions(ctx context.Context, prefix string) ([]string, error) {
	prefix = strings.ToLower(prefix)
	if strings.ContainsFunc(prefix, func(r rune) bool { return r > unicode.MaxASCII && (r < 'а' || r > 'я') }) {
		return nil, nil
	}
	return collect(ctx, x.db, scanOne[string], selectCompletions, prefix, maxCompletions+1)
}

// words returns the text by which a revision is found.
func words(b *state.Body) string {
	if b == nil {
		return ""
	}
	var t indexedText
	for _, problem := range b.Errors {
		t.add(problem.Path, problem.Message)
	}
	t.add(b.Excerpt)
	if b.Card != nil {
		t.addCard(b.Card)
	}
	return foldYo.Replace(t.String())
}

type indexedText struct{ strings.Builder }

func (t *indexedText) add(texts ...string) {
	for _, text := range texts {
		if text != "" && t.Len() < maxIndexedText {
			t.WriteString(text)
			t.WriteByte('\n')
		}
	}
}

// addCard puts last the fields that can be longest.
func (t *indexedText) addCard(c *card.Card) {
	t.add(c.HandoffID, c.Goal, c.DoneWhen, c.CurrentState, c.Verification)
	t.add(c.Reason.Code, c.Reason.Summary, c.Reason.Evidence, c.Reason.Hypothesis)
	for name, value := range c.Labels {
		t.add(name, value)
	}
	if ask := c.Ask; ask != nil {
		t.add(ask.Title, ask.Tool, ask.RequestedBy, ask.Group)
		t.addJSON(ask.Arguments)
	}
	for _, o := range c.Objects {
		t.add(o.Ref)
	}
	for _, list := range [][]string{c.DoNotRepeat, c.NextSteps, c.Constraints, c.Assumptions} {
		t.add(list...)
	}
	for _, a := range c.Artifacts {
		t.add(a.Type, a.Location)
	}
	for _, a := range c.Actions {
		t.add(a.Action, a.Operation, a.Target, a.Error)
	}
	for name, value := range c.Extra {
		t.add(name)
		t.addJSON(value)
	}
}

// addJSON adds keys and values as they read, without their escapes.
func (t *indexedText) addJSON(data json.RawMessage) {
	if doc, err := lenient.JSON(string(data)); err == nil {
		t.addValue(&doc.Value)
	}
}

func (t *indexedText) addValue(v *lenient.Value) {
	t.add(v.Key, v.Text)
	for i := range v.Items {
		t.addValue(&v.Items[i])
	}
}
