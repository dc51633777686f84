// Package lenient reads JSON and YAML as models and people write them: in a
// Markdown fence amid chat, with comments, trailing commas or Python's quotes.
//
// It yields a tree that keeps every scalar as written and every key in order,
// repeats included, and it lists what it had to repair. It never completes input
// that was cut off, and none of its messages quotes the input.
package lenient

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on a document. YAML aliases count as what they stand for.
const (
	MaxDepth = 64
	MaxSize  = 1 << 20
)

// Kind is the shape of a [Value].
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// String names the kind for use in a sentence.
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a list", "an object"}[k]
}

// Value is a node of a document.
type Value struct {
	Kind Kind
	// Key is the value's name in its parent, if that is a Map.
	Key string
	// Text is a scalar as it was written. A Number's is valid JSON.
	Text string
	// Items are the elements of a List or the members of a Map.
	Items []Value
}

// Scalar reports whether v is a boolean, a number or a string.
func (v *Value) Scalar() bool { return v.Kind == Bool || v.Kind == Number || v.Kind == String }

// Equal reports whether two values say the same, whatever their quoting and the
// order of their keys.
func (v *Value) Equal(w *Value) bool {
	if v.Scalar() && w.Scalar() {
		return v.Text == w.Text || (v.Kind == Bool || w.Kind == Bool) && strings.EqualFold(v.Text, w.Text)
	}
	if v.Kind != w.Kind || len(v.Items) != len(w.Items) {
		return false
	}
	return slices.EqualFunc(v.ordered(), w.ordered(), func(a, b Value) bool {
		return a.Key == b.Key && a.Equal(&b)
	})
}

// AppendJSON appends v as compact JSON with sorted keys, so that equal documents
// give equal bytes. It reports false if some key has two different values.
func (v *Value) AppendJSON(dst []byte) (out []byte, consistent bool) {
	switch v.Kind {
	case Null:
		return append(dst, "null"...), true
	case Bool:
		return append(dst, strings.ToLower(v.Text)...), true
	case Number:
		return append(dst, v.Text...), true
	case String:
		return AppendQuoted(dst, v.Text), true
	}
	brackets := "[]"
	if v.Kind == Map {
		brackets = "{}"
	}
	dst, consistent = append(dst, brackets[0]), true
	items := v.ordered()
	for i := range items {
		item := &items[i]
		if i > 0 && v.Kind == Map && item.Key == items[i-1].Key {
			consistent = consistent && item.Equal(&items[i-1])
			continue
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.Kind == Map {
			dst = append(AppendQuoted(dst, item.Key), ':')
		}
		var ok bool
		dst, ok = item.AppendJSON(dst)
		consistent = consistent && ok
	}
	return append(dst, brackets[1]), consistent
}

// AppendInOrder appends v as compact JSON, with every key where it was written.
func (v *Value) AppendInOrder(dst []byte) []byte {
	if v.Kind != List && v.Kind != Map {
		dst, _ = v.AppendJSON(dst)
		return dst
	}
	brackets := "[]"
	if v.Kind == Map {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := range v.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.Kind == Map {
			dst = append(AppendQuoted(dst, v.Items[i].Key), ':')
		}
		dst = v.Items[i].AppendInOrder(dst)
	}
	return append(dst, brackets[1])
}

// ordered returns the items, a Map's sorted by key, and leaves v as it is.
func (v *Value) ordered() []Value {
	byKey := func(a, b Value) int { return cmp.Compare(a.Key, b.Key) }
	if v.Kind != Map || slices.IsSortedFunc(v.Items, byKey) {
		return v.Items
	}
	items := slices.Clone(v.Items)
	slices.SortStableFunc(items, byKey)
	return items
}

// AppendQuoted appends s as a JSON string.
func AppendQuoted(dst []byte, s string) []byte {
	// The only error is for invalid UTF-8, which is replaced all the same.
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}
