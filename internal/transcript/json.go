package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// parse returns the records of a file: one object, an array of them, or one a line.
func parse(data []byte) (records []object, cutOff bool, err error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, false, errors.New("this is a zip archive, such as an Inspect .eval log, which is not read; " + supported())
	}
	data, _, err = charset.Decode(data)
	if err != nil {
		return nil, false, err
	}
	values, cutOff, err := split(data)
	if err != nil {
		values, cutOff, err = split(withoutNaN(data))
	}
	if err != nil {
		return nil, false, err
	}
	records, err = flatten(values, 0)
	return records, cutOff, err
}

// split returns the top-level values. It accepts a last line that was cut off,
// as in the log of an agent that was killed.
func split(data []byte) (values []value, cutOff bool, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var next value
		err := decoder.Decode(&next)
		if err == nil {
			values = append(values, next)
			continue
		}
		rest := bytes.TrimSpace(data[decoder.InputOffset():])
		switch {
		case errors.Is(err, io.EOF) && len(values) == 0:
			return nil, false, errors.New("the transcript is empty")
		case errors.Is(err, io.EOF):
			return values, false, nil
		case len(values) > 0 && !bytes.Contains(rest, []byte("\n")) && endsEarly(rest):
			return values, true, nil
		case endsEarly(rest):
			return nil, false, errors.New("the transcript is cut off: its JSON ends early")
		}
		at := len(bytes.TrimRight(data, " \t\r\n")) - len(rest)
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, &next)); ok {
			at += int(syntax.Offset) - 1
		}
		line := 1 + bytes.Count(data[:min(max(at, 0), len(data))], []byte("\n"))
		return nil, false, fmt.Errorf("line %d is not valid JSON; %s", line, supported())
	}
}

const jsonString = `"(?:[^"\\\n]|\\.)*"`

var stringOrNaN = regexp.MustCompile(jsonString + `|\bNaN\b|-?\bInfinity\b`)

// withoutNaN puts null for the numbers that Python writes and JSON does not have.
func withoutNaN(data []byte) []byte {
	if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	return stringOrNaN.ReplaceAllFunc(data, func(match []byte) []byte {
		if value(match).isString() {
			return match
		}
		return []byte("null")
	})
}

func endsEarly(data []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(data)).Decode(new(value)), io.ErrUnexpectedEOF)
}

// maxDepth bounds how deep records are looked for.
const maxDepth = 6

var errTooDeep = errors.New("the messages are nested too deeply")

// flatten returns the objects among values, and those in arrays among them.
func flatten(values []value, depth int) ([]object, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	var records []object
	for _, v := range values {
		switch {
		case v.isObject():
			records = append(records, v.object())
		case v.isArray():
			inner, err := flatten(v.list(), depth+1)
			if err != nil {
				return nil, err
			}
			records = append(records, inner...)
		default:
			return nil, errors.New("found a value that is not a message; " + supported())
		}
	}
	return records, nil
}

// value is a JSON value that is decoded when it is asked for. It is empty if absent or null.
type value []byte

// UnmarshalJSON keeps the value as it is written.
func (v *value) UnmarshalJSON(data []byte) error {
	*v = nil
	if string(data) != "null" {
		*v = bytes.Clone(data)
	}
	return nil
}

func (v value) isArray() bool  { return len(v) > 0 && v[0] == '[' }
func (v value) isObject() bool { return len(v) > 0 && v[0] == '{' }
func (v value) isString() bool { return len(v) > 0 && v[0] == '"' }

// text returns a string unquoted, and any other value as it is written.
func (v value) text() string {
	var s string
	if v.isString() && json.Unmarshal(v, &s) == nil {
		return s
	}
	return string(v)
}

// embedded returns the JSON inside a string, and any other value as it is.
func (v value) embedded() value { return value(strings.TrimSpace(v.text())) }

// list returns the elements of an array, and nil for any other value.
func (v value) list() []value {
	var elements []value
	if !v.isArray() || json.Unmarshal(v, &elements) != nil {
		return nil
	}
	return elements
}

// objects returns the elements of an array as objects. One that is no object is nil.
func (v value) objects() []object {
	var objects []object
	for _, element := range v.list() {
		objects = append(objects, element.object())
	}
	return objects
}

// object returns the members of an object, and nil for any other value.
func (v value) object() object {
	var members map[string]value
	if !v.isObject() || json.Unmarshal(v, &members) != nil {
		return nil
	}
	o := make(object, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if len(members[key]) > 0 {
			o[foldKey(key)] = members[key]
		}
	}
	return o
}

// object is a JSON object whose keys match without regard to case and
// underscores, because each SDK writes call_id in Python and callId in JavaScript.
type object map[string]value

func foldKey(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// get returns the value of the first of the keys that is present and not an empty string.
func (o object) get(keys ...string) value {
	for _, key := range keys {
		if v := o[foldKey(key)]; len(v) > 0 && string(v) != `""` {
			return v
		}
	}
	return nil
}

func (o object) has(keys ...string) bool         { return o.get(keys...) != nil }
func (o object) text(keys ...string) string      { return o.get(keys...).text() }
func (o object) flag(keys ...string) bool        { return draft.IsSet(o.text(keys...)) }
func (o object) object(keys ...string) object    { return o.get(keys...).object() }
func (o object) objects(keys ...string) []object { return o.get(keys...).objects() }

// is reports whether the text under a key is one of the given ones.
func (o object) is(key string, texts ...string) bool { return slices.Contains(texts, o.text(key)) }

// resultText returns the text of a tool's result: a string, a block of text, or
// a list of blocks. Any other data is returned as JSON.
func resultText(v value) string {
	blocks := v.objects()
	if block := v.object(); block.is("type", "text") {
		blocks = []object{block}
	}
	var parts []string
	for _, block := range blocks {
		switch {
		case block.has("text", "json") && (len(block) == 1 || block.has("type")):
			parts = append(parts, block.text("text", "json"))
		case !block.is("type", "text", "image", "input_image", "document"):
			return v.text()
		}
	}
	if len(blocks) == 0 {
		return v.text()
	}
	return strings.Join(parts, "\n")
}

// sameJSON reports whether two texts are the same value, whatever their spacing and order of keys.
func sameJSON(a, b string) bool {
	var x, y any
	return a == b || json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}
