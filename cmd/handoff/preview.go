package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/email"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

func previewCommand() *cobra.Command {
	var (
		configPath, agent, format, language string
		asJSON                              bool
	)
	renderers := map[string]func(notify.Notice) (string, error){
		"slack": func(n notify.Notice) (string, error) {
			message, err := slack.Preview(n)
			return string(message), err
		},
		"email": email.Preview,
		"text":  func(n notify.Notice) (string, error) { return view.Text(n), nil },
	}
	cmd := &cobra.Command{
		Use:     "preview FILE",
		Short:   "Print the Slack JSON or the mail's HTML for a card, offline",
		Example: "  handoff preview card.json --format email > card.html",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			render := renderers[format]
			if render == nil || language != "en" && language != "ru" {
				return usageError("--format must be slack, email or text, and --language en or ru")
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
			if asJSON && format != "slack" { // That one is JSON already.
				return printJSON(cmd, map[string]string{format: text})
			}
			return printText(cmd, text)
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&format, "format", "slack", "slack, email or text")
	cmd.Flags().StringVar(&language, "language", "en", "the language of the headings: en or ru")
	cmd.Flags().StringVar(&configPath, "config", "", "use this configuration's masking, labels and runbooks")
	cmd.Flags().StringVar(&agent, "agent", "anonymous", "the sender's name")
	return cmd
}
