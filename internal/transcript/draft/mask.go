package draft

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/redact"
)

// masker masks text for a card. No pattern can find a name in prose, but a run's
// own tool results say what its people are called.
type masker struct {
	redactor *redact.Redactor
	// personal maps each name, street and postcode to what stands in for it.
	personal map[string]string
	// longestFirst orders personal, so that a full name is replaced before its parts.
	longestFirst []string
}

// maxPersonal bounds the work on a run that listed a whole customer table.
const maxPersonal = 500

var personalField = regexp.MustCompile(`(?i)["']((?:first|last|middle|full|given|family|sur|customer|passenger|patient)_?name|` +
	`address_?(?:line_?)?1|street(?:_?address)?|zip(?:_?code)?|post(?:al)?_?code)["']\s*:\s*(?:"([^"\\]{2,80})"|'([^'\\]{2,80})')`)

func newMasker(redactor *redact.Redactor, calls []Call) *masker {
	m := &masker{redactor: redactor, personal: map[string]string{}}
	for _, c := range calls {
		m.learn(c.Arguments)
		m.learn(c.Output)
	}
	m.longestFirst = slices.SortedFunc(maps.Keys(m.personal), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	return m
}

func (m *masker) learn(data string) {
	if len(m.personal) >= maxPersonal || !strings.HasPrefix(data, "{") && !strings.HasPrefix(data, "[") {
		return
	}
	for _, match := range personalField.FindAllStringSubmatch(data, maxPersonal) {
		key, value := strings.ToLower(match[1]), strings.TrimSpace(match[2]+match[3])
		switch {
		case len(value) < 2 || strings.Contains(value, "/"): // a repository has a full_name too
		case !strings.HasSuffix(key, "name"):
			m.personal[value] = maskedAddress
		default:
			for _, part := range append(strings.Fields(value), value) {
				if len(part) > 1 {
					m.personal[part] = maskedName
				}
			}
		}
	}
}

const (
	maskedName    = "[masked:name]"
	maskedAddress = "[masked:address]"
)

func (m *masker) text(s string) string {
	s, _ = m.redactor.Text(s)
	return m.withoutPeople(s)
}

func (m *masker) field(key, value string) string {
	value, _ = m.redactor.Field(key, value)
	return m.withoutPeople(value)
}

func (m *masker) withoutPeople(s string) string {
	for _, value := range m.longestFirst {
		s = replaceWord(s, value, m.personal[value])
	}
	return strings.ReplaceAll(s, maskedName+" "+maskedName, maskedName)
}

// quote makes one short line of s. It masks first, as half a secret matches no rule.
func (m *masker) quote(s string, limit int) string { return truncate.Runes(oneLine(m.text(s)), limit) }

// replaceWord replaces word wherever it is not part of a longer word or an id.
func replaceWord(s, word, with string) string {
	if !strings.Contains(s, word) {
		return s
	}
	joins := func(r rune) bool { return r == '_' || unicode.IsDigit(r) || unicode.IsUpper(r) || unicode.IsLower(r) }
	parts := strings.Split(s, word)
	var out strings.Builder
	for i, part := range parts[:len(parts)-1] {
		before, _ := utf8.DecodeLastRuneInString(part)
		after, _ := utf8.DecodeRuneInString(parts[i+1])
		out.WriteString(part)
		if joins(before) || joins(after) {
			out.WriteString(word)
		} else {
			out.WriteString(with)
		}
	}
	return out.String() + parts[len(parts)-1]
}
