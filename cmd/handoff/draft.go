package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/transcript"
)

func draftCommand() *cobra.Command {
	var (
		opts                  transcript.Options
		configPath, toolsPath string
	)
	cmd := &cobra.Command{
		Use:   "draft TRANSCRIPT",
		Short: "Turn an agent's transcript into a card",
		Long: `Draft a masked card from an agent's transcript, offline and with no model.

The card is built from the tool calls and their results. What the agent said is
kept only as its claim. The transcript's format is detected.`,
		Example: `  handoff draft run.json | handoff send -
  handoff draft --writes 'sap_*' --goal 'Close the March ledger' session.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Redactor, err = loadRedactor(configPath); err != nil {
				return err
			}
			if err := opts.Validate(); err != nil {
				return usageError("%v", err)
			}
			data, err := readInput(cmd, args[0], transcript.MaxSize)
			if err != nil {
				return err
			}
			if opts.Subagents, err = transcript.ReadSubagents(args[0]); err != nil {
				return err
			}
			if toolsPath != "" {
				if opts.Tools, err = readInput(cmd, toolsPath, transcript.MaxSize); err != nil {
					return err
				}
			}
			drafted, err := transcript.Draft(data, opts)
			if err != nil {
				return err
			}
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetEscapeHTML(false)
			out.SetIndent("", "  ")
			return out.Encode(drafted)
		},
	}
	flags, given := cmd.Flags(), &opts.Given
	flags.StringSliceVar(&opts.Reads, "reads", nil, "`patterns` of tools that change nothing, such as 'peek_*,status'")
	flags.StringSliceVar(&opts.Writes, "writes", nil, "`patterns` of tools that change something")
	flags.StringVar(&toolsPath, "tools", "", "`file` with the result of MCP's tools/list, for its annotations")
	flags.StringVar(&configPath, "config", "", "configuration `file`, for its masking rules")
	flags.StringVar(&given.HandoffID, "id", "", "the card's handoff_id; a later card with the same one revises it")
	flags.StringVar(&given.Goal, "goal", "", "what the agent set out to do")
	flags.StringVar(&given.DoneWhen, "done-when", "", "how to tell that the goal is met")
	flags.StringVar(&given.Reason.Code, "reason", "", "reason `code`, such as approval_required")
	flags.StringVar(&given.Reason.Summary, "summary", "", "why the agent stopped")
	flags.StringVar(&given.Verification, "verification", "", "how to check the outcome")
	flags.StringArrayVar(&given.Constraints, "constraint", nil, "a limit on the task (repeatable)")
	flags.StringArrayVar(&given.NextSteps, "next-step", nil, "a step to take after the first read (repeatable)")
	flags.StringArrayVar(&given.DoNotRepeat, "do-not-repeat", nil, "a further ban (repeatable)")
	flags.StringToStringVar(&given.Labels, "label", nil, "`key=value` for routing (repeatable)")
	flags.Bool("json", true, "print JSON, as this command always does")
	return cmd
}
