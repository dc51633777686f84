package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func eraseCommand() *cobra.Command {
	var (
		server      remote
		erasure     web.Erasure
		yes, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "erase ID",
		Short: "Remove a card's text for good, and record who did it and why",
		Long: `Remove the text of a card or a refused event from the log, the index and Slack. Who did
what, and when, stays on record, and the log still verifies. Mail that was sent, webhook
messages, backups and exports are out of reach.`,
		Example: `  handoff audit erase 7k2m --reason "Request 4411 under the privacy policy"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			id := args[0]
			if strings.TrimSpace(erasure.Reason) == "" {
				return usageError("say why with --reason; it stays in the log, so leave out what is being erased")
			}
			if !yes {
				if id, err = confirmErasure(cmd, &server, id); err != nil {
					return err
				}
			}
			erased, err := post[service.Erasure](cmd.Context(), &server, cardPath(id)+"/erase", erasure)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, erased)
			case erased.Records == 0:
				return printText(cmd, oneLine(erased.ID)+" had no text left to erase.")
			}
			return printText(cmd, fmt.Sprintf("Erased the text of %s, in %s. Any Slack message is edited next.\n"+
				"Mail, webhook messages, backups and exports still hold it. If it was a secret, change that too.",
				oneLine(erased.ID), counted(erased.Records, "record")))
		},
	}
	server.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&erasure.Reason, "reason", "", "why; this stays in the log for good")
	byFlag(cmd, &erasure.By)
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask first")
	return cmd
}

// confirmErasure shows the card and asks. It returns the whole id, so that the
// card which was shown is the one that is erased.
func confirmErasure(cmd *cobra.Command, server *remote, id string) (string, error) {
	if in, ok := cmd.InOrStdin().(*os.File); !ok || !isTerminal(in) {
		return "", usageError("an erasure cannot be undone, and there is no terminal to ask on; add --yes")
	}
	h, err := get[card.Handoff](cmd.Context(), server, cardPath(id))
	if err != nil {
		return "", err
	}
	cmd.PrintErrf("%s\nErase its text for good? [y/N] ", strings.ReplaceAll(listRow(&h), "\t", "  "))
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is no.
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-cmd.Context().Done():
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return h.ID, nil
		}
	}
	return "", errors.New("nothing was erased")
}
