package redact

import (
	"regexp"
	"slices"
	"strings"
)

// login masks the second half of "logged in as admin / x" and login("admin", "x").
func (s *scanner) login(l label) bool {
	text := s.text
	if byteAt(text, l.end) == '(' {
		return s.arguments(l, l.end)
	}
	if l.rule == ruleLogin && l.terse && !listed(s.nextWord(l.end), usualUsers) {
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
			v := text[at:s.bareEnd(passwordLabel, at, window)]
			name := kebab(v) || uuid(v) || only(v, hex) || strings.ContainsAny(v, "/:")
			return !name && passwordLike(v) && count(v, letters) > 0 && s.add(at, at+len(v), kindPassword)
		}
		if n > 0 && l.rule == ruleLogin && listed(s.wordBefore(i+1), "with using") {
			// A user's name seldom has both a capital and a digit.
			v := text[start:s.bareEnd(passwordLabel, start, window)]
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

var pgpassFields = regexp.MustCompile(`^(?:[\w*-]+:){3}`)

// passwordFile masks the last field of a line of .pgpass, given the port in host:port:db:user:x.
func (s *scanner) passwordFile(port int) {
	if n := len(pgpassFields.FindString(ahead(s.text, port))); n > 0 {
		s.passwordArgument(port + n)
	}
}

var pgpassHost = setOf(alnumChars + "_-*.")

var listGap = setOf(", \t\r\n")

// positional is one argument of a call: a name, a number, or the content of a string.
type positional struct {
	start, end int
	quoted     bool
}

// callArguments appends the leading positional arguments of the call whose bracket is at i.
func (s *scanner) callArguments(args []positional, i int) []positional {
	text := s.text[:min(len(s.text), i+commandReach)]
	for i = skip(text, i+1, spaces); i < len(text) && len(args) < cap(args); {
		i = s.unwrap(i)
		start, end, inQuotes := quoted(text, i)
		next := end + 1
		if !inQuotes {
			start, end = i, skip(text, i, bareArgumentBytes)
			if byteAt(text, end) == '(' { // PHP prints Object(Class)
				end = skip(text, end+1, bareArgumentBytes) + 1
			}
			next = end
		}
		if next == i || end > len(text) || end == len(text) && end < len(s.text) || byteAt(text, next) == '=' {
			break
		}
		args = append(args, positional{start, end, inQuotes})
		if byteAt(text, next) != ',' {
			break
		}
		i = skip(text, next, listGap)
	}
	return args
}

var bareArgumentBytes = setOf(alnumChars + "_.$# \\")

// arguments masks a string argument of a call that the label names: the only one in
// setPassword("x"), and the last of up to three in login("user", "x").
func (s *scanner) arguments(l label, i int) bool {
	if l.rule > ruleWeak && l.rule != ruleLogin || l.terse {
		return false
	}
	args := slices.DeleteFunc(s.callArguments(make([]positional, 0, 3), i), func(a positional) bool { return !a.quoted })
	if len(args) == 3 {
		second := s.text[args[1].start:args[1].end]
		if (s.masked(second) || unmistakable(second)) && wordy(s.text[args[2].start:args[2].end]) {
			args = args[:2] // a domain comes last
		}
	}
	if len(args) >= 2 {
		l.kind, l.rule = kindPassword, rulePassword
	}
	if len(args) == 0 || l.rule == ruleLogin || suffixIn(s.text[:l.start], "get", "get_", "Get", "read", "read_") {
		return false
	}
	return s.enclosed(l, args[len(args)-1].start, args[len(args)-1].end, captioned)
}

var (
	// connectCall matches the name of a function that takes credentials.
	connectCall = regexp.MustCompile(`(?i)conn|log_?[io]n|sign_?in|auth|bind|cred|client|session|construct|open|pdo|sql|smtp|ftp|ldap|imap|ssh|redis`)
	calleeBytes = setOf(alnumChars + "_.:->\\")
)

const usualUsers = "admin administrator root user postgres sa"

// call masks a password among the positional arguments of a call, as stack traces print
// them: connect('db1', 'app', 'x'). It must follow a user, and look like a password.
func (s *scanner) call(i int) {
	if !urlSafe[byteAt(s.text, i-1)] {
		return
	}
	args := s.callArguments(make([]positional, 0, 8), i)
	afterHost := false
	for n := 1; n < len(args); n++ {
		user, v := s.text[args[n-1].start:args[n-1].end], s.text[args[n].start:args[n].end]
		if args[n].quoted && (!args[n-1].quoted || count(user, spaces) == 0) && unmistakable(v) && !slug(v) && !strings.ContainsAny(v, ":/") {
			connects := afterHost || listed(user, usualUsers) || connectCall.MatchString(s.text[skipBack(s.text, i, calleeBytes):i])
			// A name such as app1 or shop2 is as likely the user or the database.
			if connects && len(v) >= 7 && !uuid(v) && !suffixed(v) {
				s.add(args[n].start, args[n].end, kindPassword)
			}
		}
		afterHost = afterHost || args[n-1].quoted && (user == "localhost" || strings.Count(user, ".") >= 2 && only(user, authorityBytes))
	}
}
