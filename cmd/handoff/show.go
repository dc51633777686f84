package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

func showCommand() *cobra.Command {
	var (
		service  remote
		language string
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Print a card; the first four or more characters of its id will do",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := get[card.Handoff](cmd.Context(), &service, cardPath(args[0]))
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, h)
			}
			return printText(cmd, view.Text(notify.Notice{
				Purpose: notify.Routed, Handoff: &h, Language: language, Now: time.Now(), StaleAfter: config.DefaultStaleAfter,
			}))
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&language, "language", "en", "the language of the headings: en or ru")
	return cmd
}
