package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/app"
)

func secretCommand() *cobra.Command {
	var (
		in, next installation
		asJSON   bool
	)
	replace := &cobra.Command{
		Use:   "replace",
		Short: "Move a stopped installation to a new secret",
		Long: `Move to a new secret, as after a leak. Give the flags that serve has, and stop every replica first.
Sessions and the links in mails stop working. Cards, their ids and the log stay as they are.
If it is cut short, nothing is lost: run it again.`,
		Example: `  handoff secret replace --data handoff-data
  handoff secret replace --config handoff.yaml --secret-file old --new-secret-file new`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts, err := storageOptions(cmd, &in)
			if err != nil {
				return err
			}
			var text []byte
			if next.secretFile != "" {
				if text, err = next.secret(); err != nil {
					return fmt.Errorf("read the new secret: %w", err)
				}
			}
			done, err := app.ReplaceSecret(cmd.Context(), opts, text)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, done)
			}
			where := "Start the service with it."
			if done.File != "" {
				where = "It is in " + done.File + "; keep a copy elsewhere."
			}
			return printText(cmd, "The installation now has secret "+done.Fingerprint+". "+where+
				"\nEarlier backups need the old one, so take a new backup, and give auditors the new `handoff audit key`.")
		},
	}
	in.flags(replace)
	jsonFlag(replace, &asJSON)
	replace.Flags().StringVar(&next.secretFile, "new-secret-file", "", "a file with the new secret; by default one is made, if the data folder keeps its own")
	cmd := &cobra.Command{Use: "secret", Short: "Replace the installation's secret"}
	cmd.AddCommand(replace)
	return cmd
}
