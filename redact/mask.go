package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Kinds of secret. The table of token formats adds one for each vendor.
const (
	kindPassword   = "password"
	kindToken      = "token"
	kindAPIKey     = "api_key"
	kindSecret     = "secret"
	kindCookie     = "cookie"
	kindSignature  = "signature"
	kindWebhook    = "webhook"
	kindJWT        = "jwt"
	kindPrivateKey = "private_key"
	kindCredential = "credential"
)

// Kinds of personal data.
const (
	kindEmail     = "email"
	kindPhone     = "phone"
	kindCard      = "card"
	kindIBAN      = "iban"
	kindAccount   = "bank_account"
	kindSSN       = "ssn"
	kindSNILS     = "snils"
	kindINN       = "inn"
	kindPassport  = "passport"
	kindNational  = "national_id"
	kindName      = "name"
	kindBirthDate = "birth_date"
	kindAddress   = "address"
)

var (
	secretKinds   = []string{kindPassword, kindToken, kindAPIKey, kindSecret, kindCookie, kindSignature, kindWebhook, kindJWT, kindPrivateKey, kindCredential}
	personalKinds = []string{
		kindEmail, kindPhone, kindCard, kindIBAN, kindAccount, kindSSN, kindSNILS,
		kindINN, kindPassport, kindNational, kindName, kindBirthDate, kindAddress,
	}
)

// PersonalKinds lists the kinds that [Config.Keep] may name. Keeping them all
// gives a Redactor that masks only secrets and the operator's own patterns.
func PersonalKinds() []string { return slices.Clone(personalKinds) }

const (
	maskOpen = "[masked:"
	maxKind  = 32
)

func maskOf(kind string) string { return maskOpen + kind + "]" }

// maskLen returns the length of the mask that text starts with, or 0. Only a known
// kind makes a mask, so a forged mask cannot hold a secret.
func (r *Redactor) maskLen(text string) int {
	if !strings.HasPrefix(text, maskOpen) {
		return 0
	}
	end := skip(text, len(maskOpen), kindBytes)
	if byteAt(text, end) != ']' || !r.kinds[text[len(maskOpen):end]] {
		return 0
	}
	return end + 1
}

// masked reports whether the value is nothing but masks and punctuation.
func (r *Redactor) masked(value string) bool {
	found := false
	for i := 0; i < len(value); i++ {
		if n := r.maskLen(value[i:]); n > 0 {
			i, found = i+n-1, true
		} else if alnum[value[i]] || value[i] >= utf8.RuneSelf {
			return false
		}
	}
	return found
}

// maskWithSuffix reports whether a mask stands at i with more of a value attached to it.
func (s *scanner) maskWithSuffix(i int) bool {
	n := s.maskLen(s.text[i:])
	return n > 0 && (alnum[byteAt(s.text, i+n)] || s.maskLen(s.text[i+n:]) > 0)
}

// withoutMasks drops the masks from a text, so that their kinds are not read as labels.
func (r *Redactor) withoutMasks(text string) string {
	if !strings.Contains(text, maskOpen) {
		return text
	}
	return anyMask.ReplaceAllStringFunc(text, func(m string) string { return m[r.maskLen(m):] })
}

var anyMask = regexp.MustCompile(`\[masked:\w+\]`)

// exempt reports whether a value that a rule found is to stay as it is.
func (r *Redactor) exempt(kind, value string) bool {
	return r.keep[kind] || r.allow[value] && kind != kindCredential || r.masked(value)
}

// wholeMasks widens text[start:end] so that it cuts no mask in two.
func (s *scanner) wholeMasks(start, end int) (int, int) {
	start, _ = s.maskAround(start)
	_, end = s.maskAround(end - 1)
	return start, end
}

// maskAround returns the ends of the mask that holds byte i, or else of that byte.
func (s *scanner) maskAround(i int) (start, end int) {
	from := max(0, i-len(maskOpen)-maxKind)
	if open := strings.LastIndexByte(s.text[from:i+1], '['); open >= 0 {
		if end := from + open + s.maskLen(s.text[from+open:]); end > i {
			return from + open, end
		}
	}
	return i, i + 1
}

// A span is a range of text to mask.
type span struct {
	start, end int
	kind       string
}

// merge sorts the spans and joins those that overlap. Of two that cover the same text
// the later names the kind, since a value's format is found after its label.
func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, sp := range spans {
		if len(merged) == 0 || sp.start >= merged[len(merged)-1].end {
			merged = append(merged, sp)
			continue
		}
		last := &merged[len(merged)-1]
		if sp.start == last.start && sp.end >= last.end && last.kind != kindPassword {
			last.kind = sp.kind
		}
		last.end = max(last.end, sp.end)
	}
	return merged
}

func replace(text string, spans []span) string {
	var b strings.Builder
	b.Grow(len(text) + 16*len(spans))
	at := 0
	for _, sp := range spans {
		b.WriteString(text[at:sp.start])
		b.WriteString(maskOf(sp.kind))
		at = sp.end
	}
	b.WriteString(text[at:])
	return b.String()
}
