package transcript

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// The saved RunState of the OpenAI Agents SDK, in Python or JavaScript. Unlike
// the history, it shows which calls wait for approval and which were rejected.

func isRunState(record object) bool {
	return record.has("$schemaVersion") && record.has("generated_items")
}

func readRunState(r *reader, state object) error {
	r.runs++
	if input := state.get("original_input"); input.isString() {
		r.say(true, input.text())
	} else if err := r.readValue(input); err != nil {
		return err
	}
	if state.has("conversation_id", "previous_response_id") {
		r.gap(gapElsewhere)
	}
	// A handoff's filter can take items out of generated_items. Python keeps them all under session_items.
	items := state.objects("generated_items")
	if all := state.objects("session_items"); len(all) > len(items) {
		items = all
	}
	context := state.object("context")
	for _, item := range items {
		raw := item.object("raw_item")
		id := raw.text("call_id", "id")
		switch {
		case item.is("type", "tool_approval_item"):
		case isResponsesResult(raw.text("type")) && r.open(id) != nil && wasRejected(context, r.open(id).Name, id):
			r.result(id, draft.Rejected, rejection(resultText(raw.get("output"))))
		default:
			if err := r.read([]object{raw}); err != nil {
				return err
			}
		}
	}
	for _, item := range state.object("current_step").object("data").objects("interruptions") {
		raw := item.object("raw_item")
		id := raw.text("call_id", "id")
		if r.open(id) == nil { // The call is a nested agent's.
			r.call(id, raw.text("name"), raw.text("arguments", "action", "operation"))
		}
		r.hold(id)
	}
	return nil
}

// wasRejected looks a call up in the context's decisions, which list call ids by tool.
// JavaScript keeps those of function tools by agent, under keys such as ["bare","wipe_disk"].
func wasRejected(context object, tool, id string) bool {
	rejects := func(decision object) bool {
		return slices.ContainsFunc(decision.get("rejected").list(), func(rejected value) bool { return rejected.text() == id })
	}
	for _, agent := range context.objects("function_approvals") {
		for key, decision := range agent.object("approvals") {
			if strings.HasSuffix(key, `"`+foldKey(tool)+`"]`) && rejects(decision.object()) {
				return true
			}
		}
	}
	return rejects(context.object("approvals").object(tool))
}
