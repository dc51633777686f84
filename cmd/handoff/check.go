package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/intake"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/stages"
)

// report is what check finds in one file.
type report struct {
	File       string            `json:"file"`
	OK         bool              `json:"ok"`
	Card       *card.Card        `json:"card"`
	Snapshot   *card.Snapshot    `json:"snapshot"`
	Withdrawal *card.Withdrawal  `json:"withdrawal,omitzero"`
	Report     *card.ReportEvent `json:"report,omitzero"`
	Errors     []card.Problem    `json:"errors"`
	Warnings   []card.Problem    `json:"warnings"`
	Repairs    []card.Problem    `json:"repairs"`
	Masked     []card.Masked     `json:"masked"`

	Destinations []string       `json:"destinations"`
	Routes       []matchedRoute `json:"routes"`
	Team         string         `json:"team,omitzero"`
	Approvals    []matchedRule  `json:"approvals,omitempty"`
}

type matchedRule struct {
	Name  string `json:"name"`
	Why   string `json:"why"`
	Count int    `json:"count"`
	Team  string `json:"team,omitzero"`
}

// configReport is what check says of a configuration alone.
type configReport struct {
	File    string `json:"file"`
	OK      bool   `json:"ok"`
	Version string `json:"version"`
}

type matchedRoute struct {
	Name string   `json:"name"`
	Why  string   `json:"why"`
	To   []string `json:"to"`
}

func checkCommand() *cobra.Command {
	var (
		configPath, agent    string
		asJSON, strict, show bool
	)
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Read cards as the service would, offline",
		Long: `Say of each file whether it would be accepted, what was repaired, and where it breaks the method.
Nothing of a card is printed without --show or --json. With --config and no file, check the configuration alone.`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if len(files) == 0 && configPath == "" {
				return usageError("name a card's file, or - for standard input")
			}
			c, err := loadOffline(configPath)
			if err != nil {
				return err
			}
			for _, warning := range c.Warnings() {
				cmd.PrintErrln(configPath + ": warning: " + warning)
			}
			if len(files) == 0 && asJSON {
				return printJSON(cmd, configReport{configPath, true, c.Version})
			} else if len(files) == 0 {
				return printText(cmd, configPath+": ok, version "+c.Version)
			}
			var failure error
			for _, file := range files {
				it, err := try(cmd, c, agent, file)
				if err != nil {
					it = &pipeline.Item{Reading: card.Reading{Errors: []card.Problem{{Rule: "unreadable", Message: err.Error()}}}}
				}
				r := newReport(file, it, c, strict)
				if !r.OK {
					failure = &exit{status: exitFailure}
				}
				if asJSON {
					err = printJSON(cmd, r)
				} else {
					err = printText(cmd, r.text(it, configPath != "", show))
				}
				if err != nil {
					return err
				}
			}
			return failure
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&configPath, "config", "", "use this configuration's routes and masking")
	cmd.Flags().StringVar(&agent, "agent", "anonymous", "the sender's name, for routes")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on any repair or warning too")
	cmd.Flags().BoolVar(&show, "show", false, "print the card, masked, as a person would read it")
	return cmd
}

// try takes a file through the five stages, with no log behind them.
func try(cmd *cobra.Command, c *config.Config, agent, file string) (*pipeline.Item, error) {
	body, err := readHead(cmd, file, card.MaxEventSize+1)
	if err != nil {
		return nil, err
	}
	return stages.New(c.Stages(nil), nil).Try(cmd.Context(), pipeline.Message{Body: body, Agent: agent, ReceivedAt: time.Now()})
}

func newReport(file string, it *pipeline.Item, c *config.Config, strict bool) report {
	v := it.Verdict()
	r := report{
		File: file, OK: !it.Refused() && (!strict || len(v.Warnings)+len(v.Repairs) == 0),
		Card: it.Card, Snapshot: it.Snapshot, Withdrawal: it.Withdrawal, Report: it.Report, Errors: v.Errors, Warnings: v.Warnings, Repairs: v.Repairs,
		Masked: append([]card.Masked{}, it.Masked...), Destinations: []string{}, Routes: []matchedRoute{},
	}
	if it.Routing == nil {
		return r
	}
	r.Destinations, r.Team = append(r.Destinations, intake.Routing(it, c.Approvals).To...), it.Routing.Team
	for _, rule := range c.Approvals.Matching(it.Agent, it.Card, it.Snapshot, "") {
		r.Approvals = append(r.Approvals, matchedRule{rule.Name, rule.Explain(it.Card), rule.Count, rule.Team})
	}
	for i, route := range c.Routes {
		if slices.Contains(it.Routing.Routes, route.Label(i)) {
			r.Routes = append(r.Routes, matchedRoute{route.Label(i), cmp.Or(route.String(), "it has no conditions"), route.To})
		}
	}
	return r
}

func (r report) text(it *pipeline.Item, routes, show bool) string {
	verdict := "ok"
	switch {
	case it.Refused():
		verdict = "refused"
	case !r.OK:
		verdict = "accepted, but not strictly"
	case r.Withdrawal != nil:
		verdict = "ok, a withdrawal"
	case r.Report != nil:
		verdict = "ok, a report"
	}
	lines := []string{oneLine(r.File) + ": " + verdict + findings(r.Errors, r.Warnings, r.Repairs)}
	if routes {
		for _, route := range r.Routes {
			lines = append(lines, fmt.Sprintf("  %-8s to %s by %s, as %s", "routed", strings.Join(route.To, ", "), route.Name, route.Why))
		}
		if r.Team != "" {
			lines = append(lines, fmt.Sprintf("  %-8s %s", "team", r.Team))
		}
		for _, rule := range r.Approvals {
			lines = append(lines, fmt.Sprintf("  %-8s by %d of %s under %s, as %s", "approval", rule.Count, cmp.Or(rule.Team, "any team"), rule.Name, rule.Why))
		}
	}
	if show && r.Card != nil {
		lines = append(lines, "", view.Text(noticeOf(it, "")))
	}
	return strings.Join(lines, "\n")
}

// noticeOf returns the first notice that a person would get for an item.
func noticeOf(it *pipeline.Item, language string) notify.Notice {
	at := it.Message.ReceivedAt
	h := &card.Handoff{
		ID: it.ID, State: card.StateOpen, Revision: it.Revision, Agent: it.Agent, OpenedAt: at, UpdatedAt: at,
		Card: it.Card, Snapshot: it.Snapshot, Warnings: it.Warnings, Repairs: it.Repairs, Masked: it.Masked, Errors: it.Errors, Excerpt: it.Excerpt,
	}
	if it.Refused() {
		h.State = card.StateRefused
	}
	return notify.Notice{Key: it.ID, Purpose: notify.Routed, Handoff: h, Language: language, Now: at, StaleAfter: config.DefaultStaleAfter}
}
