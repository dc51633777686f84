// Package redact masks secrets and personal data in prose and tool output, and
// keeps the evidence around them: status codes, error classes, hosts, key names
// and identifiers.
//
// A value is found by its context (a key, a header, a flag, a URL, a sentence in
// English or Russian) or by its shape (a vendor's token, a private key, a payment
// card), also under base64, percent-encoding and backslash escapes. It is replaced
// by a mask that names its kind, such as [masked:password].
//
// Masking takes time linear in the input, masking twice changes nothing, and
// nothing in the text can switch it off. Names in prose are not found.
package redact

import (
	"regexp"
	"sync"
)

// Redactor masks text. Make one with [New] or [Default]. It is safe for concurrent use.
type Redactor struct {
	labels   *lexicon
	shapes   *shapeIndex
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
		s := scanner{Redactor: r, text: text, identifier: identifier}
		spans := s.scan()
		if len(spans) == 0 {
			return text, found
		}
		text = replace(text, spans)
		for _, sp := range spans {
			found = tally(found, sp.kind, 1)
		}
	}
	return maskOf(kindSecret), tally(found, kindSecret, 1)
}

// Field masks a value that stands under a key of structured data. A sensitive key
// masks its whole value, unless that is blank, a boolean or a null. Under any other
// key the value is masked as by [Redactor.Text]. The key itself is not masked.
func (r *Redactor) Field(key, value string) (string, []Finding) {
	return r.field(r.termOf(key), value)
}

func (r *Redactor) field(t term, value string) (string, []Finding) {
	whole := func(v string) bool { return r.sensitive(t, v) && !r.exempt(t.kind, v) }
	if !whole(value) {
		// What is left after masking must not suit the key either, or masking twice would differ.
		if masked, found := r.mask(value, t.rule == ruleEvidence); len(found) == 0 || !whole(masked) {
			return masked, found
		}
	}
	return maskOf(t.kind), []Finding{{t.kind, 1}}
}

// termOf returns what a key of structured data says of its value.
func (r *Redactor) termOf(key string) term {
	key = r.withoutMasks(key)
	end := len(key)
	for end > 0 && key[end-1] < 0x80 && !alnum[key[end-1]] {
		end--
	}
	if l, ok := r.labels.endingAt(key, end); ok {
		return l.term
	}
	l, _ := r.labels.within(key, 0, end)
	return l.term
}

// sensitive reports whether the key's term alone is reason to mask the value.
func (r *Redactor) sensitive(t term, value string) bool {
	if t.kind == "" || blank(value) || t.rule == ruleName && qualifiedName(value) {
		return false
	}
	if t.covers() {
		return true
	}
	switch t.rule {
	case rulePassword:
		return !pathLike(value) && !r.words.is(value, state)
	case ruleCode, ruleNumber:
		return !t.terse && count(value, digits) >= 3 && (t.kind != kindPhone || count(value, letters) <= 4)
	case ruleWeak, ruleScheme:
		return t.strongEnough(value) && count(value, spaces) == 0
	case ruleMaybeName:
		return fullName(value) && (!t.terse || r.words.person(value))
	case ruleMaybeAddress:
		return postal(value)
	}
	return false
}

func tally(found []Finding, kind string, n int) []Finding {
	for i := range found {
		if found[i].Kind == kind {
			found[i].Count += n
			return found
		}
	}
	return append(found, Finding{kind, n})
}
