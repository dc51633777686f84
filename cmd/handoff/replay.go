package main

import (
	"bufio"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

func replayCommand() *cobra.Command {
	var (
		service remote
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Print the log in order",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := service.open(cmd.Context(), http.MethodGet, "/v1/log", nil)
			if err != nil {
				return err
			}
			defer func() { _ = in.Close() }()
			out := bufio.NewWriter(cmd.OutOrStdout())
			err = audit.ReadStream(in, func(r *journal.Record) error {
				_, err := out.Write(append(r.AppendLine(nil), '\n'))
				return err
			})
			return errors.Join(err, out.Flush())
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}
