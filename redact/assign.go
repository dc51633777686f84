package redact

import "strings"

// A binding is how firmly the syntax ties a value to its label. The looser it is,
// the more the value must look like a secret.
type binding uint8

const (
	adjacent  binding = iota // with password x
	linked                   // the password is x
	captioned                // password: x
	assigned                 // password=x, "password": x, --password x
)

// assignment finds the value of a label that is used as a key, in any syntax.
func (s *scanner) assignment(l label) bool {
	text := s.text
	name := skipBack(text, l.start, dotted)
	before := byteAt(text, name-1)
	if l.rule == ruleQuery && (name != l.start || before != '?' && before != '&') {
		return false
	}
	if before == '<' && oneOf(byteAt(text, l.end), "> ") || before == ':' && byteAt(text, l.end) == '>' {
		return s.element(l)
	}

	// Whatever closes the key: "password", ['password'], (password), **Password**.
	i := l.end
	for i < l.end+3 && oneOf(byteAt(text, i), "\"'`])*") {
		i++
	}
	quoted := i > l.end && quotes[text[l.end]]
	if leader := skip(text, i, dots); leader > i+2 || leader > i && byteAt(text, leader) == ':' {
		i = leader // Password.......: x
	}
	sep := skip(text, i, blanks)
	rest := ahead(text, sep)
	if n := prefixIn(rest, "===", "==", "=>", ":=", "?=", "="); n > 0 {
		at := skip(text, sep+n, blanks)
		if dump := skip(text, at, spaces); strings.HasPrefix(text[dump:], "string(") {
			at = min(len(text), s.spaceAfter(dump)+1) // PHP's var_dump
		}
		if at > sep+n && sep == i && n == 1 && s.startsPair(at) {
			return true // an empty value, and then the next key
		}
		if n > 1 && rest[1] == '=' && rest[0] == '=' && at > sep+n && wordy(text[at:skip(text, at, dotted)]) {
			return true // a comparison with a variable
		}
		return s.value(l, at, assigned)
	}
	switch {
	case prefixIn(rest, "::", "://") > 0:
		return false
	case prefixIn(rest, ":", "：") > 0:
		return s.afterColon(l, name, sep+prefixIn(rest, ":", "："), quoted)
	case s.pairedValue(l, i):
		return true
	case byteAt(text, i) == '(' && !quoted:
		return s.arguments(l, i)
	case byteAt(text, i) == ',' && quoted:
		// A pair of arguments: ("password", "x") or ["--password", "x"].
		at := skip(text, i+1, spaces)
		if at >= len(text) || text[name] != '-' && !suffixIn(text[:max(0, name-1)], "(", "(b", "[", `("`, "('") {
			return false
		}
		at = s.unwrap(at)
		if byteAt(text, name-2) == '[' && text[name] != '-' {
			return quotes[byteAt(text, at)] && generated(text[at+1:skip(text, at+1, tokenBytes)], 16) && s.value(l, at, linked)
		}
		return quotes[byteAt(text, at)] && s.value(l, at, linked)
	case byteAt(text, i) == '>' && quoted:
		return s.element(l)
	case text[name] == '-' && !alnum[before] && sep > i:
		return byteAt(text, sep) != '-' && s.value(l, sep, s.flagBinding(name))
	case l.rule == ruleName && prefixIn(rest, "|", "│") > 0 && wideRow(text, sep):
		return false // one heading among others
	case prefixIn(rest, "|", "│", "->", "→") > 0:
		return s.value(l, skip(text, sep+prefixIn(rest, "|", "│", "->", "→"), blanks), captioned)
	case sep > i+1 || byteAt(text, i) == '\t':
		return s.value(l, sep, captioned)
	}
	return false
}

// wideRow reports whether i lies in a row of more than two cells, which is no key and value.
func wideRow(text string, i int) bool {
	row := ahead(text, max(0, i-window/2))
	at := min(i, window/2)
	row = row[strings.LastIndexByte(row[:at], '\n')+1 : lineEnd(row, at)]
	return strings.Count(row, "|")+strings.Count(row, "│") > 3
}

// flagBinding tells a command line from a sentence that mentions a flag.
func (s *scanner) flagBinding(name int) binding {
	if strings.HasPrefix(s.text[name:], "--no-") || strings.HasPrefix(s.text[name:], "--ask-") {
		return adjacent
	}
	return captioned
}

