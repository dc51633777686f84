package card_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/handoff-pipeline/handoff/card"
)

func loadSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal(card.Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	return &schema
}

func TestSchemaHasTheCardsFields(t *testing.T) {
	var compare func(s *jsonschema.Schema, goType reflect.Type)
	compare = func(s *jsonschema.Schema, goType reflect.Type) {
		if s.Items != nil {
			s, goType = s.Items, goType.Elem()
		}
		if s.Properties == nil {
			return
		}
		properties := slices.Sorted(maps.Keys(s.Properties))
		if !slices.Equal(properties, slices.Sorted(slices.Values(s.Required))) || s.AdditionalProperties == nil {
			t.Errorf("%s: strict output needs a closed object with every property required", goType)
		}
		if goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		// A field has JSON of its own, which TestAnAskThatFollowsTheSchema reads.
		if goType.Kind() != reflect.Struct || goType == reflect.TypeFor[card.Field]() {
			return
		}
		var fields []string
		for field := range goType.Fields() {
			// The schema is for models, which are not invited to leave steps out of a message.
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "extra" && name != "summarized" {
				fields = append(fields, name)
				if property := s.Properties[name]; property != nil {
					compare(property, field.Type)
				}
			}
		}
		if slices.Sort(fields); !slices.Equal(fields, properties) {
			t.Errorf("%s has %v, and the schema %v", goType, fields, properties)
		}
	}
	compare(loadSchema(t), reflect.TypeFor[card.Card]())
}

// instance builds JSON that follows s, taking the nth of each choice of types or values.
func instance(s *jsonschema.Schema, n int) string {
	kind := s.Type
	if s.Types != nil {
		kind = s.Types[n%len(s.Types)]
	}
	switch {
	case s.Enum != nil:
		value, _ := json.Marshal(s.Enum[n%len(s.Enum)])
		return string(value)
	case kind == "object":
		var members []string
		for name, property := range s.Properties {
			members = append(members, `"`+name+`":`+instance(property, n))
		}
		return "{" + strings.Join(members, ",") + "}"
	case kind == "array" && n == 3 && s.MinItems == nil:
		return "[]"
	case kind == "array":
		return "[" + instance(s.Items, n) + "]"
	case kind == "string" && strings.Contains(s.Description, "RFC 3339"):
		return `"2026-03-14T09:26:53Z"`
	}
	return map[string]string{"string": `"text"`, "integer": "1", "boolean": "true", "null": "null"}[kind]
}

func TestWhatFollowsTheSchemaNeedsNoRepair(t *testing.T) {
	schema := loadSchema(t)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	// The parts of an ask depend on one another, so it has a test of its own.
	withoutAsk := schema.CloneSchemas()
	withoutAsk.Properties["ask"] = &jsonschema.Schema{Type: "null"}
	for n := range 4 {
		text := instance(withoutAsk, n)
		var value map[string]any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(value); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		if r := accept(t, text); len(r.Repairs) > 0 || r.Card.Extra != nil {
			t.Errorf("%s: repairs %v", text, r.Repairs)
		}
	}
}
