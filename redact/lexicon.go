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
	ascii [256]uint8       // the symbols of ASCII letters and digits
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

const (
	final   = 26 + 10 + 32 // the slot after the symbols, set in a node that ends a label
	symbols = final + 1
)

var labelJoiners = setOf(" _-./:'")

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
	for _, r := range alnumChars {
		x.ascii[r] = uint8(symbol(r))
	}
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
		x.terms[node], x.next[node][final] = t, 1
	}
	return node != 0
}

// endingAt returns the longest label that ends at end.
func (x *lexicon) endingAt(text string, end int) (label, bool) {
	var node, best int32
	var start int
	for i, joined := end, 2; i > 0; {
		switch c := text[i-1]; {
		case alnum[c]:
			node, i = x.next[node][x.ascii[c]], i-1
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeLastRuneInString(text[:i])
			node, i = x.step(node, r), i-size
		case labelJoiners[c] && (joined == 0 || joined == 1 && text[i] == c):
			// One separator joins words, or a doubled one. A full stop and its space do not.
			i, joined = i-1, joined+1
			continue
		default:
			node = 0
		}
		if joined = 0; node == 0 {
			break
		}
		if x.next[node][final] != 0 && (x.terms[node].glued || startsPart(text, i)) {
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
	case !letters[before], before == 'D' && byteAt(text, i-2) == '-': // a Java property: -Dapi.key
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
