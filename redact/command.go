package redact

import "strings"

// commandReach is how far from a program's name its flags are looked for.
const commandReach = 300

// flag looks at a word that starts with a hyphen.
func (s *scanner) flag(start, end int) {
	text := s.text
	word := text[start:end]
	switch {
	case strings.HasPrefix(word, "---"):
		s.armor(start)
	case byteAt(text, start-1) > ' ' && !quotes[text[start-1]], len(word) < 2:
	case listed(word, "-u --user --proxy-user --auth -a") && s.afterUser(s.argument(end), ':', word):
	case listed(word, "--password-stdin --with-token") || word == "-S" && s.wordBefore(start) == "sudo":
		s.piped(start)
	case word == "--value" && (s.recently(start, "secret ") || s.recently(start, "SecureString")):
		s.passwordArgument(s.argument(end))
	case word == "-P" && strings.Contains(text[max(0, start-16):start], "zip "):
		s.passwordArgument(s.argument(end))
	case strings.HasPrefix(word, "-u") && byteAt(text, end) == ':' && s.recently(start, "curl "):
		s.afterUser(start+len("-u"), ':', word)
	case word == "-b" && s.recently(start, "curl "):
		s.value(label{term: term{kind: kindCookie, rule: ruleCookie}}, s.argument(end), captioned)
	case s.command != "" && strings.HasPrefix(word, s.command[:2]) && s.inCommand(start):
		at := start + 2
		if len(s.command) > 2 && (end == at && !oneOf(byteAt(text, at), "!@#$%^&*") || byteAt(text, at) == '=') {
			at = s.argument(at)
		}
		if len(s.command) > 2 && s.command[2] != '=' {
			s.afterUser(at, s.command[2], word)
		} else {
			s.passwordArgument(at)
		}
	case listed(word, "-p -pw") && (s.recently(start, " -u ") || s.recently(start, " -U ") || s.recently(start, " --user")):
		// In any other program, -p after a user is a password if it looks like one.
		at := s.argument(end)
		if v := strings.Trim(text[at:s.spaceAfter(at)], `"'`); passwordLike(v) && count(v, letters) > 1 && !kebab(v) && !strings.ContainsAny(v, ":/") {
			s.passwordArgument(at)
		}
	}
}

func (s *scanner) recently(i int, words string) bool {
	return strings.Contains(s.text[max(0, i-commandReach):i], words)
}

// argument returns where the argument of the flag that ends at i starts.
func (s *scanner) argument(i int) int {
	if n := prefixIn(s.text[i:], "=", `", "`, `', '`, `","`); n > 0 {
		return i + max(1, n-1)
	}
	return skip(s.text, i, blanks)
}

func (s *scanner) inCommand(i int) bool {
	if i-s.commandEnd > commandReach {
		return false
	}
	between := s.text[s.commandEnd:i]
	return strings.Count(between, "\n") == strings.Count(between, "\\\n") && !strings.Contains(between, "&& ") && !strings.Contains(between, " | ")
}

func (s *scanner) passwordArgument(i int) bool {
	c := byteAt(s.text, i)
	if c <= ' ' || c == '-' || quotes[c] && oneOf(byteAt(s.text, i+1), ", ") {
		return false
	}
	l := label{term{kind: kindPassword, rule: rulePassword}, i, i}
	if _, _, ok := s.quoted(i); ok {
		return s.value(l, i, assigned)
	}
	v := s.text[i:s.bareEnd(l, i, window)]
	return !smallNumber(v) && !timestamp(v) && !placeholder(v) && !s.taken(i) && s.add(i, s.bareEnd(l, i, len(s.text)), kindPassword)
}

// shortFlagFollows handles sshpass, whose name is also the variable that holds its password.
func (s *scanner) shortFlagFollows(l label) bool {
	return s.text[l.start:l.end] == "sshpass" && strings.HasPrefix(s.text[l.end:], " -p") && s.passwordArgument(skip(s.text, l.end+len(" -p"), blanks))
}

