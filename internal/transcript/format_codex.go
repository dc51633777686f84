package transcript

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/internal/transcript/shell"
)

// Codex's session logs: lines of {type, payload}, around Responses items.

func isCodex(record object) bool {
	// Early logs have bare items, under a header and among state lines.
	isEarlyBookkeeping := record.has("record_type") || record.has("id") && record.has("timestamp") && record.has("git", "instructions") && !record.has("type", "output")
	return isEarlyBookkeeping || record.has("payload") && record.is("type", "session_meta", "turn_context", "response_item", "event_msg", "compacted")
}

func readCodex(r *reader, line object) error {
	r.noteTime(line.text("timestamp"))
	payload := line.object("payload")
	switch line.text("type") {
	case "session_meta":
		r.run.Session, r.dir = cmp.Or(r.run.Session, payload.text("id")), payload.text("cwd")
	case "compacted":
		if len(r.run.Calls) == 0 {
			r.gap(gapCompacted)
		}
	case "event_msg": // Events repeat the items, but for the model's errors.
		if payload.is("type", "error") {
			r.run.ModelError = payload.text("message")
		}
	case "response_item":
		if !payload.is("type", "ghost_snapshot", "compaction") {
			return r.read([]object{payload})
		}
	}
	return nil
}

var (
	scriptCommand = regexp.MustCompile(`\b(?:cmd|command)"?:\s*(` + jsonString + "|'[^'\\\\\n]*'|`[^`]*`)")
	scriptPatch   = regexp.MustCompile(`(?s)\*\*\* Begin Patch.*?\*\*\* End Patch`)
)

// codexScriptWork reads Codex's exec tool, which takes JavaScript that calls the other
// tools. The script is not run, so its effect stays unknown, and the commands and
// patches written in it count as applied only where the output proves it.
func (r *reader) codexScriptWork(c *draft.Call) *draft.Work {
	var commands []string
	for _, match := range scriptCommand.FindAllStringSubmatch(c.Arguments, -1) {
		if literal := value(match[1]); literal.isString() {
			commands = append(commands, literal.text())
		} else {
			commands = append(commands, match[1][1:len(literal)-1])
		}
	}
	work := &draft.Work{}
	if len(commands) > 0 {
		work = shell.Analyze(strings.Join(commands, "\n"), r.dir, printed(c.Output), shell.Unfinished)
	}
	for _, patch := range scriptPatch.FindAllString(c.Arguments, -1) {
		work.Changes = append(work.Changes, shell.PatchChanges(strings.ReplaceAll(patch, `\n`, "\n"), r.dir)...)
	}
	work.Changes = append(work.Changes, draft.Change{Kind: draft.ChangeUnknown, Verb: "run", Object: "a script that calls tools"})
	return work
}

var runningSession = regexp.MustCompile(`\A(?:[A-Z][\w ]+: .*\n){0,4}Process running with session ID (\d+)`)

// finishCodexCommands gives a command that outlasted its call the output and the exit
// code that later calls of write_stdin fetched.
func (r *reader) finishCodexCommands() {
	type command struct {
		call    *draft.Call
		printed []string
	}
	running := map[string]*command{}
	for i := range r.run.Calls {
		c := &r.run.Calls[i]
		header, printed, _ := strings.Cut(c.Output, "\nOutput:\n")
		if match := runningSession.FindStringSubmatch(header); match != nil && isShell(c) {
			running[match[1]] = &command{c, []string{printed}}
		}
		if c.Name != "write_stdin" {
			continue
		}
		id := value(c.Arguments).object().text("session_id")
		if started := running[id]; started != nil {
			started.printed = append(started.printed, printed)
			if exitCode.MatchString(header) {
				setOutcome(started.call, draft.NoResult, header+"\nOutput:\n"+strings.Join(started.printed, ""))
				delete(running, id)
			}
		}
	}
}
