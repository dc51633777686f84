package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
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
			})+fieldsText(&h, i18n.Parse(language)))
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&language, "language", "en", "the language of the headings: en or ru")
	return cmd
}

// fieldsText lists what resolve --set takes on a waiting card. Elsewhere a form shows this.
func fieldsText(h *card.Handoff, language i18n.Language) string {
	fields := form.Fields(askOf(h))
	if len(fields) == 0 || h.State.Closed() {
		return ""
	}
	var text strings.Builder
	add := func(indent string, parts ...string) {
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		text.WriteString(indent + view.Sanitize(form.Visible(strings.Join(parts, " · "))) + "\n")
	}
	add("\n", language.Say("FIELDS", "ПОЛЯ"))
	for _, f := range fields {
		bounds := ""
		if f.Minimum != "" || f.Maximum != "" {
			bounds = string(f.Minimum + "…" + f.Maximum)
		}
		add("  --set ", f.Name+"=<"+cmp.Or(f.Format, f.Type)+">", bounds, f.Title, f.Description)
		for _, choice := range f.Choices {
			add("      ", choice.Value, choice.Title)
		}
	}
	return text.String()
}