func (s *scanner) afterColon(l label, name, i int, quoted bool) bool {
	text := s.text
	if strings.HasPrefix(text[i:], "** ") {
		i += 2
	}
	at := skip(text, i, blanks)
	if strings.HasSuffix(text[:name], "${") && oneOf(byteAt(text, i), "?+") {
		return true // a shell's check that the variable is set
	}
	if at == i && !quoted && (byteAt(text, name-1) == ':' && l.rule != rulePassword || l.kind == kindCookie && l.terse) {
		return true // a segment of an ARN or of a cache key
	}
	if endsLine(text, at) || oneOf(byteAt(text, at), "|>") && endsLine(text, skip(text, at+1, blockFlags)) {
		return s.nextLines(l, name, at)
	}
	if tag := skip(text, at+1, tagBytes); oneOf(text[at], "&!") && !quoted && byteAt(text, tag) == ' ' &&
		(text[at] == '&' || text[at+1] == '!') && endsLine(text, s.spaceAfter(tag+1)) {
		at = tag + 1 // a YAML anchor or tag
	}
	// A declaration with a type: password: str = "x".
	if typeEnd := skip(text, at+prefixIn(text[at:], "&"), letters); typeEnd > at && strings.HasPrefix(text[typeEnd:], " = ") {
		return s.value(l, typeEnd+len(" = "), assigned)
	}
	if quoted {
		return s.value(l, at, assigned)
	}
	return s.value(l, at, captioned)
}

var (
	blockFlags = setOf("+-")
	tagBytes   = setOf(lowerChars + "!_-")
)

// nextLines finds a value that stands under its key: a YAML block or list, or one line.
func (s *scanner) nextLines(l label, name, at int) bool {
	text := s.text
	if at < s.blockEnd {
		return true
	}
	block := oneOf(byteAt(text, at), "|>")
	indent := name - skipBack(text, name, blanks)
	found := false
	for end := lineEnd(text, at); end < len(text); {
		start := skipAll(text, end+1, blanks)
		deeper := start-(end+1) > indent
		switch {
		case block && deeper && l.rule <= ruleToken:
			end = lineEnd(text, start)
			found = s.add(start, start+len(strings.TrimRight(text[start:end], "\r ")), l.kind)
		case strings.HasPrefix(text[start:], "- ") && !s.startsPair(start+2):
			end = lineEnd(text, start)
			found = s.value(l, start+2, linked) || found
		case !found && strings.HasPrefix(text[start:], "value:"):
			return s.value(l, skip(text, start+len("value:"), blanks), captioned)
		case deeper && listed(text[name:l.end], "secrets passwords tokens credentials") && s.startsPair(start):
			end = lineEnd(text, start)
			found = s.entry(l, start) || found
		default:
			return found || !s.startsPair(start) && endsLine(text, s.bareEnd(l, start, window)) && s.value(l, start, linked)
		}
		s.blockEnd = end
	}
	return found
}

// entry masks the value of the pair at i, in a map of secrets by name, if it looks like one.
func (s *scanner) entry(l label, i int) bool {
	key := skip(s.text, i, dotted)
	start := skip(s.text, key+1, keyCloser)
	end := s.bareEnd(l, start, window)
	v := s.text[start:end]
	return s.termOf(s.text[i:key]).rule == ruleNone && (strongPassword(v) || generated(v, 20)) && s.add(start, end, l.kind)
}

// startsSetting reports whether a setting of a connection string, whose name may be several words, starts at i.
func (s *scanner) startsSetting(i int) bool {
	end := skip(s.text, i, settingBytes)
	return uppers[byteAt(s.text, i)] && end-i < 32 && byteAt(s.text, end) == '=' && letters[s.text[end-1]]
}

var settingBytes = setOf(lowerChars + upperChars + " ")

// startsPair reports whether a key and its separator stand at i.
func (s *scanner) startsPair(i int) bool {
	end := skip(s.text, i, dotted)
	if end == i || end-i > 32 || !letters[s.text[i]] {
		return false
	}
	next := byteAt(s.text, end+1)
	switch byteAt(s.text, end) {
	case '=':
		return next != '=' && (end-i < 16 || next > ' ')
	case ':':
		return next <= ' '
	}
	return false
}

