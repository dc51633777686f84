package redact

import (
	"regexp"
	"strings"
)

// commandReach is how far from a program's name its flags are looked for.
const commandReach = 300

// passwordLabel and tokenLabel stand in for a label where position alone identifies a value.
var (
	passwordLabel = label{term: term{kind: kindPassword, rule: rulePassword}}
	tokenLabel    = label{term: term{kind: kindToken, rule: ruleToken}}
)

// commandPrefix compiles an expression for a command line up to its password. A space
// matches any gap between arguments, in a shell or in a list, and ARG any argument.
func commandPrefix(expr string) *regexp.Regexp {
	expand := strings.NewReplacer(" ", `(?:["']?,?[ \t]+|",)`, "ARG", `["']?[^\s"',]+`, "FLAG", `["']?-`)
	return regexp.MustCompile("^(?:" + expand.Replace(expr) + ")")
}

// positionalPassword masks the argument that follows the label's command prefix.
func (s *scanner) positionalPassword(l label) bool {
	at := l.start + len(l.command.FindString(ahead(s.text, l.start)))
	if at == l.start || oneOf(byteAt(s.text, at), `/\`) {
		return false
	}
	// After a name that is also an ordinary word, the argument must look like a password.
	ordinary := listed(s.text[l.start:l.end], "auth login") && !strings.Contains(s.text[l.end:at], "-p") || hasPrefixFold(s.text[l.start:], "net user")
	return (!ordinary || unmistakable(s.argumentAt(at))) && s.passwordArgument(at)
}

// argumentAt returns the argument that starts at i, without its quotes.
func (s *scanner) argumentAt(i int) string {
	if start, end, ok := quoted(s.text[:min(len(s.text), i+window)], i); ok {
		return s.text[start:end]
	}
	return s.text[i:s.bareEnd(passwordLabel, i, window)]
}

var userFlag = regexp.MustCompile(`[\s"']-(?:[uU]|-user(?:name)?)[\s"'=]`)

// flag applies the rules for a word that starts with a hyphen.
func (s *scanner) flag(start, end int) {
	text := s.text
	word := text[start:end]
	if strings.HasPrefix(word, "---") {
		s.armor(start)
		return
	}
	if len(word) < 2 || byteAt(text, start-1) > ' ' && !quotes[text[start-1]] {
		return
	}
	arg := s.argument(end)
	switch {
	case word != "-A" && listed(word, "-u --user --proxy-user --auth -a") && s.afterUser(arg, ':', word):
	case listed(word, "--password-stdin --with-token"), word == "-S" && s.wordBefore(start) == "sudo":
		s.passwordArgument(s.echoed(start))
	case word == "--value" && s.recently(start, "secret SecureString"), word == "-P" && mentions(text[max(0, start-16):start], "zip"):
		s.passwordArgument(arg)
	case strings.HasPrefix(word, "-u") && byteAt(text, end) == ':' && s.recently(start, "curl"):
		s.afterUser(start+len("-u"), ':', word)
	case word == "-b" && s.recently(start, "curl"):
		s.value(label{term: term{kind: kindCookie, rule: ruleCookie}}, arg, captioned)
	case s.command != "" && strings.HasPrefix(word, s.command[:2]) && s.inCommand(start):
		s.passwordFlag(start, end)
	case listed(word, "-p -pw") && userFlag.MatchString(text[max(0, start-commandReach):start]):
		// In any other program, -p after a user is a password if it looks like one.
		v := s.argumentAt(arg)
		if passwordLike(v) && count(v, letters) > 1 && !kebab(v) && !strings.ContainsAny(v, ":/ ") {
			s.passwordArgument(arg)
		}
	}
}

// passwordFlag masks the value of text[start:end], the password flag of the latest command.
func (s *scanner) passwordFlag(start, end int) {
	at, form := start+2, s.command[2:]
	separate := end == at && !oneOf(byteAt(s.text, at), "!@#$%^&*") || byteAt(s.text, at) == '='
	if form != "" && separate {
		at = s.argument(at)
	}
	if form == "" || form == "=" {
		s.passwordArgument(at)
	} else {
		s.afterUser(at, form[0], s.text[start:end])
	}
}

// recently reports whether any of the space-separated strings stands shortly before i.
func (s *scanner) recently(i int, stems string) bool {
	return mentions(s.text[max(0, i-commandReach):i], stems)
}

// argument returns where the argument of the flag that ends at i starts.
func (s *scanner) argument(i int) int {
	if n := prefixIn(s.text[i:], "=", `", "`, `', '`, `","`, `','`, `" "`); n > 0 {
		return i + max(1, n-1)
	}
	if next := skip(s.text, i+2, spaces); prefixIn(s.text[i:], `",`, `',`) > 0 && quotes[byteAt(s.text, next)] {
		return next // a list with one item on each line
	}
	return skip(s.text, i, blanks)
}

// inCommand reports whether i is still within the latest command.
func (s *scanner) inCommand(i int) bool {
	if i-s.commandEnd > commandReach {
		return false
	}
	between := s.text[s.commandEnd:i]
	continued := strings.Count(between, "\\\n") + strings.Count(between, ",\n")
	return strings.Count(between, "\n") == continued && !strings.Contains(between, "&& ") && !strings.Contains(between, " | ")
}

// passwordArgument masks the argument at i, unless it is a flag, a port or a placeholder.
func (s *scanner) passwordArgument(i int) bool {
	c, next := byteAt(s.text, i), byteAt(s.text, i+1)
	if c <= ' ' || c == '-' || quotes[c] && (next <= ' ' || oneOf(next, ",-]")) {
		return false
	}
	if _, _, ok := quoted(s.text, i); ok {
		l := passwordLabel
		l.start, l.end = i, i
		return s.value(l, i, assigned)
	}
	v := s.argumentAt(i)
	return !smallNumber(v) && !timestamp(v) && !placeholder(v) && !s.taken(i) && s.add(i, s.bareEnd(passwordLabel, i, len(s.text)), kindPassword)
}

// afterUser masks the password in an argument such as user:password.
func (s *scanner) afterUser(i int, separator byte, flag string) bool {
	text := s.text
	start, end, inQuotes := quoted(text, i)
	if !inQuotes {
		start, end = i, s.bareEnd(passwordLabel, i, window)
	}
	n := strings.IndexByte(ahead(text[:end], start), separator)
	if !inQuotes && n < 0 && byteAt(text, end) == separator {
		n = end - start
	}
	if n < 0 || count(text[start:start+n], spaces) > 0 {
		return false
	}
	user, password := text[start:start+n], text[min(end, start+n+1):end]
	switch {
	case password == "":
		return generated(user, 16) && s.add(start, start+n, kindAPIKey)
	case flag == "-u" && (user == password || smallNumber(password)) && !s.recently(i, "curl"),
		only(user, digits) && smallNumber(password):
		return false // docker run -u 1000:1000
	case placeholder(password), password[0] == '/', flag == "-a" && !passwordLike(password):
		return false // rsync -a host:/path
	}
	return s.add(start+n+1, end, kindPassword)
}

// echoed returns where the text that is piped into the command at i starts, or the end of the text.
func (s *scanner) echoed(i int) int {
	from := max(0, i-commandReach)
	n := max(strings.LastIndex(s.text[from:i], "echo "), strings.LastIndex(s.text[from:i], "printf "))
	if n < 0 || !strings.Contains(s.text[from+n:i], "|") {
		return len(s.text)
	}
	at := s.spaceAfter(from+n) + 1
	return at + prefixIn(s.text[at:], "-n ", "%s ", "'%s' ", `"%s" `)
}

var oracleUser = commandPrefix(`(?: -\w+)*(?: |:)["']?[\w-]+/`)

// oracleLogin masks the password in user/password@service, given the end of the program's name.
func (s *scanner) oracleLogin(i int) {
	start := i + len(oracleUser.FindString(ahead(s.text, i)))
	if start == i {
		return
	}
	end := s.bareEnd(passwordLabel, start, window)
	if at := strings.LastIndexByte(s.text[start:end], '@'); at > 0 {
		end, s.authorityEnd = start+at, start+at+1
	}
	s.add(start, end, kindPassword)
}
