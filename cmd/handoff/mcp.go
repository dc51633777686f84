package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/mcp"
)

func mcpCommand() *cobra.Command {
	var (
		service remote
		maxWait time.Duration
	)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve handoff's tools to an MCP client over stdio",
		Long: `Let any MCP client hand a task to a person. The tools are hand_off, check_card,
get_answer and withdraw. Cards are masked before they leave this process.`,
		Example: `  {"mcpServers": {"handoff": {"command": "handoff", "args": ["mcp"]}}}`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if maxWait < time.Second {
				return usageError("--max-wait must be at least 1s")
			}
			c, err := service.client()
			if err != nil {
				return err
			}
			defer c.Close()
			server := mcp.Server{Client: c, Version: cmd.Root().Version, MaxWait: maxWait}
			return server.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	service.agentFlags(cmd)
	cmd.Flags().DurationVar(&maxWait, "max-wait", 45*time.Second, "longest that one tool call may take; keep it under the client's timeout")
	return cmd
}
