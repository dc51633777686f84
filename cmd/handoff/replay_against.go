package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
)

// whatIf prints each card that would be routed differently, then sums up on stderr.
func (p *replayer) whatIf(cmd *cobra.Command, args []string, q audit.Query) error {
	other, err := loadOffline(p.against)
	if err != nil {
		return err
	}
	trial := audit.WhatIf{Config: other.Stages(nil), Approvals: other.Approvals}
	moves := map[string]int{}
	err = p.replay(cmd, args, q, func(out io.Writer) (audit.Visit, error) {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return func(r *state.Record) error {
			change := trial.Try(r)
			if change == nil {
				return nil
			}
			moves[audit.Effect(change.Was)+"  →  "+audit.Effect(change.WouldBe)]++
			if p.asJSON {
				return encoder.Encode(change)
			}
			_, err := io.WriteString(out, changeText(change))
			return err
		}, nil
	})
	if err != nil {
		return err
	}
	cmd.PrintErrf("%d of %d would be routed differently by %s.\n", trial.Changed, trial.Tried, p.against)
	for _, move := range commonestFirst(moves) {
		cmd.PrintErrf("%6d  %s\n", moves[move], view.Sanitize(move))
	}
	if trial.Erased > 0 {
		cmd.PrintErrf("Erased, and so not tried: %d.\n", trial.Erased)
	}
	return nil
}

func changeText(c *audit.Change) string {
	what := fmt.Sprintf("%s, %s: %s", c.Agent, c.Reason, truncate.Runes(c.Goal, 70))
	if c.Revision == 0 {
		what = c.Agent + ", a refused event"
	}
	routing := func(r *state.Routing) string {
		return oneLine(audit.Effect(r) + " (by " + strings.Join(r.Routes, ", ") + ")")
	}
	return fmt.Sprintf("%s%s\n    went to   %s\n    would go  %s\n", appendStamp(nil, c.Sequence, c.Time, c.Card), oneLine(what), routing(c.Was), routing(c.WouldBe))
}
