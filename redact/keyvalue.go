package redact

import (
	"regexp"
	"strings"
)

// A binding is the syntax that joins a label to its value, from weakest to strongest. The weaker it is,
// the more the value must look like a secret.
type binding uint8

const (
	bySpace      binding = iota // with password x
	byVerb                      // the password is x
	byColon                     // password: x, --password x
	byAssignment                // password=x, "password": x
)

// assignment finds the value of a label that is used as a key, in any syntax.
func (s *scanner) assignment(l label) bool {
	text := s.text
	name := skipBack(text, l.start, dotted)
	before := byteAt(text, name-1)
	if l.rule == ruleQuery && (name != l.start || before != '?' && before != '&') {
		return false
	}
	if byteAt(text, skipBack(text, name, namespaceBytes)-1) == '<' && oneOf(byteAt(text, l.end), "> ") {
		return s.element(l)
	}

	// Whatever closes the key: "password", ['password'], (password), **Password**.
	i := l.end
	for i < l.end+3 && oneOf(byteAt(text, i), "\"'`])*") {
		i++
	}
	i += prefixLen(text[i:], ">>") // an Erlang binary
	inQuotes := i > l.end && quotes[text[l.end]]
	if leader := skip(text, i, dots); leader > i+2 || leader > i && byteAt(text, leader) == ':' {
		i = leader // Password.......: x
	}
	sep := skip(text, i, blanks)
	rest := ahead(text, sep)
	if n := prefixLen(rest, "===", "==", "!==", "!=", "=>", ":=", "?=", "="); n > 0 {
		at := skip(text, sep+n, blanks)
		if dump := skip(text, at, spaces); strings.HasPrefix(text[dump:], "string(") {
			at = min(len(text), s.spaceAfter(dump)+1) // PHP's var_dump
		}
		if at > sep+n && sep == i && n == 1 && s.startsPair(at) {
			return true // an empty value, and then the next key
		}
		comparison := prefixLen(rest, "==", "!=") > 0 && at > sep+n && isWords(text[at:skip(text, at, dotted)])
		if comparison || strings.HasPrefix(text[l.end:], ") =>") {
			return true // code, in which the label is a variable
		}
		return s.value(l, at, byAssignment)
	}
	switch {
	case prefixLen(rest, "::", "://") > 0:
		return false
	case prefixLen(rest, ":", "：") > 0:
		return s.afterColon(l, name, sep+prefixLen(rest, ":", "："), inQuotes)
	case s.pairedValue(l):
		return true
	case byteAt(text, i) == '(' && !inQuotes:
		return s.arguments(l, i)
	case byteAt(text, i) == ',':
		return s.tupleValue(l, name, skip(text, i+1, spaces), inQuotes)
	case byteAt(text, i) == '>' && inQuotes:
		return hasAnySuffix(text[:max(0, name-1)], " name=", " key=", " id=", " type=") && s.element(l)
	case text[name] == '-' && !alnum[before] && sep > i:
		if prefixLen(text[name:], "--no-", "--ask-") > 0 {
			return false // a switch, which takes no value
		}
		return byteAt(text, sep) != '-' && s.value(l, sep, byColon)
	case (l.rule == ruleName || l.ambiguous) && prefixLen(rest, "|", "│") > 0 && wideRow(text, sep):
		return false // one column title among others
	case byteAt(text, i) == '|' && l.rule != rulePassword && isWords(text[i+1:skip(text, i+1, dotted)]):
		return s.value(l, i+1, bySpace) // more often a search pattern's next word than a cell
	case prefixLen(rest, "|", "│", "->", "→") > 0:
		return s.value(l, skip(text, sep+prefixLen(rest, "|", "│", "->", "→"), blanks), byColon)
	case sep > i+1 || byteAt(text, i) == '\t':
		return s.value(l, sep, byColon)
	}
	return false
}

// tupleValue masks the string at i, which follows a label and a comma: ("password", "x"),
// ["--password", "x"], {password, "x"} or CURLOPT_PASSWORD, "x". The label's key starts at name.
func (s *scanner) tupleValue(l label, name, i int, inQuotes bool) bool {
	text := s.text
	if i >= len(text) {
		return false
	}
	i = s.unwrap(i)
	opener := byteAt(text, name-1)
	if inQuotes {
		opener = byteAt(text, skipBack(text, max(0, name-1), stringPrefix)-1)
	}
	switch {
	case !quotes[byteAt(text, i)] || byteAt(text, i+1) == '-':
		return false
	case !inQuotes:
		return (opener == '{' || strings.HasPrefix(text[name:], "CURLOPT_")) && s.value(l, i, byColon)
	case text[name] == '-' || oneOf(opener, "(<"):
		return s.value(l, i, byVerb)
	}
	// A list of names, such as ["token", "user"], is more common than a pair.
	v := s.argumentAt(i)
	return (looksRandom(v, 16) && opener == '[' || l.rule == rulePassword && obviousPassword(v)) && !isEnvName(v) && s.value(l, i, byVerb)
}

// wideRow reports whether i lies in a row of more than two cells, which is no key and value.
func wideRow(text string, i int) bool {
	row := ahead(text, max(0, i-window/2))
	at := min(i, window/2)
	row = row[strings.LastIndexByte(row[:at], '\n')+1 : lineEnd(row, at)]
	return strings.Count(row, "|")+strings.Count(row, "│") > 3
}

