package redact

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A byteSet is a lookup table of bytes.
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
	digits       = setOf(digitChars)
	lowers       = setOf(lowerChars)
	uppers       = setOf(upperChars)
	letters      = setOf(lowerChars + upperChars)
	alnum        = setOf(alnumChars)
	hex          = setOf(digitChars + "abcdefABCDEF")
	upperDigit   = setOf(upperChars + digitChars)
	urlSafe      = setOf(alnumChars + "_-")
	dotted       = setOf(alnumChars + "_-.")
	base64Std    = setOf(alnumChars + "+/")
	base64Any    = setOf(alnumChars + "+/_-")
	tokenBytes   = setOf(alnumChars + "+/_-.=~")
	hostBytes    = setOf(alnumChars + "-.")
	wordBytes    = setOf(alnumChars + "_")
	kindBytes    = setOf(lowerChars + digitChars + "_")
	envBytes     = setOf(upperChars + digitChars + "_")
	accountBytes = setOf(alnumChars + "_-.@")
	listGap      = setOf(", \t\r\n")
	blanks       = setOf(" \t")
	spaces       = setOf(" \t\r\n\v\f")
	quotes       = setOf("\"'`")
)

// window bounds how far a rule reads before it decides. A rule that accepts may read
// further, and records where it stopped, so that no text is read twice and a scan stays linear.
const window = 200

// byteAt returns text[i], or 0 outside the text.
func byteAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// skip returns the end of the run of set's bytes that starts at i, at most window bytes on.
func skip(text string, i int, set *byteSet) int {
	return skipAll(text[:min(len(text), i+window)], i, set)
}

func skipAll(text string, i int, set *byteSet) int {
	for i < len(text) && set[text[i]] {
		i++
	}
	return i
}

// skipBack returns the start of the run of set's bytes that ends at i, at most window bytes back.
func skipBack(text string, i int, set *byteSet) int {
	for limit := max(0, i-window); i > limit && set[text[i-1]]; {
		i--
	}
	return i
}

// ahead returns up to window bytes of the text that starts at i.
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

func allIn(text string, set *byteSet) bool { return skipAll(text, 0, set) == len(text) }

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
	ascii := skip(text, i, letters)
	if byteAt(text, ascii) < utf8.RuneSelf {
		return ascii
	}
	rest := ahead(text, i)
	return i + len(rest) - len(strings.TrimLeftFunc(rest, isLetter))
}

func isLetter(r rune) bool { return 'А' <= r && r <= 'я' || unicode.IsLetter(r) }

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

// inList reports whether word is in the space-separated list, in any case.
func inList(word, list string) bool {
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

// prefixLen returns the length of the first of the prefixes that text starts with, or 0.
func prefixLen(text string, prefixes ...string) int {
	for _, p := range prefixes {
		if strings.HasPrefix(text, p) {
			return len(p)
		}
	}
	return 0
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// containsAny reports whether the text holds any of the space-separated stems.
func containsAny(text, stems string) bool {
	for stem := range strings.SplitSeq(stems, " ") {
		if strings.Contains(text, stem) {
			return true
		}
	}
	return false
}

// wordBefore returns the word that ends one space before i.
func (s *scanner) wordBefore(i int) string {
	if byteAt(s.text, i-1) != ' ' {
		return ""
	}
	start := i - 1
	for start > 0 && i-start < 40 && (alnum[s.text[start-1]] || s.text[start-1] >= utf8.RuneSelf) {
		start--
	}
	return s.text[start : i-1]
}

// nextWord returns the word that starts one space after i.
func (s *scanner) nextWord(i int) string {
	if byteAt(s.text, i) != ' ' {
		return ""
	}
	return s.text[i+1 : lettersEnd(s.text, i+1)]
}

// spaceAfter returns the position of the first white space from i on, at most window bytes on.
func (s *scanner) spaceAfter(i int) int {
	for limit := min(len(s.text), i+window); i < limit && s.text[i] > ' '; {
		i++
	}
	return i
}

// spaceBefore returns the start of the run without white space that ends at i, at most window bytes back.
func (s *scanner) spaceBefore(i int) int {
	for limit := max(0, i-window); i > limit && s.text[i-1] > ' '; {
		i--
	}
	return i
}
