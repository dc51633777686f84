package transcript

import (
	"cmp"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// The Agent Trajectory Interchange Format: steps that each hold a message, its
// calls and their results.

func isATIF(record object) bool { return strings.HasPrefix(record.text("schema_version"), "ATIF") }

func readATIF(r *reader, trajectory object) error {
	r.runs++
	r.run.Session = cmp.Or(trajectory.text("session_id"), r.run.Session)
	if trajectory.has("continued_trajectory_ref") {
		r.gap("the run goes on in another file")
	}
	for _, step := range trajectory.objects("steps") {
		r.noteTime(step.text("timestamp"))
		if step.flag("is_copied_context") {
			r.gap(gapCompacted)
		}
		if !step.is("source", "system") {
			r.content(step.is("source", "user"), step.get("message"), nil)
		}
		readATIFCalls(r, step)
	}
	return nil
}

func readATIFCalls(r *reader, step object) {
	calls := step.objects("tool_calls")
	for _, call := range calls {
		r.call(call.text("tool_call_id"), call.text("function_name"), call.text("arguments"))
	}
	results := step.object("observation").objects("results")
	for i, result := range results {
		output := resultText(result.get("content"))
		if result.has("subagent_trajectory_ref") {
			r.gap("a subagent's calls are in another file")
		}
		switch {
		case result.has("source_call_id"):
			r.result(result.text("source_call_id"), draft.NoResult, output)
		case len(calls) == len(results):
			r.result(calls[i].text("tool_call_id"), draft.NoResult, output)
		case len(calls) > 0 && i == 0: // One screen of output answers them all.
			for _, call := range calls {
				r.result(call.text("tool_call_id"), draft.NoResult, output)
			}
		case len(calls) == 0 && step.is("source", "agent"):
			r.answerTextCall(output)
		}
	}
}
