package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

func statsCommand() *cobra.Command {
	var (
		service              remote
		since, until, bucket string
		asJSON               bool
	)
	cmd := &cobra.Command{
		Use:     "stats",
		Short:   "Count cards by outcome, reason and agent, and how long people took",
		Example: "  handoff stats --since 30d --bucket 1d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for name, text := range map[string]string{"since": since, "until": until} {
				if _, err := audit.ParseTime(text, time.Now()); err != nil {
					return usageError("--%s %w", name, err)
				}
			}
			if _, err := audit.ParseSpan(bucket); err != nil && bucket != "" {
				return usageError("--bucket %w", err)
			}
			query := url.Values{"since": {since}, "until": {until}, "bucket": {bucket}}
			stats, err := get[index.Stats](cmd.Context(), &service, "/v1/stats?"+query.Encode())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, stats)
			}
			return printStats(cmd, &stats)
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&since, "since", "", "begin at this time (2026-03-01) or this long ago (7d), and not at the first event")
	cmd.Flags().StringVar(&until, "until", "", "end before this time, or this long ago")
	cmd.Flags().StringVar(&bucket, "bucket", "", "the length of each row in time, such as 1h or 1d")
	return cmd
}

func printStats(cmd *cobra.Command, s *index.Stats) error {
	const minute = "2006-01-02 15:04"
	e := s.Events
	o := s.Outcomes
	used := o.Success + o.Failed + o.Partial + o.Unknown + o.Unreported
	if e.Received+s.WithdrawnByCommand+s.TimeToClaim.Count+s.TimeToAnswer.Count+used == 0 {
		return printText(cmd, "No events in that period.")
	}
	var reports, outcomes string
	if e.Reported > 0 {
		reports = fmt.Sprintf(" + %d reported", e.Reported)
	}
	if s.WithdrawnByCommand > 0 {
		reports += fmt.Sprintf("\nWithdrawn by command, besides: %d", s.WithdrawnByCommand)
	}
	if used > 0 {
		outcomes = fmt.Sprintf("\nApprovals used: %d = %d success + %d failed + %d partial + %d unknown + %d not reported", used, o.Success, o.Failed, o.Partial, o.Unknown, o.Unreported)
	}
	err := printText(cmd, fmt.Sprintf("%s to %s UTC\n%s received = %d opened + %d revised + %d duplicate + %d withdrawn + %d refused%s\nTime to claim:  %s\nTime to answer: %s%s",
		s.Since.Format(minute), s.Until.Format(minute), counted(e.Received, "event"), e.Opened, e.Revised, e.Duplicate, e.Withdrawn, e.Refused, reports,
		waitsText(s.TimeToClaim), waitsText(s.TimeToAnswer), outcomes))

	unreported := []string{"CONSUMED, NOT REPORTED\tREVISION\tAGENT\tCONSUMED AT"}
	for _, c := range o.OldestUnreported {
		unreported = append(unreported, row(c.ID, strconv.Itoa(c.Revision), c.Agent, c.ConsumedAt.Format(time.DateTime)))
	}
	people := []string{"PERSON\tCLAIMS\tANSWERS"}
	for _, p := range s.People {
		people = append(people, row(p.Name, strconv.Itoa(p.Claims), strconv.Itoa(p.Answers)))
	}
	reasons := []string{"REASON\tCARDS"}
	for _, reason := range commonestFirst(s.Reasons) {
		reasons = append(reasons, row(reason, strconv.Itoa(s.Reasons[reason])))
	}
	agents := []string{"AGENT, WORST FIRST\tCARDS\tREVISIONS\tREFUSED\tREPAIRS\tWARNINGS\tFAULTS PER CARD"}
	for _, a := range s.Agents {
		agents = append(agents, row(a.Agent)+fmt.Sprintf("\t%d\t%d\t%d\t%d\t%d\t%.2f", a.Events.Opened, a.Events.Revised, a.Events.Refused, a.Repairs, a.Warnings, a.FaultsPerCard))
	}
	periods := []string{"FROM\tEVENTS\tCARDS\tREASONS\tAGENTS"}
	for _, b := range s.Buckets {
		start := b.Start.Format(minute)
		if s.BucketSeconds%60 != 0 {
			start = b.Start.Format(time.DateTime)
		}
		if b.Events.Received > 0 {
			periods = append(periods, row(start, strconv.Itoa(b.Events.Received), strconv.Itoa(b.Events.Opened), leaders(b.Reasons), leaders(b.Agents)))
		}
	}
	for _, rows := range [][]string{unreported, reasons, agents, people, periods} {
		if err == nil && len(rows) > 1 {
			err = cmp.Or(printText(cmd, ""), printTable(cmd, rows, ""))
		}
	}
	return err
}

func waitsText(w index.Waits) string {
	if w.Count == 0 {
		return "none yet"
	}
	length := func(seconds float64) string { return i18n.English.Age(time.Duration(seconds * float64(time.Second))) }
	return fmt.Sprintf("median %s, 90th percentile %s, of %d", length(w.MedianSeconds), length(w.P90Seconds), w.Count)
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}

// leaders names the two largest counts, and sums up the rest.
func leaders(counts map[string]int) string {
	var parts []string
	others := 0
	for i, name := range commonestFirst(counts) {
		if i < 2 {
			parts = append(parts, fmt.Sprintf("%s %d", truncate.Runes(name, 22), counts[name]))
		} else {
			others += counts[name]
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("others %d", others))
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}
