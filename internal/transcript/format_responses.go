package transcript

import (
	"cmp"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// The items of OpenAI's Responses API that are not messages. The histories of the
// OpenAI Agents SDK are such items too, with results named *_result in JavaScript.

func isResponsesItem(record object) bool {
	kind := record.text("type")
	return isResponsesResult(kind) || strings.HasSuffix(kind, "_call") ||
		record.is("type", "reasoning", "compaction", "item_reference", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response")
}

func isResponsesResult(kind string) bool {
	return kind == "tool_search_output" || strings.HasSuffix(kind, "_call_output") || strings.HasSuffix(kind, "_call_result")
}

func readResponsesItem(r *reader, item object) error {
	switch kind := item.text("type"); {
	case kind == "reasoning":
	case kind == "compaction", kind == "item_reference":
		r.gap(gapElsewhere)
	case kind == "mcp_list_tools":
		r.addHints(item.objects("tools"))
	case kind == "mcp_approval_request":
		r.call(item.text("id"), item.text("name"), item.text("arguments"))
		r.hold(item.text("id"))
	case kind == "mcp_approval_response":
		r.decide(item.text("approval_request_id"), item.flag("approve"), item.text("reason"))
	case isResponsesResult(kind):
		outcome := shellCallOutcome(item)
		if item.is("status", "failed", "incomplete") || item.flag("is_error") {
			outcome = draft.FailedMidway
		}
		r.result(item.text("call_id", "id"), outcome, resultText(item.get("output")))
	default:
		readResponsesCall(r, item)
	}
	return nil
}

// shellCallOutcome reads the output of the built-in shell tool, which has an outcome for each command.
func shellCallOutcome(item object) draft.Outcome {
	overall := draft.NoResult
	for _, command := range item.objects("output") {
		switch outcome := command.object("outcome"); {
		case outcome.is("type", "timeout") || outcome.flag("exit_code"):
			return draft.FailedMidway
		case outcome.has("exit_code"):
			overall = draft.Succeeded
		}
	}
	return overall
}

func readResponsesCall(r *reader, item object) {
	id := item.text("approval_request_id")
	if id == "" || r.open(id) == nil {
		id = item.text("call_id", "id")
		name := cmp.Or(item.text("name"), strings.TrimSuffix(item.text("type"), "_call"))
		r.call(id, name, item.text("arguments", "input", "args", "action", "operation"))
	}
	r.decide(id, true, "")
	// A tool that the provider runs has its result in the same item.
	switch output := resultText(item.get("output")); {
	case item.has("call_id") || item.is("type", "function_call"):
	case item.flag("error"):
		r.result(id, draft.Failed, item.text("error"))
	case item.is("status", "failed", "incomplete"):
		r.result(id, draft.FailedMidway, output)
	case item.is("status", "completed") || output != "":
		r.result(id, draft.NoResult, output)
	}
}
