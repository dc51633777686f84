package redact

import (
	"strings"
	"unicode"
)

// password reports whether the unquoted text[start:end] is a password, given its binding.
func (s *scanner) password(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	if b == assigned {
		return !l.terse || !pathLike(v) && !smallNumber(v)
	}
	if s.chained(v, end) || errorClass(v) || envName(v) || pathLike(v) {
		return false
	}
	if !wordy(v) {
		if b == captioned && !l.terse {
			return !smallNumber(v) && !measure(v) && !strings.Contains(v, "://") || only(v, digits) && len(v) > 3
		}
		return passwordLike(v) && !(l.terse && (strings.HasPrefix(v, "Test") || only(v, digits)))
	}
	// Plain words are a password only where no sentence would put them.
	if l.terse && (b < captioned || !s.startsEntry(l)) {
		return false
	}
	if b == captioned && s.startsEntry(l) && strings.Count(s.text[end:s.phraseEnd(end)], " ") >= 3 {
		return true
	}
	closes := s.endsClause(end)
	if b == captioned && closes && (s.startsEntry(l) || s.words.is(v, weak)) {
		return !s.words.message(v) || s.words.is(v, weak)
	}
	if s.words.everyday(v) {
		return b == linked && closes && s.words.is(v, weak) && !strings.EqualFold(v, "secret")
	}
	switch b {
	case captioned:
		return closes || s.startsEntry(l) || s.words.is(s.nextWord(end), glue) || s.phraseEnd(end) > end
	case linked:
		return closes || s.words.is(s.nextWord(end), conjunction) || s.phraseEnd(end) > end
	}
	return s.introduced(l) && (closes || s.words.is(s.nextWord(end), glue|state))
}

// tokenLike reports whether v looks enough like a token for its binding.
func (s *scanner) tokenLike(l label, v string, b binding) bool {
	if pathLike(v) || strings.Contains(v, "://") || errorClass(v) {
		return false
	}
	if user, password, ok := strings.Cut(v, ":"); ok && wordy(user) && !listed(user, "sha256 sha1 md5") && passwordLike(password) {
		return true
	}
	switch b {
	case assigned:
		return !wordy(v) && !smallNumber(v) && !(s.bareLabel(l) && s.resourceName(l, v))
	case captioned:
		return generated(v, 12) || len(v) >= 6 && passwordLike(v) && !slug(v) || !s.bareLabel(l) && len(v) >= 6 && passwordLike(v)
	}
	return generated(v, 12) && (b == linked || !uuid(v) || l.kind != kindSecret) || len(v) >= 8 && passwordLike(v) && !slug(v) && !only(v, digits) && (b == linked || mixedCase(v))
}

// wordAsToken reports whether plain words are the value of a key such as client_secret.
func (s *scanner) wordAsToken(l label, start, end int, b binding) bool {
	v := s.text[start:end]
	if !wordy(v) || pathLike(v) || errorClass(v) || envName(v) || s.words.message(v) && !s.words.is(v, weak) {
		return false
	}
	if s.bareLabel(l) {
		return b == assigned && !s.resourceName(l, v) && s.text[start-1] == '='
	}
	return b == assigned || b == captioned && s.startsEntry(l) && s.endsClause(end) && !s.chained(v, end)
}

// strongEnough reports whether v is a secret under a label that often names other things.
func (t term) strongEnough(v string) bool {
	if pathLike(v) || strings.HasPrefix(v, "sha") || strings.HasPrefix(v, "SHA") || strings.Contains(v, "://") {
		return false
	}
	if t.terse {
		return generated(v, 16) && only(v, tokenBytes) && !uuid(v) && !objectID(v) && !suffixed(v)
	}
	user, password, ok := strings.Cut(v, ":")
	return generated(v, 12) || ok && wordy(user) && passwordLike(password)
}

// rejected reports whether the words around a key speak of it as a credential.
func (s *scanner) rejected(l label, end int) bool {
	const signs = "invalid incorrect expired revoked rejected leaked using with unauthorized " +
		"неверный недействителен отозван отклонён истёк"
	next := s.nextWord(end)
	if listed(next, "is was has") {
		next = s.nextWord(end + 1 + len(next))
	}
	return l.kind == kindSecret && (listed(next, signs) || listed(s.wordBefore(l.start), signs) || s.text[l.start:l.end] == "ключом")
}

// bareLabel reports whether the label is a single word, such as "token", and not a key's full name.
func (s *scanner) bareLabel(l label) bool {
	name := s.text[skipBack(s.text, l.start, dotted):l.end]
	return listed(name, "token secret credential credentials creds jwt токен токена секрет секрета")
}