func (s *scanner) afterColon(l label, name, i int, inQuotes bool) bool {
	text := s.text
	i += prefixLen(text[i:], "** ")
	at := skip(text, i, blanks)
	if strings.HasSuffix(text[:name], "${") && oneOf(byteAt(text, i), "?+") {
		return true // a shell's check that the variable is set
	}
	if at == i && !inQuotes && (byteAt(text, name-1) == ':' && l.rule != rulePassword || l.kind == kindCookie && l.ambiguous) {
		return true // a segment of an ARN or of a cache key
	}
	if endsLine(text, at) || oneOf(byteAt(text, at), "|>") && endsLine(text, skip(text, at+1, blockFlags)) {
		return s.nextLines(l, name, at)
	}
	if tag := skip(text, at+1, tagBytes); oneOf(text[at], "&!") && !inQuotes && byteAt(text, tag) == ' ' &&
		(text[at] == '&' || text[at+1] == '!') && endsLine(text, s.spaceAfter(tag+1)) {
		at = tag + 1 // a YAML anchor or tag
	}
	// A declaration with a type: password: str = "x".
	if typeEnd := skip(text, at+prefixLen(text[at:], "&"), letters); typeEnd > at && strings.HasPrefix(text[typeEnd:], " = ") {
		return s.value(l, typeEnd+len(" = "), byAssignment)
	}
	if inQuotes {
		return s.value(l, at, byAssignment)
	}
	return s.value(l, at, byColon)
}

var (
	namespaceBytes = setOf(alnumChars + ":")
	stringPrefix   = setOf("bu")
	settingBytes   = setOf(lowerChars + upperChars + " ")
	pairGap        = setOf(" \t\r\n,\"'-")
	keyCloser      = setOf(" \"'")
	dots           = setOf(".")
	memberGap      = setOf(": ")
	wrapperBytes   = setOf(lowerChars + "BNS@<(")
	blockFlags     = setOf("+-")
	tagBytes       = setOf(lowerChars + "!_-")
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
			found = s.value(l, start+2, byVerb) || found
		case !found && strings.HasPrefix(text[start:], "value:"):
			return s.value(l, skip(text, start+len("value:"), blanks), byColon)
		case deeper && inList(text[name:l.end], "secrets passwords tokens credentials") && s.startsPair(start):
			end = lineEnd(text, start)
			found = s.entry(l, start) || found
		default:
			alone := l.rule >= ruleNumber || endsLine(text, s.unquotedEnd(l, start, window))
			return found || alone && !s.startsPair(start) && s.value(l, start, byVerb)
		}
		s.blockEnd = end
	}
	return found
}

// entry masks the value of the pair at i, in a map of secrets by name, if it looks like one.
func (s *scanner) entry(l label, i int) bool {
	key := skip(s.text, i, dotted)
	start := skip(s.text, key+1, keyCloser)
	end := s.unquotedEnd(l, start, window)
	v := s.text[start:end]
	return s.classifyKey(s.text[i:key]).rule == ruleNone && (obviousPassword(v) || looksRandom(v, 20)) && s.add(start, end, l.kind)
}

// startsSetting reports whether a setting of a connection string, whose name may be several words, starts at i.
func (s *scanner) startsSetting(i int) bool {
	end := skip(s.text, i, settingBytes)
	return uppers[byteAt(s.text, i)] && end-i < 32 && byteAt(s.text, end) == '=' && letters[s.text[end-1]]
}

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
	if open := prefixLen(s.text[start:], "<![CDATA["); open > 0 {
		start, closer = start+open, "]]>"
	} else if byteAt(s.text, start) == '<' {
		return false
	}
	size := strings.Index(ahead(s.text, start), closer)
	if size < 0 {
		return n == 0 && start == l.end+1 && s.value(l, start, byColon)
	}
	return s.delimitedValue(l, start, skipBack(s.text, start+size, spaces), byAssignment)
}

// What stands between a label and its value, where the label is itself a value or an attribute.
var (
	// <key>Token</key><string>x, and <setting name="Token"><value>x
	siblingElement = regexp.MustCompile(`^(?:</(?:key|name|td|th)>\s*<|["'][^<>]*><value)`)
	siblingValue   = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`[\s,"'-]+[a-zA-Z]*(?i:value)[ "']*[:=][ \t]*`, // {"name": "DB_PASSWORD", "value": "x"}
		`["'] \{[^}]*? default +=? *`,                  // a Terraform variable
		`["'\])]*\.(?:send_keys|sendKeys|fill|type)\(`, // a form field in a browser test
		`\r?\n  [A-Z][^\n]*\[type=\w+, input_value=`,   // a Pydantic validation error
	}, "|") + `)`)
	typedText = regexp.MustCompile(`^["'\]]+[\s,"']+text[ "']*[:=] *`) // {"selector": "#password", "text": "x"}
)

// pairedValue masks a value that the label names from a neighbouring member or element.
func (s *scanner) pairedValue(l label) bool {
	text, rest := s.text, ahead(s.text, l.end)
	if l.rule > ruleCookie || !oneOf(byteAt(rest, 0), "\"'<,]\r\n") && !hasPrefixFold(rest, " value") {
		return false
	}
	if gap := siblingElement.FindString(rest); gap != "" {
		l.end += len(gap)
		return s.element(l)
	}
	n := len(siblingValue.FindString(rest))
	if n == 0 && l.rule == rulePassword {
		n = len(typedText.FindString(rest))
	}
	if n == 0 && strings.HasSuffix(text[:skipBack(text, l.start, dotted)], ` name="`) {
		n = prefixLen(rest, "\"\n\n", "\"\r\n\r\n") // a part of a multipart form
	}
	variable := strings.HasSuffix(rest[:n], "(") && !quotes[byteAt(rest, n)]
	return n > 0 && !variable && s.value(l, l.end+n, byAssignment)
}
