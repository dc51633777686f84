package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// scriptCommands are those that the scripts in testdata/script may use.
func scriptCommands(t *testing.T) map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		// handoff STATUS ARGS... runs the command and checks its exit status.
		"handoff": func(ts *testscript.TestScript, _ bool, args []string) {
			root := rootCommand()
			root.SetArgs(args[1:])
			root.SetIn(strings.NewReader(""))
			root.SetOut(ts.Stdout())
			root.SetErr(ts.Stderr())
			if status := run(t.Context(), root); strconv.Itoa(status) != args[0] {
				ts.Fatalf("exit status %d", status)
			}
		},
		// serve [CONFIG] starts a service, and sets $SERVER and $NATS to the flags that reach it.
		"serve": func(ts *testscript.TestScript, _ bool, args []string) {
			config := ""
			if len(args) > 0 {
				config = ts.ReadFile(args[0])
			}
			s := apptest.Start(t, config)
			ts.Setenv("SERVER", "--server="+s.URL)
			ts.Setenv("NATS", "--nats-url="+s.NATSURL)
		},
		// keep NAME sets a variable to the first word that the last command printed.
		"keep": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Setenv(args[0], strings.Fields(ts.ReadFile("stdout"))[0])
		},
	}
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: scriptCommands(t)})
}

func TestTheExamplesAreSound(t *testing.T) {
	for _, args := range []string{
		"check --config ../../examples/config/handoff.yaml ../../examples/cards/migration.json",
		"check ../../examples/cards/minimal.json",
		"check ../../examples/cards/refund.yaml",
	} {
		var output strings.Builder
		root := rootCommand()
		root.SetArgs(strings.Fields(args))
		root.SetOut(&output)
		root.SetErr(&output)
		if run(t.Context(), root) != 0 {
			t.Errorf("%s:\n%s", args, &output)
		}
	}
}
