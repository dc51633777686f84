package card

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"
)

// Decision is a person's answer to a card.
type Decision string

// Only DecisionContinue lets the agent go on.
const (
	DecisionContinue Decision = "continue"
	DecisionDone     Decision = "done"
	DecisionReject   Decision = "reject"
)

// Answer is a decision on one revision of a card. It holds for no other.
//
// The card's agent gets Note and Values as they were typed. Anyone else gets them
// with personal data masked.
type Answer struct {
	Decision Decision  `json:"decision"`
	Note     string    `json:"note"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Revision int       `json:"revision"`

	// Values holds only what the person changed or filled in. The agent lays it over
	// its own arguments.
	Values Values `json:"values,omitzero"`
	// Approvers are all who answered continue to an ask, or under an approval rule.
	Approvers Approvers `json:"approvers,omitzero"`
	// SecretMasked tells that the note held a secret, which the agent does not get either.
	SecretMasked bool `json:"secret_masked,omitzero"`
}

// Values is a JSON object of values by field name, or empty for none. It is text
// and not a map, so that answers can be compared with ==.
type Values string

// NewValues returns the Values of a map, which must hold valid JSON.
func NewValues(values map[string]json.RawMessage) Values {
	if len(values) == 0 {
		return ""
	}
	return Values(compactJSON(values))
}

// Map returns the values by name. Numbers keep their digits.
func (v Values) Map() (values map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(v), &values) // Empty text leaves the map nil.
	return values
}

// MarshalJSON writes the object.
func (v Values) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(v, "{}")), nil }

// UnmarshalJSON reads an object or null.
func (v *Values) UnmarshalJSON(data []byte) error {
	var values map[string]json.RawMessage
	err := json.Unmarshal(data, &values)
	*v = NewValues(values)
	return err
}

// Approvers is a JSON array of names, or empty for none. Like [Values], it is text.
type Approvers string

// NewApprovers returns the Approvers with some names.
func NewApprovers(names []string) Approvers {
	if len(names) == 0 {
		return ""
	}
	return Approvers(compactJSON(names))
}

// Names returns the approvers in the order in which they approved.
func (a Approvers) Names() (names []string) {
	_ = json.Unmarshal([]byte(a), &names) // Empty text leaves the slice nil.
	return names
}

// MarshalJSON writes the array.
func (a Approvers) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(a, "[]")), nil }

// UnmarshalJSON reads an array of names or null.
func (a *Approvers) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	*a = NewApprovers(names)
	return err
}

func compactJSON[T map[string]json.RawMessage | []string](v T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // Only invalid raw JSON can fail, and then nothing is written.
	return bytes.TrimSpace(text.Bytes())
}

// Approval is one person's continue, on a card that needs several.
type Approval struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// Values are those that the person approved, masked. The next approver must give the same.
	Values Values `json:"values,omitzero"`
}

// Awaited is how many more people must approve under one rule.
type Awaited struct {
	// Team is empty if they may be of any.
	Team  string `json:"team,omitzero"`
	Count int    `json:"count"`
}

// Report is what the agent says came of an answer that let it continue.
type Report struct {
	Result   Result    `json:"result"`
	Summary  string    `json:"summary"`
	At       time.Time `json:"at"`
	Revision int       `json:"revision"`
}
