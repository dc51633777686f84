package redact

import (
	"strings"
	"unicode/utf8"
)

// value masks the value that starts at i, if it suits the label. It reports whether
// the label is settled.
func (s *scanner) value(l label, i int, b binding) bool {
	text := s.text
	if i >= len(text) {
		return false
	}
	if s.taken(i) && s.taken(i+1) && !quotes[text[i]] {
		return true
	}
	if text[i] == '\\' && oneOf(byteAt(text, i+1), "\\\"'nu") {
		return true // the scan of the decoded text reads this
	}
	if b >= captioned && l.own && s.ownValue(l, i, b) {
		return true
	}
	i = s.unwrap(i)
	if b >= captioned {
		if text[i] == '(' && quotes[byteAt(text, i+1)] {
			return s.arguments(l, i)
		}
		first := skip(text, i+1, spaces)
		if text[i] == '[' && quotes[byteAt(text, first)] {
			return s.list(l, first)
		}
		if text[i] == '{' && quotes[byteAt(text, first)] {
			return s.members(l, first)
		}
	}
	if start, end, ok := quoted(s.text, i); ok {
		if !s.enclosed(l, start, end, b) {
			return false
		}
		// A planned change shows the new value too: "old" -> "new".
		if arrow := prefixIn(text[min(end+1, len(text)):], " -> ", " => "); arrow > 0 {
			if start, end, ok = quoted(s.text, end+1+arrow); ok {
				s.enclosed(l, start, end, b)
			}
		}
		return true
	}
	switch l.rule {
	case ruleAuthorization:
		return s.authorization(i, len(text), b)
	case ruleCookie:
		return s.cookies(i, len(text))
	case ruleCode, ruleNumber, ruleName, ruleMaybeName, ruleAddress, ruleMaybeAddress, ruleDate:
		return s.personal(l, i, b)
	}
	return s.bare(l, i, b)
}

// unwrap steps over what code puts before a string: b"x", Some("x"), SecretStr('x').
func (s *scanner) unwrap(i int) int {
	end := skip(s.text, i, letters)
	switch c := byteAt(s.text, end); {
	case end == i+1 && quotes[c] && oneOf(s.text[i], "bBurfN"), end == i && c == '@' && byteAt(s.text, i+1) == '"':
		return i + 1
	case strings.HasPrefix(s.text[i:], `<<"`): // Erlang
		return i + 2
	case c == '(' && quotes[byteAt(s.text, end+1)] && listed(s.text[i:end], "Some Secret SecretStr String str"):
		return end + 1
	}
	return i
}

func (s *scanner) list(l label, i int) bool {
	for i >= s.blockEnd && quotes[byteAt(s.text, i)] {
		start, end, _ := quoted(s.text, i)
		s.enclosed(l, start, end, captioned)
		s.blockEnd = end
		i = skip(s.text, end+1, listGap)
	}
	return true
}

// members masks what an object under a sensitive key holds: {"value": "x"}, or the parts of a number.
func (s *scanner) members(l label, i int) bool {
	for n := 0; n < 6 && quotes[byteAt(s.text, i)]; n++ {
		key := s.text[i+1 : skip(s.text, i+1, urlSafe)]
		at := skip(s.text, i+len(key)+2, memberGap)
		start, end, inQuotes := quoted(s.text, at)
		if !inQuotes {
			start, end = at, skip(s.text, at, alnum)
		}
		if listed(key, "value plaintext current new old access refresh") && l.rule <= ruleToken || l.rule == ruleNumber && listed(key, "series number no value") {
			s.enclosed(l, min(start, end), min(end, len(s.text)), assigned)
		}
		i = skip(s.text, end+1, listGap)
	}
	return true
}

var memberGap = setOf(": ")