// resourceName reports whether v is the name of a stored secret, as in secret=billing-db.
func (s *scanner) resourceName(l label, v string) bool {
	return l.kind == kindSecret && slug(v) && !strings.Contains(v, "secret") && !strings.Contains(v, "s3cr")
}

// startsEntry reports whether the label's key opens a line or an item, or is an
// identifier or a flag, and so is not the last word of a phrase.
func (s *scanner) startsEntry(l label) bool {
	name := skipBack(s.text, l.start, dotted)
	before := byteAt(s.text, skipBack(s.text, name, blanks)-1)
	return name < l.start || before < 0x80 && !alnum[before]
}

// chained reports whether v is a link in a chain of wrapped errors, as in "password: pq: ...".
func (s *scanner) chained(v string, end int) bool {
	return strings.HasPrefix(s.text[end:], ": ") && len(v) <= 8 && only(v, kindBytes) && count(v, digits) <= 1
}

func (s *scanner) endsClause(i int) bool {
	next := skip(s.text, i, blanks)
	return endsLine(s.text, i) || oneOf(s.text[next], ",;.)]}|\"'\\#(-") || s.startsPair(next)
}

// blank reports whether v is no value at all.
func blank(v string) bool {
	return strings.TrimSpace(v) == "" || len(v) <= 9 && listed(v, "true false null nil none undefined")
}

// placeholder reports whether v stands in for a value: ****, <token>, ${TOKEN}, [FILTERED].
func placeholder(v string) bool {
	if v == "" || len(v) > window {
		return false
	}
	if strings.Trim(v, "*xX•.…-_?#[]{}()<>\"' ") == "" || listed(v, "%s %v %q") {
		return true
	}
	first, last := v[0], v[len(v)-1]
	inner := strings.Trim(v, "$%<>[]{}()* ")
	switch {
	case strings.HasPrefix(v, maskOpen):
		return false
	case first == '$' && (last == '}' && v[1] == '{' || last == ')' && v[1] == '('), strings.HasPrefix(v, "{{") && last == '}':
		return !strings.Contains(v, ":-")
	case first == '$', first == '%' && last == '%':
		return only(inner, envBytes) && count(inner, digits) <= 1 || wordy(inner) && strings.Contains(inner, "_") || listed(inner, "password token secret")
	case first == '<' && last == '>', first == '{' && last == '}':
		return count(inner, digits) == 0 && count(inner, quotes) == 0
	case first == '[' && last == ']', first == '(' && last == ')', first == '*' && last == '*':
		word, _, _ := strings.Cut(inner, " ")
		return listed(word, "redacted filtered hidden masked removed secure secret sensitive empty not none null known omitted скрыто")
	}
	return hasPrefixFold(v, "your_") || hasPrefixFold(v, "your-")
}

// reference reports whether v is code that fetches a secret, and so does not hold it.
func reference(v string) bool {
	if prefixIn(v, "os.environ", "os.getenv", "os.Getenv", "process.env", "System.getenv", "ENV[", "env.", "getenv(", "var.", "self.",
		"this.", "settings.", "config.", "cfg.", "secrets.", "args.", "request.", "req.", "vault:", "arn:", "op://", "$(", "{\"", "{'") > 0 {
		return true
	}
	name, args, call := strings.Cut(v, "(")
	return call && len(name) > 2 && wordy(name) && (args == "" || args == ")" || strings.Contains(name, "_") && count(args, digits) == 0)
}

// pathLike reports whether v is a file's path or a place in a secret store.
func pathLike(v string) bool {
	if !strings.Contains(v, "/") || len(v) > window {
		return false
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(v, "~"), "/") {
		if !only(part, dotted) || len(part) > 3 && !wordy(part) && !slug(part) {
			return false
		}
	}
	return count(v, lowers) > count(v, uppers) || v[0] == '/'
}

// wordy reports whether v is made of words: letters in natural case, joined or in camel case.
func wordy(v string) bool {
	var n, humps int
	var prev rune
	for _, r := range v {
		switch {
		case isLetter(r):
			if n++; unicode.IsUpper(r) && unicode.IsLower(prev) {
				humps++
			}
		case r < 0x80 && oneOf(byte(r), "_-./'"):
		default:
			return false
		}
		prev = r
	}
	return n > 0 && humps*5 <= n && (n < 24 || humps > 0 && strings.Count(v, "e")*12 > n || strings.ContainsAny(v, "_-./"))
}

// slug reports whether v is a lower-case name with few digits, such as db-creds-v2.
func slug(v string) bool {
	return count(v, uppers) == 0 && only(v, dotted) && count(v, alnum) < len(v) && changes(v) <= 2 && longestRun(v) < 16
}

// suffixed reports whether v ends as a file's name does.
func suffixed(v string) bool {
	dot := strings.LastIndexByte(v, '.')
	return dot >= 0 && len(v)-dot <= 8 && only(v[dot+1:], lowers)
}

