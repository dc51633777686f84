package transcript

import (
	"cmp"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// The Gemini API's contents, which are a role and parts, and the events of
// Google's ADK, which each hold one.

// confirmationTool is the call with which ADK asks a person to approve another call.
const confirmationTool = "adk_request_confirmation"

func isGemini(record object) bool {
	return record.get("parts").isArray() || record.has("author") && record.has("invocation_id", "actions") || record.object("content").has("parts")
}

func readGemini(r *reader, record object) error {
	content := record
	if !record.has("parts") {
		content = record.object("content")
	}
	r.run.ModelError = cmp.Or(record.text("error_message"), r.run.ModelError)
	if record.flag("partial") || !content.has("parts") || content.is("role", "system") {
		return nil
	}
	r.content(content.is("role", "user"), content.get("parts"), func(part object) bool { return readGeminiPart(r, part) })
	return nil
}

func readGeminiPart(r *reader, part object) bool {
	call, response := part.object("function_call"), part.object("function_response")
	switch {
	case call.is("name", confirmationTool):
		held := call.object("args").object("original_function_call")
		id := held.text("id", "name")
		if r.open(id) == nil {
			r.call(id, held.text("name"), held.text("args"))
		}
		r.approvals[call.text("id")] = id
		r.hold(id)
	case response.is("name", confirmationTool):
		answer := response.object("response")
		if answer.has("response") {
			answer = answer.get("response").embedded().object()
		}
		r.decide(r.approvals[response.text("id")], !answer.is("confirmed", "false"), "")
	case call != nil:
		r.call(call.text("id", "name"), call.text("name"), call.text("args"))
	case response != nil:
		readGeminiResponse(r, response)
	case part.has("executable_code"):
		r.call("executable_code", "execute_code", "")
	case part.has("code_execution_result"):
		result := part.object("code_execution_result")
		r.result("executable_code", failedIf(!result.is("outcome", "OUTCOME_OK")), result.text("output"))
	case part.has("text"):
		return part.flag("thought")
	default:
		return part.has("inline_data", "file_data", "thought_signature") || len(part) == 0
	}
	return true
}

func readGeminiResponse(r *reader, response object) {
	id := response.text("id", "name")
	if r.open(id) == nil {
		id = cmp.Or(r.firstUnanswered(response.text("name")), id)
	}
	body, output := response.object("response"), response.text("response")
	if len(body) == 1 && body.has("result", "output") {
		output = body.text("result", "output")
	}
	switch body.text("error") {
	case "This tool call requires confirmation, please approve or reject.":
		r.hold(id)
	case "This tool call is rejected.":
		r.result(id, draft.Rejected, rejection(""))
	default:
		r.result(id, draft.NoResult, output)
	}
}
