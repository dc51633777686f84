package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A lexicon recognises labels by reading backwards from the end of a word. It ignores
// case and separators, so one entry serves "api key", X-Api-Key, apiKey and
// STRIPE_API_KEY, and most words are dismissed after a letter or two.
type lexicon struct {
	next  [][symbols]int32 // a trie of reversed labels; node 0 is the root
	rare  map[edge]int32   // its edges for runes that have no symbol
	terms []term           // by node
}

type edge struct {
	from int32
	r    rune
}

// A label is a term found in the text.
type label struct {
	term
	start, end int
}

const symbols = 26 + 10 + 32

// symbol numbers the Latin and Cyrillic letters, of either case, and the digits.
func symbol(r rune) int {
	switch {
	case 'a' <= r|0x20 && r|0x20 <= 'z':
		return int(r|0x20) - 'a'
	case '0' <= r && r <= '9':
		return 26 + int(r-'0')
	case 'А' <= r && r <= 'я':
		return 36 + int(r-'А')%32
	case r == 'ё' || r == 'Ё':
		return 36 + 'е' - 'а'
	}
	return -1
}

func newLexicon() *lexicon {
	x := &lexicon{next: make([][symbols]int32, 1), terms: make([]term, 1), rare: map[edge]int32{}}
	for _, entry := range vocabulary() {
		for name := range strings.FieldsSeq(entry.names) {
			x.insert(name, entry.term)
		}
	}
	return x
}

func (x *lexicon) step(node int32, r rune) int32 {
	if sym := symbol(r); sym >= 0 {
		return x.next[node][sym]
	}
	if r < utf8.RuneSelf {
		return 0
	}
	return x.rare[edge{node, unicode.ToLower(r)}]
}

// insert adds a label, and reports whether the name has anything to match.
func (x *lexicon) insert(name string, t term) bool {
	var node int32
	for name != "" {
		r, size := utf8.DecodeLastRuneInString(name)
		name = name[:len(name)-size]
		if !unicode.IsLetter(r) && symbol(r) < 0 {
			continue
		}
		child := x.step(node, r)
		if child == 0 {
			child = int32(len(x.next))
			x.next = append(x.next, [symbols]int32{})
			x.terms = append(x.terms, term{})
			if sym := symbol(r); sym >= 0 {
				x.next[node][sym] = child
			} else {
				x.rare[edge{node, unicode.ToLower(r)}] = child
			}
		}
		node = child
	}
	if node != 0 {
		x.terms[node] = t
	}
	return node != 0
}

// endingAt returns the longest label that ends at end.
func (x *lexicon) endingAt(text string, end int) (label, bool) {
	var node, best int32
	var start int
	for i, joined := end, 2; i > 0; {
		r, size := rune(text[i-1]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeLastRuneInString(text[:i])
		} else if !alnum[byte(r)] {
			// A sentence's full stop and its space do not join words.
			if joined++; joined > 2 || !joiners[byte(r)] && !oneOf(byte(r), "/:'") || joined == 2 && text[i] != byte(r) {
				break
			}
			i--
			continue
		}
		if node = x.step(node, r); node == 0 {
			break
		}
		i, joined = i-size, 0
		if t := &x.terms[node]; t.rule != ruleNone && (t.glued || startsPart(text, i)) {
			best, start = node, i
		}
	}
	if best == 0 {
		return label{}, false
	}
	return label{x.terms[best], start, end}, true
}

// startsPart reports whether a word, or a part of a camel-case name, starts at i.
func startsPart(text string, i int) bool {
	before, c := byteAt(text, i-1), text[i]
	switch {
	case before >= utf8.RuneSelf:
		r, _ := utf8.DecodeLastRuneInString(text[:i])
		return !isLetter(r) || c < utf8.RuneSelf && r > unicode.MaxLatin1
	case !letters[before]:
		return true
	}
	return uppers[c] && (lowers[before] || lowers[byteAt(text, i+1)])
}

// within finds a label at the head of a longer key, as in password2 or API_KEY_STAGING.
// The rest of the key may make it a fact about the secret, as in token_type.
func (x *lexicon) within(text string, start, end int) (label, bool) {
	if end-start > 64 {
		return label{}, false
	}
	for i := end - 1; i > start; i-- {
		if !letters[text[i-1]] || lowers[text[i]] || uppers[text[i]] && !startsPart(text, i) {
			continue
		}
		l, ok := x.endingAt(text, i)
		if !ok {
			continue
		}
		if l.kind == "" {
			break
		}
		l.end = end
		rest := strings.Trim(text[i:end], "_-. "+digitChars)
		switch {
		case rest == "" || listed(rest, variantSuffixes):
			return l, true
		case l.terse || l.rule != rulePassword && l.rule != ruleToken:
		case !listed(lastPart(rest), factSuffixes):
			l.rule = ruleWeak
			return l, true
		}
		break
	}
	return label{}, false
}

// lastPart returns the last word of a name in snake, kebab or camel case.
func lastPart(name string) string {
	i := len(name) - 1
	for i > 0 && !startsPart(name, i) {
		i--
	}
	return name[max(i, 0):]
}
