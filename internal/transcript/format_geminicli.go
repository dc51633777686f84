package transcript

import (
	"cmp"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// Gemini CLI's sessions: messages whose calls hold their own results. In the
// form with a message a line, a message is written again as its calls progress.

func isGeminiCLI(record object) bool {
	isHeader := record.has("project_hash") && !record.has("messages") || record.has("$set", "$rewindTo")
	return isHeader || record.is("type", "gemini") ||
		record.is("type", "user", "info", "warning", "error") && record.has("timestamp") && !record.has("role")
}

func readGeminiCLI(r *reader, m object) error {
	r.run.Session = cmp.Or(m.text("session_id"), r.run.Session)
	r.noteTime(m.text("timestamp"))
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	switch m.text("type") {
	case "user", "gemini":
		r.content(m.is("type", "user"), m.get("content"), func(part object) bool {
			return part.has("function_response", "inline_data") || part.flag("thought")
		})
	case "error":
		r.run.ModelError = m.text("content")
	}
	for _, call := range m.objects("tool_calls") {
		id := call.text("id")
		r.call(id, call.text("name"), call.text("args"))
		output := call.text("result")
		for _, part := range call.objects("result") {
			if response := part.object("function_response").object("response"); response != nil {
				output = response.text("error", "output")
			}
		}
		switch call.text("status") {
		case "success":
			r.result(id, draft.NoResult, output)
		case "error":
			r.result(id, draft.Failed, output)
		case "cancelled": // Before it began or while it ran.
			r.result(id, draft.FailedMidway, output)
		case "awaiting_approval":
			r.hold(id)
		default:
			r.decide(id, true, "")
		}
	}
	return r.readValue(m.object("$set").get("messages"))
}
