package transcript

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

var (
	// functionTag and parameterTag are how OpenHands calls tools without function calling.
	functionTag  = regexp.MustCompile(`(?ms)^<function=([\w.-]+)>(.*?)(?:</function>|\z)`)
	parameterTag = regexp.MustCompile(`(?s)<parameter=(\w+)>(.*?)</parameter>`)
	// commandFence is how mini-swe-agent runs a command.
	commandFence = regexp.MustCompile("(?s)```(mswea_bash_command|bash)\\s*\n(.*?)\n```")
	textResult   = regexp.MustCompile(`\A(?:EXECUTION RESULT of \[[\w.-]+\]:\n?|(<returncode>))`)
	// otherTextCall matches calls in the notations that are not read: XML tags, ReAct's
	// "Action:" with its input, and special tokens.
	otherTextCall = regexp.MustCompile(`(?m)^\s*(?:<(?:tool_call|tool_use|function_calls|invoke|execute_\w+|write_to_file|replace_in_file|use_mcp_tool)[ >]|` +
		`Action Input:|\[TOOL_CALLS\]|<\|(?:python_tag|tool_call)|` + "```tool_code)")
)

// textCallID pairs calls and results that are written as text, which have no ids.
const textCallID = "\x00text"

// readTextCall reads a call or a result that is written in a message's text, and
// reports whether there was one.
func (r *reader) readTextCall(fromUser bool, text string) bool {
	if fromUser {
		match := textResult.FindStringSubmatch(text)
		if match != nil {
			r.answerTextCall(match[1] + text[len(match[0]):])
		}
		r.suggested = ""
		return match != nil
	}
	r.suggested = ""
	if !strings.ContainsAny(text, "<`:[") {
		return false
	}
	tags, fences := functionTag.FindAllStringSubmatch(text, -1), commandFence.FindAllStringSubmatch(text, -1)
	for _, tag := range tags {
		args := map[string]string{}
		for _, parameter := range parameterTag.FindAllStringSubmatch(tag[2], -1) {
			args[parameter[1]] = parameter[2]
		}
		encoded, _ := json.Marshal(args) // Strings always encode.
		r.call(textCallID, tag[1], string(encoded))
	}
	switch {
	case len(tags) > 0:
		return true
	case len(fences) == 1 && (fences[0][1] != "bash" || r.runsFences):
		r.call(textCallID, "bash", fences[0][2])
		return true
	case len(fences) == 1:
		r.suggested = fences[0][2]
	case otherTextCall.MatchString(text):
		r.gap("it has calls written as text")
	}
	return false
}

// answerTextCall gives a result to the last call written as text. A fenced
// command was only a suggestion, unless a result follows it.
func (r *reader) answerTextCall(output string) {
	if r.suggested != "" {
		r.call(textCallID, "bash", r.suggested)
		r.suggested, r.runsFences = "", true
	}
	r.result(textCallID, draft.NoResult, output)
}
