package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/access"
)

func tokenCommand() *cobra.Command {
	var (
		name, role string
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Make a token, and show its line for the configuration",
		Example: "  export HANDOFF_BILLING_BOT=$(handoff token --name billing-bot --role agent)",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError("give the holder's name with --name, and the role with --role")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(access.Roles(), role) {
				return usageError("--role must be one of %s", strings.Join(access.Roles(), ", "))
			}
			token := access.NewToken()
			if asJSON {
				return printJSON(cmd, map[string]string{"name": name, "role": role, "token": token})
			}
			variable := "HANDOFF_" + strings.Map(func(r rune) rune {
				if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
					return r
				}
				return '_'
			}, strings.ToUpper(name))
			line := fmt.Sprintf(`  - {name: %q, role: %s, token: "${%s}"}`, name, role, variable)
			cmd.PrintErrf("Put the token in the service's environment as %s, and this under tokens in the configuration:\n%s\n", variable, line)
			return printText(cmd, token)
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&name, "name", "my-agent", "the token's holder")
	cmd.Flags().StringVar(&role, "role", string(access.Agent), strings.Join(access.Roles(), ", "))
	return cmd
}
