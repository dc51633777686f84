// Package view decides what a person reads about a handoff, whatever carries it:
// the words, their order, and what gives way when there is too little room.
// Slack, mail, the terminal and the inbox only choose how a [View] looks.
//
// A view keeps our own words apart from the agent's. Untrusted text appears only
// in [Quote], [Code] and [Person] spans, free of control characters but for line
// breaks, and a renderer must never style those as it does our labels.
package view

import (
	"strings"

	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/notify"
)

// View is a notice put into words.
type View struct {
	Language i18n.Language
	// Title says in our own words what is asked or what has happened.
	Title string
	// Topic is one untrusted line that tells this notice from others: a card's goal
	// or a storm's cause. It is empty if there is none.
	Topic string
	// Glance is the lead in a few words of our own, for a lock screen.
	Glance string
	// Tone is that of the gravest thing in the lead.
	Tone Tone
	// Link is the address of the page on which to answer. The footer has it too.
	Link     string
	Sections []Section

	// shortened is the line that Fit adds to the footer if it cuts anything.
	shortened Line
}

// Section is lines under a heading. Only the body's sections have headings.
type Section struct {
	Part    Part
	Heading string
	Lines   []Line

	// list is set if the section says how many of its lines were left out.
	list bool
}

// Part is a section's place in a view. Sections come in the order of their parts.
type Part string

// The parts of a view.
const (
	// Banner says why this message came: an escalation, a fallback, a revision.
	Banner Part = "banner"
	// Lead says what has changed, what may have, and where the card stands.
	Lead Part = "lead"
	// Body is the card, in the method's order.
	Body Part = "body"
	// Footer is the small print.
	Footer Part = "footer"
)

// Line is a sentence or an item of a list.
type Line struct {
	Tone Tone
	// Marker is "•" or a number such as "3." for an item of a list.
	Marker string
	Spans  []Span
	// Details stand under the line, and have none of their own.
	Details []Line

	rank rank
}

// Span is a run of text of one kind. It is never empty.
type Span struct {
	Kind Kind
	Text string
	// Target is a Link's address, or a Person's Slack id if they have one.
	Target string
}

// Kind says whose words a span holds and how they are meant.
type Kind string

// The kinds of span.
const (
	Plain  Kind = "plain"  // our words
	Label  Kind = "label"  // our words, stressed
	Aside  Kind = "aside"  // our words, subdued
	Link   Kind = "link"   // our words for an address from the configuration
	Quote  Kind = "quote"  // untrusted prose
	Code   Kind = "code"   // untrusted, to be copied exactly
	Person Kind = "person" // an untrusted name
)

// Tone is the colour of a line. The line's words always say the same.
type Tone string

// The tones.
const (
	Neutral Tone = ""
	Safe    Tone = "safe"
	Changed Tone = "changed"
	Unknown Tone = "unknown"
	Ban     Tone = "ban"
	Caution Tone = "caution"
	Closed  Tone = "closed"
)

// Sign is the tone as an emoji and a space, for channels that have no colour.
func (t Tone) Sign() string {
	switch t {
	case Safe:
		return "🟢 "
	case Changed:
		return "🟠 "
	case Unknown:
		return "❓ "
	case Ban:
		return "⛔ "
	case Caution:
		return "⚠️ "
	case Closed:
		return "☑️ "
	}
	return ""
}

// Prefix is what stands before the line's spans in a channel that has only text.
func (l Line) Prefix() string {
	switch {
	case l.Marker == "" || l.Marker == bullet && l.Tone != Neutral:
		return l.Tone.Sign()
	case l.Tone == Neutral:
		return l.Marker + " "
	}
	return l.Marker + " " + l.Tone.Sign()
}

// Of puts a notice into words, leaving nothing out. A reminder or a follow-up on
// a card is a short note that names the goal; anything else is whole.
func Of(n notify.Notice) View {
	w := newWriter(n)
	w.add(Banner, "", w.banners()...)
	switch h := n.Handoff; {
	case n.Storm != nil:
		w.storm(n.Storm)
	case h == nil:
		w.Title = w.say("Nothing to show", "Нечего показать")
	case h.Erased || h.Card == nil:
		w.cardless(h)
	case n.Purpose == notify.Reminder || n.Purpose == notify.FollowUp:
		w.note(h)
	default:
		w.card(h)
	}
	w.add(Footer, "", w.footer()...)
	return w.View
}

// Reply words a notice that stands under the message that shows the card. It holds
// nothing from the card or from a note, so it can outlive an erasure.
func Reply(n notify.Notice) View {
	w := newWriter(n)
	lines := w.banners()
	switch {
	case n.Storm != nil:
		lines = append(lines, w.stormState(n.Storm), w.stormCount(n.Storm))
	case n.Handoff != nil && (len(lines) == 0 || n.Purpose == notify.FollowUp):
		lines = append(lines, w.state(n.Handoff).bare())
	}
	if n.Purpose != notify.FollowUp {
		lines = append(lines, line(Neutral, aside(w.say(
			"The message at the top of this thread is up to date.",
			"Актуальные сведения — в первом сообщении этой ветки."))))
	}
	w.add(Lead, "", lines...)
	if len(lines) > 0 {
		w.Glance, w.Tone = lines[0].String(), lines[0].Tone
	}
	return w.View
}

// String returns the words of the line's spans.
func (l Line) String() string {
	var b strings.Builder
	for _, s := range l.Spans {
		b.WriteString(s.Text)
	}
	return b.String()
}

// writer builds a view.
type writer struct {
	View
	n notify.Notice
}

func newWriter(n notify.Notice) *writer {
	return &writer{View: View{Language: i18n.Parse(n.Language), Link: n.Link, Sections: make([]Section, 0, 14)}, n: n}
}

func (w *writer) say(en, ru string) string { return w.Language.Say(en, ru) }

// add appends a section of those lines that have any words, if there are some.
func (w *writer) add(part Part, heading string, lines ...Line) {
	w.section(Section{Part: part, Heading: heading, Lines: lines})
}

// addList is like add for a list in the body.
func (w *writer) addList(heading string, lines []Line) {
	w.section(Section{Part: Body, Heading: heading, Lines: lines, list: true})
}

func (w *writer) section(s Section) {
	kept := s.Lines[:0]
	for _, l := range s.Lines {
		if len(l.Spans) > 0 {
			kept = append(kept, l)
		}
	}
	if s.Lines = kept; len(kept) > 0 {
		w.Sections = append(w.Sections, s)
	}
}
