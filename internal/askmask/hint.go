package askmask

import (
	"regexp"
	"strings"
)

var (
	separators = strings.NewReplacer(" ", "", "\u00a0", "", "-", "", ".", "", "(", "", ")", "")
	// A number needs seven digits, so that its last four leave some of it hidden.
	number  = regexp.MustCompile(`^(?:\+?\d{7,34}|[A-Z]{2}\d{2}[0-9A-Z]{8,30})$`)
	address = regexp.MustCompile(`^([\pL\pN]?)[^\s@]*@([\pL\pN.-]{1,253})$`)
)

// HasHint reports whether masks of a kind keep a part of their value.
func HasHint(kind string) bool {
	switch kind {
	case "email", "iban", "bank_account", "card", "phone":
		return true
	}
	return false
}

// AddressHint returns what a mask keeps of an address, or "" for any other text.
func AddressHint(text string) string {
	parts := address.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	return parts[1] + "…@" + parts[2]
}

// hint returns what may be shown of a value, and the value without its spacing.
// A value that is encoded, or has more in it than its kind says, gets no hint.
func (m *Masker) hint(kind, text string) (hint, normal string) {
	switch {
	case !HasHint(kind):
	case kind == "email":
		hint = AddressHint(text)
		if _, domain, _ := strings.Cut(hint, "@"); !m.isSensitive(domain) {
			return hint, text
		}
	default:
		if compact := strings.ToUpper(separators.Replace(text)); number.MatchString(compact) {
			return "…" + compact[len(compact)-4:], compact
		}
	}
	return "", text
}
