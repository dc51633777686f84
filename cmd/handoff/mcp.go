package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/mcp"
)

func mcpCommand() *cobra.Command {
	var (
		service    remote
		maxWait    time.Duration
		configPath string
	)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve handoff's tools to an MCP client over stdio",
		Long: `Let any MCP client hand a task to a person. The tools are hand_off, check_card, get_answer,
consume, report and withdraw. Cards are masked before they leave this process.`,
		Example: `  {"mcpServers": {"handoff": {"command": "handoff", "args": ["mcp"]}}}`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if maxWait < time.Second {
				return usageError("--max-wait must be at least 1s")
			}
			if service.redactor, err = loadRedactor(configPath); err != nil {
				return err
			}
			c, err := service.client()
			if err != nil {
				return err
			}
			defer c.Close()
			server := mcp.Server{Client: c, Redactor: service.redactor, Version: cmd.Root().Version, MaxWait: maxWait}
			return server.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	service.agentFlags(cmd)
	cmd.Flags().StringVar(&configPath, "config", "", "configuration `file`, for its masking rules")
	cmd.Flags().DurationVar(&maxWait, "max-wait", 4*time.Second, "longest that one tool call may take; keep it under the client's timeout, which may be 5s")
	return cmd
}
