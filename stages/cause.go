package stages

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	// blank stands where an id, a number or a time was taken out.
	blank = "…"
	// maxCause is how much of each text counts. Errors differ early if at all.
	maxCause = 400
	// genericWords is the most words in an error that is taken to name no system.
	genericWords = 3
)

// cause returns why a card stopped, without the ids, numbers and times that differ
// between cards with the same error, and a hash of that. When unsure it keeps causes
// apart: splitting a storm costs one more message, but merging two hides a card.
func cause(c *card.Card) (text, fingerprint string) {
	evidence, failure, system := generalise(c.Reason.Evidence), "", ""
	for _, a := range slices.Backward(c.Actions) {
		if a.Error != "" {
			failure, system = generalise(a.Error), host(a.Target)
			break
		}
	}
	text = cmp.Or(evidence, failure)
	summary := ""
	// A short error such as "timeout" names no system, so the summary must tell causes apart.
	isGeneric := system == "" && strings.Count(evidence, " ") < genericWords && strings.Count(failure, " ") < genericWords
	if isGeneric {
		summary = generalise(c.Reason.Summary)
		text = strings.Trim(summary+": "+text, ": ")
	}
	sum := sha256.Sum256([]byte(strings.ToLower(strings.Join([]string{c.Reason.Code, evidence, failure, system, summary}, "\x00"))))
	return text, hex.EncodeToString(sum[:8])
}

func host(target string) string {
	if _, rest, ok := strings.Cut(target, "://"); ok {
		rest, _, _ = strings.Cut(rest, " ")
		if u, err := url.Parse("//" + rest); err == nil {
			return generalise(u.Hostname())
		}
	}
	return ""
}

// generalise replaces each run of ids, numbers and times with one blank.
func generalise(text string) string {
	text = strings.Join(strings.Fields(truncate.Bytes(text, 4*maxCause)), " ")
	var out strings.Builder
	previous, blanked := "", false
	for text != "" && out.Len() < maxCause {
		var gap, word string
		gap, word, text = nextWord(text)
		_, next, _ := nextWord(text)
		if word == "" || !varies(word, previous, gap, next, blanked) {
			out.WriteString(gap)
			out.WriteString(word)
			previous, blanked = word, false
			continue
		}
		if !blanked {
			out.WriteString(gap)
			out.WriteString(blank)
		}
		// In "HTTP/1.1 503", the status must still be seen to follow HTTP.
		if !strings.EqualFold(previous, "http") || gap != "/" && gap != "." {
			previous = word
		}
		blanked = true
	}
	return out.String()
}

func nextWord(text string) (gap, word, rest string) {
	start := strings.IndexFunc(text, isAlphanumeric)
	if start < 0 {
		return text, "", ""
	}
	gap, text = text[:start], text[start:]
	end := strings.IndexFunc(text, func(r rune) bool { return !isAlphanumeric(r) && r != '-' && r != '_' })
	if end < 0 {
		return gap, text, ""
	}
	return gap, text[:end], text[end:]
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// varies reports whether a word is an id, a number or part of a time.
func varies(word, previous, gap, next string, afterBlank bool) bool {
	digits := 0
	for i := range len(word) {
		if '0' <= word[i] && word[i] <= '9' {
			digits++
		}
	}
	switch {
	case digits == 0:
		return isCalendarWord(word) && (afterBlank || next != "" && unicode.IsDigit(rune(next[0])))
	case digits == len(word):
		return !isStatus(word, previous, gap, next)
	case strings.HasPrefix(word, "ORA-"), precedesCode(previous) && len(word) <= 6:
		return false
	}
	return !isSystem(strings.ToLower(word))
}

func isStatus(number, previous, gap, next string) bool {
	if precedesCode(previous) {
		return len(number) <= 5
	}
	if len(number) != 3 || number[0] != '4' && number[0] != '5' {
		return false
	}
	switch strings.ToLower(previous) {
	case "", "http", "https", "smtp", "error", "returned", "returns", "got", "responded", "answered", "response", "with", "a",
		"вернул", "вернула", "вернуло", "ответил", "ответила", "ответ", "ошибка", "ошибку", "ошибкой":
		return true
	}
	switch strings.ToLower(next) {
	case "unauthorized", "forbidden", "not", "conflict", "too", "bad", "internal", "service", "gateway", "unprocessable", "client", "server", "error":
		return true
	}
	return strings.Contains(gap, "->") || strings.Contains(gap, "→")
}

func precedesCode(word string) bool {
	switch strings.ToLower(word) {
	case "status", "status_code", "statuscode", "code", "error_code", "errno", "sqlstate", "exit", "код", "кодом", "статус", "статусом":
		return true
	}
	return false
}

// isSystem knows the names of systems that have a digit in them.
func isSystem(word string) bool {
	switch word {
	case "s3", "ec2", "r2", "b2", "k8s", "k3s", "db2", "route53", "oauth2", "auth0", "neo4j", "sqlite3", "psycopg2", "boto3", "x509", "o365", "1c", "1с":
		return true
	}
	return false
}

func isCalendarWord(word string) bool {
	const words = " Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec AM PM UTC GMT "
	return len(word) <= 3 && strings.Contains(words, " "+word+" ")
}
