package form

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// Line is one value of a call.
type Line struct {
	// Path is an argument's name, or a path into it such as items[0].price. A key
	// that is more than a word is quoted.
	Path string
	// Value is as [Text] gives it.
	Value string
}

// Lines returns all the arguments of an ask's call, in its author's order. A list
// of plain values takes one line. Different calls never give the same lines.
func Lines(ask *card.Ask) []Line {
	if ask == nil {
		return nil
	}
	arguments := parse(ask.Arguments)
	return appendLines(nil, "", &arguments)
}

func appendLines(lines []Line, path string, v *lenient.Value) []Line {
	nested := v.Kind == lenient.Map && len(v.Items) > 0 || slices.ContainsFunc(v.Items, func(item lenient.Value) bool { return len(item.Items) > 0 })
	if !nested && path != "" {
		return append(lines, Line{path, text(v)})
	}
	for i := range v.Items {
		item := &v.Items[i]
		step := "[" + strconv.Itoa(i) + "]"
		if v.Kind == lenient.Map {
			step = "." + keyText(item.Key)
		}
		lines = appendLines(lines, strings.TrimPrefix(path+step, "."), item)
	}
	return lines
}

func keyText(key string) string {
	isOdd := func(r rune) bool {
		return isInvisible(r) || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-$@", r)
	}
	if key == "" || strings.ContainsFunc(key, isOdd) {
		return quote(key)
	}
	return key
}

// Text shows a JSON value whole. A string stands bare and keeps its line breaks,
// unless that would hide something: one that is empty, has space at an end, holds
// an invisible character or would read as another JSON value is quoted, with escapes.
func Text(value json.RawMessage) string {
	v := parse(value)
	return text(&v)
}

func text(v *lenient.Value) string {
	s := v.Text
	if v.Kind == lenient.String && s != "" && s == strings.TrimSpace(s) && s == Visible(s) && s[0] != '"' && !json.Valid([]byte(s)) {
		return s
	}
	return literal(v)
}

// literal writes a value as JSON on one line.
func literal(v *lenient.Value) string {
	parts := make([]string, len(v.Items))
	for i := range v.Items {
		parts[i] = literal(&v.Items[i])
		if v.Kind == lenient.Map {
			parts[i] = quote(v.Items[i].Key) + ": " + parts[i]
		}
	}
	switch v.Kind {
	case lenient.String:
		return quote(v.Text)
	case lenient.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case lenient.Map:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return string(v.AppendInOrder(nil))
}

func quote(s string) string { return Visible(string(lenient.AppendQuoted(nil, s))) }

// Visible writes as escapes, such as \u202e, the characters of a text that show
// nothing, pass for a space, or change the direction of writing. Line feeds and
// tabs stay. Use it for the titles, descriptions and names in an ask.
func Visible(s string) string {
	if !strings.ContainsFunc(s, isInvisible) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		switch {
		case !isInvisible(r):
			out.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return out.String()
}

func isInvisible(r rune) bool {
	const blankBraille = '\u2800'
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
