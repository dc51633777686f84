package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const outOfReach = "Any Slack message is edited next.\nMail, webhook messages, backups and exports still hold it. If it was a secret, change that too."

// eraser holds the flags of audit erase.
type eraser struct {
	server      remote
	request     web.Erasure
	matching    string
	yes, asJSON bool
}

func eraseCommand() *cobra.Command {
	e := &eraser{}
	cmd := &cobra.Command{
		Use:   "erase {ID | --matching TEXT}",
		Short: "Remove a card's text for good, and record who did it and why",
		Long: `Remove the text of a card or a refused event, or of all that hold some text, from the log,
the index and Slack. A card that still waits is closed. Who did what, and when, stays on
record, and the log still verifies. Mail that was sent, webhook messages, backups and
exports are out of reach.

The ID _silences erases the reasons and conditions of all silences, and ends those in force.`,
		Example: `  handoff audit erase 7k2m --reason "Request 4411 under the privacy policy"
  handoff audit erase --matching cus_7781 --reason "Request 4412"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch matching := cmd.Flags().Changed("matching"); {
			case matching == (len(args) == 1):
				return usageError("name either a card's id, or a text with --matching")
			case strings.TrimSpace(e.request.Reason) == "":
				return usageError("say why with --reason; it stays in the log, so leave out what is being erased")
			case matching:
				return e.eraseMatching(cmd)
			}
			return e.eraseOne(cmd, args[0])
		},
	}
	e.server.flags(cmd)
	jsonFlag(cmd, &e.asJSON)
	cmd.Flags().StringVar(&e.matching, "matching", "", "erase every card and refusal that holds this text, in any letter case")
	cmd.Flags().StringVar(&e.request.Reason, "reason", "", "why; this stays in the log for good")
	byFlag(cmd, &e.request.By)
	cmd.Flags().BoolVar(&e.yes, "yes", false, "do not ask first")
	return cmd
}

func (e *eraser) erase(cmd *cobra.Command, id string) (service.Erasure, error) {
	return post[service.Erasure](cmd.Context(), &e.server, cardPath(id)+"/erase", e.request)
}

func (e *eraser) eraseOne(cmd *cobra.Command, id string) error {
	switch {
	case e.yes:
	case id == state.SilencesSubject:
		if err := confirmErasure(cmd, "End all silences, and erase the text of every one for good?"); err != nil {
			return err
		}
	default:
		h, err := get[card.Handoff](cmd.Context(), &e.server, cardPath(id))
		if err != nil {
			return err
		}
		cmd.PrintErrln(strings.ReplaceAll(listRow(&h), "\t", "  "))
		if err := confirmErasure(cmd, "Erase its text for good?"); err != nil {
			return err
		}
		id = h.ID // The card that was shown is the one that is erased.
	}
	erased, err := e.erase(cmd, id)
	switch {
	case err != nil:
		return err
	case e.asJSON:
		return printJSON(cmd, erased)
	case erased.Records == 0:
		return printText(cmd, oneLine(erased.ID)+" had no text left to erase.")
	}
	return printText(cmd, fmt.Sprintf("Erased the text of %s, in %s. %s", oneLine(erased.ID), counted(erased.Records, "record"), outOfReach))
}

func (e *eraser) eraseMatching(cmd *cobra.Command) error {
	text := strings.TrimSpace(e.matching)
	if text != "" && audit.NewMatcher(text).InText(e.request.Reason+"\n"+e.request.By) {
		return usageError("--reason and --by stay in the log for good, so they must not hold the text that is being erased")
	}
	matches, err := e.search(cmd)
	if err != nil {
		return err
	}
	cards := 0
	for _, m := range matches {
		if m.ID == state.SilencesSubject {
			cmd.PrintErrf("%s  in %s  This erases the text of all silences, and ends those in force.\n", m.ID, counted(m.Records, "record"))
			continue
		}
		cards++
		cmd.PrintErrf("%s  %-10s  %s  %s  in %s  %s\n", oneLine(m.ID), oneLine(cmp.Or(string(m.State), "withdrawal")),
			m.At.UTC().Format(time.DateOnly), oneLine(m.Agent), counted(m.Records, "record"), oneLine(m.Title))
	}
	found := counted(cards, "card")
	if cards < len(matches) {
		found += " and all silences"
	}
	if !e.yes && len(matches) > 0 {
		if err := confirmErasure(cmd, fmt.Sprintf("Erase all the text of %s for good, and close any that wait?", found)); err != nil {
			return err
		}
	}
	erasures, records := []service.Erasure{}, 0
	for i, m := range matches {
		erased, err := e.erase(cmd, m.ID)
		if err != nil {
			return fmt.Errorf("erase %s: %w\n%d of %d are erased; run this again for the rest", oneLine(m.ID), err, i, len(matches))
		}
		erasures, records = append(erasures, erased), records+erased.Records
		cmd.PrintErrf("erased %d of %d: %s\n", i+1, len(matches), oneLine(m.ID))
	}
	switch {
	case e.asJSON:
		return printJSON(cmd, erasures)
	case len(matches) == 0:
		return printText(cmd, "No card or refusal holds that text.")
	}
	return printText(cmd, fmt.Sprintf("Erased the text of %s, in %s. %s", found, counted(records, "record"), outOfReach))
}

// search has the service read the whole log, a page at a time.
func (e *eraser) search(cmd *cobra.Command) ([]service.LogMatch, error) {
	var (
		matches []service.LogMatch
		read    progress
	)
	places, stop := map[string]int{}, read.show(cmd.ErrOrStderr())
	defer stop()
	for request := (web.LogSearch{Text: e.matching, From: 1}); request.From != 0; {
		page, err := post[service.LogSearch](cmd.Context(), &e.server, "/v1/log/search", request)
		if err != nil {
			return nil, err
		}
		if page.Masked && request.From == 1 {
			cmd.PrintErrln("Cards are stored with such a text masked, so it may be found only in what people typed. Look for the customer's id or name too.")
		}
		for _, m := range page.Matches {
			if i, known := places[m.ID]; known {
				matches[i].Records += m.Records
			} else {
				places[m.ID], matches = len(matches), append(matches, m)
			}
		}
		request.From = page.Next
		read.at.Store(cmp.Or(page.Next, page.Tail))
		read.total.Store(page.Tail)
	}
	return matches, nil
}

// confirmErasure returns nil only if the person at the terminal says yes.
func confirmErasure(cmd *cobra.Command, question string) error {
	if in, ok := cmd.InOrStdin().(*os.File); !ok || !isTerminal(in) {
		return usageError("an erasure cannot be undone, and there is no terminal to ask on; add --yes")
	}
	cmd.PrintErr(question + " [y/N] ")
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is no.
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-cmd.Context().Done():
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("nothing was erased")
}
