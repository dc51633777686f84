package transcript

import "strings"

// LangChain's messages, as messages_to_dict, dumpd, model_dump and JavaScript's
// JSON.stringify write them.

func isLangChain(record object) bool {
	if record.has("lc") {
		return record.has("kwargs")
	}
	isMessage := record.has("data", "additional_kwargs", "tool_calls", "tool_call_id") || record["content"] != nil && !record.has("role")
	return isMessage && record.is("type", "human", "ai", "tool", "system", "function", "AIMessageChunk")
}

func readLangChain(r *reader, record object) error {
	kind, m := record.text("type"), record
	if class := record.get("id").list(); record.has("lc") && len(class) > 0 {
		kind, m = class[len(class)-1].text(), record.object("kwargs")
	} else if record.get("data").isObject() {
		m = record.object("data")
	}
	kind, _, _ = strings.Cut(strings.ToLower(kind), "message")
	switch kind {
	case "system":
	case "human":
		if m.object("additional_kwargs").is("lc_source", "summarization") || strings.HasPrefix(m.text("content"), "Here is a summary of the conversation to date") {
			r.gap(gapCompacted)
			return nil
		}
		r.content(true, m.get("content"), nil)
	case "tool", "function":
		readChatResult(r, m)
	case "ai":
		// The provider's own notation, in the content or in additional_kwargs, repeats tool_calls.
		calls := m
		if len(m.objects("tool_calls")) == 0 {
			calls = m.object("additional_kwargs")
		}
		r.content(false, m.get("content"), func(block object) bool {
			repeated := m.flag("tool_calls") && block.is("type", "tool_use", "tool_call", "function_call", "functionCall")
			return repeated || readAnthropicBlock(r, block)
		})
		readChatCalls(r, calls)
		if m.flag("tool_calls") {
			readChatCalls(r, object{"toolcalls": m.get("invalid_tool_calls")})
		}
	default:
		r.notUnderstood()
	}
	return nil
}
