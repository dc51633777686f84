package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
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
0 for continue, 3 for done, 4 for rejected, withdrawn or expired, and 5 for no answer yet.`,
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
		err = printText(cmd, answerText(answer))
	}
	switch {
	case err != nil || answer.Decision == card.DecisionContinue:
		return err
	case answer.Decision == card.DecisionDone:
		return &exit{status: exitDone}
	}
	return &exit{status: exitStop}
}

func answerText(a card.Answer) string {
	text := fmt.Sprintf("%s, by %s, on revision %d", a.Decision, a.By, a.Revision)
	if a.Note != "" {
		text += ": " + a.Note
	}
	return oneLine(text)
}
