package redact

import (
	"regexp"
	"strings"
	"unicode"
)

// The functions here say what a value looks like, whatever its context.

// blank reports whether v is no value at all.
func blank(v string) bool {
	return strings.TrimSpace(v) == "" || len(v) <= 9 && listed(v, "true false null nil none undefined")
}

// anyOf compiles a regular expression that matches a whole string against any alternative.
func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:` + strings.Join(alternatives, ")|(?:") + `))$`)
}

var placeholders = anyOf(
	`[-*xX•.…_?#\[\]{}()<>"' ]+|%[a-zA-Z]|%\(\w+\)s`,
	`[\w.-]{0,12}(?:\*{4,}|\.{3}|…)[a-zA-Z0-9]{0,4}|[a-z_-]+[_-][xX]{4,}`, // masked by whoever printed it
	`\$\{(?:[^:]|:[^-])*\}|\$\(.*\)|\{\{.*\}|#\{.*\}`,
	`[$%](?:[A-Z_]+\d?[A-Z_]*|[a-zA-Z]+(?:_[a-zA-Z]+)+|(?i:[a-z]*(?:password|token|secret|key)))%?`,
	`<[^\d"'\x60]*>|\{[^\d"'\x60]*\}|<[a-zA-Z]*\d{0,3}(?:[ _-](?:[a-zA-Z]+\d{0,3}|\d{1,3}))+>`,
	`(?i)[\[(*]+(?:redacted|filtered|hidden|masked|removed|secure|secret|sensitive|empty|not|none|null|known|omitted|скрыто)(?: .*)?[\])*]`,
	`(?i)your[_-][a-z_-]+`,
)

// placeholder reports whether v stands in for a value: ****, <token>, ${TOKEN}, [FILTERED].
func placeholder(v string) bool {
	plain := only(v, alnum) && !hasPrefixFold(v, "x") || strings.HasPrefix(v, maskOpen)
	return !plain && len(v) <= window && placeholders.MatchString(v)
}

var references = anyOf(
	`(?:os\.environ|os\.[gG]etenv|process\.env|System\.getenv|ENV\[|getenv\(|vault:|arn:|op://|\$\().*`,
	`(?:ConvertTo|Get|Read|New)-[a-zA-Z]+|!(?:vault|Ref|Sub|secret|GetAtt)|\|\|?`,
	`(?:env|var|self|this|settings|config|cfg|secrets|args|request|req)\.[a-zA-Z_.]+`,
	`&.*\{|[a-zA-Z_.]+(?:\(\))?\[(?::\w+\]?)?`,                          // a literal or an index
	`[a-zA-Z_.]{3,}\((?:\)|[a-z_]{4,}=.*)?|[a-zA-Z_]*\.[a-zA-Z_.]+\(.*`, // a call
	`[a-z]*(?:_[a-z]+|[A-Z][a-z]+){2,}\(\D*|[a-z]+(?:_|[A-Z])[a-z]+\(\D*`,
	`(?:[a-z]+\.)+[A-Z][\w$]+@[0-9a-f]{1,8}|(?:[A-Z][a-z]+)+\{[0-9a-f]{5,8}`, // a Java object
)

// reference reports whether v is code that fetches a secret, or an object's default name.
func reference(v string) bool { return !only(v, alnum) && references.MatchString(v) }

// testName matches what follows PASS in a test report.
var testName = regexp.MustCompile(`^[tT]ests?(?:[A-Z_/.-]|$)|^(?:Example|Benchmark|Fuzz)[A-Z]|::|\.(?:test|spec)\.|_test\b|[a-z]/[\w.-]+/`)

// qualifiedName reports whether v names a repository, a package or a class, and so is not a person's name.
func qualifiedName(v string) bool {
	return !strings.Contains(v, " ") && count(v, lowers) > 2 && (mentions(v, "/ ::") || lowers[v[0]] && strings.Count(v, ".") > 1)
}

// compoundName reports whether v has two or more words among its parts, as deps-linux-9f2c41 has.
func compoundName(v string) bool {
	words := 0
	for i := 0; i < len(v); i++ {
		end := skipAll(v, i, alnum)
		if end-i >= 3 && end-i <= 12 && only(v[i+1:end], lowers) && !only(v[i:end], hex) && count(v[i:end], vowels) > 0 {
			words++
		}
		i = end
	}
	return words >= 2
}

var vowels = setOf("aeiouyAEIOUY")

