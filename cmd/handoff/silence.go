package main

import (
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/match"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func silenceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "silence", Short: "Hold back the notifications of matching cards for a time"}
	cmd.AddCommand(silenceAddCommand(), silenceListCommand(), silenceEndCommand())
	return cmd
}

func silenceAddCommand() *cobra.Command {
	var (
		service    remote
		request    web.NewSilence
		conditions match.Conditions
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:     "add",
		Short:   "Begin a silence",
		Long:    "All the conditions must hold. In a pattern, * is any text. A card that still waits when the silence ends is sent then.",
		Example: `  handoff silence add --agent 'billing-*' --label environment=staging --for 2h --reason "Database upgrade"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if conditions.IsZero() {
				return usageError("say which cards to hold, with --agent, --code, --label or --changed; --agent '*' matches all")
			}
			if request.Match, err = json.Marshal(conditions); err != nil {
				return err
			}
			silence, err := post[state.Silence](cmd.Context(), &service, "/v1/silences", request)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd, silence)
			}
			return printText(cmd, oneLine(silence.ID+" holds the cards where "+silence.Match.String()+", until "+localTime(silence.Until)))
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	byFlag(cmd, &request.By)
	cmd.Flags().StringSliceVar(&conditions.Agent, "agent", nil, "patterns for the agent's name")
	cmd.Flags().StringSliceVar(&conditions.Reason, "code", nil, "patterns for the card's reason code")
	cmd.Flags().StringToStringVar(&conditions.Labels, "label", nil, "a label and its pattern, as name=pattern")
	cmd.Flags().StringVar(&conditions.Changed, "changed", "", "whether the agent changed something: true, false or unknown")
	cmd.Flags().StringVar(&request.For, "for", "", "how long it lasts, such as 30m, 2h or 7d")
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for others and for the log")
	cobra.CheckErr(cmd.MarkFlagRequired("for"))
	return cmd
}

func silenceListCommand() *cobra.Command {
	var (
		service remote
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the silences in force",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := get[web.Silences](cmd.Context(), &service, "/v1/silences")
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd, list)
			}
			return printSilences(cmd, list.Silences)
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func silenceEndCommand() *cobra.Command {
	var (
		service remote
		by      string
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "end ID",
		Short: "End a silence, and send the cards that it held",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := "/v1/silences/" + url.PathEscape(args[0]) + "?" + url.Values{"by": {by}}.Encode()
			silence, err := decode[state.Silence](service.open(cmd.Context(), http.MethodDelete, path, nil))
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd, silence)
			}
			return printText(cmd, "Ended the silence "+oneLine(silence.ID)+".")
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	byFlag(cmd, &by)
	return cmd
}

func localTime(t time.Time) string { return t.In(time.Local).Format("2006-01-02 15:04 MST") }

func printSilences(cmd *cobra.Command, silences []state.Silence) error {
	rows := []string{"ID\tUNTIL\tBY\tMATCH\tREASON"}
	for _, s := range silences {
		rows = append(rows, row(s.ID, localTime(s.Until), s.By.String(), s.Match.String(), s.Reason))
	}
	return printTable(cmd, rows, "")
}
