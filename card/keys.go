package card

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

// field names a member that an object may have, and where to put it.
type field struct {
	name  string
	value **lenient.Value
}

// members assigns the members of an object to their fields, in whatever case style
// their keys are written, and returns those that no field takes.
func (r *reader) members(object *lenient.Value, at path, fields []field) (rest []lenient.Value) {
	for i := range object.Items {
		member := &object.Items[i]
		n := slices.IndexFunc(fields, func(f field) bool { return f.name == member.Key })
		if n < 0 {
			key := foldKey(member.Key)
			n = slices.IndexFunc(fields, func(f field) bool { return sameKey(key, strings.ToLower(f.name)) })
			if n < 0 {
				rest = append(rest, *member)
				continue
			}
			r.repair("key_style", at.dot(fields[n].name), "The key was spelt in another style; write "+fields[n].name+".")
		}
		r.assign(fields[n], member, at)
	}
	return rest
}

const givenTwice = "The key is given twice, perhaps in two spellings, with different values. Give it once, with the true value."

func (r *reader) assign(f field, member *lenient.Value, at path) {
	earlier := *f.value
	// Null stands for an absent field, except where it stands for "unknown".
	nullYields := f.name != "changed_state"
	switch {
	case earlier == nil:
		*f.value = member
		return
	case earlier.Kind == lenient.Null && nullYields:
		*f.value = member
	case member.Kind == lenient.Null && nullYields, earlier.Equal(member):
	default:
		r.refuse("conflicting_key", at.dot(f.name), at.dot(f.name).String()+": "+givenTwice)
		return
	}
	r.repair("repeated_key", at.dot(f.name), "The key was given twice, with no conflict; give it once.")
}

// alias fills a field that is absent from the member of rest that has one of
// its other names, and returns rest without that member.
func (r *reader) alias(rest []lenient.Value, at path, f field, names ...string) []lenient.Value {
	if len(rest) == 0 || !isAbsent(*f.value) {
		return rest
	}
	for _, name := range names {
		var found *lenient.Value
		rest = slices.DeleteFunc(rest, func(member lenient.Value) bool {
			if member.Kind == lenient.Null || !sameKey(foldKey(member.Key), name) {
				return false
			}
			r.assign(field{f.name, &found}, &member, at)
			return true
		})
		if found != nil {
			*f.value = found
			r.repair("field_name", at.dot(f.name), name+" was read as "+at.dot(f.name).String()+".")
			break
		}
	}
	return rest
}

func isAbsent(v *lenient.Value) bool { return v == nil || v.Kind == lenient.Null }

// hasKey reports whether v is an object with one of the named keys, in any style.
func hasKey(v *lenient.Value, names ...string) bool {
	if v.Kind != lenient.Map {
		return false
	}
	for i := range v.Items {
		if slices.Contains(names, v.Items[i].Key) {
			return true
		}
	}
	for i := range v.Items {
		key := foldKey(v.Items[i].Key)
		if slices.ContainsFunc(names, func(name string) bool { return sameKey(key, name) }) {
			return true
		}
	}
	return false
}

// foldKey puts a key or a keyword in lower case, with an underscore for whatever
// separates its words. Most are so already, and cost nothing.
func foldKey(key string) string {
	if isSnake(key) {
		return key
	}
	return strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '-' || r == '.' {
			return '_'
		}
		return unicode.ToLower(r)
	}, width.Fold.String(key)), "_")
}

func isSnake(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c < 'a' || c > 'z') && c != '_' && (c < '0' || c > '9') {
			return false
		}
	}
	return true
}

// sameKey compares a folded key with a name, underscores aside.
func sameKey(key, name string) bool {
	for {
		key, name = strings.TrimPrefix(key, "_"), strings.TrimPrefix(name, "_")
		if key == "" || name == "" || key[0] != name[0] {
			return key == name
		}
		key, name = key[1:], name[1:]
	}
}

// snakeCase writes a code such as PermissionDenied or "Permission denied." as
// permission_denied. Whatever is more than a few words stays as it is, and so does
// what looks like a secret, which masking would not know again in another case.
func snakeCase(code string) string {
	if isSnake(code) || len(code) > 64 {
		return code
	}
	words := strings.FieldsFunc(strings.TrimRight(width.Fold.String(code), ". \t\r\n"), func(r rune) bool {
		return unicode.IsSpace(r) || r == '-' || r == '_'
	})
	joined := strings.Join(words, "_")
	foreign := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.' }
	if len(words) > 5 || strings.ContainsFunc(joined, foreign) || !strings.ContainsFunc(joined, unicode.IsLetter) {
		return code
	}
	if _, found := redact.Default().Text(code); len(found) > 0 {
		return code
	}
	var out strings.Builder
	var previous rune
	for i, r := range joined {
		next, _ := utf8.DecodeRuneInString(joined[i+utf8.RuneLen(r):])
		if lower := unicode.ToLower(r); lower != r && (unicode.IsLower(previous) || unicode.IsUpper(previous) && unicode.IsLower(next)) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
		previous = r
	}
	if folded := strings.TrimRight(out.String(), "._"); len(folded) <= 64 {
		return folded
	}
	return code
}
