// Command handoff carries an AI agent's request for help to a person, carries the
// answer back, and keeps a record that an auditor can replay.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/view"
)

// Exit statuses. A wait ends in success only when the agent may go on.
const (
	exitFailure  = 1
	exitUsage    = 2
	exitDone     = 3
	exitStop     = 4 // rejected, withdrawn or expired
	exitNoAnswer = 5
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "handoff",
		Short:   "Carry an AI agent's request for help to a person, and the answer back",
		Example: "  handoff demo",
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start here:", []*cobra.Command{demoCommand(), serveCommand()}},
		{"For agents and their authors:", []*cobra.Command{
			sendCommand(), waitCommand(), consumeCommand(), reportCommand(), withdrawCommand(),
			draftCommand(), checkCommand(), previewCommand(), redactCommand(), schemaCommand(), mcpCommand(), hookCommand(),
		}},
		{"For people on call:", []*cobra.Command{listCommand(), showCommand(), claimCommand(), releaseCommand(), resolveCommand(), stormCommand(), silenceCommand()}},
		{"For auditors:", auditorCommands()},
		{"For operators:", operatorCommands()},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(versionCommand())
	return root
}

// exit is an error with a status of its own. It may have no cause to print.
type exit struct {
	status int
	cause  error
}

func (e *exit) Error() string { return fmt.Sprint(e.cause) }

func usageError(format string, args ...any) error {
	return &exit{exitUsage, fmt.Errorf(format, args...)}
}

// run returns the exit status. Whatever fails before a command's own code
// begins is wrong usage.
func run(ctx context.Context, root *cobra.Command) int {
	status := exitUsage
	onStart(root, func() { status = exitFailure })
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[*exit](err); ok {
		status, err = e.status, e.cause
	}
	if err != nil {
		for line := range strings.Lines(strings.TrimSpace(err.Error())) {
			cmd.PrintErrln("handoff:", view.Sanitize(strings.TrimSuffix(line, "\n")))
		}
	}
	if status == exitUsage {
		cmd.PrintErrf("See `%s --help`.\n", cmd.CommandPath())
	}
	return status
}

func onStart(cmd *cobra.Command, started func()) {
	if own := cmd.RunE; own != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			started()
			return own(cmd, args)
		}
	} else if cmd.HasParent() { // Left alone, cobra takes a wrong subcommand for a success.
		cmd.Args, cmd.RunE = cobra.NoArgs, func(*cobra.Command, []string) error { return usageError("name a subcommand") }
	}
	for _, sub := range cmd.Commands() {
		onStart(sub, started)
	}
}
