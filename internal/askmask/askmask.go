// Package askmask masks the texts of an ask so that a person can still judge it.
//
// Package redact decides what is hidden. This package adds a hint to each mask
// where one is safe, as in [masked:iban …3000] and [masked:email a…@example.com],
// and numbers the masks of different values that would look alike, as in
// [masked:name #2]. A secret never gets a hint.
package askmask

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

const maskOpen = "[masked:"

// maskPattern matches a mask. Its groups are the kind, and the domain of an address.
var maskPattern = regexp.MustCompile(`\[masked:([a-z0-9_]{1,32})(?: …[0-9A-Z]{4}| [\pL\pN]?…@([\pL\pN.-]{1,253}))?(?: #\d{1,5})?\]`)

// Contains reports whether text holds a mask, or the start of one.
func Contains(text string) bool { return strings.Contains(strings.ToLower(text), maskOpen) }

// Masker masks the texts of one ask. Masking its output again changes nothing.
type Masker struct {
	redactor *redact.Redactor
	// masks holds the mask that was given to each value.
	masks map[value]string
	// used holds every mask that stands for some value, and uses how many
	// values asked for each unnumbered mask.
	used map[string]bool
	uses map[string]int
}

type value struct{ kind, text string }

// New returns a Masker that gives no value a mask that already appears in shown,
// since the value behind such a mask is not known.
func New(r *redact.Redactor, shown string) *Masker {
	m := &Masker{redactor: r, masks: map[value]string{}, used: map[string]bool{}, uses: map[string]int{}}
	for _, mask := range maskPattern.FindAllString(shown, -1) {
		m.used[mask] = true
	}
	return m
}

// Text is like [redact.Redactor.Text].
func (m *Masker) Text(text string) (string, []redact.Finding) {
	masked, found := m.redactor.Text(m.stripHints(text))
	return m.addHints(text, masked), found
}

// JSON is like [redact.Redactor.JSON], and keeps the order of keys.
func (m *Masker) JSON(data []byte) ([]byte, []redact.Finding) {
	plain, err := lenient.JSON(string(data))
	if err != nil {
		return m.redactor.JSON(data)
	}
	stripped := m.stripTree(plain.Value)
	redacted, found := m.redactor.JSON(stripped.AppendInOrder(nil))
	if len(found) == 0 {
		return data, nil
	}
	masked, err := lenient.JSON(string(redacted))
	if err != nil {
		return redacted, found
	}
	m.hintTree(&plain.Value, &masked.Value)
	return masked.Value.AppendInOrder(nil), found
}

// Member masks a JSON value that stands under a key, which may show it to be sensitive.
func (m *Masker) Member(key string, data []byte) ([]byte, []redact.Finding) {
	object := append(append(lenient.AppendQuoted([]byte("{"), key), ':'), data...)
	masked, found := m.JSON(append(object, '}'))
	if len(found) == 0 {
		return data, nil
	}
	doc, err := lenient.JSON(string(masked))
	if err != nil || len(doc.Value.Items) != 1 {
		return []byte("null"), found
	}
	return doc.Value.Items[0].AppendInOrder(nil), found
}

func (m *Masker) stripTree(v lenient.Value) lenient.Value {
	stripped := lenient.Value{Kind: v.Kind, Key: m.stripHints(v.Key), Text: m.stripHints(v.Text)}
	for _, item := range v.Items {
		stripped.Items = append(stripped.Items, m.stripTree(item))
	}
	return stripped
}

// hintTree adds hints to a masked document, which has the shape of the plain one.
func (m *Masker) hintTree(plain, masked *lenient.Value) {
	if masked.Kind == lenient.String {
		masked.Text = m.addHints(plain.Text, masked.Text)
	}
	keys := map[string]bool{}
	for i := range min(len(plain.Items), len(masked.Items)) {
		item := &masked.Items[i]
		if item.Key != plain.Items[i].Key {
			key, _ := m.Text(plain.Items[i].Key)
			if keys[key] { // one account, spaced in two ways
				key += " (" + strconv.Itoa(i+1) + ")"
			}
			item.Key, keys[key] = key, true
		}
		m.hintTree(&plain.Items[i], item)
	}
}

