package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var (
		in               installation
		sendTest, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "doctor [DESTINATION...]",
		Short: "Check the configuration, NATS, Slack and SMTP",
		Long: `Check all that serve would need if it were given the same flags, and say how to fix each fault.
Nothing is changed, and the service may be running. The exit status is 1 if there is a fault.`,
		Example: "  handoff doctor --config handoff.yaml\n  handoff doctor --config handoff.yaml --send-test oncall",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			c, err := loadOffline(in.configPath)
			if err != nil {
				return nil, cobra.ShellCompDirectiveError
			}
			return c.DestinationNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) > 0 && !sendTest {
				return usageError("destinations are named only with --send-test")
			}
			c, secret, err := in.load()
			if err != nil {
				return printReport(cmd, doctor.Faults("config", err), asJSON)
			}
			known := c.DestinationNames()
			if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
				return usageError("there is no destination %q; the choices are %s", names[i], strings.Join(known, ", "))
			}
			if len(names) == 0 {
				names = known
			}
			report := doctor.Examine(cmd.Context(), doctor.Installation{Config: c, Data: in.data, Secret: secret})
			if in.configPath == "" {
				report = slices.Insert(report, 0, doctor.Check{
					Part: "config", Status: doctor.Warning, Message: "no file was read, so these are the defaults; name yours with --config",
				})
			}
			if sendTest {
				report = append(report, doctor.SendTest(cmd.Context(), c, names, cmd.ErrOrStderr())...)
			}
			return printReport(cmd, report, asJSON)
		},
	}
	in.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&sendTest, "send-test", false, "send a test card to the named destinations, or to all")
	return cmd
}

func printReport(cmd *cobra.Command, report doctor.Report, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(cmd, struct {
			OK     bool          `json:"ok"`
			Checks doctor.Report `json:"checks"`
		}{report.OK(), report})
	} else {
		var text strings.Builder
		for _, c := range report {
			fmt.Fprintf(&text, "%-8s %-7s %s\n", c.Status, c.Part, oneLine(c.Message))
		}
		err = printText(cmd, text.String())
	}
	if err == nil && !report.OK() {
		return &exit{status: exitFailure}
	}
	return err
}
