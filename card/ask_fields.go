package card

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

const (
	maxFields  = 20
	maxChoices = 100
)

func fieldPath(name string) path { return path{name: "ask.fields." + keyName(name)} }

// askFields reads the fields of an ask: an object of schemas by name, a list of
// schemas that each have a name, or a whole object schema. It also returns the
// names that were marked as required inside v.
func (r *reader) askFields(v *lenient.Value) (fields Fields, required []string) {
	at := path{name: "ask.fields"}
	v = r.structured(v, at)
	if isAbsent(v) {
		return nil, nil
	}
	if isObjectSchema(v) {
		return r.objectSchema(v, at)
	}
	switch {
	case v.Scalar():
		r.wrongShape(v, at, "an object with a schema for each field")
		return nil, nil
	case len(v.Items) > maxFields:
		r.refuse("too_large", at, fmt.Sprintf("ask.fields has %d fields, and the limit is %d.", len(v.Items), maxFields))
	}
	for i := range v.Items[:min(len(v.Items), maxFields)] {
		schema := v.Items[i]
		if v.Kind == lenient.List {
			var name *lenient.Value
			if schema.Kind == lenient.Map {
				schema.Items = r.members(&schema, at.at(i), []field{{"name", &name}})
			}
			schema.Key = r.scalar(name, at.at(i).dot("name"))
		}
		f, isRequired := r.askField(&schema)
		fields = append(fields, f)
		if isRequired {
			required = append(required, f.Name)
		}
	}
	return fields, required
}

func isObjectSchema(v *lenient.Value) bool {
	return hasKey(v, "properties") && slices.ContainsFunc(v.Items, func(m lenient.Value) bool { return m.Key == "type" && m.Text == "object" })
}

// objectSchema reads {type: object, properties, required}, as MCP and Pydantic give it.
func (r *reader) objectSchema(v *lenient.Value, at path) (Fields, []string) {
	r.repair("wrapper", at, "The fields were taken out of an object schema around them.")
	var properties, required *lenient.Value
	rest := r.members(v, at, []field{{"properties", &properties}, {"required", &required}})
	rest = slices.DeleteFunc(rest, func(m lenient.Value) bool {
		return slices.Contains([]string{"type", "$schema", "title", "description", "additionalProperties"}, m.Key)
	})
	r.refuseUnknown(rest, at, "Of an object schema, only properties and required are read.")
	fields, marked := r.askFields(properties)
	return fields, r.requiredFields(required, marked, fields)
}

// askField reads the schema of the field that v's key names. A keyword that would
// not be enforced, such as pattern, is refused.
func (r *reader) askField(v *lenient.Value) (f Field, required bool) {
	at := fieldPath(v.Key)
	switch v.Kind {
	case lenient.Map:
	case lenient.String:
		r.repair("as_object", at, "This was text, and was read as the field's type.")
		return Field{Name: v.Key, Type: r.fieldType(v, at.dot("type"))}, false
	default:
		r.wrongShape(v, at, `a schema, such as {"type": "string"}`)
		return Field{Name: v.Key, Type: "string"}, false
	}
	var in struct {
		kind, title, description, format, minLength, maxLength, minimum, maximum, minItems, maxItems, items, initial, required *lenient.Value
	}
	rest := r.members(v, at, []field{
		{"type", &in.kind}, {"title", &in.title}, {"description", &in.description}, {"format", &in.format},
		{"minLength", &in.minLength}, {"maxLength", &in.maxLength}, {"minimum", &in.minimum}, {"maximum", &in.maximum},
		{"minItems", &in.minItems}, {"maxItems", &in.maxItems}, {"items", &in.items}, {"default", &in.initial}, {"required", &in.required},
	})
	rest = r.alias(rest, at, field{"title", &in.title}, "label")
	rest = r.alias(rest, at, field{"minimum", &in.minimum}, "min")
	rest = r.alias(rest, at, field{"maximum", &in.maximum}, "max")
	f = Field{
		Name: v.Key, Type: r.fieldType(in.kind, at.dot("type")), Format: r.fieldFormat(in.format, at.dot("format")),
		Title: r.oneLine(in.title, at.dot("title")), Description: r.scalar(in.description, at.dot("description")),
		MinLength: r.count(in.minLength, at.dot("minLength")), MaxLength: r.count(in.maxLength, at.dot("maxLength")),
		Minimum: r.bound(in.minimum, at.dot("minimum")), Maximum: r.bound(in.maximum, at.dot("maximum")),
		MinItems: r.count(in.minItems, at.dot("minItems")), MaxItems: r.count(in.maxItems, at.dot("maxItems")),
	}
	if !isAbsent(in.initial) {
		f.Default = in.initial.AppendInOrder(nil)
	}
	if f.Type == "array" {
		rest = r.arrayItems(rest, in.items, at)
	} else if !isAbsent(in.items) {
		rest = append(rest, *in.items)
	}
	var choiceType string
	f.Choices, choiceType, rest = r.choices(rest, at)
	f.Type = cmp.Or(f.Type, choiceType)
	r.refuseUnknown(rest, at, "A field has only type, title, description, format, minLength, maxLength, minimum, maximum, "+
		"enum, oneOf, items, minItems, maxItems and default.")

	if isAbsent(in.required) {
		return f, false
	}
	if in.required.Kind != lenient.Bool {
		r.wrongShape(in.required, at.dot("required"), "true or false")
	}
	r.repair("field_name", at.dot("required"), "This belongs in the list ask.required, and was read so.")
	return f, strings.EqualFold(in.required.Text, "true")
}

