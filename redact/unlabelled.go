package redact

import (
	"strings"
	"unicode/utf8"
)

// unlabelledToken masks a random word that has no label and no known format. Identifiers look the
// same, so the word must have no key or noun before it, and unless it is longer than
// identifiers are, in a passage about credentials.
func (s *scanner) unlabelledToken(start int) {
	text := s.text
	before := byteAt(text, start-1)
	opens := oneOf(before, " \t\n(\"'`\x00>=") || before >= utf8.RuneSelf && hasAnySuffix(text[:start], "«", "“")
	if !opens || s.inLastSpan(start) || s.tokenEnd > start {
		return
	}
	end := skip(text, start, tokenBytes)
	if end-start < 24 || end-start == len(text) {
		return // a text of one word is usually a field, whose key says what it is
	}
	v := strings.TrimRight(text[start:end], ".")
	body := v[tokenPrefix(v):]
	prefixed := len(body) < len(v)
	switch {
	case mixedCase(body):
		if classChanges(body)*4 < len(body) {
			return // a name in camel case
		}
	case !prefixed, longestRun(body, alnum) < 26, allIn(body, hex) && !strings.Contains(v, "_") && len(body) != 32:
		return // a hash or a trace, alone or as the tag of a build
	}
	if !looksRandom(body, 20) || isObjectID(v) || hasExtension(v) || strings.Contains(strings.TrimRight(v, "="), "=") {
		return
	}
	var plain [15]byte
	encodesText := allIn(body[:20], base64Any) && isText(appendBase64(plain[:0], body[:20])) // left to the base64 rule
	if s.labelledAsID(start) || s.inBase64Block(start, end) || encodesText || !s.unnamed(start, prefixed && len(body) >= 28 || len(body) >= 40) {
		return
	}
	var long bool
	switch {
	case mixedCase(body):
		long = len(body) >= 32 && (prefixed || allIn(body, dotted) || len(body) >= 100)
	case allIn(body, hex):
		long = len(body) >= 40 && len(v)-len(body) <= 7
	default:
		long = len(body) >= 28 && allIn(body, alnum)
	}
	if long || s.aboutCredentials(text[max(0, start-80):start]) || s.aboutCredentials(text[end:min(len(text), end+80)]) {
		s.addToken(start, skipAll(text, end, tokenBytes), kindToken)
	}
}

// tokenPrefix returns the length of the short words, as in acme_live_, that v starts with.
func tokenPrefix(v string) int {
	i := 0
	for range 3 {
		end := skip(v, i, alnum)
		if end == i || end-i > 12 || !letters[v[0]] || !oneOf(byteAt(v, end), "_-") || classChanges(v[i:end]) > 2 {
			break
		}
		i = end + 1
	}
	return i
}

// unnamed reports whether no key or noun says what the word at i is. Before a word that
// is likely a token, only a noun for things that have identifiers counts.
func (s *scanner) unnamed(i int, likely bool) bool {
	text := s.text
	open := skipBack(text, i, openers)
	if hasAnySuffix(text[:open], "«", "“") {
		open = strings.LastIndexAny(text[:open], "«“")
	}
	gap := skipBack(text, open, blanks)
	if c := byteAt(text, gap-1); oneOf(c, "=:>") {
		end := skipBack(text, gap-1, quotes)
		start := skipBack(text, end, dotted)
		key := text[start:end]
		sentence := c == ':' && end == gap-1 && gap < open && (key == "" || allIn(key, lowers) && s.wordBefore(start) != "")
		return inList(key, neutralKeys) || sentence && !inList(key, idNouns)
	}
	word := s.wordBefore(open)
	switch {
	case word == "":
		return true
	case inList(word, idNouns), len(word) > 4 && strings.HasSuffix(word, "Id"), strings.HasPrefix(text[i:], "AAAA"):
		return false
	}
	verb := strings.HasSuffix(word, "ed") || hasAnySuffix(word, "ил", "ал", "ял", "ёл", "ла", "ли", "ит", "ет")
	return likely || open < i || verb || inList(word, wordsBeforeToken) || s.words.is(word, linkWord|conjunction)
}

var openers = setOf("(\"'`")

// inBase64Block reports whether text[start:end] is one line of a block of base64, such as a certificate.
func (s *scanner) inBase64Block(start, end int) bool {
	if byteAt(s.text, start-1) != '\n' || byteAt(s.text, end) != '\n' {
		return false
	}
	above := start - 1 - skipBack(s.text, start-1, base64Std)
	return above == 64 || above == 76 || strings.HasSuffix(s.text[:start], "-----\n") ||
		(end-start == 64 || end-start == 76) && skip(s.text, end+1, base64Std) > end+minBase64
}

// aboutCredentials reports whether a passage mentions credentials. The kinds in its masks do not count.
func (s *scanner) aboutCredentials(passage string) bool {
	return containsAny(s.withoutMasks(passage), credentialStems)
}

const (
	neutralKeys = "value val primary secondary current previous old new arg args argv input param stdout stderr output got"
	idNouns     = "file folder doc docs sheet spreadsheet playlist video channel deployment upload object version " +
		"session thread task item record resource tag snapshot marker cid hash address wallet host файл документ папка таблица"
	wordsBeforeToken = "with using use sent gave me us accept accepts rejects found contains holds has prints value saw try с значение"

	refusalStems    = "nvalid ncorrect expired еверный едействит тклонён истёк ключом"
	credentialStems = "401 nauthori uthenticat redential oken ecret revoke leaked rejected API " +
		"окен екрет вториз утентиф отозв отклонил"
)
