package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func listCommand() *cobra.Command {
	var (
		service remote
		limit   int
		asJSON  bool
	)
	filters := []struct{ flag, parameter, help, value string }{
		{flag: "state", parameter: "state", help: "open, claimed, resolved, withdrawn, expired, refused or undelivered, or several with commas between"},
		{flag: "agent", parameter: "agent", help: "only this agent's cards"},
		{flag: "team", parameter: "team", help: "only this team's cards"},
		{flag: "reason", parameter: "reason", help: "only cards with this reason code"},
		{flag: "search", parameter: "q", help: "only cards with all these words"},
		{flag: "storm", parameter: "storm", help: "only the cards of this storm"},
		{flag: "cursor", parameter: "cursor", help: "go on from an earlier page"},
	}
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List cards, newest first",
		Example: "  handoff list --state open,claimed",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			query := url.Values{"limit": {strconv.Itoa(limit)}}
			for _, f := range filters {
				query.Set(f.parameter, f.value)
			}
			page, err := get[web.Page](cmd.Context(), &service, "/v1/handoffs?"+query.Encode())
			if f, ok := errors.AsType[*web.Failure](err); ok && f.Errors[0].Rule == "bad_request" {
				return usageError("--%w", err) // The message begins with the parameter's name.
			} else if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, page)
			}
			rows := []string{"ID\tSTATE\tAGE\tAGENT\tREASON\tCHANGES\tGOAL"}
			for _, h := range page.Handoffs {
				rows = append(rows, listRow(h))
			}
			return printTable(cmd, rows, page.Next)
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().IntVar(&limit, "limit", 50, "how many to list, 1000 at most")
	for i := range filters {
		cmd.Flags().StringVar(&filters[i].value, filters[i].flag, "", filters[i].help)
	}
	return cmd
}

func listRow(h *card.Handoff) string {
	state, reason, impact, goal := string(h.State), "-", "-", "(erased)"
	switch {
	case h.Report != nil:
		state += ", reported " + string(h.Report.Result)
	case h.ReportOverdue:
		state += ", no report"
	case len(h.Approvals) > 0 && !h.State.Closed():
		state += fmt.Sprintf(", approved by %d of %d", len(h.Approvals), h.ApprovalsNeeded)
	}
	if len(h.Undelivered) > 0 {
		state += ", undelivered"
	}
	if h.Card != nil {
		reason, impact, goal = h.Card.Reason.Code, string(h.Snapshot.Impact()), subject(h.Card)
	} else if len(h.Errors) > 0 {
		reason, goal = h.Errors[0].Rule, h.Errors[0].Message
	}
	return row(h.ID, state, age(h.OpenedAt), h.Agent, reason, impact, goal)
}

// subject is what a card asks for, or else its goal. It never shows part of a
// call's arguments, which could be taken for the whole.
func subject(c *card.Card) string {
	switch {
	case c.Ask == nil:
		return c.Goal
	case c.Ask.Tool == "":
		return c.Ask.Title
	}
	return c.Ask.Tool + ": " + cmp.Or(c.Ask.Title, c.Goal)
}

func age(since time.Time) string { return i18n.Parse("en").Age(time.Since(since)) }

// row joins untrusted cells for printTable.
func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = truncate.Runes(oneLine(cell), 70)
	}
	return strings.Join(cells, "\t")
}

// printTable prints rows under the first, and says so if there are none or more.
func printTable(cmd *cobra.Command, rows []string, next string) error {
	if len(rows) == 1 {
		cmd.PrintErrln("None.")
		return nil
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.Join(rows, "\n")) // Flush reports a failure.
	err := table.Flush()
	if next != "" {
		cmd.PrintErrln("There are more: add --cursor", next)
	}
	return err
}