// element masks the content of an XML element that the label names.
func (s *scanner) element(l label) bool {
	n := strings.IndexByte(ahead(s.text, l.end), '>')
	if n < 0 {
		return false
	}
	start := skip(s.text, l.end+n+1, spaces)
	closer := "</"
	if open := prefixIn(s.text[start:], "<![CDATA["); open > 0 {
		start, closer = start+open, "]]>"
	} else if byteAt(s.text, start) == '<' {
		return false
	}
	size := strings.Index(ahead(s.text, start), closer)
	if size < 0 {
		return n == 0 && start == l.end+1 && s.value(l, start, captioned)
	}
	return s.enclosed(l, start, skipBack(s.text, start+size, spaces), assigned)
}

// pairedValue handles a label that is itself a value, and names its sibling:
// {"name": "DB_PASSWORD", "value": "x"}, key="ApiKey" value="x", <key>Token</key><string>x.
func (s *scanner) pairedValue(l label, i int) bool {
	text := s.text
	if l.rule > ruleCookie {
		return false
	}
	for _, tag := range [...]string{"</key>", "</name>", "</td>", "</th>"} {
		if strings.HasPrefix(text[i:], tag) {
			l.end = i + len(tag)
			return s.element(l)
		}
	}
	if n := prefixIn(text[i:], "\n\n", "\r\n\r\n"); n > 0 && strings.HasSuffix(text[:skipBack(text, l.start, dotted)], ` name="`) {
		return s.value(l, i+n, assigned) // a part of a multipart form
	}
	if tag := ahead(text, i); i > l.end && strings.HasPrefix(tag[strings.IndexByte(tag, '>')+1:], "<value>") {
		l.end = i + strings.IndexByte(tag, '>') + 1
		return s.element(l)
	}
	if i > l.end && strings.HasPrefix(text[i:], " {") { // a Terraform variable
		block, _, _ := strings.Cut(ahead(text, i), "}")
		if n := strings.Index(block, " default "); n >= 0 {
			return s.value(l, skip(text, i+n+len(" default "), equalsGap), assigned)
		}
	}
	if n := prefixIn(text[i:], ".send_keys(", ".sendKeys(", ".fill(", ".type("); n > 0 {
		return quotes[byteAt(text, i+n)] && s.value(l, i+n, captioned) // a field of a form in a browser
	}
	start := skip(text, i, pairGap)
	end := skip(text, start, letters)
	typed := text[start:end] == "text" && i > l.end && l.rule == rulePassword
	if start == i || !typed && !hasSuffixFold(text[start:end], "value") {
		return false
	}
	sep := skip(text, end, keyCloser)
	return oneOf(byteAt(text, sep), ":=") && s.value(l, skip(text, sep+1, blanks), assigned)
}

var (
	pairGap   = setOf(" \t\r\n,\"'-")
	keyCloser = setOf(" \"'")
	equalsGap = setOf(" =")
	dots      = setOf(".")
)

// arguments masks the last string in the brackets that open at i: setPassword("x"),
// auth=("user", "x").
func (s *scanner) arguments(l label, i int) bool {
	if l.rule > ruleWeak && l.rule != ruleLogin || l.terse {
		return false
	}
	start, end, n := 0, 0, 0
	at := i + 1
	if name := skip(s.text, at, dotted); name > at && byteAt(s.text, name) == ',' {
		at = skip(s.text, name, listGap) // a variable comes first
	}
	for ; n < 3 && quotes[byteAt(s.text, at)]; n++ {
		closed := strings.IndexByte(ahead(s.text, at+1), s.text[at])
		if closed < 0 {
			return false
		}
		if n == 2 && (s.masked(s.text[start:end]) || unmistakable(s.text[start:end])) && wordy(s.text[at+1:at+1+closed]) {
			break // a domain comes last
		}
		start, end = at+1, at+1+closed
		at = skip(s.text, end+1, listGap)
	}
	if n >= 2 {
		l.kind, l.rule = kindPassword, rulePassword
	}
	return n > 0 && l.rule != ruleLogin && !suffixIn(s.text[:l.start], "get", "get_", "Get", "read", "read_") && s.enclosed(l, start, end, captioned)
}

var listGap = setOf(", \t\r\n")
