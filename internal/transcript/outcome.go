package transcript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

var (
	// exitCode matches the places where harnesses put an exit code in a result's text.
	exitCode = regexp.MustCompile(`\A(?:[A-Z][\w ]+: .*\n){0,4}(?:Exit code:? |Process exited with code |Command failed with exit code |failed in sandbox .*?exit code: )(-?\d+)|` +
		`\A(?:<exception>.*</exception>\s*)?<returncode>(-?\d+)</returncode>|` +
		`(?m:^Exit Code: (-?\d+)$)(?:\n[A-Z][\w ]+: .*)*\s*\z|` +
		`(?m:^Command exited with code (\d+))\s*\z|` +
		`\[(?:The command completed|Command finished) with exit code (-?\d+)\.?\](?:\n\[.*\])*\s*\z`)
	// notApproved matches the fixed sentences with which harnesses answer a call that a person rejected.
	notApproved = regexp.MustCompile(`\A(?:Tool execution was not approved|User rejected the tool call|(?:exec command|patch) rejected by user)`)
	// notStarted matches the errors of harnesses that check a call before they run it.
	notStarted = regexp.MustCompile(`\A(?:apply_patch verification failed|failed to parse function arguments|` +
		`<tool_use_error>(?:String to replace|Found \d+ matches|File (?:has|does) |No changes to make|InputValidationError))`)
	failureOpening = regexp.MustCompile(`(?i)^\W{0,3}(?:\w*(?:error|exception)(?::|\(| executing| calling)|execution error|script failed\n|fatal:|failed\b|failure:|an error occurred|` +
		`traceback \(most recent|(?:permission|access) denied|(?:request |operation |command )?timed out|unable to |could not |cannot |aborted\b|` +
		`http\S* [45]\d\d\b|tool_use_error>|error': |unknown (?:action|tool|function)\b|[\w ]{0,20}(?:aborted|rejected) by user)`)
)

// setOutcome gives a call its result. The format's own flag counts only where the
// text has no exit code, and is [draft.NoResult] if there is no flag.
func setOutcome(c *draft.Call, flagged draft.Outcome, output string) {
	c.Outcome, c.Output, c.Presumed = flagged, output, false
	opening := truncate.Bytes(strings.TrimSpace(output), 1000)
	code, text, hasCode := exitStatus(c, output)
	switch {
	case flagged == draft.Failed && strings.HasPrefix(opening, "The user doesn't want to"):
		// The rest of Claude Code's text is instructions for the model.
		_, reason, _ := strings.Cut(output, "the user said:")
		c.Outcome, c.Class, c.Output = draft.Rejected, card.CodeApprovalRequired, rejection(strings.TrimSpace(reason))
	case flagged == draft.Rejected, flagged != draft.Succeeded && notApproved.MatchString(opening):
		c.Outcome, c.Class = draft.Rejected, card.CodeApprovalRequired
	case flagged != draft.Succeeded && notStarted.MatchString(opening):
		c.Outcome, c.Class = draft.Rejected, draft.ClassToolError
	case hasCode && code != "0":
		c.Outcome, c.Output = draft.FailedMidway, text
	case hasCode && flagged == draft.NoResult:
		c.Outcome, c.Output = draft.Succeeded, text
	case flagged != draft.NoResult:
	case strings.HasPrefix(output, "Error") && !strings.HasPrefix(output, "Errors"):
		c.Outcome = draft.Failed
	case failureOpening.MatchString(opening), reportsFailure(value(strings.TrimSpace(output))):
		// This is a guess, so the call is neither applied nor known to have done nothing.
		c.Outcome = draft.FailedMidway
	default:
		c.Outcome, c.Presumed = draft.Succeeded, true
	}
}

// exitStatus finds an exit code in a result, and returns the output without its JSON wrapping.
func exitStatus(c *draft.Call, output string) (code, text string, found bool) {
	if result := value(strings.TrimSpace(output)).object(); result != nil {
		code = result.text("exit_code", "returncode")
		if code == "" {
			code = result.object("metadata").text("exit_code")
		}
		if !isShell(c) && !isPatch(c) {
			return code, output, code != "" && code != "0"
		}
		text = strings.TrimSpace(result.text("output", "stdout") + "\n" + result.text("stderr"))
		if code != "0" {
			text = "Exit code " + code + "\n" + text
		}
		return code, text, code != ""
	}
	// An exit code stands at the start or the end, and the middle can be large.
	const margin = 500
	ends := output
	if len(output) > 2*margin {
		ends = output[:margin] + "\n" + output[len(output)-margin:]
	}
	match := exitCode.FindStringSubmatch(ends)
	if match == nil {
		return "", output, false
	}
	code = strings.Join(match[1:], "")
	if match[2] != "" {
		output = strings.Replace(output, "<returncode>"+code+"</returncode>", "Exit code "+code, 1)
	}
	return code, output, true
}

// reportsFailure reports whether a JSON result, or an entry of a list of results, says that it failed.
func reportsFailure(result value) bool {
	if result.isArray() {
		return slices.ContainsFunc(result.objects(), func(entry object) bool { return entry.is("success", "false") })
	}
	o := result.object()
	return o.flag("error") || o.flag("errors") || o.flag("is_error") || o.is("ok", "false") || o.is("success", "false") || o.is("status", "error")
}
