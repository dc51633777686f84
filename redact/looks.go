package redact

import (
	"strings"
	"unicode"
)

// The functions here say what a value looks like, whatever its context.

// blank reports whether v is no value at all.
func blank(v string) bool {
	return strings.TrimSpace(v) == "" || len(v) <= 9 && listed(v, "true false null nil none undefined")
}

var fillerBytes = setOf("*xX•.…-_?#[]{}()<>\"' ")

// placeholder reports whether v stands in for a value: ****, <token>, ${TOKEN}, [FILTERED].
func placeholder(v string) bool {
	if v == "" || len(v) > window {
		return false
	}
	if only(v, fillerBytes) || len(v) == 2 && v[0] == '%' && letters[v[1]] {
		return true
	}
	if head := strings.TrimRight(v, alnumChars); len(v)-len(head) <= 4 && count(head, alnum) <= 10 && suffixIn(head, "****", "...", "…") {
		return true // the service that printed it has masked it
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
	return (hasPrefixFold(v, "your_") || hasPrefixFold(v, "your-")) && wordy(v)
}

// reference reports whether v is code that fetches a secret, and so does not hold it.
func reference(v string) bool {
	if prefixIn(v, "os.environ", "os.getenv", "os.Getenv", "process.env", "System.getenv", "ENV[", "getenv(", "vault:", "arn:", "op://", "$(") > 0 ||
		prefixIn(v, "ConvertTo-", "Get-", "Read-", "New-") > 0 && wordy(v) ||
		prefixIn(v, "env.", "var.", "self.", "this.", "settings.", "config.", "cfg.", "secrets.", "args.", "request.", "req.") > 0 && wordy(v) {
		return true
	}
	literal := v[0] == '&' && strings.HasSuffix(v, "{")
	index := strings.HasSuffix(v, "[") && wordy(strings.TrimRight(v, "()["))
	if literal || index || listed(v, "!vault !Ref !Sub !secret !GetAtt") {
		return true
	}
	name, args, call := strings.Cut(v, "(")
	qualified := strings.Contains(name, ".") || strings.Contains(name, "_") && count(args, digits) == 0
	keyword, _, named := strings.Cut(args, "=")
	named = named && len(keyword) > 3 && only(keyword, kindBytes) && wordy(keyword)
	return call && len(name) > 2 && wordy(name) && (args == "" || args == ")" || qualified || named)
}

// pathLike reports whether v is a file's path or a place in a secret store.
func pathLike(v string) bool {
	if suffixIn(v, ".pem", ".key", ".json", ".creds", ".cred", ".txt", ".yaml", ".yml", ".env", ".p12") && only(v, pathBytes) && longestRun(v) < 16 {
		return true
	}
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
	var n, humps, capitals int
	var prev rune
	for _, r := range v {
		switch {
		case isLetter(r):
			if n++; unicode.IsUpper(r) {
				capitals++
				if unicode.IsLower(prev) {
					humps++
				}
			}
		case r < 0x80 && oneOf(byte(r), "_-./'"):
		default:
			return false
		}
		prev = r
	}
	return n > 0 && humps*5 <= n && (humps < 2 || capitals*3 <= n) &&
		(n < 24 || humps > 0 && strings.Count(v, "e")*12 > n || strings.ContainsAny(v, "_-./"))
}

// slug reports whether v is a lower-case name with few digits, such as db-creds-v2.
func slug(v string) bool {
	return count(v, uppers) == 0 && only(v, dotted) && count(v, alnum) < len(v) && changes(v) <= 2 && longestRun(v) < 16
}

// kebab reports whether v is a slug with hyphens, as the names of hosts and teams are.
func kebab(v string) bool { return strings.Contains(v, "-") && slug(v) }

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

const technicalTerms = "base64 sha256 sha512 sha-256 oauth2 argon2 argon2id pbkdf2 1Password utf-8 scram-sha-256 aes256 ed25519 rs256 hs256 auth0"

// passwordLike reports whether v, met in a sentence, is more likely a password than a word or a fact.
func passwordLike(v string) bool {
	switch {
	case len(v) < 5, wordy(v), measure(v), timestamp(v), pathLike(v), ticket(v), errorClass(v), hostLike(v), objectID(v):
		return false
	case strings.Contains(v, "://"), strings.Contains(v, maskOpen[1:]) && v[len(v)-1] == ']', v[0] == '(' && wordy(strings.Trim(v, "()")):
		return false
	case wordy(strings.TrimRight(v, "?!)")), listed(v, technicalTerms), product(v):
		return false
	}
	if term, rest, ok := strings.Cut(v, "-"); ok && listed(term, technicalTerms) && wordy(rest) {
		return false // base64-encoded
	}
	name, _, pair := strings.Cut(v, "=")
	return !pair || len(name) < 3 || !wordy(name)
}

// product reports whether v is a program or an algorithm with its version, as Office365 is.
func product(v string) bool {
	name := strings.TrimRight(v, digitChars)
	return listed(name, "office microsoft windows win ubuntu debian centos python java postgresql error http iso rfc") ||
		len(name) > 8 && suffixIn(name, "SHA", "AES")
}

// unmistakable reports whether v is a password even after a word as loose as "pass".
func unmistakable(v string) bool {
	return passwordLike(v) && count(v, digits) > 0 && count(v, lowers) > 0 && !strings.ContainsAny(v, " =([") && !kebab(v)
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
	return digits[byteAt(v, 0)] && only(v, timeBytes) && longestDigits(v) <= 9 && count(v, digits) < len(v)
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
	n := skip(v, 0, alnum)
	return oneOf(byteAt(v, n), "_-") && listed(v[:n], "req request evt event msg id trace span call toolu chatcmpl resp rs fc run "+
		"conv vs srvtoolu re du seti dpl wf job task thread asst file batch order ord inv txn tx ch pi pm cus cs sub acct idem user usr org proj pk price prod "+
		"sha sha1 sha256 sha384 sha512 md5 hash blob layer cache img image build tmp diff")
}
