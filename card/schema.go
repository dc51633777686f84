package card

import _ "embed" // for the schema

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of a card as a model should write it. It keeps to
// the subset that strict structured output allows: every object is closed, every
// property is required, and what is optional may be null. The reader takes much
// more than the schema does, and needs no repair for a card that follows it and
// its descriptions.
func Schema() []byte { return []byte(schema) }
