package inbox

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// maxCompared is how many of the latest revisions are compared with the one before.
const maxCompared = 10

// revisionChanges is how a revision differs from an earlier one.
type revisionChanges struct {
	From, Revision int
	Sections       []sectionChanges
}

// Several reports whether there are revisions between the two.
func (c revisionChanges) Several() bool { return c.Revision > c.From+1 }

type sectionChanges struct {
	Heading        string
	Removed, Added []view.Line
}

// changes compares a card's revisions, the latest first, as far back as an erasure.
func changes(history []*state.Record, l i18n.Language) (all []revisionChanges) {
	var later *state.Record
	for _, r := range slices.Backward(history) {
		if r.Type != state.Opened && r.Type != state.Revised {
			continue
		}
		if r.Body == nil || r.Body.Card == nil || len(all) == maxCompared {
			break
		}
		if later != nil {
			all = append(all, revisionChanges{r.Revision, later.Revision, compare(sections(r.Body, l), sections(later.Body, l))})
		}
		later = r
	}
	return all
}

// news compares a card with an earlier revision, if there is one.
func news(earlier *state.Record, h *card.Handoff, l i18n.Language) *revisionChanges {
	if earlier == nil {
		return nil
	}
	latest := &state.Body{Card: h.Card, Snapshot: h.Snapshot, Warnings: h.Warnings}
	return &revisionChanges{earlier.Revision, h.Revision, compare(sections(earlier.Body, l), sections(latest, l))}
}

// sections renders a revision, so that changes read as the card itself does.
func sections(b *state.Body, l i18n.Language) []view.Section {
	v := view.Of(notify.Notice{Language: string(l), Handoff: &card.Handoff{Card: b.Card, Snapshot: b.Snapshot, Warnings: b.Warnings}})
	return append(slices.DeleteFunc(v.Sections, func(s view.Section) bool { return s.Part != view.Call && s.Part != view.Body }), appendix(b.Card, l)...)
}

func compare(before, after []view.Section) (changed []sectionChanges) {
	under := func(all []view.Section, heading string) []view.Line {
		if i := slices.IndexFunc(all, func(s view.Section) bool { return s.Heading == heading }); i >= 0 {
			return all[i].Lines
		}
		return nil
	}
	seen := map[string]bool{}
	for _, s := range slices.Concat(after, before) {
		was, is := under(before, s.Heading), under(after, s.Heading)
		if c := (sectionChanges{s.Heading, lacking(was, is), lacking(is, was)}); !seen[s.Heading] && len(c.Removed)+len(c.Added) > 0 {
			changed = append(changed, c)
		}
		seen[s.Heading] = true
	}
	return changed
}

// lacking returns those of some lines that others do not have.
func lacking(lines, others []view.Line) (rest []view.Line) {
	have := map[string]int{}
	for _, l := range others {
		have[wording(l)]++
	}
	for _, l := range lines {
		key := wording(l)
		if have[key]--; have[key] < 0 {
			rest = append(rest, l)
		}
	}
	return rest
}

func wording(l view.Line) string {
	parts := []string{l.Marker, l.String()}
	for _, detail := range l.Details {
		parts = append(parts, detail.String())
	}
	return strings.Join(parts, "\x00")
}
