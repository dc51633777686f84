package redact

import (
	"regexp"
	"strings"
	"unicode"
)

// The functions here classify a value by its characters alone.

// isBlank reports whether v is no value at all.
func isBlank(v string) bool {
	return strings.TrimSpace(v) == "" || len(v) <= 9 && inList(v, "true false null nil none undefined")
}

// anyOf compiles a regular expression that matches a whole string against any alternative.
func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:` + strings.Join(alternatives, ")|(?:") + `))$`)
}

var placeholders = anyOf(
	`[-*xX•.…_?#\[\]{}()<>"' ]+|%[a-zA-Z]|%\(\w+\)s`,
	`[\w.-]{0,12}(?:\*{4,}|\.{3}|…)[a-zA-Z0-9]{0,4}|[a-z_-]+[_-][xX]{4,}`, // masked by whoever printed it
	`\$\{(?:[^:]|:[^-])*\}|\$\(.*\)|\{\{.*\}|#\{.*\}|<%.*%>`,
	`[$%](?:[A-Z_]+\d?[A-Z_]*|[a-zA-Z]+(?:_[a-zA-Z]+)+|(?i:[a-z]*(?:password|token|secret|key)))%?`,
	`<[^\d"'\x60]*>|\{[^\d"'\x60]*\}|<[a-zA-Z]*\d{0,3}(?:[ _-](?:[a-zA-Z]+\d{0,3}|\d{1,3}))+>`,
	`(?i)[\[(*]+(?:redacted|filtered|hidden|masked|removed|secure|secret|sensitive|empty|not|none|null|known|omitted|скрыто)(?: .*)?[\])*]`,
	`(?i)your[_-][a-z_-]+`,
)

// isPlaceholder reports whether v stands in for a value: ****, <token>, ${TOKEN}, [FILTERED].
func isPlaceholder(v string) bool {
	plain := allIn(v, urlSafe) && letters[byteAt(v, 0)] && !oneOf(v[0], "xXyY") && !hasSuffixFold(v, "xx") || strings.HasPrefix(v, maskOpen)
	return !plain && len(v) <= window && placeholders.MatchString(v)
}

var references = anyOf(
	`(?:os\.environ|os\.[gG]etenv|process\.env|System\.getenv|ENV\[|getenv\(|vault:|arn:|op://|\$\().*`,
	`(?:ConvertTo|Get|Read|New)-[a-zA-Z]+|!(?:vault|Ref|Sub|secret|GetAtt)|\|\|?`,
	`(?:env|var|self|this|settings|config|cfg|secrets|args|request|req)\.[a-zA-Z_.]+`,
	`&.*\{|[a-zA-Z_.]+(?:\(\))?\[(?::\w+\]?|\d\]|[a-z]+\])?`,                                                    // a literal or an index
	`[a-zA-Z_.]{3,}\((?:\)|[a-z_]{4,}=.*)?|[a-zA-Z_]*\.[a-zA-Z_.]+(?:<\w+>)?\(.*|[a-z][a-zA-Z_.]+\?\.[a-z[]\D*`, // a call
	`[a-z]*(?:_[a-z]+|[A-Z][a-z]+){2,}\(\D*|[a-z]+(?:_|[A-Z])[a-z]+\(\D*`,
	`(?:[a-z]+\.)+[A-Z][\w$]+@[0-9a-f]{1,8}|(?:[A-Z][a-z]+)+\{[0-9a-f]{5,8}`, // a Java object
)

// isReference reports whether v is code that fetches a secret, or an object's default name.
func isReference(v string) bool { return !allIn(v, wordBytes) && references.MatchString(v) }

// testName matches what follows PASS in a test report.
var testName = regexp.MustCompile(`^[tT]ests?(?:[A-Z_/.-]|$)|^(?:Example|Benchmark|Fuzz)[A-Z]|::|\.(?:test|spec)\.|_test\b|[a-z]/[\w.-]+/`)

