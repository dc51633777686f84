package redact

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// value masks the value that starts at i, if the label accepts it. It reports whether
// the search for the label's value is over.
func (s *scanner) value(l label, i int, b binding) bool {
	text := s.text
	if i >= len(text) {
		return false
	}
	if s.inLastSpan(i) && s.inLastSpan(i+1) && !quotes[text[i]] {
		return true
	}
	if text[i] == '\\' && oneOf(byteAt(text, i+1), "\\\"'nu") {
		return true // left to the scan of the decoded text
	}
	if b >= byColon && l.custom && s.customValue(l, i, b) {
		return true
	}
	i = s.unwrap(i)
	if b >= byColon {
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
		if !s.delimitedValue(l, start, end, b) {
			return false
		}
		// A planned change shows the new value too: "old" -> "new".
		if arrow := prefixLen(text[min(end+1, len(text)):], " -> ", " => "); arrow > 0 {
			if start, end, ok = quoted(s.text, end+1+arrow); ok {
				s.delimitedValue(l, start, end, b)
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
	return s.unquotedValue(l, i, b)
}

// unwrap steps over what code puts before a string: b"x", <<"x">>, Some("x"), SecretStr('x').
func (s *scanner) unwrap(i int) int {
	end := skip(s.text, i, wrapperBytes)
	if quotes[byteAt(s.text, end)] && inList(s.text[i:end], "b u r f n @ << Some( Secret( SecretStr( String( str(") {
		return end
	}
	return i
}

func (s *scanner) list(l label, i int) bool {
	for i >= s.blockEnd && quotes[byteAt(s.text, i)] {
		start, end, _ := quoted(s.text, i)
		s.delimitedValue(l, start, end, byColon)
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
		secret := l.rule <= ruleToken && inList(key, "value plaintext current new old access refresh")
		if secret || l.rule == ruleNumber && inList(key, "series number no value") {
			s.delimitedValue(l, min(start, end), min(end, len(s.text)), byAssignment)
		}
		i = skip(s.text, end+1, listGap)
	}
	return true
}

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

// delimitedValue tries to mask a value with delimiters: a string, an element or a cell.
func (s *scanner) delimitedValue(l label, start, end int, b binding) bool {
	if start >= end {
		return b >= byColon
	}
	if l.rule == ruleRandom && s.text[start] == ' ' && end > start+1 {
		start++ // errors quote a header that was refused for its leading space
	}
	v := s.text[start:end]
	surname := l.rule == ruleName && uppers[v[0]]
	switch {
	case s.masked(v):
		return true
	case isBlank(v), isPlaceholder(v), s.words.is(v, statusWord) && !surname:
		return b >= byColon
	case prefixLen(v, " +", " %", ", ", ") ", "; ") > 0, v[0] == ' ' && b < byAssignment, len(v) < 3 && oneOf(v[0], ",;)]}"):
		return false // the quote did not open a string, but closed one that ends with the label
	case l.rule == ruleAuthorization:
		return s.authorization(start, end, b)
	case l.rule == ruleCookie:
		return s.cookies(start, end)
	}
	return s.acceptsDelimited(l, start, end, b) && s.add(start, end, l.kind)
}

func (s *scanner) acceptsDelimited(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	switch l.rule {
	case rulePassword:
		if b == byAssignment && !l.ambiguous {
			return l.custom || !strings.Contains(v, " ") || !s.words.isMessage(v)
		}
		return !s.describesValue(v) && (b >= byColon || !l.ambiguous || likelyPassword(v) || hasSuffixFold(s.text[:l.end], " by"))
	case ruleToken:
		if b == byAssignment {
			return !s.words.isMessage(v) && !isPath(v) && !isSmallNumber(v) && !s.isResourceName(l, v)
		}
		return count(v, spaces) == 0 && s.isToken(l, v, b) || b == byColon && !s.singleWordLabel(l) && !s.describesValue(v)
	case ruleQuery:
		return looksRandom(v, 12)
	case ruleMaybeName:
		return b >= byColon && (s.sensitive(l.labelType, v) || s.beforePersonalField(start, end))
	case ruleName, ruleAddress:
		return b >= byColon && s.sensitive(l.labelType, v)
	}
	return (b >= byColon || count(v, digits) >= 3) && s.sensitive(l.labelType, v) && !s.isRecordKey(l, v, end+1)
}

// unquotedValue tries to mask a value that has no quotes around it.
func (s *scanner) unquotedValue(l label, i int, b binding) bool {
	text := s.text
	end := s.unquotedEnd(l, i, window)
	v := text[i:end]
	word := skip(v, 0, letters)
	switch {
	case s.masked(v), b >= byColon && s.isVariable(l, i, end):
		return true
	case isBlank(v), s.placeholderAt(i, end), isReference(v), s.words.is(v, statusWord):
		return b == byAssignment
	case strings.HasPrefix(v[word:], "%20") && inList(v[:word], schemes):
		return true // left to the scan of the decoded text
	case byteAt(text, end) == ' ' && inList(v, schemes):
		return s.authorization(i, len(text), b)
	case l.kind == kindSignature && s.startsPair(i):
		return s.authParameters(i, len(text))
	case !s.maskWithSuffix(i) && !s.acceptsUnquoted(l, i, end, b):
		return false
	}
	if end >= i+window-utf8.UTFMax {
		end = s.unquotedEnd(l, i, len(text))
	}
	if l.rule == rulePassword && b >= byVerb && isWords(v) {
		end = s.phraseEnd(end)
	}
	if user, password, _ := strings.Cut(v, ":"); password != "" && hasPrefixFold(text[l.start:], "cred") && isWords(user) {
		i += len(user) + 1
	}
	return s.add(i, end, l.kind)
}

func (s *scanner) acceptsUnquoted(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	switch {
	case l.rule == rulePassword:
		return s.isPassword(l, start, end, b)
	case l.rule == ruleToken:
		return s.isToken(l, v, b) || s.wordAsToken(l, start, end, b)
	case l.rule == ruleQuery:
		return looksRandom(v, 12)
	case s.text[l.start:l.end] == "AUTH" && likelyPassword(v):
		return true // REDIS_AUTH=x
	case !l.ambiguous:
		return l.acceptsRandom(v)
	case isUUID(v):
		return b >= byColon && hasAnySuffix(s.text[:l.end], "_KEY", "?key", "&key")
	case !l.acceptsRandom(v), s.isRecordKey(l, v, end):
		return false
	}
	around := s.text[max(0, l.start-60):min(len(s.text), end+60)]
	return b >= byColon || mixedCase(v) || l.kind == kindSecret && (s.aboutCredentials(around) || containsAny(around, refusalStems))
}

var bracketed = regexp.MustCompile(`^(?:<.*?>|\(.*?\)|\[.*?\]|[$#]?\{.*?\}+)\B`)

// placeholderAt reports whether the word text[start:end], or the brackets that it opens, stand in for a value.
func (s *scanner) placeholderAt(start, end int) bool {
	return isPlaceholder(s.text[start:end]) || oneOf(byteAt(s.text, start), "<([{$#") && isPlaceholder(bracketed.FindString(ahead(s.text, start)))
}

// unquotedEnd returns where an unquoted value ends. A password may hold any punctuation,
// so punctuation ends it only before another key or string.
func (s *scanner) unquotedEnd(l label, start, limit int) int {
	text := s.text[:min(len(s.text), start+limit)]
	anyPunctuation := l.rule == rulePassword || l.kind == kindSecret && !l.ambiguous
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
			quotes[c] && (!anyPunctuation || !alnum[next]),
			c == '\\' && oneOf(next, "nrt\\\"'"),
			c == '<' && (next == '/' || !anyPunctuation && end > start),
			c >= utf8.RuneSelf && prefixLen(text[end:], "»", "”", "’", "—", "…", "\u00a0", "，", "。", "│") > 0,
			oneOf(c, "&;,|") && (!anyPunctuation || quotes[next] || s.startsPair(end+1)),
			c == ';' && s.startsSetting(end+1),
			strings.HasPrefix(text[end:], "&amp;"),
			c == '@' && s.authorityEnd == end+1:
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
		if !whole || n == 0 && uppers[word[0]] || s.words.is(word, connective|statusWord) {
			break
		}
		at = next
	}
	if s.words.isMessage(strings.TrimSpace(s.text[end:at])) || strings.Count(s.text[end:at], " ") < 2 && !endsLine(s.text, at) {
		return end
	}
	return at
}
