package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/backup"
)

func backupCommand() *cobra.Command {
	var (
		r                     remote
		in                    installation
		withoutIntake, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the log to a new file",
		Long: `Copy the log and its checkpoints to a new file, once every accepted event is in the log.
This asks the running service, with an admin's token. With any of --config, --data, --secret-file
and --nats-url it reads the storage itself. The secret is not in the file: keep a copy elsewhere.`,
		Example: "  handoff backup monday.zip\n  handoff backup --data handoff-data stopped.zip",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			direct := slices.ContainsFunc([]string{"config", "data", "secret-file", "nats-url"}, cmd.Flags().Changed)
			if direct && r.server != "" {
				return usageError("give either --server, or the flags that name the storage")
			}
			m, err := backup.Save(args[0], func(w io.Writer) error {
				if !direct {
					return download(cmd.Context(), &r, w, withoutIntake)
				}
				opts, err := storageOptions(cmd, &in)
				if err != nil {
					return err
				}
				return app.Backup(cmd.Context(), opts, w, withoutIntake)
			})
			if err != nil {
				return err
			}
			return printManifest(cmd, "saved", m, asJSON)
		},
	}
	r.flags(cmd)
	in.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&withoutIntake, "without-intake", false, "go ahead even if accepted events are not in the log yet")
	return cmd
}

func download(ctx context.Context, r *remote, w io.Writer, withoutIntake bool) error {
	reply, err := r.do(ctx, http.MethodGet, backup.Path+"?without_intake="+strconv.FormatBool(withoutIntake), nil, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20)) // The status alone will do.
		return refusal(reply, text)
	}
	return backup.Receive(w, reply)
}

func storageOptions(cmd *cobra.Command, in *installation) (opts app.Options, err error) {
	opts.Data, opts.Logger = in.data, newLogger(cmd.ErrOrStderr()).Level(zerolog.ErrorLevel)
	opts.Config, opts.Secret, err = in.load()
	return opts, err
}

func printManifest(cmd *cobra.Command, verb string, m backup.Manifest, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, m)
	}
	text := fmt.Sprintf("%s the log up to record %d, as of %s; it goes with secret %s", verb, m.Log.Last, m.TakenAt.Format(time.RFC3339), oneLine(m.Fingerprint))
	if m.WithoutIntake {
		text += "\nevents that were still in the intake are not in it"
	}
	return printText(cmd, text)
}
