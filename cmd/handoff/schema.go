package main

import (
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
)

func schemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the card's JSON Schema, fit for a model's structured output",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return printText(cmd, string(card.Schema())) },
	}
	jsonFlag(cmd, new(bool)) // It always is.
	return cmd
}
