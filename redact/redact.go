// Package redact masks secrets and personal data in prose and tool output, and
// keeps the evidence around them: status codes, error classes, hosts, key names
// and identifiers.
//
// A value is found by its context (a key, a header, a flag, a URL, a sentence in
// English or Russian) or by its format (a vendor's token, a private key, a payment
// card), also under base64, percent-encoding and backslash escapes. It is replaced
// by a mask that names its kind, such as [masked:password].
//
// Masking takes time linear in the input, masking twice changes nothing, and
// nothing in the text can switch it off. A name needs a label or a cue.
package redact

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Redactor masks text. Make one with [New] or [Default]. It is safe for concurrent use.
type Redactor struct {
	labels   *labelTrie
	formats  *formatIndex
	words    dictionary
	kinds    map[string]bool // every kind that a genuine mask can name
	keep     map[string]bool
	allow    map[string]bool
	secrets  []string
	patterns []pattern
	buffers  sync.Pool // of *[]byte, for decoded text
}

type pattern struct {
	kind string
	re   *regexp.Regexp
}

// Finding counts the values of one kind that were masked. Findings are listed in
// the order in which their kinds were first masked.
type Finding struct {
	Kind  string
	Count int
}

var builtin = sync.OnceValue(newRedactor)

// Default returns the Redactor that has the built-in rules alone.
func Default() *Redactor { return builtin() }

// maxRounds bounds the work on text built so that each mask uncovers another value.
const maxRounds = 6

// Text masks free text. When it finds nothing, it returns s itself and does not allocate.
func (r *Redactor) Text(s string) (string, []Finding) {
	return r.mask(s, false)
}

// mask scans until nothing more is found. A mask changes the context of its
// neighbours, so only a scan of the result proves that masking it changes nothing.
func (r *Redactor) mask(text string, identifier bool) (string, []Finding) {
	var found []Finding
	for range maxRounds {
		s := scanner{Redactor: r, text: text, underIDKey: identifier}
		spans := s.scan()
		if len(spans) == 0 {
			return text, found
		}
		text = replace(text, spans)
		for _, sp := range spans {
			found = addFinding(found, sp.kind, 1)
		}
	}
	return maskOf(kindSecret), addFinding(found, kindSecret, 1)
}

// Field masks a value that stands under a key of structured data. A sensitive key
// masks its whole value, unless that is blank, a boolean or a null. Under any other
// key the value is masked as by [Redactor.Text]. The key itself is not masked.
func (r *Redactor) Field(key, value string) (string, []Finding) {
	return r.field(r.classifyKey(key), value)
}

func (r *Redactor) field(t labelType, value string) (string, []Finding) {
	whole := func(v string) bool { return r.sensitive(t, v) && !r.exempt(t.kind, v) }
	if !whole(value) {
		// What is left after masking must not be sensitive under the key either, or masking twice would differ.
		if masked, found := r.mask(value, t.rule == ruleIdentifier); len(found) == 0 || !whole(masked) {
			return masked, found
		}
	}
	return maskOf(t.kind), []Finding{{t.kind, 1}}
}

// classifyKey returns what a key of structured data says of its value.
func (r *Redactor) classifyKey(key string) labelType {
	key = r.withoutMasks(key)
	end := len(strings.TrimRightFunc(key, func(r rune) bool { return r < utf8.RuneSelf && !alnum[r] }))
	if l, ok := r.labels.endingAt(key, end); ok && l.rule != ruleCue && !l.title {
		return l.labelType
	}
	l, _ := r.labels.within(key, 0, end)
	return l.labelType
}

// sensitive reports whether the key's label type alone is reason to mask the value.
func (r *Redactor) sensitive(t labelType, value string) bool {
	if t.kind == "" || isBlank(value) || t.rule == ruleName && isQualifiedName(value) {
		return false
	}
	if t.masksAnyValue() {
		return true
	}
	switch t.rule {
	case rulePassword:
		return !isPath(value) && !r.words.is(value, statusWord)
	case ruleCode, ruleNumber:
		return !t.ambiguous && count(value, digits) >= 3 && (t.kind != kindPhone || count(value, letters) <= 4)
	case ruleRandom, ruleScheme:
		return t.acceptsRandom(value) && count(value, spaces) == 0
	case ruleMaybeName:
		return isFullName(value) && (!t.ambiguous || r.words.isPersonName(value))
	case ruleMaybeAddress:
		return isPostalAddress(value)
	}
	return false
}

func addFinding(found []Finding, kind string, n int) []Finding {
	for i := range found {
		if found[i].Kind == kind {
			found[i].Count += n
			return found
		}
	}
	return append(found, Finding{kind, n})
}
