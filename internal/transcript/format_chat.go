package transcript

import (
	"cmp"
	"errors"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// OpenAI's chat messages, and tau2's variant of them: flat calls, results linked
// by id, and calls that the user makes.

func isChat(record object) bool { return record.has("role", "tool_calls") }

func readChat(r *reader, m object) error {
	r.noteTime(m.text("timestamp"))
	role := strings.ToLower(m.text("role"))
	switch role {
	case "system", "developer", "exit":
		return nil
	case "tool", "function":
		results := m.objects("tool_messages")
		if len(results) == 0 {
			results = []object{m}
		}
		for _, result := range results {
			readChatResult(r, result)
		}
		return nil
	case "user", "assistant":
	case "":
		return errors.New("a message has tool calls and no role")
	default:
		return errors.New("a message's role is none of system, developer, user, assistant, tool and function")
	}
	if m.has("tool_calls") && !m.get("tool_calls").isArray() {
		return errors.New("a message's tool_calls is not a list")
	}
	r.content(role == "user", m.get("content", "refusal"), nil)
	if role == "user" {
		defer func(actor string) { r.actor = actor }(r.actor)
		r.actor = draft.ActorUser
	}
	readChatCalls(r, m)
	return nil
}

func readChatCalls(r *reader, m object) {
	calls := m.objects("tool_calls")
	if call := m.object("function_call"); call != nil {
		calls = append(calls, call)
	}
	r.parallel(func() {
		for _, call := range calls {
			body := call.object("function", "custom")
			if body == nil {
				body = call
			}
			r.call(call.text("id"), body.text("name", "function"), body.text("arguments", "input", "args"))
		}
	})
}

func readChatResult(r *reader, m object) {
	id := m.text("tool_call_id", "id")
	if !m.has("tool_call_id") && r.open(id) == nil {
		id = "" // The id is the message's own.
	}
	output, failed := resultText(m.get("content")), m.flag("error") || m.flag("is_error") || m.is("status", "error")
	if failed {
		output = cmp.Or(output, m.text("error"))
	}
	r.result(id, failedIf(failed), output)
}
