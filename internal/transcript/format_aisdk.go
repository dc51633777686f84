package transcript

import (
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// The Vercel AI SDK's model messages, where a call and its result are parts of
// their own, and its UI messages, where one part holds both.

func isAISDK(record object) bool {
	typed := func(part object) bool { return part.has("type") }
	return record.has("toolInvocations") || record.has("role") && hasBlock(record.get("parts"), typed) ||
		hasBlock(record.get("content"), func(part object) bool { return strings.HasPrefix(part.text("type"), "tool-") })
}

func readAISDK(r *reader, m object) error {
	if m.is("role", "system") {
		return nil
	}
	if !m.has("parts") {
		for _, invocation := range m.objects("toolInvocations") {
			readAISDKInvocation(r, invocation.text("toolName"), invocation)
		}
	}
	r.content(m.is("role", "user"), m.get("parts", "content"), func(part object) bool { return readAISDKPart(r, part) })
	return nil
}

func readAISDKPart(r *reader, part object) bool {
	id := part.text("toolCallId")
	switch kind := part.text("type"); {
	case kind == "tool-invocation":
		invocation := part.object("toolInvocation")
		readAISDKInvocation(r, invocation.text("toolName"), invocation)
	case kind == "dynamic-tool":
		readAISDKInvocation(r, part.text("toolName"), part)
	case strings.HasPrefix(kind, "tool-") && part.has("state"):
		readAISDKInvocation(r, strings.TrimPrefix(kind, "tool-"), part)
	case kind == "tool-call":
		r.call(id, part.text("toolName"), part.text("input", "args"))
	case kind == "tool-approval-request":
		r.approvals[part.text("approvalId")] = id
		r.hold(id)
	case kind == "tool-approval-response":
		r.decide(r.approvals[part.text("approvalId")], part.flag("approved"), part.text("reason"))
	case kind == "tool-error":
		r.result(id, draft.Failed, part.text("error"))
	case kind == "tool-result":
		switch output := part.object("output"); output.text("type") {
		case "execution-denied":
			r.result(id, draft.Rejected, rejection(output.text("reason")))
		case "error-text", "error-json":
			r.result(id, draft.Failed, output.text("value"))
		case "text", "json", "content":
			r.result(id, draft.NoResult, resultText(output.get("value")))
		default:
			r.result(id, failedIf(part.flag("isError")), resultText(part.get("output", "result")))
		}
	default:
		return strings.HasPrefix(kind, "data-")
	}
	return true
}

func readAISDKInvocation(r *reader, name string, part object) {
	id, approval := part.text("toolCallId"), part.object("approval")
	r.call(id, name, part.text("input", "args"))
	switch part.text("state") {
	case "output-available", "result":
		if !part.flag("preliminary") { // A tool that streams is still at work.
			r.result(id, draft.NoResult, resultText(part.get("output", "result")))
		}
	case "output-error":
		r.result(id, draft.Failed, part.text("errorText"))
	case "output-denied":
		r.result(id, draft.Rejected, rejection(approval.text("reason")))
	case "approval-requested":
		r.hold(id)
	case "approval-responded":
		r.decide(id, approval.flag("approved"), approval.text("reason"))
	}
}
