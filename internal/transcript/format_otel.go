package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// OpenTelemetry's GenAI conventions: messages made of parts, and spans, as OTLP's
// JSON or as an SDK prints them. Libraries differ in the names of attributes.

func isGenAIMessage(record object) bool {
	return record.has("role") && hasBlock(record.get("parts"), func(part object) bool {
		return part.is("type", "tool_call", "tool_call_response") || part.has("type") && part.has("content")
	})
}

func readGenAIMessage(r *reader, m object) error {
	if m.is("role", "system") {
		return nil
	}
	r.content(m.is("role", "user"), m.get("parts"), func(part object) bool {
		switch part.text("type") {
		case "tool_call":
			r.call(part.text("id"), part.text("name"), part.text("arguments"))
		case "tool_call_response":
			r.result(part.text("id"), draft.NoResult, resultText(part.get("response", "result")))
		default:
			return false
		}
		return true
	})
	return nil
}

// isSpan accepts the batches around spans too, so that all of a file's spans are read together.
func isSpan(record object) bool {
	return record.has("spans", "resource_spans", "scope_spans") ||
		record.has("name") && record.has("span_id", "context", "attributes") && !record.has("role", "type")
}

// span is what is read of one span.
type span struct {
	start, failure string
	attributes     object
}

func spansOf(records []object, depth int) []span {
	var spans []span
	for _, record := range records {
		if batch := record.objects("spans", "resource_spans", "scope_spans"); batch != nil && depth < maxDepth {
			spans = append(spans, spansOf(batch, depth+1)...)
			continue
		}
		s := span{start: record.text("start_time_unix_nano", "start_time"), attributes: record.object("attributes")}
		if list := record.objects("attributes"); list != nil {
			s.attributes = object{}
			for _, attribute := range list {
				s.attributes[foldKey(attribute.text("key"))] = attribute.object("value").get("string_value", "int_value", "bool_value")
			}
		}
		status := record.object("status")
		if code := strings.ToLower(status.text("code", "status_code")); code == "2" || strings.HasSuffix(code, "error") || s.attributes.has("error.type") {
			s.failure = cmp.Or(status.text("message", "description"), s.attributes.text("error.type"), "The span ended with an error.")
		}
		spans = append(spans, s)
	}
	return spans
}

func (s span) isTool() bool {
	return s.attributes.is("gen_ai.operation.name", "execute_tool") || s.attributes.is("openinference.span.kind", "TOOL") ||
		s.attributes.has("gen_ai.tool.name", "ai.toolCall.name") && !s.attributes.has("gen_ai.operation.name")
}

// readSpans takes the calls from the tools' spans, and the conversation from the
// model's. Each of those repeats the history, and may have calls that no tool's span has.
func readSpans(r *reader, records []object) error {
	spans := spansOf(records, 0)
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	for _, s := range spans {
		if s.isTool() {
			readToolSpan(r, s)
		} else if err := readModelSpan(r, s); err != nil {
			return err
		}
	}
	return nil
}

func readModelSpan(r *reader, s span) error {
	for _, key := range []string{"gen_ai.input.messages", "gen_ai.output.messages", "pydantic_ai.all_messages"} {
		messages := s.attributes.get(key).embedded()
		if len(messages) > 0 && messages.list() == nil && string(messages) != "[]" {
			r.gap("a span's messages are cut off")
		}
		for _, m := range messages.objects() {
			text := m.text("role") + m.text("parts", "content") + m.text("tool_calls") + m.text("tool_call_id")
			if r.seen[text] {
				continue
			}
			r.seen[text] = true
			if err := r.read([]object{m}); err != nil {
				return err
			}
		}
	}
	return nil
}

func readToolSpan(r *reader, s span) {
	a := s.attributes
	name, id := a.text("gen_ai.tool.name", "ai.toolCall.name", "tool.name"), a.text("gen_ai.tool.call.id", "ai.toolCall.id")
	if id == "" {
		id = r.firstUnanswered(name)
	}
	if r.open(id) == nil {
		delete(r.seen, id) // Each span is a call, even if the model reused an id.
		r.call(id, name, a.text("gen_ai.tool.call.arguments", "gen_ai.tool.args", "tool_arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "input.value"))
	}
	if s.failure != "" {
		r.result(id, draft.Failed, s.failure)
		return
	}
	r.result(id, draft.NoResult, a.text("gen_ai.tool.call.result", "gen_ai.output", "tool_response", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "output.value"))
}
