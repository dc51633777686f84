package main

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/claudehook"
)

func hookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hook", Short: "Put a coding agent's tool calls to a person"}
	cmd.AddCommand(claudeCodeCommand())
	return cmd
}

func claudeCodeCommand() *cobra.Command {
	var (
		service       remote
		maxWait       time.Duration
		configPath    string
		printSettings bool
	)
	cmd := &cobra.Command{
		Use:   "claude-code",
		Short: "Answer a Claude Code hook, whose JSON is on standard input",
		Long: `Ask a person about a tool call (PreToolUse, PermissionRequest) or a question (AskUserQuestion),
and report how an approved call ended (PostToolUse, PostToolUseFailure).

Claude Code makes the call when a hook fails, so on any failure, and on silence, this
command prints a denial and exits 0.`,
		Example: "  handoff hook claude-code --print-settings",
		// A wrong flag must end in a denial too, so the command parses its own.
		DisableFlagParsing: true,
	}
	flags := cmd.Flags()
	service.flags(cmd)
	flags.DurationVar(&maxWait, "max-wait", 9*time.Minute, "deny after this long with no answer; keep it under the hook's timeout")
	flags.StringVar(&configPath, "config", "", "configuration `file`, for its masking rules")
	flags.BoolVar(&printSettings, "print-settings", false, "print the settings to paste into Claude Code's settings.json")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		wrongUsage := flags.Parse(args)
		switch {
		case wrongUsage != nil:
		case flags.NArg() > 0:
			wrongUsage = errors.New("the command takes only flags")
		case maxWait <= 0:
			wrongUsage = errors.New("--max-wait must be above zero")
		}
		if help, _ := flags.GetBool("help"); help {
			return cmd.Help()
		}
		if printSettings && wrongUsage != nil {
			return usageError("%w", wrongUsage)
		}
		if printSettings {
			return printHookSettings(cmd, &service, configPath, maxWait)
		}

		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
		defer stop()
		claudehook.Run(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr(), maxWait, func() (h claudehook.Hook, err error) {
			if wrongUsage != nil {
				return h, wrongUsage
			}
			if service.redactor, err = loadRedactor(configPath); err != nil {
				return h, err
			}
			service.source = "claude-code"
			c, err := service.client()
			return claudehook.Hook{Client: c, Redactor: service.redactor}, err
		})
		return nil
	}
	return cmd
}

// printHookSettings prints settings that run this program with the flags that it was given, but for the token.
func printHookSettings(cmd *cobra.Command, service *remote, configPath string, maxWait time.Duration) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	words := []string{program, "hook", "claude-code", "--server", service.url(), "--max-wait", maxWait.String()}
	if configPath != "" {
		if configPath, err = filepath.Abs(configPath); err != nil {
			return err
		}
		words = append(words, "--config", configPath)
	}
	settings, err := claudehook.Settings(words, maxWait)
	if err != nil {
		return err
	}
	if service.bearer() != "" {
		cmd.PrintErrln("The token is left out. Set HANDOFF_TOKEN where Claude Code runs.")
	}
	return printText(cmd, settings)
}