// arrayItems adds the keywords under an array's items to the field's own, and
// drops those that say nothing, since an array always holds distinct texts.
func (r *reader) arrayItems(keywords []lenient.Value, items *lenient.Value, at path) []lenient.Value {
	switch {
	case isAbsent(items):
	case items.Kind == lenient.Map:
		keywords = append(keywords, items.Items...)
	default:
		r.wrongShape(items, at.dot("items"), "an object with enum or anyOf")
	}
	return slices.DeleteFunc(keywords, func(m lenient.Value) bool {
		if m.Key == "type" && m.Text != "string" {
			r.refuse("invalid_field", at.dot("items"), at.dot("items").String()+" must be of type string.")
		}
		return m.Key == "type" || m.Key == "uniqueItems"
	})
}

// choices reads a field's choices from its keywords, and returns the type that
// their values suggest and the other keywords.
func (r *reader) choices(keywords []lenient.Value, at path) (choices []Choice, kind string, rest []lenient.Value) {
	var enum, oneOf, anyOf, titles *lenient.Value
	rest = r.members(&lenient.Value{Items: keywords}, at, []field{{"enum", &enum}, {"oneOf", &oneOf}, {"anyOf", &anyOf}, {"enumNames", &titles}})
	rest = r.alias(rest, at, field{"enum", &enum}, "choices", "options")
	lists := slices.DeleteFunc([]*lenient.Value{enum, oneOf, anyOf}, isAbsent)
	if len(lists) == 0 {
		return nil, "", rest
	}
	list := lists[0]
	at = path{name: at.dot(keyName(list.Key)).String()}
	switch {
	case len(lists) > 1:
		r.refuse("invalid_field", at, at.String()+" stands beside another list of choices. Give only one of enum and oneOf.")
	case list.Kind != lenient.List || len(list.Items) == 0:
		r.refuse("invalid_field", at, at.String()+" must be a list of at least one choice.")
		return nil, "string", rest
	case len(list.Items) > maxChoices:
		r.refuse("too_large", at, fmt.Sprintf("%s has %d choices, and the limit is %d.", at, len(list.Items), maxChoices))
	case !isAbsent(titles) && len(titles.Items) != len(list.Items):
		r.refuse("invalid_field", at, at.String()+" and enumNames must be of one length.")
	}
	kind = "number"
	for i := range list.Items[:min(len(list.Items), maxChoices)] {
		value, title := &list.Items[i], (*lenient.Value)(nil)
		if !isAbsent(titles) && i < len(titles.Items) {
			title = &titles.Items[i]
		}
		if object := value; object.Kind == lenient.Map {
			value = nil
			others := r.members(object, at.at(i), []field{{"const", &value}, {"title", &title}})
			others = r.alias(others, at.at(i), field{"const", &value}, "value")
			others = r.alias(others, at.at(i), field{"title", &title}, "label")
			r.refuseUnknown(others, at.at(i), "A choice has only const and title.")
		}
		if value == nil || !value.Scalar() || isBlank(value.Text) {
			r.refuse("invalid_field", at.at(i), at.at(i).String()+" must be a text or a number that is not blank, or an object with const and title.")
			continue
		}
		if value.Kind != lenient.Number {
			kind = "string"
		}
		choices = append(choices, Choice{value.Text, r.oneLine(title, at.at(i).dot("title"))})
	}
	return choices, kind, rest
}

func (r *reader) fieldType(v *lenient.Value, at path) string {
	if v != nil && v.Kind == lenient.List {
		types := slices.DeleteFunc(slices.Clone(v.Items), func(t lenient.Value) bool { return t.Kind == lenient.Null || t.Text == "null" })
		if len(types) == 1 {
			r.repair("wrapper", at, "The type was taken out of a list; a field that is not required may be left out.")
			v = &types[0]
		}
	}
	return r.keyword(v, at, map[string]string{
		"str": "string", "text": "string", "int": "integer", "float": "number", "decimal": "number", "bool": "boolean", "list": "array",
	})
}

