package transcript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/internal/transcript/shell"
)

// The tools of coding agents, by their names as [foldKey] writes them.
var (
	shellTools = strings.Fields(`bash sh shell terminal shellcommand localshell execcommand executebash executecommand runcommand runcommands
		runshell runbash shellexec runshellcommand runterminalcmd runterminalcommand runinterminal bashcommand container.exec`)
	editTools = strings.Fields(`edit multiedit write notebookedit replace editor editfile writefile createfile writetofile replaceinfile
		strreplaceeditor strreplacebasededittool fileeditor texteditor`)
)

func toolKey(c *draft.Call) string { return foldKey(draft.BareName(c.Name)) }

func isShell(c *draft.Call) bool { return slices.Contains(shellTools, toolKey(c)) }
func isPatch(c *draft.Call) bool { return toolKey(c) == "applypatch" }

func isSubagent(c *draft.Call) bool { return c.Name == "Task" || c.Name == "Agent" }

func unseenSubagent() *draft.Work {
	return &draft.Work{Changes: []draft.Change{{Kind: draft.ChangeUnknown, Verb: "run", Object: "a subagent whose calls may be missing"}}}
}

// addWork says what each shell command and each edit did.
func (r *reader) addWork() {
	r.finishCodexCommands()
	for i := range r.run.Calls {
		c := &r.run.Calls[i]
		args := value(strings.TrimSpace(c.Arguments)).object()
		switch {
		case c.Work != nil:
		case isSubagent(c):
			c.Work = unseenSubagent()
		case c.Name == "Skill" && (strings.HasPrefix(c.Output, "Launching skill:") || strings.Contains(c.Output, "Unknown skill:")):
			c.Work = &draft.Work{} // Claude Code has only loaded instructions.
		case c.Name == "TaskStop" || c.Name == "KillShell": // Claude Code ends a command that it started.
			c.Work = &draft.Work{Changes: []draft.Change{{Kind: draft.ChangeMinor, Verb: "stop", Object: "a background command"}}}
		case c.Name == "write_stdin": // Codex waits for a running command with empty input.
			c.Work = &draft.Work{}
			if args == nil || args.has("chars") {
				c.Work.Changes = []draft.Change{{Kind: draft.ChangeUnknown, Verb: "send", Object: "input to a running command"}}
			}
		case c.Name == "exec" && args == nil:
			c.Work = r.codexScriptWork(c)
		case isShell(c), (c.Name == "exec" || c.Name == "execute") && args.has("command"):
			if c.Outcome == draft.NoResult && strings.Contains(c.Arguments, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT") {
				c.Outcome = draft.Succeeded // mini-swe-agent ends on this output, and does not record it.
			}
			c.Work = shell.Analyze(commandLine(c.Arguments, args), r.dir, printed(c.Output), exitOf(c, args))
		case isPatch(c):
			c.Work = r.patchWork(c, args)
		case slices.Contains(editTools, toolKey(c)):
			c.Work = r.editWork(args)
		}
	}
}

// commandLine returns a shell tool's command, which may be a list of words or of commands.
func commandLine(arguments string, args object) string {
	if args == nil {
		return arguments
	}
	texts := func(list value) (all []string) {
		for _, element := range list.list() {
			all = append(all, element.text())
		}
		return all
	}
	if commands := args.get("commands"); commands.isArray() {
		return strings.Join(texts(commands), "\n")
	}
	command := args.get("command", "cmd", "commands", "keystrokes", "script")
	if command.isArray() {
		return shell.Join(texts(command))
	}
	if extra := texts(args.get("args")); len(extra) > 0 {
		return command.text() + " " + shell.Join(extra)
	}
	return command.text()
}

var outputMember = regexp.MustCompile(`"(?:output|stdout|stderr|result)":\s*(` + jsonString + `)`)

// printed returns what a command printed, where its harness wraps that in JSON.
func printed(result string) string {
	if !strings.HasPrefix(result, "{") && !strings.HasPrefix(result, "[{") && !strings.HasPrefix(result, "Script ") {
		return result
	}
	return outputMember.ReplaceAllStringFunc(result, func(member string) string {
		return "\n" + value(outputMember.FindStringSubmatch(member)[1]).text() + "\n"
	})
}

var stillRunning = regexp.MustCompile(`\A(?:[A-Z][\w ]+: .*\n){0,4}(?:Process running with session ID|Command .{0,100}background)`)

func exitOf(c *draft.Call, args object) shell.Exit {
	inBackground := args.flag("run_in_background", "is_background") || args.has("keystrokes") || stillRunning.MatchString(c.Output)
	switch {
	case inBackground:
	case c.Presumed:
		return shell.Returned
	case c.Outcome == draft.Succeeded:
		return shell.Success
	case c.Outcome == draft.FailedMidway && exitCode.MatchString(c.Output) && !wasKilled.MatchString(c.Output):
		return shell.Failure
	}
	return shell.Unfinished
}

// wasKilled matches the exit codes of a timeout or a signal.
var wasKilled = regexp.MustCompile(`\AExit code:? (?:-\d+|124|13\d|14\d)\b`)

func (r *reader) patchWork(c *draft.Call, args object) *draft.Work {
	patch := c.Arguments
	if args != nil {
		patch = args.text("input", "patch")
	}
	changes := shell.PatchChanges(patch, r.dir)
	if path := args.text("path"); path != "" {
		verb := "edit"
		if args.is("type", "delete_file") {
			verb = "delete"
		}
		changes = append(changes, shell.FileChange(verb, path, r.dir))
	}
	if len(changes) == 0 {
		return nil
	}
	return &draft.Work{Changes: changes}
}

// editWork returns nil for a tool that only shares its name with an editor's.
func (r *reader) editWork(args object) *draft.Work {
	path := args.text("file_path", "notebook_path", "path", "target_file")
	switch {
	case path == "":
		return nil
	case args.is("command", "view"):
		return &draft.Work{Command: "view " + path}
	case args.flag("dry_run"):
		return nil
	case args.has("content", "file_text"):
		return &draft.Work{Changes: []draft.Change{shell.FileChange("write", path, r.dir)}}
	}
	return &draft.Work{Changes: []draft.Change{shell.FileChange("edit", path, r.dir)}}
}