// isQualifiedName reports whether v names a repository, a package or a class, and so is not a person's name.
func isQualifiedName(v string) bool {
	return !strings.Contains(v, " ") && count(v, lowers) > 2 && (containsAny(v, "/ ::") || v[1] != '.' && strings.Count(v, ".") > 1)
}

// isCompoundName reports whether v has two or more words among its parts, as deps-linux-9f2c41 has.
func isCompoundName(v string) bool {
	words := 0
	for i := 0; i < len(v); i++ {
		end := skipAll(v, i, alnum)
		if end-i >= 3 && end-i <= 12 && allIn(v[i+1:end], lowers) && !allIn(v[i:end], hex) && count(v[i:end], vowels) > 0 {
			words++
		}
		i = end
	}
	return words >= 2
}

var vowels = setOf("aeiouyAEIOUY")

// isCamelCase reports whether v is an identifier such as getRowByID2: mostly lower case, in pronounceable parts.
func isCamelCase(v string) bool {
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
	return odd <= len(v)/30 && allIn(v, dotted) && size*2 >= count(v, uppers)*7
}

// isPath reports whether v is a file's path or a place in a secret store.
func isPath(v string) bool {
	if hasAnySuffix(v, ".pem", ".key", ".json", ".creds", ".cred", ".txt", ".yaml", ".yml", ".env", ".p12") && allIn(v, pathBytes) && longestRun(v, alnum) < 16 {
		return true
	}
	if !strings.Contains(v, "/") || len(v) > window {
		return false
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(v, "~"), "/") {
		if !allIn(part, dotted) || len(part) > 3 && !isWords(part) && !isSlug(part) {
			return false
		}
	}
	return count(v, lowers) > count(v, uppers) || v[0] == '/'
}

