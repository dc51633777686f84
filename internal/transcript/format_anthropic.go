package transcript

import (
	"errors"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// Anthropic's messages: tool_use and tool_result blocks, with their server-side kinds.

func isAnthropic(record object) bool {
	return hasBlock(record.get("content"), func(block object) bool {
		return strings.HasSuffix(block.text("type"), "tool_use") || strings.HasSuffix(block.text("type"), "tool_result")
	})
}

func readAnthropic(r *reader, m object) error {
	if !m.has("role") {
		return errors.New("a message has tool calls and no role")
	}
	r.content(strings.EqualFold(m.text("role"), "user"), m.get("content"), func(block object) bool { return readAnthropicBlock(r, block) })
	readChatCalls(r, m) // A gateway may write both notations.
	return nil
}

func readAnthropicBlock(r *reader, block object) bool {
	switch kind := block.text("type"); {
	case strings.HasSuffix(kind, "tool_use"):
		r.call(block.text("id"), block.text("name"), block.text("input"))
	case strings.HasSuffix(kind, "tool_result"):
		outcome := failedIf(block.flag("is_error"))
		if block.is("is_error", "false") {
			outcome = draft.Succeeded
		}
		r.result(block.text("tool_use_id"), outcome, resultText(block.get("content")))
	default:
		return false
	}
	return true
}
