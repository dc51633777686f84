package main

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/notify"
)

func previewCommand() *cobra.Command {
	var (
		configPath, agent, format, language string
		asJSON                              bool
	)
	renderers := map[string]func(notify.Notice) (string, error){}
	for _, kind := range destination.Kinds() {
		renderers[kind.Format] = kind.Preview
	}
	formats := strings.Join(slices.Sorted(maps.Keys(renderers)), ", ")
	cmd := &cobra.Command{
		Use:     "preview FILE",
		Short:   "Print the message that a destination would get for a card, offline",
		Example: "  handoff preview card.json --format email > card.html",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			render := renderers[format]
			if render == nil || language != "en" && language != "ru" {
				return usageError("--format must be one of %s, and --language en or ru", formats)
			}
			c, err := loadOffline(configPath)
			if err != nil {
				return err
			}
			it, err := try(cmd, c, agent, args[0])
			switch {
			case err != nil:
				return err
			case it.Refused():
				return errors.New(args[0] + " would be refused" + findings(it.Errors, nil, nil))
			case it.Card == nil:
				return errors.New(args[0] + " is a withdrawal, which has no message of its own")
			}
			n := noticeOf(it, language)
			n.StaleAfter = c.StaleAfter
			text, err := render(n)
			if err != nil {
				return err
			}
			if asJSON && !json.Valid([]byte(text)) {
				return printJSON(cmd, map[string]string{format: text})
			}
			return printText(cmd, text)
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&format, "format", "slack", "one of "+formats)
	cmd.Flags().StringVar(&language, "language", "en", "the language of the headings: en or ru")
	cmd.Flags().StringVar(&configPath, "config", "", "use this configuration's masking, labels and runbooks")
	cmd.Flags().StringVar(&agent, "agent", "anonymous", "the sender's name")
	return cmd
}
