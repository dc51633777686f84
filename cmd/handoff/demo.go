package main

import (
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/demo"
)

func demoCommand() *cobra.Command {
	var opts demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the whole job on example cards, with nothing to set up",
		Long:  "Run the real pipeline in a temporary folder, publish a few cards to it, and show what became of each.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.Out, opts.Logger = cmd.OutOrStdout(), newLogger(cmd.ErrOrStderr()).Level(zerolog.ErrorLevel)
			return demo.Run(cmd.Context(), opts)
		},
	}
	cmd.Flags().BoolVar(&opts.Keep, "keep", false, "go on serving, with an agent that waits for your answer in the browser")
	cmd.Flags().StringVar(&opts.Listen, "listen", "127.0.0.1:0", "the address for HTTP; port 0 is any that is free")
	return cmd
}
