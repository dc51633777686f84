// Package form is what every surface needs to put an ask to a person: the call
// as lines, the fields of its form, and the parsing, checking and masking of the
// values that the person gives.
//
// Every function takes a nil ask for one without a call and without fields.
package form

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/askmask"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

// Values are what a person changed or filled in, by the name of the field.
type Values = map[string]json.RawMessage

// The values of [card.Field.Type].
const (
	String  = "string"
	Number  = "number"
	Integer = "integer"
	Boolean = "boolean"
	Array   = "array"
)

// Field is a field of an ask, with what a form needs to show it.
type Field struct {
	card.Field
	Required bool
	// Edits is set if the field is named like an argument. Current is then that
	// argument as [Text] shows it.
	Edits   bool
	Current string
	// Initial is what the input starts with, as [Parse] takes it: the argument, or
	// else the default. It has an item for each choice of an array, and one for any
	// other type. It is empty if the value is masked, or if the input cannot hold it.
	Initial []string
}

// Label is the field's title, or else its name.
func (f Field) Label() string { return Visible(cmp.Or(f.Title, f.Name)) }

// Fields returns the fields of an ask in its author's order.
func Fields(ask *card.Ask) []Field {
	if ask == nil {
		return nil
	}
	arguments := parse(ask.Arguments)
	fields := make([]Field, len(ask.Fields))
	for i, field := range ask.Fields {
		f := Field{Field: field, Required: slices.Contains(ask.Required, field.Name)}
		initial := parse(field.Default)
		if argument := member(&arguments, field.Name); argument != nil {
			f.Edits, f.Current, initial = true, text(argument), *argument
		}
		f.Initial = f.inputs(&initial)
		fields[i] = f
	}
	return fields
}

// inputs returns a value as the texts that the field's input would hold.
func (f Field) inputs(v *lenient.Value) []string {
	items := []lenient.Value{*v}
	if f.Type == Array {
		items = v.Items
	}
	var texts []string
	for _, item := range items {
		fits := item.Scalar() && !askmask.Contains(item.Text) && (len(f.Choices) == 0 || f.isChoice(item.Text))
		if !fits || f.Type == Boolean && item.Kind != lenient.Bool {
			return nil
		}
		texts = append(texts, item.Text)
	}
	return texts
}

// Error tells what is wrong with one field's value, and never quotes the value.
type Error struct {
	// Field is the field's name.
	Field string
	// Message is a sentence that starts with that name.
	Message i18n.Message
}

func (e Error) Error() string { return e.Message.English }

func fieldError(name string, fault i18n.Message) Error {
	shown := Visible(name)
	return Error{name, i18n.Message{English: shown + ": " + fault.English + ".", Russian: shown + ": " + fault.Russian + "."}}
}

// Mask returns values masked as the ask is, and what was found in them. Give it the
// masked ask: no value gets a mask that the ask shows. A choice is left as it is,
// since the ask shows it too. The values must have passed [Check].
func Mask(r *redact.Redactor, ask *card.Ask, values Values) (Values, []redact.Finding) {
	if len(values) == 0 {
		return nil, nil
	}
	shown, _ := json.Marshal(ask) // an ask that was read encodes
	masker, fields := askmask.New(r, string(shown)), Fields(ask)
	masked := maps.Clone(values)
	var all []redact.Finding
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name && len(f.Choices) > 0 }) {
			continue
		}
		var found []redact.Finding
		masked[name], found = masker.Member(name, values[name])
		all = append(all, found...)
	}
	return masked, all
}

// Overlay returns the JSON object of arguments with values laid over it. Arguments
// keep their order and their digits, and new names follow in alphabetical order.
func Overlay(arguments json.RawMessage, values Values) json.RawMessage {
	object := parse(arguments)
	object.Kind = lenient.Map
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := parse(values[name])
		value.Key = name
		if argument := member(&object, name); argument != nil {
			*argument = value
		} else {
			object.Items = append(object.Items, value)
		}
	}
	return object.AppendInOrder(nil)
}

// Canonical returns a text that is the same for all values that make the same call:
// neither the spelling of a number nor the order of several choices counts.
func Canonical(ask *card.Ask, values Values) string {
	if ask == nil {
		return ""
	}
	call := parse(Overlay(ask.Arguments, values))
	for _, f := range ask.Fields {
		v := member(&call, f.Name)
		if v == nil {
			continue
		}
		if n, isNumber := lenient.Rational(v.Text); isNumber && v.Kind == lenient.Number {
			v.Text = n.RatString()
		} else if f.Type == Array {
			slices.SortStableFunc(v.Items, func(a, b lenient.Value) int { return cmp.Compare(a.Text, b.Text) })
		}
	}
	return string(call.AppendInOrder(nil))
}

// parse reads JSON into a tree that keeps order and digits. What is not JSON is null.
func parse(data json.RawMessage) lenient.Value {
	doc, err := lenient.JSON(string(data))
	if err != nil {
		return lenient.Value{}
	}
	return doc.Value
}

func member(object *lenient.Value, key string) *lenient.Value {
	if i := slices.IndexFunc(object.Items, func(m lenient.Value) bool { return m.Key == key }); i >= 0 {
		return &object.Items[i]
	}
	return nil
}