// afterUser masks the password in an argument such as user:password.
func (s *scanner) afterUser(i int, separator byte, flag string) bool {
	text := s.text
	start, end, quoted := s.quoted(i)
	if !quoted {
		start, end = i, s.bareEnd(label{term: term{rule: rulePassword}}, i, window)
	}
	n := strings.IndexByte(ahead(text[:end], start), separator)
	if !quoted && n < 0 && byteAt(text, end) == separator {
		n = end - start
	}
	if n < 0 {
		return false
	}
	user, password := text[start:start+n], text[min(end, start+n+1):end]
	switch {
	case password == "":
		return generated(user, 16) && s.add(start, start+n, kindAPIKey)
	case flag == "-u" && (user == password || smallNumber(password)) && !s.recently(i, "curl "),
		only(user, digits) && smallNumber(password), placeholder(password), password[0] == '/', flag == "-a" && !passwordLike(password):
		return false // docker run -u 1000:1000, rsync -a host:/path
	}
	return s.add(start+n+1, end, kindPassword)
}

// piped masks what is echoed into a program that reads a password from its input.
func (s *scanner) piped(flag int) {
	from := max(0, flag-commandReach)
	n := max(strings.LastIndex(s.text[from:flag], "echo "), strings.LastIndex(s.text[from:flag], "printf "))
	if n >= 0 && strings.Contains(s.text[from+n:flag], "|") {
		at := s.spaceAfter(from+n) + 1
		s.passwordArgument(at + prefixIn(s.text[at:], "-n ", "%s ", "'%s' ", `"%s" `))
	}
}

// pipedAccount masks the password of "echo user:x | chpasswd".
func (s *scanner) pipedAccount(command int) {
	from := max(0, command-commandReach)
	if n := strings.LastIndex(s.text[from:command], "echo "); n >= 0 {
		s.afterUser(from+n+len("echo "), ':', "")
	}
}

// netUse masks the password of "net use share /user:name x".
func (s *scanner) netUse(i int) {
	if n := strings.Index(ahead(s.text, i), " /user:"); n >= 0 {
		if at := s.spaceAfter(i+n+1) + 1; byteAt(s.text, at-1) == ' ' && !oneOf(byteAt(s.text, at), `/\`) {
			s.passwordArgument(at)
		}
	}
}

// oracleLogin masks the password in user/password@service.
func (s *scanner) oracleLogin(i int) {
	for range 3 {
		i++
		if slash := skip(s.text, i, urlSafe); slash > i && byteAt(s.text, slash) == '/' {
			end := s.spaceAfter(slash)
			if at := strings.LastIndexByte(s.text[slash:end], '@'); at > 0 {
				end, s.authorityEnd = slash+at, slash+at+1
			}
			s.add(slash+1, end, kindPassword)
			return
		}
		if byteAt(s.text, i) != '-' {
			return
		}
		i = s.spaceAfter(i)
	}
}

// lastArgument masks the password of "htpasswd -b file user x" and "rabbitmqctl add_user user x".
func (s *scanner) lastArgument(l label) {
	i, before := l.end, 1
	switch s.text[l.start:l.end] {
	case "mc alias set":
		before = 3
	case "net user":
		at := min(len(s.text), s.spaceAfter(i+1)+1)
		if v := s.text[at:s.spaceAfter(at)]; !passwordLike(v) || v[0] == '/' {
			return
		}
	case "htpasswd":
		options := s.text[i:s.spaceAfter(min(len(s.text), i+1))]
		if !strings.HasPrefix(options, " -") || !strings.Contains(options, "b") {
			return
		}
		before = 3 - min(1, strings.Count(options, "n"))
	}
	for ; before > 0 && byteAt(s.text, i) == ' '; before-- {
		i = s.spaceAfter(i + 1)
	}
	if byteAt(s.text, i) == ' ' {
		s.passwordArgument(i + 1)
	}
}
