package redact

import "strings"

// The rules here find values that no label introduces, by the company they keep.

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
	if l.rule == ruleLogin && l.terse && !listed(s.nextWord(l.end), "admin administrator root user") {
		return false // after a verb as loose as "tried", the user must be a usual one
	}
	i := skip(text, l.end, colon)
	for n := 0; n < 4 && byteAt(text, i) == ' '; n++ {
		start := skip(text, i+1+prefixIn(text[i+1:], "[", "("), quotes)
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
		if n > 0 && l.rule == ruleLogin && listed(s.wordBefore(i+1), "with using") {
			// A user's name seldom has both a capital and a digit.
			v := text[start:s.bareEnd(label{term: term{rule: rulePassword}}, start, window)]
			if strongPassword(v) {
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

var (
	pgpassHost  = setOf(alnumChars + "_-*.")
	pgpassBytes = setOf(alnumChars + "_-*")
)

// redisAuth masks the password of the command "AUTH user x".
func (s *scanner) redisAuth(l label) bool {
	user := s.nextWord(l.end)
	at := l.end + len(user) + 2
	if s.text[l.start:l.end] != "AUTH" || user == "" || !only(user, lowers) || byteAt(s.text, at-1) != ' ' {
		return false
	}
	end := s.spaceAfter(at)
	return endsLine(s.text, end) && unmistakable(s.text[at:end]) && s.add(at, end, kindPassword)
}
