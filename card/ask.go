package card

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// Ask says exactly what a card wants from the person: approval of a call, input,
// or both. It is never shortened, and one over 64 KiB is refused.
type Ask struct {
	// Title is one line. It is required without a Tool.
	Title string `json:"title,omitzero"`
	// Tool names the call that waits for approval.
	Tool string `json:"tool,omitzero"`
	// Arguments is the call's JSON object. Keys keep their order, and numbers their digits.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Fields are what the person may change or fill in. One that is named like an
	// argument edits that argument.
	Fields Fields `json:"fields,omitempty"`
	// Required names the fields that must have a value for the agent to go on.
	Required []string `json:"required,omitempty"`
	// RequestedBy is the person on whose behalf the agent acts.
	RequestedBy string `json:"requested_by,omitzero"`
	// ExpiresAfter is a duration, such as "1h". The sooner of this and the route's holds.
	ExpiresAfter string `json:"expires_after,omitzero"`
	// Group links the asks of one agent, such as the calls of one turn.
	Group string `json:"group,omitzero"`
}

// Expiry returns ExpiresAfter as a duration. It is zero if a is nil or has none.
func (a *Ask) Expiry() time.Duration {
	if a == nil {
		return 0
	}
	d, _ := time.ParseDuration(a.ExpiresAfter) // the reader refuses what does not parse
	return d
}

// Fields lists an ask's fields in the order of its form. In JSON it is an object
// of JSON Schemas by name, as in MCP's form elicitation.
type Fields []Field

// Field is one value that a person may give.
type Field struct {
	Name string
	// Type is string, number, integer, boolean, or array for several of Choices.
	Type               string
	Title, Description string
	// Format is email, date, date-time or uri, for a string.
	Format string
	// MinLength and MaxLength bound a string, in characters.
	MinLength, MaxLength *int
	// Minimum and Maximum bound a number or an integer, inclusively. Empty is no bound.
	Minimum, Maximum json.Number
	// MinItems and MaxItems bound how many choices an array takes.
	MinItems, MaxItems *int
	// Choices, if any, are the only values allowed.
	Choices []Choice
	// Default is the JSON value that a form starts with. It is never applied unseen.
	Default json.RawMessage
}

// Choice is one allowed value of a [Field].
type Choice struct {
	// Value is what the agent gets: a text, or the digits of a number or an integer.
	Value string
	// Title, if not empty, is shown in place of Value.
	Title string
}

func (f *Field) isNumeric() bool { return f.Type == "number" || f.Type == "integer" }

// fieldSchema is a [Field] as JSON Schema.
type fieldSchema struct {
	Type        string            `json:"type,omitzero"`
	Title       string            `json:"title,omitzero"`
	Description string            `json:"description,omitzero"`
	Format      string            `json:"format,omitzero"`
	MinLength   *int              `json:"minLength,omitzero"`
	MaxLength   *int              `json:"maxLength,omitzero"`
	Minimum     json.Number       `json:"minimum,omitzero"`
	Maximum     json.Number       `json:"maximum,omitzero"`
	MinItems    *int              `json:"minItems,omitzero"`
	MaxItems    *int              `json:"maxItems,omitzero"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	OneOf       []choiceSchema    `json:"oneOf,omitempty"`
	AnyOf       []choiceSchema    `json:"anyOf,omitempty"`
	Items       *fieldSchema      `json:"items,omitzero"`
	Default     json.RawMessage   `json:"default,omitempty"`
}

type choiceSchema struct {
	Const json.RawMessage `json:"const"`
	Title string          `json:"title,omitzero"`
}

func (f *Field) schema() fieldSchema {
	s := fieldSchema{
		Type: f.Type, Title: f.Title, Description: f.Description, Format: f.Format, Default: f.Default,
		MinLength: f.MinLength, MaxLength: f.MaxLength, Minimum: f.Minimum, Maximum: f.Maximum, MinItems: f.MinItems, MaxItems: f.MaxItems,
	}
	titled := slices.ContainsFunc(f.Choices, func(c Choice) bool { return c.Title != "" })
	for _, choice := range f.Choices {
		value := lenient.AppendQuoted(nil, choice.Value)
		if f.isNumeric() && lenient.IsNumber(choice.Value) {
			value = []byte(choice.Value)
		}
		if titled {
			s.OneOf = append(s.OneOf, choiceSchema{value, choice.Title})
		} else {
			s.Enum = append(s.Enum, value)
		}
	}
	if f.Type == "array" {
		s.Items = &fieldSchema{Type: "string", Enum: s.Enum, AnyOf: s.OneOf}
		s.Enum, s.OneOf = nil, nil
	}
	return s
}

// MarshalJSON writes the fields as an object, in order.
func (fs Fields) MarshalJSON() ([]byte, error) {
	out := []byte("{")
	for i := range fs {
		schema, err := json.Marshal(fs[i].schema())
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(lenient.AppendQuoted(out, fs[i].Name), ':'), schema...)
	}
	return append(out, '}'), nil
}

// UnmarshalJSON reads the fields in order. It fails on what a [Field] cannot
// hold, and leaves it to [Read] to judge whether the fields make sense.
func (fs *Fields) UnmarshalJSON(data []byte) error {
	doc, err := lenient.JSON(string(data))
	if err != nil {
		return err
	}
	var r reader
	fields, _ := r.askFields(&doc.Value)
	if len(r.errors.kept) > 0 {
		return errors.New(r.errors.kept[0].Message)
	}
	*fs = fields
	return nil
}