// quoted returns the content of the string that opens at i. A string that was cut
// short ends with its line.
func quoted(text string, i int) (start, end int, ok bool) {
	q := byteAt(text, i)
	if q >= utf8.RuneSelf {
		for _, pair := range [...][2]string{{"«", "»"}, {"“", "”"}, {"‘", "’"}, {"„", "“"}} {
			if strings.HasPrefix(text[i:], pair[0]) {
				start = i + len(pair[0])
				n := strings.Index(ahead(text, start), pair[1])
				return start, start + n, n >= 0
			}
		}
	}
	if !quotes[q] {
		return 0, 0, false
	}
	if byteAt(text, i+1) == q && byteAt(text, i+2) == q {
		i += 2
	}
	for end = i + 1; end < len(text) && text[end] != '\n'; end++ {
		switch next := byteAt(text, end+1); {
		case text[end] == '\\' && (next == q || next == '\\'), text[end] == q && next == q && alnum[byteAt(text, end+2)]:
			end++
		case text[end] == q:
			return i + 1, end, true
		}
	}
	if n := strings.Index(text[i:end], `\"`); n > 0 && q != '"' {
		end = i + n // the end of a JSON string that is nested in another
	}
	return i + 1, end, true
}

// enclosed judges a value whose ends the syntax gives: a string, an element or a cell.
func (s *scanner) enclosed(l label, start, end int, b binding) bool {
	if start >= end {
		return b >= captioned
	}
	if l.rule == ruleWeak && s.text[start] == ' ' && end > start+1 {
		start++ // errors quote a header that was refused for its leading space
	}
	v := s.text[start:end]
	surname := l.rule == ruleName && uppers[v[0]]
	switch {
	case s.masked(v):
		return true
	case blank(v), placeholder(v), s.words.is(v, state) && !surname:
		return b >= captioned
	case prefixIn(v, " +", " %", ", ", ") ", "; ") > 0, v[0] == ' ' && b < assigned, len(v) < 3 && oneOf(v[0], ",;)]}"):
		return false // the quote did not open a string, but closed one that ends with the label
	case l.rule == ruleAuthorization:
		return s.authorization(start, end, b)
	case l.rule == ruleCookie:
		return s.cookies(start, end)
	}
	return s.suitsEnclosed(l, start, end, b) && s.add(start, end, l.kind)
}

func (s *scanner) suitsEnclosed(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	switch l.rule {
	case rulePassword:
		if b == assigned && !l.terse {
			return l.own || !strings.Contains(v, " ") || !s.words.message(v)
		}
		return !s.about(v) && (b >= captioned || !l.terse || unmistakable(v) || hasSuffixFold(s.text[:l.end], " by"))
	case ruleToken:
		if b == assigned {
			return !s.words.message(v) && !pathLike(v) && !smallNumber(v) && !s.resourceName(l, v)
		}
		return count(v, spaces) == 0 && s.tokenLike(l, v, b) || b == captioned && !s.bareLabel(l) && !s.about(v)
	case ruleQuery:
		return generated(v, 12)
	case ruleMaybeName:
		return b >= captioned && (s.sensitive(l.term, v) || s.amongPersonal(start, end))
	case ruleName, ruleAddress:
		return b >= captioned && s.sensitive(l.term, v)
	}
	return (b >= captioned || count(v, digits) >= 3) && s.sensitive(l.term, v) && !s.recordKey(l, v, end+1)
}

// bare judges a value that has no quotes around it.
func (s *scanner) bare(l label, i int, b binding) bool {
	text := s.text
	end := s.bareEnd(l, i, window)
	v := text[i:end]
	word := skip(v, 0, letters)
	switch {
	case s.masked(v), b >= captioned && s.variable(l, i, end):
		return true
	case blank(v), s.placeholderAt(i, end), reference(v), s.words.is(v, state):
		return b == assigned
	case strings.HasPrefix(v[word:], "%20") && listed(v[:word], schemes):
		return true // the scan of the decoded text reads this
	case byteAt(text, end) == ' ' && listed(v, schemes):
		return s.authorization(i, len(text), b)
	case l.kind == kindSignature && s.startsPair(i):
		return s.authParameters(i, len(text))
	case !s.forged(i) && !s.suitsBare(l, i, end, b):
		return false
	}
	if end >= i+window-utf8.UTFMax {
		end = s.bareEnd(l, i, len(text))
	}
	if l.rule == rulePassword && b >= linked && wordy(v) {
		end = s.phraseEnd(end)
	}
	if user, password, _ := strings.Cut(v, ":"); password != "" && hasPrefixFold(text[l.start:], "cred") && wordy(user) {
		i += len(user) + 1
	}
	return s.add(i, end, l.kind)
}

