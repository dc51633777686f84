package redact

import "strings"

// The rules here find values that no label introduces, by the company they keep.

// stray masks a long random word in a sentence about credentials. A noun or a key
// before it says that it is something else, such as a document's id.
func (s *scanner) stray(start int) {
	text := s.text
	if !oneOf(byteAt(text, start-1), " \n(\"'`\x00") {
		return
	}
	end := skip(text, start, tokenBytes)
	v := strings.TrimRight(text[start:end], ".")
	if len(v) < 24 || s.taken(start) || longestRun(v) < 16 {
		return
	}
	if prefix := skip(v, 0, lowers); !mixedCase(v) && (prefix < 2 || prefix > 6 || alnum[byteAt(v, prefix)] || longestRun(v) < 32) {
		return // bare hexadecimal is a hash or a trace
	}
	at := start
	if quotes[byteAt(text, at-1)] || byteAt(text, at-1) == '(' {
		at--
	}
	opens := at == 0 || text[at-1] == '\n' || suffixIn(text[:at], ". ", ", ")
	if !opens && !listed(s.wordBefore(at), strayLeads) || s.evidence(start) {
		return
	}
	if !generated(v, 24) || objectID(v) || suffixed(v) || strings.ContainsAny(strings.TrimRight(v, "="), "=/") {
		return
	}
	if mentions(text[max(0, start-80):start], credentialStems) || mentions(text[end:min(len(text), end+80)], credentialStems) {
		s.takeToken(start, skipAll(text, end, tokenBytes), kindToken)
	}
}

const (
	strayLeads = "with using used use tried sent pasted passed supplied provided gave me us accept rejected rejects " +
		"refused revoked rotated leaked found contains prints printed value с принял отклонил использовал передал отозван"
	credentialStems = "401 nauthori uthenticat redential oken ecret revoke leaked API окен екрет вториз утентиф отозв"
)

// mentions reports whether the text holds any of the space-separated stems.
func mentions(text, stems string) bool {
	for stem := range strings.SplitSeq(stems, " ") {
		if strings.Contains(text, stem) {
			return true
		}
	}
	return false
}

// login masks the second half of "logged in as admin / x" and login("admin", "x").
func (s *scanner) login(l label) bool {
	text := s.text
	if byteAt(text, l.end) == '(' {
		return s.arguments(l, l.end)
	}
	i := skip(text, l.end, colon)
	for n := 0; n < 4 && byteAt(text, i) == ' '; n++ {
		start := skip(text, i+1, quotes)
		user := skip(text, start, accountBytes)
		if gap := prefixIn(text[user:], " / ", "/", ":"); gap > 0 && user > start && letters[text[start]] {
			if _, labelled := s.labels.endingAt(text, user); labelled || n > 2 && l.rule != ruleLogin {
				return false
			}
			at := skip(text, user+gap, quotes)
			v := text[at:s.bareEnd(label{term: term{rule: rulePassword}}, at, window)]
			name := kebab(v) || uuid(v) || only(v, hex) || strings.ContainsAny(v, "/:")
			return !name && passwordLike(v) && count(v, letters) > 0 && s.add(at, at+len(v), kindPassword)
		}
		if n == 1 && l.rule == ruleLogin && s.wordBefore(i+1) == "with" {
			// A user's name seldom has both a capital and a digit.
			v := text[start:s.bareEnd(label{term: term{rule: rulePassword}}, start, window)]
			if len(v) >= 8 && unmistakable(v) && count(v, uppers) > 0 && !strings.ContainsAny(v, ".:/-") {
				return s.add(start, start+len(v), kindPassword)
			}
		}
		if i = s.spaceAfter(start); oneOf(text[i-1], ".;") || listed(text[start:i], "via to into at on through через") {
			break
		}
	}
	return false
}

var (
	colon        = setOf(":")
	accountBytes = setOf(alnumChars + "_-.@")
)

// passwordFile masks the last field of a line of .pgpass, given the port in host:port:db:user:x.
func (s *scanner) passwordFile(port int) {
	i := port
	for range 3 {
		end := skip(s.text, i, pgpassBytes)
		if end == i || byteAt(s.text, end) != ':' {
			return
		}
		i = end + 1
	}
	s.passwordArgument(i)
}

var pgpassBytes = setOf(alnumChars + "_-*")