// camelCase reports whether v is an identifier such as getRowByID2: mostly lower case, in pronounceable parts.
func camelCase(v string) bool {
	size := count(v, alnum)
	if count(v, uppers) == 0 || count(v, lowers)*3 < size*2 || count(v, digits) > 3 || count(v, vowels)*5 < size {
		return false
	}
	odd := 0 // parts without a vowel, such as Http
	for i := 0; i < len(v); i++ {
		end := skipAll(v, i, lowers)
		if end > i && count(v[max(0, i-1):end], vowels) == 0 {
			odd++
		}
		i = end
	}
	return odd <= len(v)/30 && only(v, dotted) && size*2 >= count(v, uppers)*7
}

// pathLike reports whether v is a file's path or a place in a secret store.
func pathLike(v string) bool {
	if suffixIn(v, ".pem", ".key", ".json", ".creds", ".cred", ".txt", ".yaml", ".yml", ".env", ".p12") && only(v, pathBytes) && longestRun(v, alnum) < 16 {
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
	return count(v, uppers) == 0 && only(v, dotted) && count(v, alnum) < len(v) && changes(v) <= 2 && longestRun(v, alnum) < 16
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

// longestRun returns the length of the longest run of the set's bytes in v.
func longestRun(v string, set *byteSet) int {
	longest := 0
	for i := 0; i < len(v); i++ {
		end := skipAll(v, i, set)
		longest, i = max(longest, end-i), end
	}
	return longest
}

func mixedCase(v string) bool { return count(v, uppers) > 1 && count(v, lowers) > 1 }

// generated reports whether v looks drawn at random, and is at least size bytes long.
func generated(v string, size int) bool {
	if len(v) < size || wordy(v) || camelCase(v) || timestamp(v) || pathLike(v) || errorClass(v) {
		return false
	}
	n := changes(v)
	return n >= 3 && n*8 >= min(len(v), 64) && (longestRun(v, alnum) >= 12 || mixedCase(v) || n*4 >= len(v)) || longestRun(v, alnum) >= 20 || uuid(v)
}

// facts matches words with digits that sentences about passwords often hold.
var facts = anyOf(
	`(?i)(?:base64|sha-?(?:256|512)|oauth2|argon2(?:id)?|pbkdf2|1password|utf-8|scram-sha-256|aes256|ed25519|[rh]s256|auth0)(?:-[a-z-]+)?`,
	`(?i:office|microsoft|windows|win|ubuntu|debian|centos|python|java|postgresql|error|http|iso|rfc)\d*|\w{6,}(?:SHA|AES)\d*`,
	`[A-Z]*[-#]\d*|[A-Z]{3,}\d{5,}`,              // a ticket or an error code
	`[a-z\d.-]*\.[a-z]{0,7}|[a-z\d.-]*:\d+`,      // a host
	`[a-zA-Z_.-]{3,}=.*|.*://.*|.*\[masked:.*\]`, // a setting, a URL or a mask
)

// passwordLike reports whether v, met in a sentence, is more likely a password than a word or a fact.
func passwordLike(v string) bool {
	switch {
	case len(v) < 5, wordy(strings.Trim(v, "(?!)")), measure(v), timestamp(v), pathLike(v), errorClass(v), objectID(v):
		return false
	}
	return !facts.MatchString(v)
}

// unmistakable reports whether v is a password even after a word as loose as "pass".
func unmistakable(v string) bool {
	return passwordLike(v) && count(v, digits) > 0 && count(v, lowers) > 0 && !strings.ContainsAny(v, " =([") && !kebab(v)
}

func envName(v string) bool { return only(v, envBytes) && strings.Contains(v, "_") && changes(v) <= 2 }

func smallNumber(v string) bool { return len(v) <= 5 && only(v, digits) }

var quantities = anyOf(`(?i)[\d.]{1,5}(?:-[a-z-]+|min|sec|days|[%x+d]|[kmg]b|st|nd|rd|th|chars)`, `(?:[\d.]{1,5}(?:[hms]|[mnµ]s))+`)

// measure reports whether v is a number with a unit or an ordinal: 4m07s, 12-character, 1.5GB, 3rd.
func measure(v string) bool { return digits[byteAt(v, 0)] && quantities.MatchString(v) }

var timeBytes = setOf(digitChars + "-:./TZ+")

// timestamp reports whether v is a date, a time, a version or an IP address.
func timestamp(v string) bool {
	v = strings.TrimPrefix(v, "v")
	return digits[byteAt(v, 0)] && only(v, timeBytes) && longestRun(v, digits) <= 9 && count(v, digits) < len(v)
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
