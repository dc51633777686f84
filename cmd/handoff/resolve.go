package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
)

func resolveCommand() *cobra.Command {
	var assignments []string
	cmd := newActCommand("resolve", "Answer a card", cardPath, printResolved).withBy()
	cmd.Example = `  handoff resolve 7k2m --decision continue --note "The role has the right now"
  handoff resolve 7k2m --decision continue --set amount=40 --set method=card`
	cmd.Flags().StringVar((*string)(&cmd.act.Decision), "decision", "", "continue (the agent may go on), done (you finished the job) or reject (do not go on)")
	cmd.Flags().StringVar(&cmd.act.Note, "note", "", "a note for the agent, such as the input that it lacks")
	cmd.Flags().StringArrayVar(&assignments, "set", nil, "`name=value` to change an argument or fill in a field; repeat it for several choices")
	// The latest would be a wrong default: it may have come while the person read.
	cmd.Flags().IntVar(&cmd.act.Revision, "revision", 1, "the revision that you read")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		switch decision := cmd.act.Decision; {
		case decision != card.DecisionContinue && decision != card.DecisionDone && decision != card.DecisionReject:
			return usageError("--decision must be continue, done or reject")
		case len(assignments) == 0:
			return nil
		case decision != card.DecisionContinue:
			return usageError("--set goes only with --decision continue")
		}
		inputs := map[string][]string{}
		for _, assignment := range assignments {
			name, value, ok := strings.Cut(assignment, "=")
			if !ok {
				return usageError("--set takes name=value, as in --set amount=40")
			}
			name = strings.TrimSpace(name)
			inputs[name] = append(inputs[name], value)
		}
		values, err := parseValues(cmd.Context(), &cmd.service, args[0], cmd.act.Revision, inputs)
		if err != nil {
			return &exit{exitFailure, err}
		}
		cmd.act.Values = values
		return nil
	}
	return cmd.Command
}

// parseValues reads what was typed by the fields of a card's revision.
func parseValues(ctx context.Context, service *remote, id string, revision int, inputs map[string][]string) (card.Values, error) {
	h, err := get[card.Handoff](ctx, service, cardPath(id))
	switch {
	case err != nil:
		return "", err
	case h.State.Closed():
		return "", fmt.Errorf("this card is already %s", h.State)
	case h.Revision != revision:
		return "", fmt.Errorf("the card is at revision %d; read that one, and name it with --revision", h.Revision)
	}
	values, faults := form.Parse(askOf(&h), inputs)
	var errs []error
	for _, fault := range faults {
		errs = append(errs, fault)
	}
	return card.NewValues(values), errors.Join(errs...)
}

// printResolved prints the answer, or who must still approve if the card goes on waiting.
func printResolved(cmd *cobra.Command, h card.Handoff) error {
	if h.Answer != nil || len(h.Approvals) == 0 {
		return printCard(cmd, h)
	}
	var approvers, awaited []string
	for _, a := range h.Approvals {
		approvers = append(approvers, a.By)
	}
	for _, a := range h.Awaited {
		awaited = append(awaited, strings.TrimSuffix(fmt.Sprintf("%d more from team %s", a.Count, a.Team), " from team "))
	}
	text := oneLine(fmt.Sprintf("%s %s: approved by %s, on revision %d", h.ID, h.State, strings.Join(approvers, " and "), h.Revision))
	text += valuesText(h.Approvals[len(h.Approvals)-1].Values, askOf(&h))
	return printText(cmd, text+"\nThe card still waits: "+oneLine(strings.Join(awaited, " and "))+" must approve, with the same values.")
}
