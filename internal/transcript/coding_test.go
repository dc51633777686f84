package transcript_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

func TestACodingAgentsCardLeadsWithWhatCannotBeUndone(t *testing.T) {
	c := drafted(t, says("user", "Fix the parser and open a pull request.")+
		call("TodoWrite", `{"todos":[]}`, "ok")+
		bash("ls", "Exit code 1")+
		call("Edit", `{"file_path":"parse.go"}`, "ok")+
		bash("go test ./... | tail", "--- FAIL: TestParse")+
		call("Write", `{"file_path":"lex.go","content":"HIDDEN"}`, "ok")+
		bash("rm old.go && git commit -am x && git push", "[fix 1a2b3c4] Fix the parser\nTo example.com:a/b.git\n * [new branch] fix -> fix")+
		bash("gh pr create --fill", "https://example.com/a/b/pull/7")+
		says("assistant", "**All** tests pass."))
	want := `Cannot be undone: pushed fix to example.com:a/b (step 6); created pull request https://example.com/a/b/pull/7 (step 7); deleted old.go (step 6).
Committed: 1a2b3c4 “Fix the parser”.
Files changed: lex.go and parse.go.
Last test run: failed (step 4), before the last edit.
Ran with unknown effect: go test.`
	if c.CurrentState != want {
		t.Errorf("the state is:\n%s", c.CurrentState)
	}
	if !slices.Equal(c.DoNotRepeat, []string{"Already pushed and created pull request: do not redo steps 6 and 7."}) || c.Reason.Code != card.CodeUnspecified {
		t.Errorf("the bans are %q, and the reason %+v", c.DoNotRepeat, c.Reason)
	}
	reading := card.Read([]byte(encode(t, c)))
	if len(reading.Repairs) > 0 || len(c.Actions) != 7 || slices.ContainsFunc(reading.Card.Actions, func(a card.Action) bool { return !a.Summarized }) {
		t.Errorf("repairs %v, actions %+v", reading.Repairs, reading.Card.Actions)
	}
}

func TestEveryPushIsNamed(t *testing.T) {
	var run strings.Builder
	for i := range 30 {
		run.WriteString(bash(fmt.Sprintf("git push origin topic-%d", i), ""))
	}
	state := drafted(t, run.String()).CurrentState
	for i := range 30 {
		if !strings.Contains(state, fmt.Sprintf("topic-%d to origin", i)) {
			t.Fatalf("push %d is not in %q", i, state)
		}
	}
}

func TestWhatStopsACodingAgent(t *testing.T) {
	edits := says("user", "Ship it.") + strings.Repeat(call("Edit", `{"file_path":"a.go"}`, "ok"), 6)
	for _, tc := range []struct {
		name, ending, code string
		bans               int
	}{
		{"a search that found nothing", bash("grep x a.go", "Exit code 1") + says("assistant", "Done."), card.CodeUnspecified, 0},
		{"a refused push", bash("git push", "Exit code 128\nfatal: Authentication failed: HTTP 403") + bash("git status", "") + says("assistant", "No luck."), card.CodePermissionDenied, 0},
		{"a deploy that was cut off", `{"type":"function_call","call_id":"z","name":"Bash","arguments":"{\"command\":\"./deploy.sh\"}"}`, "interrupted", 1},
		{"a rejection that it worked around", failedCall("Bash", `{"command":"make e2e"}`, "The user doesn't want to proceed.") + bash("make test", "") + says("assistant", "Done."), card.CodeUnspecified, 0},
		{"a look-up with an unknown tool", call("resolve_library", "{}", "ok"), card.CodeUnspecified, 0},
		{"a finish with no result", `{"type":"function_call","call_id":"z","name":"finish"}`, card.CodeUnspecified, 0},
	} {
		c := drafted(t, edits+tc.ending)
		listed := slices.ContainsFunc(c.Actions, func(a card.Action) bool { return !a.Summarized })
		if c.Reason.Code != tc.code || len(c.DoNotRepeat) != tc.bans || !listed && tc.code != card.CodeUnspecified {
			t.Errorf("%s: got %s", tc.name, encode(t, c))
		}
	}
}

func TestAPendingCommandChangedNothing(t *testing.T) {
	c := drafted(t, `{"type":"mcp_approval_request","id":"a","name":"bash","arguments":"{\"command\":\"git push origin main\"}"}`)
	if want := "Nothing was changed.\nWaiting for approval, not run: push main to origin in step 1."; c.CurrentState != want || c.Ask == nil {
		t.Errorf("the state is %q, and the ask %+v", c.CurrentState, c.Ask)
	}
}