// isWords reports whether v is made of words: letters in natural case, joined or in camel case.
func isWords(v string) bool {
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

// isSlug reports whether v is a lower-case name with few digits, such as db-creds-v2.
func isSlug(v string) bool {
	return count(v, uppers) == 0 && allIn(v, dotted) && count(v, alnum) < len(v) && classChanges(v) <= 2 && longestRun(v, alnum) < 16
}

// isKebabCase reports whether v is a slug with hyphens, as the names of hosts and teams are.
func isKebabCase(v string) bool { return strings.Contains(v, "-") && isSlug(v) }

// hasExtension reports whether v ends as a file's name does.
func hasExtension(v string) bool {
	dot := strings.LastIndexByte(v, '.')
	return dot >= 0 && len(v)-dot <= 8 && allIn(v[dot+1:], lowers)
}

// classChanges counts the places where v passes between digits and letters, or from lower case to upper.
func classChanges(v string) int {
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

// looksRandom reports whether v looks drawn at random, and is at least size bytes long.
func looksRandom(v string, size int) bool {
	if len(v) < size || isWords(v) || isCamelCase(v) || isTimeOrVersion(v) || isPath(v) || isErrorClass(v) {
		return false
	}
	n := classChanges(v)
	return n >= 3 && n*8 >= min(len(v), 64) && (longestRun(v, alnum) >= 12 || mixedCase(v) || n*4 >= len(v)) || longestRun(v, alnum) >= 20 || isUUID(v)
}

// notPassword matches words with digits that sentences about passwords often hold.
var notPassword = anyOf(
	`(?i)(?:base64|sha-?(?:256|512)|oauth2|argon2(?:id)?|pbkdf2|1password|utf-8|scram-sha-256|aes256|ed25519|[rh]s256|auth0)(?:-[a-z-]+)?`,
	`(?i:office|microsoft|windows|win|ubuntu|debian|centos|python|java|postgresql|error|http|iso|rfc)\d*|\w{6,}(?:SHA|AES)\d*`,
	`[A-Z]*[-#]\d*|[A-Z]{3,}\d{5,}`,              // a ticket or an error code
	`[a-z\d.-]*\.[a-z]{0,7}|[a-z\d.-]*:\d+`,      // a host
	`[a-zA-Z_.-]{3,}=.*|.*://.*|.*\[masked:.*\]`, // a setting, a URL or a mask
)

// possiblePassword reports whether v, met in a sentence, is more likely a password than a word or a fact.
func possiblePassword(v string) bool {
	switch {
	case len(v) < 5, isWords(strings.Trim(v, "(?!)")), isQuantity(v), isTimeOrVersion(v), isPath(v), isErrorClass(v), isObjectID(v):
		return false
	}
	return !notPassword.MatchString(v)
}

// likelyPassword reports whether v is a password even after an ambiguous label such as "pass".
func likelyPassword(v string) bool {
	return count(v, digits) > 0 && count(v, lowers) > 0 && !strings.ContainsAny(v, " =([") && !isKebabCase(v) && possiblePassword(v)
}

func isEnvName(v string) bool {
	return allIn(v, envBytes) && strings.Contains(v, "_") && classChanges(v) <= 2
}

func isSmallNumber(v string) bool { return len(v) <= 5 && allIn(v, digits) }

var quantities = anyOf(`(?i)[\d.]{1,5}(?:-[a-z-]+|min|sec|days|[%x+d]|[kmg]b|st|nd|rd|th|chars)`, `(?:[\d.]{1,5}(?:[hms]|[mnµ]s))+`)

// isQuantity reports whether v is a number with a unit or an ordinal: 4m07s, 12-character, 1.5GB, 3rd.
func isQuantity(v string) bool { return digits[byteAt(v, 0)] && quantities.MatchString(v) }

var timeBytes = setOf(digitChars + "-:./TZ+")

// isTimeOrVersion reports whether v is a date, a time, a version or an IP address.
func isTimeOrVersion(v string) bool {
	v = strings.TrimPrefix(v, "v")
	return digits[byteAt(v, 0)] && allIn(v, timeBytes) && longestRun(v, digits) <= 9 && count(v, digits) < len(v)
}

func isErrorClass(v string) bool {
	return hasAnySuffix(v, "Error", "Exception", "Denied", "Failure", "Expired", "NotFound") ||
		len(v) > 4 && v[0] == 'E' && allIn(v, uppers) || prefixLen(v, "SQLSTATE", "AADSTS", "HTTP/", "ERR_") > 0
}

func isUUID(v string) bool {
	return len(v) == 36 && v[8] == '-' && v[13] == '-' && v[18] == '-' && v[23] == '-' && count(v, hex) == 32
}

// isObjectID reports whether v has a prefix that services give to identifiers, as in req_8Fk2.
func isObjectID(v string) bool {
	n := skip(v, 0, alnum)
	return oneOf(byteAt(v, n), "_-") && inList(v[:n], "req request evt event msg id trace span call toolu chatcmpl resp rs fc run "+
		"conv vs srvtoolu re du seti dpl wf job task thread asst file batch order ord inv txn tx ch pi pm cus cs sub acct idem user usr org proj pk price prod "+
		"sha sha1 sha256 sha384 sha512 md5 hash blob layer cache img image build tmp diff")
}

// obviousPassword reports whether v is a password anywhere near a label: it has
// a symbol that no name has, or is a capitalised word with digits, or is random.
func obviousPassword(v string) bool {
	if len(v) < 8 || count(v, digits) == 0 || count(v, letters) < 3 || strings.ContainsAny(v, ":/-.=,([{\"'") || !possiblePassword(v) {
		return false
	}
	if strings.ContainsAny(v[1:len(v)-1], "!#$%&*+?@^") || oneOf(v[len(v)-1], "#$&*+@^") {
		return true
	}
	word := strings.TrimRight(v, digitChars+"_!?")
	if count(v, lowers) == 0 || count(v, uppers) == 0 {
		return false
	}
	return count(v[len(word):], digits) >= 3 && count(word, uppers) <= 1 || classChanges(v)*3 >= len(v) && len(v) <= 24
}
