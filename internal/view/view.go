// Package view decides what a person reads about a handoff, whatever carries it:
// the words, their order, and what is left out when there is too little room.
// Slack, mail, the terminal and the inbox only choose how a [View] looks.
//
// A view keeps our own words apart from the agent's. Untrusted text appears only
// in [Quote], [Code] and [Person] spans, free of control characters but for line
// breaks and tabs, and a renderer must never style those as it does our labels.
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
	// Topic is one untrusted line that tells this notice from others: an ask's title,
	// a card's goal or a storm's cause. It is empty if there is none.
	Topic string
	// Glance sums up the lead in a few words of our own, for a lock screen.
	Glance string
	// Tone is that of the most serious line in the lead.
	Tone Tone
	// Link is the address of the card's or storm's page, which [Respond] has too.
	Link     string
	Sections []Section

	// Shortened is set if some of the card's text was left out.
	Shortened bool
	// CallOmitted is set if [View.Fit] had no room for the whole [Ask] and [Call],
	// and left them out. Whatever shows such a view must not offer to approve.
	CallOmitted bool

	// shortenedNote is added to the footer if Shortened is set, and callNote replaces
	// the call if CallOmitted is.
	shortenedNote Line
	callNote      Line
}

// Headline is the title followed by the topic. It is one line, and partly untrusted.
func (v View) Headline() string {
	if v.Topic == "" {
		return v.Title
	}
	return v.Title + ": " + v.Topic
}

// Summary is the tags followed by the glance, for a lock screen. It is one line, and
// partly untrusted.
func (v View) Summary() string {
	for _, s := range v.Sections {
		if s.Part == Tags && v.Glance != "" {
			return s.Lines[0].String() + separator + v.Glance
		}
	}
	return v.Glance
}

// Section is lines under a heading, and is never empty. Only [Call] and [Body]
// sections have headings.
type Section struct {
	Part    Part
	Heading string
	Lines   []Line

	// list is set if the section says how many of its lines were left out.
	list bool
}

// Part is a section's place in a view. Sections come in the order of their parts,
// and a part may have several.
type Part string

// The parts of a view.
const (
	// Tags is one line with the card's environment, urgency and team.
	Tags Part = "tags"
	// Banner says why this message came: an escalation, a fallback, a revision.
	Banner Part = "banner"
	// Ask is the ask's title, where Topic could not hold all of it.
	Ask Part = "ask"
	// Call is the call that an ask wants approved: a line with the tool, and a line for
	// each argument. Show it in a fixed-width font with all its white space, and mark
	// the further lines of a value, as with [Bar], so that they cannot pass for arguments.
	Call Part = "call"
	// Lead says what has changed, what must not be repeated, and where the card stands.
	Lead Part = "lead"
	// Respond is one line: the link to the page, or else the command to answer with.
	Respond Part = "respond"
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

	priority priority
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

// Of puts a notice into words, leaving nothing out. A reminder, a follow-up or an
// outcome is a short note that names the task; anything else is the whole card.
func Of(n notify.Notice) View { return newWriter(n).notice() }

// Message is like [Of], for a message that is read on a phone. The body does not
// repeat what stands above it, and a run of steps that changed nothing is one line.
func Message(n notify.Notice) View {
	w := newWriter(n)
	w.compact = true
	return w.notice()
}

// IsNote reports whether a notice is worded as a short note and not as the whole card.
func IsNote(n notify.Notice) bool {
	return n.Moved || n.Purpose == notify.Reminder || n.Purpose == notify.FollowUp || n.Purpose == notify.Outcome
}

func (w *writer) notice() View {
	switch h := w.n.Handoff; {
	case w.n.Storm != nil:
		w.add(Banner, "", w.banners()...)
		w.storm(w.n.Storm)
	case h == nil:
		w.Title = w.say("Nothing to show", "Нечего показать")
	case w.n.Moved:
		w.moved(h)
	case h.Erased || h.Card == nil:
		w.add(Banner, "", w.banners()...)
		w.withoutCard(h)
	case IsNote(w.n):
		w.note(h)
	default:
		w.card(h)
	}
	w.footer()
	return w.View
}

// Reply words a notice that stands under the message that shows the card. It holds
// nothing from the card, a note or a report, so it can outlive an erasure.
func Reply(n notify.Notice) View {
	w := newWriter(n)
	lines := w.banners()
	switch h := n.Handoff; {
	case n.Moved:
		lines = []Line{w.movedLine()}
	case n.Storm != nil:
		lines = append(lines, w.stormState(n.Storm), w.stormCount(n.Storm))
	case h != nil && len(lines) == 0:
		lines = append(lines, w.progress(h).withoutDetails())
	}
	if n.Purpose != notify.FollowUp && !n.Moved {
		lines = append(lines, line(Neutral, aside(w.say(
			"The details are in the message at the top of this thread.",
			"Подробности — в первом сообщении этой ветки."))))
	}
	w.add(Lead, "", lines...)
	if len(w.Sections) > 0 {
		first := w.Sections[0].Lines[0]
		w.Glance, w.Tone = first.String(), first.Tone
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
	// compact is set for a [Message].
	compact bool
}

func newWriter(n notify.Notice) *writer {
	return &writer{View: View{Language: i18n.Parse(n.Language), Link: n.Link, Sections: make([]Section, 0, 14)}, n: n}
}

func (w *writer) say(en, ru string) string { return w.Language.Say(en, ru) }

// add appends a section of those lines that have any words, if there are some.
func (w *writer) add(part Part, heading string, lines ...Line) {
	w.section(Section{Part: part, Heading: heading, Lines: lines})
}

// addList is like add for a list, which counts the lines that [View.Fit] leaves out.
func (w *writer) addList(part Part, heading string, lines []Line) {
	w.section(Section{Part: part, Heading: heading, Lines: lines, list: true})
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
