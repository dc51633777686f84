package draft

import (
	"encoding/json"
	"strings"
)

// text is any JSON value as text: a string unquoted, null empty, the rest as written.
type text string

// UnmarshalJSON accepts every value.
func (t *text) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) != nil {
		s = string(data)
	}
	*t = text(s)
	return nil
}

// IsSet reads a flag, which some tools replace with the error itself.
func IsSet(flag string) bool {
	switch strings.ToLower(flag) {
	case "", "false", "0", "{}", "[]", "none", "null":
		return false
	}
	return true
}

func (t text) isSet() bool { return IsSet(string(t)) }

// fields returns the members of a JSON object, and nil for any other text.
func fields(object string) map[string]text {
	var members map[string]text
	if !strings.HasPrefix(strings.TrimSpace(object), "{") || json.Unmarshal([]byte(object), &members) != nil {
		return nil
	}
	return members
}
