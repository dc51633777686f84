package main

import (
	"cmp"
	"crypto/rand"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify"
)

func claimCommand() *cobra.Command {
	return newActCommand("claim", "Take a card, so that others know it is in hand", cardPath, printCard).withBy().withTakeover().Command
}

func releaseCommand() *cobra.Command {
	return newActCommand("release", "Let go of a card, so that another can take it", cardPath, printCard).withBy().withTakeover().Command
}

func withdrawCommand() *cobra.Command {
	cmd := newActCommand("withdraw", "Close a card that needs no answer any more", cardPath, printCard).withBy()
	cmd.Flags().IntVar(&cmd.act.Revision, "revision", 0, "withdraw only if this is still the latest revision")
	return cmd.Command
}

func consumeCommand() *cobra.Command {
	cmd := newActCommand("consume", "Take an approval for one worker, before it makes the call", cardPath, printCard)
	cmd.Long = `Take an approval, and print the answer with the person's values. Make the call only if the exit
status is 0: of all who consume one revision, only the first key succeeds.`
	cmd.Example = `  handoff consume 7k2m --revision 1 && ./refund.sh`
	cmd.Flags().IntVar(&cmd.act.Revision, "revision", 1, "the revision that was approved")
	cmd.Flags().StringVar(&cmd.act.Key, "key", "", "a key of this attempt alone, to retry with if the reply is lost (default: random)")
	cmd.PreRun = func(*cobra.Command, []string) { cmd.act.Key = cmp.Or(cmd.act.Key, rand.Text()) }
	return cmd.Command
}

func reportCommand() *cobra.Command {
	cmd := newActCommand("report", "Record what came of an approval", cardPath, printCard)
	cmd.Long = "Record what came of an approval. Any result but success alerts the people who got the card."
	cmd.Example = `  handoff report 7k2m --revision 1 --result success --summary "Refunded 40 EUR"`
	cmd.Flags().IntVar(&cmd.act.Revision, "revision", 1, "the revision that was approved")
	cmd.Flags().StringVar((*string)(&cmd.act.Result), "result", "", "success, failed, partial or unknown")
	cmd.Flags().StringVar(&cmd.act.Summary, "summary", "", "what happened, in a sentence or two")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch cmd.act.Result {
		case card.ResultSuccess, card.ResultFailed, card.ResultPartial, card.ResultUnknown:
			return nil
		}
		return usageError("--result must be success, failed, partial or unknown")
	}
	return cmd.Command
}

// printCard prints a card's state, with its answer and its report.
func printCard(cmd *cobra.Command, h card.Handoff) error {
	text := h.ID + " " + string(h.State)
	switch {
	case h.Answer != nil:
		text += ": " + answerText(*h.Answer, askOf(&h))
	case h.State == card.StateClaimed:
		text += " by " + oneLine(h.Owner)
	}
	if r := h.Report; r != nil {
		text += "\nreported " + strings.TrimSuffix(string(r.Result)+": "+oneLine(r.Summary), ": ")
	}
	return printText(cmd, text)
}

func askOf(h *card.Handoff) *card.Ask {
	if h.Card == nil {
		return nil
	}
	return h.Card.Ask
}

// actCommand posts an act, which its flags fill in, to a card or a storm.
type actCommand struct {
	*cobra.Command
	service remote
	act     web.Act
}

// newActCommand returns a command that shows the card or the storm after the act.
func newActCommand[Subject card.Handoff | *notify.Storm](
	verb, short string, path func(id string) string, show func(*cobra.Command, Subject) error,
) *actCommand {
	var asJSON bool
	c := &actCommand{Command: &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1)}}
	c.RunE = func(cmd *cobra.Command, args []string) error {
		subject, err := post[Subject](cmd.Context(), &c.service, path(args[0])+"/"+verb, c.act)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(cmd, subject)
		}
		return show(cmd, subject)
	}
	c.service.flags(c.Command)
	jsonFlag(c.Command, &asJSON)
	return c
}

func (c *actCommand) withBy() *actCommand {
	byFlag(c.Command, &c.act.By)
	return c
}

func (c *actCommand) withTakeover() *actCommand {
	c.Flags().BoolVar(&c.act.Takeover, "takeover", false, "do so even if someone else holds it")
	return c
}

func byFlag(cmd *cobra.Command, by *string) {
	name := ""
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	cmd.Flags().StringVar(by, "by", name, "who you are, where no token says so")
}
