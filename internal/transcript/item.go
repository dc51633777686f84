package transcript

import (
	"bytes"
	"encoding/json"
	"strings"
)

// item is a message, a block of its content, a call or a result. The formats
// share so many keys, and agree so well on them, that one type reads them all.
type item struct {
	Type    text            `json:"type"`
	Role    text            `json:"role"`
	Content json.RawMessage `json:"content"`
	Text    text            `json:"text"`
	Refusal text            `json:"refusal"`

	// Calls.
	ID           text   `json:"id"`
	CallID       text   `json:"call_id"`
	Name         text   `json:"name"`
	Arguments    text   `json:"arguments"`
	Input        text   `json:"input"`
	Action       text   `json:"action"`
	Operation    text   `json:"operation"`
	ToolCalls    []item `json:"tool_calls"`
	Function     *item  `json:"function"`
	Custom       *item  `json:"custom"`
	FunctionCall *item  `json:"function_call"`

	// Results.
	ToolCallID   text            `json:"tool_call_id"`
	ToolUseID    text            `json:"tool_use_id"`
	ToolMessages []item          `json:"tool_messages"`
	Output       json.RawMessage `json:"output"`
	Status       text            `json:"status"`
	Error        text            `json:"error"`
	IsError      text            `json:"is_error"`

	// MCP in the Responses API.
	ApprovalRequestID text            `json:"approval_request_id"`
	Approve           text            `json:"approve"`
	Reason            text            `json:"reason"`
	Tools             json.RawMessage `json:"tools"`

	// A line of a session log, around a message.
	Message          json.RawMessage `json:"message"`
	Payload          json.RawMessage `json:"payload"`
	UUID             text            `json:"uuid"`
	SessionID        text            `json:"sessionId"`
	Timestamp        text            `json:"timestamp"`
	IsSidechain      text            `json:"isSidechain"`
	IsMeta           text            `json:"isMeta"`
	IsCompactSummary text            `json:"isCompactSummary"`
	IsAPIError       text            `json:"isApiErrorMessage"`

	// Where other formats keep their calls.
	Parts           json.RawMessage `json:"parts"`
	ToolUse         json.RawMessage `json:"toolUse"`
	ToolCallsCamel  json.RawMessage `json:"toolCalls"`
	ToolInvocations json.RawMessage `json:"toolInvocations"`
}

// foreign reports whether the item may hold calls in a format that is not read.
// Passing over it would draft a card which says that nothing was changed.
func (it *item) foreign() bool {
	return isArray(it.Parts) || isObject(it.ToolUse) || isArray(it.ToolCallsCamel) || isArray(it.ToolInvocations) ||
		it.Type == "ai" || it.Type == "tool_call" || strings.HasPrefix(string(it.Type), "tool-")
}

// text is any JSON value as text: a string unquoted, null empty, the rest as written.
type text string

// UnmarshalJSON accepts every value.
func (t *text) UnmarshalJSON(data []byte) error {
	*t = asText(data)
	return nil
}

func asText(value json.RawMessage) text {
	var s string
	if json.Unmarshal(value, &s) == nil {
		return text(s)
	}
	return text(value)
}

// isSet reads a flag, which some formats replace with the error itself.
func (t text) isSet() bool {
	switch strings.ToLower(string(t)) {
	case "", "false", "0", "{}", "[]", "none", "null":
		return false
	}
	return true
}

// prose returns the text of content, which is a string or a list of blocks.
func prose(content json.RawMessage) string {
	var blocks []item
	if !isArray(content) || json.Unmarshal(content, &blocks) != nil {
		return string(asText(content))
	}
	var parts []string
	for _, block := range blocks {
		if block.isProse() {
			parts = append(parts, string(block.Text+block.Refusal))
		}
	}
	return strings.Join(parts, "\n")
}

func (it *item) isProse() bool {
	return it.Type == "text" || it.Type == "input_text" || it.Type == "output_text" || it.Type == "refusal"
}

func isArray(value []byte) bool  { return startsWith(value, '[') }
func isObject(value []byte) bool { return startsWith(value, '{') }
func isString(value []byte) bool { return startsWith(value, '"') }

func startsWith(value []byte, first byte) bool {
	value = bytes.TrimSpace(value)
	return len(value) > 0 && value[0] == first
}

// fields returns the members of a JSON object, and nil for any other text.
func fields(object string) map[string]text {
	var members map[string]text
	if !strings.HasPrefix(strings.TrimSpace(object), "{") || json.Unmarshal([]byte(object), &members) != nil {
		return nil
	}
	return members
}