func (s *scanner) suitsBare(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	switch {
	case l.rule == rulePassword:
		return s.password(l, start, end, b)
	case l.rule == ruleToken:
		return s.tokenLike(l, v, b) || s.wordAsToken(l, start, end, b)
	case l.rule == ruleQuery:
		return generated(v, 12)
	case s.text[l.start:l.end] == "AUTH" && unmistakable(v):
		return true // REDIS_AUTH=x
	case !l.terse:
		return l.strongEnough(v)
	case uuid(v):
		return b >= captioned && strings.HasSuffix(s.text[:l.end], "_KEY")
	case !l.strongEnough(v), s.recordKey(l, v, end):
		return false
	}
	around := s.text[max(0, l.start-60):min(len(s.text), end+60)]
	return b >= captioned || mixedCase(v) || l.kind == kindSecret && (s.aboutCredentials(around) || mentions(around, refusalStems))
}

// placeholderAt reports whether the word text[start:end], or the brackets it opens, stand in for a value.
func (s *scanner) placeholderAt(start, end int) bool {
	return start < end && (placeholder(s.text[start:end]) || placeholder(s.text[start:start+s.bracketed(start)]))
}

// bracketed returns the length of the placeholder in brackets at i, which may hold spaces.
func (s *scanner) bracketed(i int) int {
	n := strings.IndexByte("<([{$#", s.text[i])
	if n < 0 {
		return 0
	}
	rest := ahead(s.text, i)
	end := strings.IndexByte(rest, ">)]}}}"[n]) + 1
	if end = skip(rest, end, closingBrace); alnum[byteAt(rest, end)] {
		return 0
	}
	return end
}

var closingBrace = setOf("}")

// bareEnd returns where an unquoted value ends. A password may hold any punctuation,
// so a mark ends it only when what follows reads as the next thing.
func (s *scanner) bareEnd(l label, start, limit int) int {
	text := s.text[:min(len(s.text), start+limit)]
	loose := l.rule == rulePassword || l.kind == kindSecret && !l.terse
	end := start
scan:
	for ; end < len(text); end++ {
		c := text[end]
		if dotted[c] || c >= utf8.RuneSelf && c != 0xc2 && c < 0xe2 {
			continue
		}
		next := byteAt(text, end+1)
		switch {
		case c <= ' ',
			quotes[c] && (!loose || !alnum[next]),
			c == '\\' && oneOf(next, "nrt\\\"'"),
			c == '<' && (next == '/' || !loose && end > start),
			c >= utf8.RuneSelf && prefixIn(text[end:], "»", "”", "’", "—", "…", "\u00a0", "，", "。", "│") > 0,
			oneOf(c, "&;,|") && (!loose || quotes[next] || s.startsPair(end+1) || c == ';' && s.startsSetting(end+1) || strings.HasPrefix(text[end:], "&amp;")):
			break scan
		case c == '@' && s.authorityEnd == end+1:
			break scan
		}
	}
	for end > start {
		c := text[end-1]
		n := strings.IndexByte(")]}>", c)
		unopened := n >= 0 && (!oneOf("([{<"[n], ahead(text[:end], start)) || c == ']' && strings.HasSuffix(text[:end-1], "]"))
		if !unopened && !oneOf(c, ".,;:") {
			break
		}
		end--
	}
	return end
}

// phraseEnd extends a password of plain words over the further words of a passphrase.
func (s *scanner) phraseEnd(end int) int {
	at := end
	for n := 0; n < 24 && byteAt(s.text, at) == ' '; n++ {
		next := lettersEnd(s.text, at+1)
		word := s.text[at+1 : next]
		whole := word != "" && (byteAt(s.text, next) <= ' ' || oneOf(s.text[next], ".,;)\"'"))
		if !whole || n == 0 && uppers[word[0]] || s.words.is(word, glue|state) {
			break
		}
		at = next
	}
	if s.words.message(strings.TrimSpace(s.text[end:at])) || strings.Count(s.text[end:at], " ") < 2 && !endsLine(s.text, at) {
		return end
	}
	return at
}
