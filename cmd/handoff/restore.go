package main

import (
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/backup"
)

func restoreCommand() *cobra.Command {
	var (
		in     installation
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into a new data folder, or on a NATS server without a log",
		Long: `Put a backup where serve would find it if it were given the same flags. That takes the secret of
the installation that the backup is from. Nothing is overwritten, and a restore that is cut short can be run again.

What happened after the backup is lost, so no approval in it can be consumed until a person has answered again.`,
		Example: "  handoff restore monday.zip --data new-data --secret-file secret",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := storageOptions(cmd, &in)
			if err != nil {
				return err
			}
			f, err := backup.Open(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			if err := app.Restore(cmd.Context(), opts, f); err != nil {
				return err
			}
			return printManifest(cmd, "restored", f.Manifest, asJSON)
		},
	}
	in.flags(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}
