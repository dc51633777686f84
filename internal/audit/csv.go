package audit

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// maxCell is a little under the 32,767 UTF-16 units that Excel takes in a cell,
// were every character to need two.
const maxCell = 16_000

// CSV writes records as a table for a spreadsheet.
type CSV struct {
	out      *csv.Writer
	language i18n.Language
	sanitize func(string) string
	// calls has the revisions with a tool or a team, so that all their rows can name those.
	calls map[revisionKey]call
}

type call struct{ tool, team string }

// NewCSV writes the heading. sanitize makes untrusted text one line that is safe to print.
func NewCSV(w io.Writer, language i18n.Language, sanitize func(string) string) (*CSV, error) {
	// Without a byte order mark, Excel reads UTF-8 as the system's code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return nil, err
	}
	// The wrapper keeps csv from adopting a buffered w, and flushing it at each row.
	c := &CSV{csv.NewWriter(struct{ io.Writer }{w}), language, sanitize, map[revisionKey]call{}}
	c.out.UseCRLF = true
	return c, c.row("sequence", "time_utc", "type", "card", "revision", "agent", "person", "via", "decision", "reason", "goal", "note", "story",
		"tool", "team", "outcome", "approvers", "shown", "values")
}

// Write adds a record's row.
func (c *CSV) Write(r *state.Record) error {
	b := r.Data()
	var revision, reason, goal string
	if r.Revision > 0 {
		revision = strconv.Itoa(r.Revision)
	}
	if b.Card != nil {
		reason, goal = b.Card.Reason.Code, b.Card.Goal
	}
	if asked := (call{strings.Clone(toolOf(b.Card)), r.Team}); beginsRevision(r) && asked != (call{}) {
		c.calls[keyOf(r)] = asked
	}
	asked, approvers := c.calls[keyOf(r)], strings.Join(r.Approvers, ", ")
	if approvers == "" && r.Decision == card.DecisionContinue {
		approvers = r.Actor.String()
	}
	cells := []string{
		r.Type.Name(), r.Subject, revision, r.Agent, r.Actor.String(), r.Via, string(r.Decision), reason, goal, b.Note, r.Describe(c.language),
		asked.tool, asked.team, outcomeOf(r), approvers, r.Shown(), string(b.Values),
	}
	for i, text := range cells {
		cells[i] = escapeFormulas(truncate.Runes(c.sanitize(text), maxCell))
	}
	// An id can look like a number, which a spreadsheet would round.
	if strings.Trim(r.Subject, "0123456789e") == "" {
		cells[1] = "'" + cells[1]
	}
	return c.row(append([]string{strconv.FormatUint(r.Seq, 10), r.Time.UTC().Format(time.DateTime)}, cells...)...)
}

func (c *CSV) row(cells ...string) error {
	if err := c.out.Write(cells); err != nil {
		return err
	}
	c.out.Flush()
	return c.out.Error()
}

// escapeFormulas puts an apostrophe before whatever a spreadsheet would run as a formula.
// That includes text after a semicolon, where many locales begin a new cell.
func escapeFormulas(text string) string {
	const triggers = "=+-@＝＋－＠"
	if !strings.ContainsAny(text, triggers) {
		return text
	}
	var safe strings.Builder
	start := true
	for _, r := range text {
		if start && strings.ContainsRune(triggers, r) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		start = r == ';' || r == '\t' || start && (r == '"' || unicode.IsSpace(r))
	}
	return safe.String()
}
