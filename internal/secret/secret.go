// Package secret holds a credential so that it cannot be printed, marshalled or
// logged by accident.
package secret

import "unique"

// Hidden is what a credential prints as.
const Hidden = "[hidden]"

// Value is a credential. The zero value is empty, and values compare with ==.
type Value struct {
	// The handle is a pointer, so fmt shows an address even where it cannot call
	// String, as in an unexported field.
	text unique.Handle[string]
}

// New wraps a credential.
func New(text string) Value {
	if text == "" {
		return Value{}
	}
	return Value{unique.Make(text)}
}

// IsZero reports whether the value is empty.
func (v Value) IsZero() bool { return v == Value{} }

// Reveal returns the credential itself.
func (v Value) Reveal() string {
	if v.IsZero() {
		return ""
	}
	return v.text.Value()
}

// String returns [Hidden], or nothing for an empty value.
func (v Value) String() string {
	if v.IsZero() {
		return ""
	}
	return Hidden
}

// MarshalText makes JSON, YAML and loggers write what String returns.
func (v Value) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// Header is the value of a configured HTTP header. It is hidden like a [Value]. As
// it may be a plain word such as "production", loading a configuration does not add
// it to the texts that are masked in cards.
type Header struct{ Value }
