package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// replayer holds the flags of replay.
type replayer struct {
	source                      logSource
	filters                     map[string]*string
	follow, asJSON, asCSV, full bool
	language, against           string
}

func replayCommand() *cobra.Command {
	p := &replayer{filters: map[string]*string{}}
	cmd := &cobra.Command{
		Use:   "replay [BUNDLE]",
		Short: "Print the log in order, or try another configuration on it",
		Long: `Print the log's records in order: through the service, straight from NATS, or from
the folder of a bundle. A replay notifies nobody and changes nothing.`,
		Example: `  handoff replay --card 7k2m --full
  handoff replay --reason approval_required --since 2026-03-01 --csv > approvals.csv
  handoff replay --tool refund_order --outcome unreported
  handoff replay --against new.yaml --since 30d`,
		Args: cobra.MaximumNArgs(1),
		RunE: p.run,
	}
	p.source.flags(cmd)
	for name, help := range map[string]string{
		"from":    "begin at this sequence",
		"to":      "end with this sequence",
		"since":   "begin at this time (2026-03-01, 2026-03-01T14:30:00Z) or this long ago (90m, 7d)",
		"until":   "end before this time, or this long ago",
		"card":    "only this card: its id, or the start of it",
		"agent":   "only this agent's cards",
		"reason":  "only cards with this reason code",
		"object":  "only cards that name this object, or a step with this target",
		"tool":    "only asks to call this tool",
		"team":    "only cards of this team, or that it must approve",
		"outcome": "only revisions that ended so: success, failed, partial, unknown, unreported, continue, done, reject, withdrawn, expired or refused",
		"person":  "only what this person did; for a bundle or NATS, --config gives their other identities",
	} {
		p.filters[name] = cmd.Flags().String(name, "", help)
	}
	cmd.Flags().BoolVarP(&p.follow, "follow", "f", false, "go on with new records until interrupted")
	cmd.Flags().BoolVar(&p.asJSON, "json", false, "print JSON, one CloudEvent a line")
	cmd.Flags().BoolVar(&p.asCSV, "csv", false, "print a table for a spreadsheet")
	cmd.Flags().BoolVar(&p.full, "full", false, "print each revision of a card in full, under its line")
	cmd.Flags().StringVar(&p.language, "language", "en", "the timeline's language: en or ru")
	cmd.Flags().StringVar(&p.against, "against", "", "list the cards that this configuration would route differently")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "full")
	cmd.MarkFlagsMutuallyExclusive("against", "csv", "full")
	cmd.MarkFlagsMutuallyExclusive("against", "person")
	return cmd
}

func (p *replayer) run(cmd *cobra.Command, args []string) error {
	values := url.Values{"follow": {strconv.FormatBool(p.follow)}}
	for name, value := range p.filters {
		values.Set(name, *value)
	}
	q, err := audit.ParseQuery(values, time.Now())
	switch {
	case err != nil:
		return usageError("--%w", err)
	case p.language != "en" && p.language != "ru":
		return usageError("--language must be en or ru")
	case p.against != "":
		return p.whatIf(cmd, args, q)
	}
	if q.Person != "" && p.source.configPath != "" { // Otherwise the service, if any, knows the person.
		c, err := loadOffline(p.source.configPath)
		if err != nil {
			return err
		}
		q.Aliases = c.Directory().Aliases(q.Person)
		if len(args) > 0 { // The records come from the bundle, and not from the configuration's NATS.
			p.source.configPath = ""
		}
	}
	found := false
	err = p.replay(cmd, args, q, func(out io.Writer) (audit.Visit, error) {
		write, err := p.printer(out)
		return func(r *state.Record) error {
			found = true
			return write(r)
		}, err
	})
	if err == nil && !found && !q.Follow {
		cmd.PrintErrln("No record matches.")
	}
	return err
}

// replay passes the selected records to a visitor that prints them.
func (p *replayer) replay(cmd *cobra.Command, args []string, q audit.Query, printer func(io.Writer) (audit.Visit, error)) error {
	ctx, out := cmd.Context(), bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	write, err := printer(out)
	if err != nil {
		return err
	}
	watched := isTerminal(cmd.OutOrStdout())
	if !watched && !q.Follow { // On one terminal, the records are the progress.
		defer p.source.progress.show(cmd.ErrOrStderr())()
	}
	err = p.source.read(ctx, args, func(log audit.Live) error {
		return log.Records(ctx, q, func(r *state.Record) error {
			if err := write(r); err != nil || !q.Follow && !watched {
				return err
			}
			return out.Flush()
		})
	})
	switch {
	case err != nil && ctx.Err() != nil && q.Follow:
		err = nil
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("interrupted, so the replay is not whole: %w", context.Cause(ctx))
	case errors.Is(err, audit.ErrTruncated) && len(args) == 0:
		err = fmt.Errorf("%w; go on with --from %d", err, max(p.source.progress.at.Load()+1, q.From))
	case err != nil && p.source.progress.at.Load() == 0:
		return err // Not even a table's heading.
	}
	return errors.Join(err, out.Flush())
}

func (p *replayer) printer(out io.Writer) (audit.Visit, error) {
	if p.asCSV {
		table, err := audit.NewCSV(out, i18n.Parse(p.language), view.Sanitize)
		return table.Write, err
	}
	var line []byte
	return func(r *state.Record) error {
		if p.asJSON {
			line = r.AppendLine(line[:0])
		} else {
			line = append(appendStamp(line[:0], r.Seq, r.Time, r.Subject), view.Sanitize(r.Describe(i18n.Parse(p.language)))...)
		}
		line = append(line, '\n')
		if p.full {
			line = p.appendRevision(line, r)
		}
		_, err := out.Write(line)
		return err
	}, nil
}

// appendRevision adds the card in a record, laid out as it was for people when
// it came. Describe has decoded the body.
func (p *replayer) appendRevision(line []byte, r *state.Record) []byte {
	b := r.Body
	if b == nil || b.Card == nil || b.Snapshot == nil || r.Type == state.Duplicate {
		return line
	}
	text := view.Text(notify.Notice{Purpose: notify.Routed, Language: p.language, Now: r.Time, StaleAfter: config.DefaultStaleAfter, Handoff: &card.Handoff{
		ID: r.Subject, State: card.StateOpen, Revision: r.Revision, Agent: r.Agent, Team: r.Team, OpenedAt: r.Time, UpdatedAt: r.Time,
		Card: b.Card, Snapshot: b.Snapshot, Warnings: b.Warnings, Repairs: b.Repairs, Masked: b.Masked,
	}})
	for row := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		line = append(append(line, strings.TrimRight("    │ "+row, " ")...), '\n')
	}
	return line
}

// appendStamp begins a line of a timeline.
func appendStamp(line []byte, seq uint64, at time.Time, subject string) []byte {
	if strings.HasPrefix(subject, "_") {
		subject = "-"
	}
	line = at.UTC().AppendFormat(line, "2006-01-02 15:04:05Z")
	return fmt.Appendf(line, "  %6d  %-14s  ", seq, view.Sanitize(subject))
}