func TestWithoutAnExitCodeOnlyTheOutputIsEvidence(t *testing.T) {
	const pushed = "To host:a\n   1a2b3c4..5d6e7f8  main -> main"
	for _, tc := range []struct{ command, output, want string }{
		{"git push", "remote: Write access is not granted.", "Tried, and may have been applied: push the current branch"},
		{"npm publish", "npm ERR! code E403", "Tried, and may have been applied: run npm publish"},
		{"git push", pushed, "Cannot be undone: pushed main to host:a"},
		{"git push", `{"stdout":"","stderr":` + quote(pushed) + `}`, "Cannot be undone: pushed main to host:a"},
		{"pytest", "test_a.py F\n1 failed", "Last test run: failed"},
		{"pytest", "collecting", "Last test run: result not shown"},
		{"cd app && rm a", "", "Cannot be undone: deleted app/a"},
		{"rm a", "rm: a: Read-only file system", "Tried, and may have been applied: delete a"},
		{"make && rm a", "The command has no new output after 30 seconds.", "Tried, and may have been applied: delete a"},
		{"git push", "Exit code 0\n", "Cannot be undone: pushed the current branch"},
	} {
		if got := drafted(t, bash(tc.command, tc.output)).CurrentState; !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s, answered by %q: %s", tc.command, tc.output, got)
		}
	}
}

func TestCommandsInsideAScriptOfCodex(t *testing.T) {
	const done = "Script completed\nWall time 1 seconds\nOutput:\n"
	c := drafted(t, call("exec", `await tools.apply_patch("*** Begin Patch\n*** Update File: a.go\n+x\n*** End Patch")`, done)+
		call("exec", `text(await tools.exec_command({cmd: "git commit -am \"Fix\" && git push"}))`,
			done+`{"exit_code":0,"output":"[main 1a2b3c4] Fix\nTo host:a\n   1a2b3c4..5d6e7f8  main -> main\n"}`)+
		call("exec", "await tools.exec_command({cmd: 'ls'})", done))
	want := `Cannot be undone: pushed main to host:a (step 2).
Committed: 1a2b3c4 “Fix”.
Files that may have changed: a.go.
Ran with unknown effect: a script that calls tools.`
	if c.CurrentState != want || changed(c.Actions[0]) != "unknown" || changed(c.Actions[2]) != "unknown" {
		t.Errorf("got %s", encode(t, c))
	}
}

func TestACodingAgentsOtherToolsGetOneLine(t *testing.T) {
	c := drafted(t, bash("ls", "")+strings.Repeat(call("mcp__web__browser_click", "{}", "ok"), 5)+
		failedCall("mcp__web__browser_type", "{}", "No such element")+failedCall("top_up", "{}", "timed out")+
		call("TaskStop", `{"task_id":"b1"}`, "ok")+
		`{"type":"tool_search_call","call_id":"s"}{"type":"tool_search_output","call_id":"s"}`+says("assistant", "Done."))
	want := `Local changes: a background command.
Other tools of unknown effect: browser_type and browser_click.
May have been applied: the attempt to call top_up in step 8.`
	listed := slices.DeleteFunc(c.Actions, func(a card.Action) bool { return a.Summarized })
	if c.CurrentState != want || len(listed) != 1 || len(c.DoNotRepeat) != 1 {
		t.Errorf("state %q, listed steps %+v, bans %q", c.CurrentState, listed, c.DoNotRepeat)
	}
}

func TestCodexFetchesTheEndOfALongCommandLater(t *testing.T) {
	const running, exited = "Wall time: 1 s\nProcess running with session ID %d\nOutput:\n%s", "Wall time: 1 s\nProcess exited with code %d\nOutput:\n%s"
	c := drafted(t, call("exec_command", `{"cmd":"git push"}`, fmt.Sprintf(running, 7, "To host:a\n"))+
		call("exec_command", `{"cmd":"go test ./..."}`, fmt.Sprintf(running, 8, ""))+
		call("write_stdin", `{"session_id":8,"chars":""}`, fmt.Sprintf(exited, 1, ""))+
		call("write_stdin", `{"session_id":7,"chars":""}`, fmt.Sprintf(exited, 0, "   1a2b3c4..5d6e7f8  main -> main\n")))
	if want := "Cannot be undone: pushed main to host:a (step 1).\nLast test run: failed (step 2)."; !strings.HasPrefix(c.CurrentState, want) {
		t.Errorf("the state is %q", c.CurrentState)
	}
}
