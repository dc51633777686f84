package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/audit"
)

func auditorCommands() []*cobra.Command {
	proof := &cobra.Command{Use: "audit", Short: "Export the log, prove that it is whole, or erase a card"}
	proof.AddCommand(exportCommand(), verifyCommand(), keyCommand(), eraseCommand())
	return []*cobra.Command{replayCommand(), proof, statsCommand()}
}

func exportCommand() *cobra.Command {
	var (
		source logSource
		dir    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write the log and its signed checkpoint to a folder",
		Example: "  handoff audit export --out audit-2026-03",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if dir == "" {
				return usageError("name a new folder with --out")
			}
			var report *audit.Report
			err := source.read(cmd.Context(), nil, func(log audit.Live) (err error) {
				defer source.progress.show(cmd.ErrOrStderr())()
				report, err = audit.Export(cmd.Context(), log, dir)
				return err
			})
			if err != nil {
				return err
			}
			if !report.OK {
				cmd.PrintErrf("The log is not whole. It was written to %s as it is.\n", dir)
			}
			if asJSON || !report.OK {
				return printProof(cmd, report, asJSON, "the service's")
			}
			return printText(cmd, fmt.Sprintf("Exported %s to %s, signed at %s.\nKey: %s",
				counted(report.Records, "record"), dir, report.SignedAt.Format(time.RFC3339), oneLine(report.Key)))
		},
	}
	source.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&dir, "out", "", "the folder to write, which must be new or empty")
	return cmd
}

func verifyCommand() *cobra.Command {
	var (
		source logSource
		trust  audit.Trust
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "verify [BUNDLE]",
		Short: "Check a bundle offline, or the live log, against its signatures",
		Long: `Check that the records are those that were signed, and name any edit, gap, reordering or cut.
Give a key and an earlier checkpoint that were kept out of the service's reach: without
them, this shows only that the records agree with the proof that came with them.`,
		Example: `  handoff audit verify audit-2026-09 --key handoff.pub --checkpoint audit-2026-03
  handoff audit verify --key handoff.pub --checkpoint /mnt/checkpoints`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("key") {
				if trust.Key, err = readKey(cmd, trust.Key); err != nil {
					return err
				}
			}
			report, err := verify(cmd, &source, args, trust)
			if err != nil {
				return err
			}
			if len(args) > 0 {
				return printProof(cmd, report, asJSON, "the bundle's")
			}
			return printProof(cmd, report, asJSON, "the service's")
		},
	}
	source.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&trust.Key, "key", "", "the public key that \"handoff audit key\" printed, or a file that holds it")
	cmd.Flags().StringArrayVar(&trust.Checkpoints, "checkpoint", nil, "an earlier checkpoint, a folder of them, or an earlier bundle; may be repeated")
	return cmd
}

func verify(cmd *cobra.Command, source *logSource, args []string, trust audit.Trust) (report *audit.Report, err error) {
	defer source.progress.show(cmd.ErrOrStderr())()
	if len(args) > 0 {
		bundle, err := source.bundle(args[0])
		if err != nil {
			return nil, err
		}
		return bundle.Verify(cmd.Context(), trust)
	}
	err = source.read(cmd.Context(), nil, func(log audit.Live) (err error) {
		report, err = audit.VerifyLive(cmd.Context(), log, trust)
		return err
	})
	return report, err
}

// readKey never returns an empty key, which would mean trusting the bundle's own.
func readKey(cmd *cobra.Command, keyOrFile string) (string, error) {
	if strings.HasPrefix(keyOrFile, "handoff/") && strings.Contains(keyOrFile, "+") {
		return strings.TrimSpace(keyOrFile), nil
	}
	text, err := readInput(cmd, keyOrFile, 1<<20)
	if err != nil {
		return "", fmt.Errorf("--key is neither a key nor a file that holds one: %w", err)
	}
	if key := strings.TrimSpace(string(text)); key != "" {
		return key, nil
	}
	return "", fmt.Errorf("there is no key in %s", keyOrFile)
}

// printProof fails if the report has a fault. owner is whose key it trusted, given none.
func printProof(cmd *cobra.Command, r *audit.Report, asJSON bool, owner string) (err error) {
	if asJSON {
		err = printJSON(cmd, r)
	} else {
		err = printText(cmd, proofText(r, owner))
	}
	if err == nil && !r.OK {
		return &exit{status: exitFailure}
	}
	return err
}

func proofText(r *audit.Report, owner string) string {
	lines := []string{"NOT WHOLE"}
	if r.OK {
		lines[0] = fmt.Sprintf("Whole: %s, as signed at %s.", counted(r.Signed, "record"), r.SignedAt.Format(time.RFC3339))
	}
	for _, f := range r.Faults {
		lines = append(lines, "  "+oneLine(f.String()))
	}
	if r.OK && r.Erased > 0 {
		lines = append(lines, fmt.Sprintf("The text of %s is erased, and the log says by whom and why.", counted(r.Erased, "record")))
	}
	for _, note := range r.Notes {
		lines = append(lines, oneLine(note))
	}
	switch {
	case r.OK && r.Earlier > 0:
		lines = append(lines, fmt.Sprintf("They agree with %s.", counted(r.Earlier, "earlier checkpoint")))
	case r.OK:
		lines = append(lines, "No earlier checkpoint was given, so a rewrite by whoever holds the signing key would not show.")
	}
	if !r.KeyGiven {
		lines = append(lines, "No key was given, so "+owner+" own was trusted. Compare it with a copy from elsewhere, or use --key.")
	}
	return strings.Join(append(lines, "Key: "+oneLine(r.Key)), "\n")
}

func counted[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func keyCommand() *cobra.Command {
	var (
		source logSource
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that checkpoints are signed with",
		Example: "  handoff audit key > handoff.pub",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return source.read(cmd.Context(), nil, func(log audit.Live) error {
				switch seal, err := log.Seal(cmd.Context()); {
				case err != nil:
					return err
				case seal.Key == "":
					return errors.New("the log has no checkpoint yet, and so names no key")
				case asJSON:
					return printJSON(cmd, seal)
				default:
					return printText(cmd, oneLine(seal.Key))
				}
			})
		},
	}
	source.flags(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}
