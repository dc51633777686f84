package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/view"
)

func waitCommand() *cobra.Command {
	var (
		service  remote
		revision int
		timeout  time.Duration
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for a card's answer",
		Long: `Wait, through restarts of the service, until a card is answered or closed. The exit status is
0 for continue, 3 for done, 4 for rejected, withdrawn or expired, and 5 for no answer yet.
What the person changed or filled in follows the answer; a program should read it with --json.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return await(cmd, &service, client.Ticket{Verdict: &card.Verdict{ID: args[0], Revision: revision}}, timeout, asJSON)
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	timeoutFlag(cmd, &timeout)
	cmd.Flags().IntVar(&revision, "revision", 0, "take only this revision's answer (default: the latest)")
	return cmd
}

func timeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", 0, "give up waiting after this long (default: never)")
}

// await prints a ticket's answer, and turns it into the exit status.
func await(cmd *cobra.Command, service *remote, ticket client.Ticket, timeout time.Duration, asJSON bool) error {
	c, err := service.client()
	if err != nil {
		return err
	}
	defer c.Close()
	ctx := cmd.Context()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	answer, err := c.Wait(ctx, ticket)
	switch {
	case errors.Is(err, client.ErrClosed):
		return &exit{exitStop, err}
	case err != nil && ctx.Err() != nil:
		// Leave out the context's error, and keep any failure to reach the service.
		return &exit{exitNoAnswer, errors.New("no answer yet, which is not approval" + strings.TrimPrefix(err.Error(), ctx.Err().Error()))}
	case err != nil:
		return err
	case asJSON:
		err = printJSON(cmd, answer)
	default:
		err = printText(cmd, answerText(answer, nil))
	}
	switch {
	case err != nil || answer.Decision == card.DecisionContinue:
		return err
	case answer.Decision == card.DecisionDone:
		return &exit{status: exitDone}
	}
	return &exit{status: exitStop}
}

// answerText gives an answer in a line, and then its values. The ask may be nil.
func answerText(a card.Answer, ask *card.Ask) string {
	by := a.By
	if names := a.Approvers.Names(); len(names) > 1 {
		by = strings.Join(names, " and ")
	}
	text := fmt.Sprintf("%s, by %s, on revision %d", a.Decision, by, a.Revision)
	if a.Note != "" {
		text += ": " + a.Note
	}
	text = oneLine(text) + valuesText(a.Values, ask)
	if a.SecretMasked {
		text += "\nThe note held a secret, which was masked. The agent does not get it."
	}
	return text
}

// valuesText lists values a line each, with the argument that each replaces if the ask shows one.
func valuesText(values card.Values, ask *card.Ask) string {
	before := map[string]string{}
	for _, f := range form.Fields(ask) {
		if f.Edits {
			before[f.Name] = f.Current + " → "
		}
	}
	var text strings.Builder
	byName := values.Map()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		text.WriteString("\n  " + view.Sanitize(name+": "+before[name]+form.Text(byName[name])))
	}
	return text.String()
}