func (r *reader) fieldFormat(v *lenient.Value, at path) string {
	return r.keyword(v, at, map[string]string{"date_time": "date-time", "datetime": "date-time", "url": "uri", "e_mail": "email"})
}

// keyword reads a word of a closed set, in any letter case or by a synonym.
func (r *reader) keyword(v *lenient.Value, at path, synonyms map[string]string) string {
	text := r.scalar(v, at)
	word := cmp.Or(synonyms[foldKey(text)], foldKey(text))
	if word != text {
		r.repair("code_style", at, "This was rewritten as JSON Schema spells it.")
	}
	return word
}

func (r *reader) bound(v *lenient.Value, at path) json.Number {
	if isAbsent(v) {
		return ""
	}
	if _, ok := lenient.Rational(v.Text); !ok {
		r.refuse("wrong_shape", at, at.String()+" must be a number, such as 400 or 0.5.")
		return ""
	}
	if v.Kind != lenient.Number {
		r.repair("as_number", at, "This was read as a number.")
	}
	return json.Number(v.Text)
}

func (r *reader) count(v *lenient.Value, at path) *int {
	number := r.bound(v, at)
	if number == "" {
		return nil
	}
	n, err := strconv.Atoi(strings.TrimSuffix(string(number), ".0"))
	if err != nil || n < 0 {
		r.refuse("wrong_shape", at, at.String()+" must be a whole number, zero or more.")
		return nil
	}
	return &n
}

// checkFields refuses fields that no form could show, or that no value could satisfy.
func (r *reader) checkFields(fields Fields) {
	for i := range fields {
		f := &fields[i]
		at := fieldPath(f.Name)
		if slices.ContainsFunc(fields[:i], func(earlier Field) bool { return earlier.Name == f.Name }) {
			r.refuse("conflicting_key", at, at.String()+" is given twice. Give each field once.")
		}
		if fault := cmp.Or(f.typeFault(), f.boundsFault(), f.choicesFault()); fault != "" {
			r.refuse("invalid_field", at, at.String()+" "+fault)
		}
	}
}

func (f *Field) typeFault() string {
	switch {
	case isBlank(f.Name) || strings.ContainsFunc(f.Name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "needs a name, without line breaks or invisible characters."
	case !slices.Contains([]string{"string", "number", "integer", "boolean", "array"}, f.Type):
		return "needs a type: string, number, integer, boolean, or array for several choices."
	case !slices.Contains([]string{"", "email", "date", "date-time", "uri"}, f.Format):
		return "has an unknown format. Use email, date, date-time or uri."
	case f.Type != "string" && (f.Format != "" || f.MinLength != nil || f.MaxLength != nil):
		return "has format, minLength or maxLength, which only a string takes."
	case !f.isNumeric() && (f.Minimum != "" || f.Maximum != ""):
		return "has minimum or maximum, which only a number or an integer takes."
	case f.Type != "array" && (f.MinItems != nil || f.MaxItems != nil):
		return "has minItems or maxItems, which only an array takes."
	}
	return ""
}

func (f *Field) boundsFault() string {
	crossed := func(least, most *int) bool { return least != nil && most != nil && *least > *most }
	minimum, hasMinimum := lenient.Rational(string(f.Minimum))
	maximum, hasMaximum := lenient.Rational(string(f.Maximum))
	switch {
	case hasMinimum && hasMaximum && minimum.Cmp(maximum) > 0:
		return "has a minimum above its maximum."
	case crossed(f.MinLength, f.MaxLength):
		return "has a minLength above its maxLength."
	case crossed(f.MinItems, f.MaxItems), len(f.Choices) > 0 && crossed(f.MinItems, new(len(f.Choices))):
		return "has a minItems above its maxItems, or above the number of its choices."
	}
	return ""
}

func (f *Field) choicesFault() string {
	switch {
	case f.Type == "array" && len(f.Choices) == 0:
		return "is an array without choices. List them under items, as enum or anyOf."
	case f.Type == "boolean" && len(f.Choices) > 0:
		return "is a boolean, which takes no choices."
	}
	for i, choice := range f.Choices {
		alike := func(other Choice) bool {
			return other.Value == choice.Value || cmp.Or(other.Title, other.Value) == cmp.Or(choice.Title, choice.Value)
		}
		if slices.ContainsFunc(f.Choices[:i], alike) {
			return "has two choices with the same value or the same title."
		}
		if f.isNumeric() && !lenient.IsNumber(choice.Value) {
			return "is numeric, and has a choice that is not a number."
		}
	}
	return ""
}
