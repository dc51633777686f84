package redact

import (
	"regexp"
	"slices"
	"strings"
)

// positional is one argument of a call: a name, a number, or the content of a string.
type positional struct {
	start, end int
	quoted     bool
}

// callArguments appends the leading positional arguments of the call whose bracket is at i.
func (s *scanner) callArguments(args []positional, i int) []positional {
	text := s.text[:min(len(s.text), i+commandReach)]
	for i = skip(text, i+1, spaces); i < len(text) && len(args) < cap(args); {
		i += max(0, prefixLen(text[i:], "b'", `b"`, "u'")-1)
		start, end, inQuotes := quoted(text, i)
		next := end + 1
		if !inQuotes {
			start, end = i, skip(text, i, unquotedArgumentBytes)
			if byteAt(text, end) == '(' { // PHP prints Object(Class)
				end = skip(text, end+1, unquotedArgumentBytes) + 1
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

// arguments masks a string argument of a call that the label names: the only one in
// setPassword("x"), and the last of up to three in login("user", "x").
func (s *scanner) arguments(l label, i int) bool {
	if l.rule > ruleRandom && l.rule != ruleLogin || l.ambiguous {
		return false
	}
	args := slices.DeleteFunc(s.callArguments(make([]positional, 0, 3), i), func(a positional) bool { return !a.quoted })
	if len(args) == 3 {
		second := s.text[args[1].start:args[1].end]
		if (s.masked(second) || likelyPassword(second)) && isWords(s.text[args[2].start:args[2].end]) {
			args = args[:2] // a domain comes last
		}
	}
	if len(args) >= 2 {
		l.kind, l.rule = kindPassword, rulePassword
	}
	if len(args) == 0 || l.rule == ruleLogin || hasAnySuffix(s.text[:l.start], "get", "get_", "Get", "read", "read_") {
		return false
	}
	return s.delimitedValue(l, args[len(args)-1].start, args[len(args)-1].end, byColon)
}

var (
	// connectCall matches the name of a function that takes credentials.
	connectCall           = regexp.MustCompile(`(?i)conn|log_?[io]n|sign_?in|auth|bind|cred|client|session|construct|open|pdo|sql|smtp|ftp|ldap|imap|ssh|redis`)
	unquotedArgumentBytes = setOf(alnumChars + "_.$# \\")
	calleeBytes           = setOf(alnumChars + "_.:->\\")
)

const usualUsers = "admin administrator root user postgres sa"

// call masks a password among the positional arguments of a call or the items of a tuple, as
// stack traces print them: connect('db1', 'app', 'x'). It must follow a user, and look like a password.
func (s *scanner) call(i int) {
	next := byteAt(s.text, i+1)
	if next == ')' || !quotes[next] && (s.text[i] == '[' || !urlSafe[byteAt(s.text, i-1)]) {
		return
	}
	if line, _, _ := strings.Cut(ahead(s.text, i+2), "\n"); next != '\n' && !containsAny(line, `" '`) {
		return
	}
	args := s.callArguments(make([]positional, 0, 8), i)
	for n := 1; n < len(args); n++ {
		user, v := s.text[args[n-1].start:args[n-1].end], s.text[args[n].start:args[n].end]
		afterUser := args[n].quoted && (!args[n-1].quoted || count(user, spaces) == 0 && byteAt(user, 0) != '-')
		// A short name such as shop2 is more likely a database.
		if !afterUser || len(v) < 7 || strings.ContainsAny(v, ":/") || isSlug(v) || isUUID(v) || hasExtension(v) || !likelyPassword(v) {
			continue
		}
		// Whatever the function is called, (host, "user", "Password1") is a login.
		third := s.text[i] == '(' && n >= 2 && args[n-1].quoted && allIn(user, kindBytes) && count(v, uppers) > 0 && !isCamelCase(v[1:])
		if third || inList(user, usualUsers) || connectCall.MatchString(s.text[skipBack(s.text, i, calleeBytes):i]) {
			s.add(args[n].start, args[n].end, kindPassword)
		}
	}
}
