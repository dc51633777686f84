package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A byteSet answers "is this byte one of these" with one load.
type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

const (
	digitChars = "0123456789"
	lowerChars = "abcdefghijklmnopqrstuvwxyz"
	upperChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnumChars = digitChars + lowerChars + upperChars
)

// The sets are never written after they are made.
var (
	digits     = setOf(digitChars)
	lowers     = setOf(lowerChars)
	uppers     = setOf(upperChars)
	letters    = setOf(lowerChars + upperChars)
	alnum      = setOf(alnumChars)
	hex        = setOf(digitChars + "abcdefABCDEF")
	upperDigit = setOf(upperChars + digitChars)
	urlSafe    = setOf(alnumChars + "_-")
	dotted     = setOf(alnumChars + "_-.")
	base64Std  = setOf(alnumChars + "+/")
	base64Any  = setOf(alnumChars + "+/_-")
	tokenBytes = setOf(alnumChars + "+/_-.=~")
	hostBytes  = setOf(alnumChars + "-.")
	kindBytes  = setOf(lowerChars + digitChars + "_")
	envBytes   = setOf(upperChars + digitChars + "_")
	blanks     = setOf(" \t")
	spaces     = setOf(" \t\r\n\v\f")
	quotes     = setOf("\"'`")
)

// window bounds how far a rule reads before it decides. A rule that accepts may read
// on, and leaves a mark so that no other reads the same text: that keeps a scan linear.
const window = 200

// byteAt returns text[i], or 0 outside the text.
func byteAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// skip returns the end of the run of set's bytes that starts at i, a window on at most.
func skip(text string, i int, set *byteSet) int {
	return skipAll(text[:min(len(text), i+window)], i, set)
}

func skipAll(text string, i int, set *byteSet) int {
	for i < len(text) && set[text[i]] {
		i++
	}
	return i
}

// skipBack returns the start of the run of set's bytes that ends at i, a window back at most.
func skipBack(text string, i int, set *byteSet) int {
	for limit := max(0, i-window); i > limit && set[text[i-1]]; {
		i--
	}
	return i
}

// ahead returns the window of text that starts at i.
func ahead(text string, i int) string {
	return text[min(i, len(text)):min(len(text), i+window)]
}

func count(text string, set *byteSet) int {
	n := 0
	for i := range len(text) {
		if set[text[i]] {
			n++
		}
	}
	return n
}

func only(text string, set *byteSet) bool { return skipAll(text, 0, set) == len(text) }

func oneOf(c byte, chars string) bool { return strings.IndexByte(chars, c) >= 0 }

func lineEnd(text string, i int) int {
	if n := strings.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(text)
}

// endsLine reports whether only blanks stand between i and the end of its line.
func endsLine(text string, i int) bool {
	i = skip(text, i, blanks)
	return i >= len(text) || text[i] == '\n' || text[i] == '\r'
}

// lettersEnd returns the end of the run of letters, of any script, that starts at i.
func lettersEnd(text string, i int) int {
	for n, r := range ahead(text, i) {
		if !isLetter(r) {
			return i + n
		}
	}
	return i + len(ahead(text, i))
}

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return letters[byte(r)]
	}
	return 'А' <= r && r <= 'я' || unicode.IsLetter(r)
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

// listed reports whether word is in the space-separated list, in any case.
func listed(word, list string) bool {
	for start := 0; start+len(word) <= len(list) && word != ""; start++ {
		end := start + len(word)
		if (end == len(list) || list[end] == ' ') && strings.EqualFold(word, list[start:end]) && !strings.Contains(word, " ") {
			return true
		}
		for start < len(list) && list[start] != ' ' {
			start++
		}
	}
	return false
}

// prefixIn returns the length of the first of the prefixes that text starts with, or 0.
func prefixIn(text string, prefixes ...string) int {
	for _, p := range prefixes {
		if strings.HasPrefix(text, p) {
			return len(p)
		}
	}
	return 0
}

func suffixIn(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}

// mentions reports whether the text holds any of the space-separated stems.
func mentions(text, stems string) bool {
	for stem := range strings.SplitSeq(stems, " ") {
		if strings.Contains(text, stem) {
			return true
		}
	}
	return false
}
