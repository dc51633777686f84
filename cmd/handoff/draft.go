package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/transcript"
	"github.com/handoff-pipeline/handoff/internal/web"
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
	flags := cmd.Flags()
	web.DraftFlags(flags, &opts)
	flags.StringVar(&toolsPath, "tools", "", "`file` with the result of MCP's tools/list, for its annotations")
	flags.StringVar(&configPath, "config", "", "configuration `file`, for its masking rules")
	flags.Bool("json", true, "print JSON, as this command always does")
	return cmd
}
