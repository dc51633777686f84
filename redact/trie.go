package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A labelTrie recognises labels by reading backwards from the end of a word. It ignores
// case and separators, so one entry serves "api key", X-Api-Key, apiKey and
// STRIPE_API_KEY, and most words are dismissed after a letter or two.
type labelTrie struct {
	next       [][symbols]int32 // a trie of reversed labels; node 0 is the root
	otherEdges map[edge]int32   // its edges for runes that have no symbol
	ascii      [256]uint8       // the symbols of ASCII letters and digits
	types      []labelType      // by node
}

type edge struct {
	from int32
	r    rune
}

// A label is a word or a key in the text that says what the value near it is.
type label struct {
	labelType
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

func newLabelTrie() *labelTrie {
	x := &labelTrie{next: make([][symbols]int32, 1), types: make([]labelType, 1), otherEdges: map[edge]int32{}}
	for _, r := range alnumChars {
		x.ascii[r] = uint8(symbol(r))
	}
	for _, entry := range builtinLabels {
		for name := range strings.FieldsSeq(entry.names) {
			x.insert(name, entry.labelType)
		}
	}
	return x
}

func (x *labelTrie) step(node int32, r rune) int32 {
	if sym := symbol(r); sym >= 0 {
		return x.next[node][sym]
	}
	if r < utf8.RuneSelf {
		return 0
	}
	return x.otherEdges[edge{node, unicode.ToLower(r)}]
}

// insert adds a label, and reports whether the name has anything to match.
func (x *labelTrie) insert(name string, t labelType) bool {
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
			x.types = append(x.types, labelType{})
			if sym := symbol(r); sym >= 0 {
				x.next[node][sym] = child
			} else {
				x.otherEdges[edge{node, unicode.ToLower(r)}] = child
			}
		}
		node = child
	}
	if node != 0 {
		x.types[node], x.next[node][final] = t, 1
	}
	return node != 0
}

// endingAt returns the longest label that ends at end.
func (x *labelTrie) endingAt(text string, end int) (label, bool) {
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
		joined = 0
		if node == 0 {
			break
		}
		if x.next[node][final] != 0 && x.types[node].mayStartAt(text, i) {
			best, start = node, i
		}
	}
	if best == 0 {
		return label{}, false
	}
	return label{x.types[best], start, end}, true
}

// mayStartAt reports whether a label of this type counts at i. A cue, a title or a program's
// name must be a whole word, so that "text" does not hide the label in password_text.
func (t *labelType) mayStartAt(text string, i int) bool {
	wholeWord := t.rule == ruleCue || t.rule == ruleNone || t.title
	return t.anySuffix || startsPart(text, i) && (!wholeWord || !urlSafe[byteAt(text, i-1)])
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
func (x *labelTrie) within(text string, start, end int) (label, bool) {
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
		last := max(0, len(rest)-1) // where the last word of the rest starts
		for last > 0 && !startsPart(rest, last) {
			last--
		}
		switch {
		case rest == "" || inList(rest, variantSuffixes):
			return l, true
		case l.ambiguous || l.rule != rulePassword && l.rule != ruleToken:
		case !inList(rest[last:], factSuffixes):
			l.rule = ruleRandom
			return l, true
		}
		break
	}
	return label{}, false
}