// changes counts the places where v passes between digits and letters, or from lower case to upper.
func changes(v string) int {
	n := 0
	for i := 1; i < len(v); i++ {
		a, b := v[i-1], v[i]
		if digits[a] && letters[b] || letters[a] && digits[b] || lowers[a] && uppers[b] {
			n++
		}
	}
	return n
}

func longestRun(v string) int {
	longest := 0
	for i := 0; i < len(v); i++ {
		end := skipAll(v, i, alnum)
		longest, i = max(longest, end-i), end
	}
	return longest
}

func mixedCase(v string) bool { return count(v, uppers) > 1 && count(v, lowers) > 1 }

// generated reports whether v looks drawn at random, and is at least size bytes long.
func generated(v string, size int) bool {
	if len(v) < size || wordy(v) || timestamp(v) || pathLike(v) || errorClass(v) {
		return false
	}
	n := changes(v)
	return n >= 3 && n*8 >= min(len(v), 64) && (longestRun(v) >= 12 || mixedCase(v) || n*4 >= len(v)) || longestRun(v) >= 20 || uuid(v)
}

// passwordLike reports whether v, met in a sentence, is more likely a password than a word or a fact.
func passwordLike(v string) bool {
	switch {
	case len(v) < 5, wordy(v), measure(v), timestamp(v), pathLike(v), ticket(v), errorClass(v), hostLike(v), objectID(v):
		return false
	case strings.Contains(v, "://"), strings.Contains(v, maskOpen[1:]) && v[len(v)-1] == ']', v[0] == '(' && wordy(strings.Trim(v, "()")):
		return false
	case wordy(strings.TrimRight(v, "?!)")), listed(v, "base64 sha256 sha512 sha-256 oauth2 argon2 argon2id pbkdf2 1Password utf-8 scram-sha-256 aes256 ed25519 rs256 hs256 auth0"):
		return false
	}
	name, _, pair := strings.Cut(v, "=")
	return !pair || len(name) < 3 || !wordy(name)
}

func envName(v string) bool { return only(v, envBytes) && strings.Contains(v, "_") && changes(v) <= 2 }

func smallNumber(v string) bool { return len(v) <= 5 && only(v, digits) }

// measure reports whether v is a number with a unit or an ordinal: 30s, 12-character, 1.5GB, 3rd.
func measure(v string) bool {
	n := skip(v, 0, decimal)
	unit := strings.TrimPrefix(v[n:], "-")
	return n > 0 && n <= 5 && (len(unit) < len(v[n:]) && wordy(unit) || listed(unit, "s ms m h d min sec days % x kb mb gb st nd rd th + chars"))
}

var (
	decimal   = setOf(digitChars + ".")
	timeBytes = setOf(digitChars + "-:./TZ+")
)

// timestamp reports whether v is a date, a time, a version or an IP address.
func timestamp(v string) bool {
	v = strings.TrimPrefix(v, "v")
	return digits[byteAt(v, 0)] && only(v, timeBytes) && longestDigits(v) <= 9 && count(v, alnum) < len(v)
}

func longestDigits(v string) int {
	longest := 0
	for i := 0; i < len(v); i++ {
		end := skipAll(v, i, digits)
		longest, i = max(longest, end-i), end
	}
	return longest
}

// ticket reports whether v is a reference such as INC-4417, ORA-01017 or #4417.
func ticket(v string) bool {
	n := skip(v, 0, uppers)
	return oneOf(byteAt(v, n), "-#") && only(v[n+1:], digits) || n >= 3 && len(v)-n >= 5 && only(v[n:], digits)
}

func hostLike(v string) bool {
	host, port, _ := strings.Cut(v, ":")
	return only(host, hostBytes) && only(port, digits) && count(host, uppers) == 0 && (suffixed(host) || port != "")
}

func errorClass(v string) bool {
	return suffixIn(v, "Error", "Exception", "Denied", "Failure", "Expired", "NotFound") ||
		len(v) > 4 && v[0] == 'E' && only(v, uppers) || prefixIn(v, "SQLSTATE", "AADSTS", "HTTP/", "ERR_") > 0
}

func uuid(v string) bool {
	return len(v) == 36 && v[8] == '-' && v[13] == '-' && v[18] == '-' && v[23] == '-' && count(v, hex) == 32
}

// objectID reports whether v has a prefix that services give to identifiers, as in req_8Fk2.
func objectID(v string) bool {
	n := skip(v, 0, letters)
	return oneOf(byteAt(v, n), "_-") && listed(v[:n], "req request evt event msg id trace span call toolu chatcmpl resp rs fc run "+
		"job task thread asst file batch order ord inv txn tx ch pi pm cus cs sub acct idem user usr org proj pk price prod sha")
}
