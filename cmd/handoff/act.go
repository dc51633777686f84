package main

import (
	"os/user"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify"
)

func claimCommand() *cobra.Command {
	cmd, act := cardActCommand("claim", "Take a card, so that others know it is in hand")
	takeoverFlag(cmd, act)
	return cmd
}

func releaseCommand() *cobra.Command {
	cmd, act := cardActCommand("release", "Let go of a card, so that another can take it")
	takeoverFlag(cmd, act)
	return cmd
}

func withdrawCommand() *cobra.Command {
	cmd, _ := cardActCommand("withdraw", "Close a card that needs no answer any more")
	return cmd
}

func resolveCommand() *cobra.Command {
	cmd, act := cardActCommand("resolve", "Answer a card")
	cmd.Example = `  handoff resolve 7k2m --decision continue --note "The role has the right now"`
	cmd.Flags().StringVar((*string)(&act.Decision), "decision", "", "continue (the agent may go on), done (you finished the job) or reject (do not go on)")
	cmd.Flags().StringVar(&act.Note, "note", "", "a note for the agent, such as the input that it lacks")
	// The latest would be a wrong default: it may have come while the person read.
	cmd.Flags().IntVar(&act.Revision, "revision", 1, "the revision that you read")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch act.Decision {
		case card.DecisionContinue, card.DecisionDone, card.DecisionReject:
			return nil
		}
		return usageError("--decision must be continue, done or reject")
	}
	return cmd
}

func cardActCommand(verb, short string) (*cobra.Command, *web.Act) {
	return actCommand(verb, short, cardPath, func(cmd *cobra.Command, h card.Handoff) error {
		text := h.ID + " " + string(h.State)
		switch {
		case h.Answer != nil:
			text += ": " + answerText(*h.Answer)
		case h.State == card.StateClaimed:
			text += " by " + oneLine(h.Owner)
		}
		return printText(cmd, text)
	})
}

// actCommand is a command that posts an act, which its flags fill in, to a card
// or a storm, and shows that as it then stands.
func actCommand[Subject card.Handoff | *notify.Storm](
	verb, short string, path func(id string) string, show func(*cobra.Command, Subject) error,
) (*cobra.Command, *web.Act) {
	var (
		service remote
		act     web.Act
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   verb + " ID",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			subject, err := post[Subject](cmd.Context(), &service, path(args[0])+"/"+verb, act)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, subject)
			}
			return show(cmd, subject)
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	byFlag(cmd, &act.By)
	return cmd, &act
}

func byFlag(cmd *cobra.Command, by *string) {
	name := ""
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	cmd.Flags().StringVar(by, "by", name, "who you are, where no token says so")
}

func takeoverFlag(cmd *cobra.Command, act *web.Act) {
	cmd.Flags().BoolVar(&act.Takeover, "takeover", false, "do so even if someone else holds it")
}
