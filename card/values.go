package card

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

// isBlank reports whether s would show as nothing.
func isBlank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return '!' <= r && r <= '~' || !unicode.IsSpace(r) && !unicode.IsControl(r) && !unicode.Is(unicode.Cf, r)
	})
}

// meansEmpty reports whether v is a writer's way to leave a field empty.
func meansEmpty(v *lenient.Value) bool {
	if v.Kind != lenient.String {
		return v.Kind == lenient.Null
	}
	if len(v.Text) > 16 {
		return isBlank(v.Text)
	}
	switch foldKey(v.Text) {
	case "", "none", "null", "nil", "n/a", "na", "nothing", "—", "нет", "ничего":
		return true
	}
	return isBlank(v.Text)
}

// text reads a field of text. A blank one is empty; any other is kept as written.
func (r *reader) text(v *lenient.Value, at path) string {
	if isAbsent(v) {
		return ""
	}
	text := v.Text
	if v.Kind != lenient.String {
		r.repair("as_text", at, "This was "+v.Kind.String()+", and was read as text.")
		text = r.flatten(v, at, "\n")
	}
	if isBlank(text) {
		return ""
	}
	return text
}

// sentence is text for a field where a number or a boolean would say nothing.
func (r *reader) sentence(v *lenient.Value, at path) string {
	if v != nil && (v.Kind == lenient.Number || v.Kind == lenient.Bool) {
		r.wrongShape(v, at, "a sentence")
		return v.Text
	}
	return r.text(v, at)
}

// flatten writes a value as text, an item or a "key: value" at a time, with deeper
// levels as JSON. An item that masking could miss in running text goes under extra.
func (r *reader) flatten(v *lenient.Value, at path, separator string) string {
	if v.Scalar() {
		return v.Text
	}
	items := v.Items
	if v.Kind == lenient.Map {
		items = r.distinct(items, at)
	}
	var parts []string
	var secrets []lenient.Value
	for i, item := range items {
		text, label := item.Text, item.Key+": "
		if v.Kind == lenient.List {
			item.Key, label = strconv.Itoa(i), ""
		}
		switch {
		case item.Kind == lenient.Null && v.Kind == lenient.List:
			continue
		case !item.Scalar(), v.Kind == lenient.Map && strings.Contains(text, "\n"):
			// Quoted, all the lines of a value stay under its key, should that be sensitive.
			text = string(r.json(&item, at))
		}
		if secretByKey(item) {
			text, secrets = "(under extra)", append(secrets, item)
		}
		parts = append(parts, label+text)
	}
	r.keep(at, secrets)
	return strings.Join(parts, separator)
}

// secretByKey reports whether a member may hold a secret that only its key identifies.
func secretByKey(member lenient.Value) bool {
	if member.Scalar() {
		byKey, _ := redact.Default().Field(member.Key, member.Text)
		byItself, _ := redact.Default().Text(member.Text)
		return byKey != byItself
	}
	object, _ := (&lenient.Value{Kind: lenient.Map, Items: []lenient.Value{member}}).AppendJSON(nil)
	_, found := redact.Default().JSON(object)
	return len(found) > 0
}

func (r *reader) json(v *lenient.Value, at path) []byte {
	data, consistent := v.AppendJSON(nil)
	if !consistent {
		r.errors.addKey("conflicting_key", at, v.Key, "Inside this value, a key is given twice with different values. Give it once.")
	}
	return data
}

// distinct returns members sorted by key, each key once.
func (r *reader) distinct(members []lenient.Value, at path) []lenient.Value {
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b lenient.Value) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(members, func(a, b lenient.Value) bool {
		if a.Key == b.Key && !a.Equal(&b) {
			r.errors.addKey("conflicting_key", at, a.Key, givenTwice)
		}
		return a.Key == b.Key
	})
}

// identifier reads an id, which keeps its digits and its leading zeros.
func (r *reader) identifier(v *lenient.Value, at path) string {
	if !isAbsent(v) && !v.Scalar() {
		r.wrongShape(v, at, "text")
		return ""
	}
	text := r.text(v, at)
	id := strings.TrimSpace(text)
	if id != text {
		r.repair("spacing", at, "Space around the value was dropped.")
	}
	return id
}

// code reads a word of an open set, such as a reason code.
func (r *reader) code(v *lenient.Value, at path) string {
	text := r.identifier(v, at)
	code := snakeCase(text)
	if code != text {
		r.repair("code_style", at, "The code was rewritten in snake_case.")
	}
	return code
}

// time reads an optional time. One that cannot be read is no reason to lose a
// card, and is left out.
func (r *reader) time(v *lenient.Value, at path) time.Time {
	if isAbsent(v) {
		return time.Time{}
	}
	if t, err := time.Parse(time.RFC3339, v.Text); err == nil && t.Year() > 1 && t.Year() < 9999 {
		return t.UTC()
	}
	if meansEmpty(v) || v.Text == "0" || foldKey(v.Text) == "unknown" {
		r.repair("time", at, "No time was given here, so the field was dropped.")
		return time.Time{}
	}
	t, err := lenient.Time(v.Text)
	if err == nil {
		r.repair("time", at, "The time was rewritten as RFC 3339 in UTC; one without a zone is taken as UTC.")
		return t
	}
	rule := "ambiguous_date"
	if errors.Is(err, lenient.ErrNotATime) {
		rule = "unreadable_time"
	}
	r.repair(rule, at, "The time was not used: "+err.Error()+". Write it as in 2026-01-31T09:30:00Z.")
	if at.name != "event" { // The envelope is no part of a card's content.
		r.extra = append(r.extra, lenient.Value{Kind: v.Kind, Key: at.String(), Text: v.Text, Items: v.Items})
	}
	return time.Time{}
}
