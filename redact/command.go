package redact

import (
	"regexp"
	"strings"
)

// commandReach is how far from a program's name its flags are looked for.
const commandReach = 300

// passwordLabel and tokenLabel stand in for a label where position alone identifies a value.
var (
	passwordLabel = label{labelType: labelType{kind: kindPassword, rule: rulePassword}}
	tokenLabel    = label{labelType: labelType{kind: kindToken, rule: ruleToken}}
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
	prefix := s.text[l.start:at]
	ordinary := prefixLen(prefix, "AUTH", "auth", "LOGIN") > 0 || hasPrefixFold(prefix, "net user")
	return (!ordinary || likelyPassword(s.argumentAt(at))) && s.passwordArgument(at)
}

// argumentAt returns the argument that starts at i, without its quotes.
func (s *scanner) argumentAt(i int) string {
	if start, end, ok := quoted(s.text[:min(len(s.text), i+window)], i); ok {
		return s.text[start:end]
	}
	return s.text[i:s.unquotedEnd(passwordLabel, i, window)]
}

var userFlag = regexp.MustCompile(`[\s"']-(?:[uU]|-user(?:name)?)[\s"'=]`)

// flag applies the rules for a word that starts with a hyphen.
func (s *scanner) flag(start, end int) {
	text := s.text
	word := text[start:end]
	if strings.HasPrefix(word, "---") {
		s.pemKey(start)
		return
	}
	if len(word) < 2 || byteAt(text, start-1) > ' ' && !quotes[text[start-1]] {
		return
	}
	arg := s.argument(end)
	switch {
	case word != "-A" && inList(word, "-u --user --proxy-user --auth -a") && s.afterUser(arg, ':', word):
	case inList(word, "--password-stdin --with-token"), word == "-S" && s.wordBefore(start) == "sudo":
		s.passwordArgument(s.echoed(start))
	case word == "--value" && s.recently(start, "secret SecureString"), word == "-P" && containsAny(text[max(0, start-16):start], "zip"):
		s.passwordArgument(arg)
	case strings.HasPrefix(word, "-u") && byteAt(text, end) == ':' && s.recently(start, "curl"):
		s.afterUser(start+len("-u"), ':', word)
	case word == "-b" && s.recently(start, "curl"):
		s.value(label{labelType: labelType{kind: kindCookie, rule: ruleCookie}}, arg, byColon)
	case s.command != "" && strings.HasPrefix(word, s.command[:2]) && s.inCommand(start):
		s.passwordFlag(start, end)
	case inList(word, "-p -pw") && userFlag.MatchString(text[max(0, start-commandReach):start]):
		// In any other program, -p after a user is a password if it looks like one.
		v := s.argumentAt(arg)
		if possiblePassword(v) && count(v, letters) > 1 && !isKebabCase(v) && !strings.ContainsAny(v, ":/ ") {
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
	return containsAny(s.text[max(0, i-commandReach):i], stems)
}

// argument returns where the argument of the flag that ends at i starts.
func (s *scanner) argument(i int) int {
	if n := prefixLen(s.text[i:], "=", `", "`, `', '`, `","`, `','`, `" "`); n > 0 {
		return i + max(1, n-1)
	}
	if next := skip(s.text, i+2, spaces); prefixLen(s.text[i:], `",`, `',`) > 0 && quotes[byteAt(s.text, next)] {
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
	if _, end, ok := quoted(s.text, i); ok {
		l := passwordLabel
		l.start, l.end = i, i
		return byteAt(s.text, end+1) != ':' && s.value(l, i, byAssignment) // before a colon, it is a JSON key
	}
	v := s.argumentAt(i)
	return !isSmallNumber(v) && !isTimeOrVersion(v) && !isPlaceholder(v) && !s.inLastSpan(i) && s.add(i, s.unquotedEnd(passwordLabel, i, len(s.text)), kindPassword)
}

// afterUser masks the password in an argument such as user:password.
func (s *scanner) afterUser(i int, separator byte, flag string) bool {
	text := s.text
	start, end, inQuotes := quoted(text, i)
	if !inQuotes {
		start, end = i, s.unquotedEnd(passwordLabel, i, window)
	}
	n := strings.IndexByte(ahead(text[:end], start), separator)
	if !inQuotes && n < 0 && byteAt(text, end) == separator {
		n = end - start
	}
	if n < 0 || strings.ContainsAny(text[start:start+n], " \n\"") {
		return false
	}
	user, password := text[start:start+n], text[min(end, start+n+1):end]
	switch {
	case password == "":
		return looksRandom(user, 16) && s.add(start, start+n, kindAPIKey)
	case flag == "-u" && (user == password || isSmallNumber(password)) && !s.recently(i, "curl"),
		allIn(user, digits) && isSmallNumber(password):
		return false // docker run -u 1000:1000
	case isPlaceholder(password), password[0] == '/', flag == "-a" && !possiblePassword(password):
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
	return at + prefixLen(s.text[at:], "-n ", "%s ", "'%s' ", `"%s" `)
}

var oracleUser = commandPrefix(`(?: -\w+)*(?: |:)["']?[\w-]+/`)

// oracleLogin masks the password in user/password@service, given the end of the program's name.
func (s *scanner) oracleLogin(i int) {
	start := i + len(oracleUser.FindString(ahead(s.text, i)))
	if start == i {
		return
	}
	end := s.unquotedEnd(passwordLabel, start, window)
	if at := strings.LastIndexByte(s.text[start:end], '@'); at > 0 {
		end, s.authorityEnd = start+at, start+at+1
	}
	s.add(start, end, kindPassword)
}

// login masks the second half of "logged in as admin / x" and login("admin", "x").
func (s *scanner) login(l label) bool {
	text := s.text
	if byteAt(text, l.end) == '(' {
		return s.arguments(l, l.end)
	}
	if l.rule == ruleLogin && l.ambiguous && !inList(s.nextWord(l.end), usualUsers) {
		return false // after an ambiguous verb such as "tried", only a common user name counts
	}
	i := l.end + prefixLen(text[l.end:], ":")
	for n := 0; n < 4 && byteAt(text, i) == ' '; n++ {
		start := skip(text, i+1+prefixLen(text[i+1:], "[", "("), quotes)
		user := skip(text, start, accountBytes)
		if gap := prefixLen(text[user:], " / ", "/", ":"); gap > 0 && user > start && letters[text[start]] {
			if _, labelled := s.labels.endingAt(text, user); labelled || n > 2 && l.rule != ruleLogin {
				return false
			}
			at := skip(text, user+gap, quotes)
			v := text[at:s.unquotedEnd(passwordLabel, at, window)]
			name := isKebabCase(v) || isUUID(v) || allIn(v, hex) || strings.ContainsAny(v, "/:")
			return !name && possiblePassword(v) && count(v, letters) > 0 && s.add(at, at+len(v), kindPassword)
		}
		if n > 0 && l.rule == ruleLogin && inList(s.wordBefore(i+1), "with using") {
			// A user's name seldom has both a capital and a digit.
			v := text[start:s.unquotedEnd(passwordLabel, start, window)]
			if obviousPassword(v) {
				return s.add(start, start+len(v), kindPassword)
			}
		}
		i = s.spaceAfter(start)
		if oneOf(text[i-1], ".;") || inList(text[start:i], "via to into at on through через") {
			break
		}
	}
	return false
}

var pgpassFields = regexp.MustCompile(`^(?:[\w*-]+:){3}`)

// passwordFile masks the last field of a line of .pgpass, given the port in host:port:db:user:x.
func (s *scanner) passwordFile(port int) {
	if n := len(pgpassFields.FindString(ahead(s.text, port))); n > 0 {
		s.passwordArgument(port + n)
	}
}
