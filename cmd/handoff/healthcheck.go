package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

func healthcheckCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "healthcheck",
		Short: "Exit 0 if the service is ready, and else say why not",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
			defer cancel()
			reply, err := r.do(ctx, http.MethodGet, "/readyz", nil, nil)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			if reply.StatusCode != http.StatusOK {
				cause, _ := io.ReadAll(io.LimitReader(reply.Body, 4<<10)) // The status alone will do.
				return fmt.Errorf("%s: %s", reply.Status, cause)
			}
			return printText(cmd, "ready")
		},
	}
	r.flags(cmd)
	return cmd
}