// stripHints turns each mask into the plain form that package redact knows.
func (m *Masker) stripHints(text string) string {
	if !strings.Contains(text, maskOpen) {
		return text
	}
	return maskPattern.ReplaceAllStringFunc(text, func(mask string) string {
		parts := maskPattern.FindStringSubmatch(mask)
		if m.isSensitive(parts[2]) {
			return mask // forged, to carry a secret past the redactor
		}
		return maskOpen + parts[1] + "]"
	})
}

func (m *Masker) isSensitive(text string) bool {
	_, found := m.redactor.Text(text)
	return len(found) > 0
}

// addHints rewrites the masks that the redactor put into plain.
func (m *Masker) addHints(plain, masked string) string {
	if masked == m.stripHints(plain) {
		return plain
	}
	masks := maskPattern.FindAllStringSubmatchIndex(masked, -1)
	between, end := make([]string, 0, len(masks)+1), 0
	for _, at := range masks {
		between, end = append(between, masked[end:at[0]]), at[1]
	}
	between = append(between, masked[end:])

	var out strings.Builder
	for i, hidden := range hiddenParts(plain, between) {
		at := masks[i]
		kind := masked[at[2]:at[3]]
		out.WriteString(between[i])
		switch {
		case hidden == "":
			// Not knowing the value, take it for one that differs from all others.
			out.WriteString(m.newMask(kind, ""))
		case m.stripHints(hidden) == masked[at[0]:at[1]]:
			out.WriteString(hidden)
		default:
			out.WriteString(m.maskOf(kind, hidden))
		}
	}
	return out.String() + between[len(masks)]
}

// hiddenParts returns what plain has between the given texts, which are what
// masking left of it. It matches them once from the left and once from the right.
// A part on which the two disagree is left empty, as a wrong hint would mislead.
func hiddenParts(plain string, between []string) []string {
	last := len(between) - 1
	parts := make([]string, last)
	if last == 0 || !strings.HasPrefix(plain, between[0]) || !strings.HasSuffix(plain[len(between[0]):], between[last]) {
		return parts
	}
	fromLeft, fromRight := make([]int, last+1), make([]int, last+1) // where each text starts
	fromLeft[last] = len(plain) - len(between[last])
	fromRight[last] = fromLeft[last]
	for i := 1; i < last; i++ {
		start := fromLeft[i-1] + len(between[i-1])
		offset := strings.Index(plain[start:fromLeft[last]], between[i])
		if offset < 0 {
			return parts
		}
		fromLeft[i] = start + offset
	}
	for i := last - 1; i > 0; i-- {
		fromRight[i] = strings.LastIndex(plain[:fromRight[i+1]], between[i])
	}
	for i := range parts {
		if fromLeft[i] == fromRight[i] && fromLeft[i+1] == fromRight[i+1] {
			parts[i] = plain[fromLeft[i]+len(between[i]) : fromLeft[i+1]]
		}
	}
	return parts
}

// maskOf returns the mask for a value: the same one each time, and no other value's.
func (m *Masker) maskOf(kind, text string) string {
	hint, normal := m.hint(kind, text)
	v := value{kind, normal}
	if m.masks[v] == "" {
		m.masks[v] = m.newMask(kind, hint)
	}
	return m.masks[v]
}

func (m *Masker) newMask(kind, hint string) string {
	start := strings.TrimSpace(maskOpen + kind + " " + hint)
	for {
		m.uses[start]++
		mask := start + "]"
		if n := m.uses[start]; n > 1 {
			mask = start + " #" + strconv.Itoa(n) + "]"
		}
		if !m.used[mask] {
			m.used[mask] = true
			return mask
		}
	}
}
