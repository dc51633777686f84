package view

import (
	"strings"

	"github.com/handoff-pipeline/handoff/notify"
)

// Bar opens each further line of an untrusted text, in channels that have no other
// way to show that the line is not ours.
const Bar = "│ "

// Text renders a whole notice as plain text that is safe for a terminal.
func Text(n notify.Notice) string { return Of(n).Text() }

// Text renders the view as plain text. Only the headline and the headings start at
// the margin, and untrusted text always follows a label, a marker or a [Bar].
func (v View) Text() string {
	var b strings.Builder
	if v.Title != "" {
		b.WriteString("== " + v.Headline() + " ==\n")
	}
	for i, s := range v.Sections {
		if i > 0 && (s.Heading != "" || s.Part == Respond || s.Part == Footer || v.Sections[i-1].Part == Call) {
			b.WriteByte('\n')
		}
		if s.Heading != "" {
			b.WriteString(strings.ToUpper(s.Heading) + "\n")
		}
		for _, l := range s.Lines {
			if s.Part == Call && !v.CallOmitted {
				b.WriteString("  > " + CallText(l, "  > ") + "\n")
				continue
			}
			writeLine(&b, "  ", l)
			for _, d := range l.Details {
				writeLine(&b, "     ", d)
			}
		}
	}
	return b.String()
}

// CallText is a line of the [Call] as text, with an indent and a [Bar] before each
// further line of its value.
func CallText(l Line, indent string) string {
	return strings.ReplaceAll(l.String(), "\n", "\n"+indent+Bar)
}

func writeLine(b *strings.Builder, indent string, l Line) {
	prefix := l.Prefix()
	if first := l.Spans[0].Kind; prefix == "" && (first == Quote || first == Code) {
		prefix = Bar
	}
	b.WriteString(indent + prefix)
	for _, s := range l.Spans {
		b.WriteString(strings.ReplaceAll(s.Text, "\n", "\n"+indent+Bar))
		if s.Kind == Link {
			b.WriteString(": " + s.Target)
		}
	}
	b.WriteByte('\n')
}
