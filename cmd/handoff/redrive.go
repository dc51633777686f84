package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/web"
)

func redriveCommand() *cobra.Command {
	var (
		service remote
		request web.Redrive
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "redrive [ID...]",
		Short: "Try undelivered cards again now, or send cards somewhere else too",
		Long:  "With no id, take every card and storm that is undelivered. The ids of those taken are printed.",
		RunE: func(cmd *cobra.Command, ids []string) error {
			request.IDs = ids
			done, err := post[web.Redriven](cmd.Context(), &service, "/v1/redrive", request)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, done)
			case len(done.IDs) == 0:
				cmd.PrintErrln("Nothing is undelivered.")
				return nil
			}
			cmd.PrintErrln("Queued for delivery:")
			return printText(cmd, strings.Join(done.IDs, "\n"))
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	byFlag(cmd, &request.By)
	cmd.Flags().StringSliceVar(&request.To, "to", nil, "send to these destinations too")
	return cmd
}
