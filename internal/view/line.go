package view

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	bullet    = "•"
	separator = " · "
	// maxName bounds untrusted text in lines that Fit may not shorten.
	maxName = 60
	// maxLink bounds an address, which cannot be shortened at all.
	maxLink = 600
)

func plain(s string) Span { return Span{Kind: Plain, Text: s} }
func label(s string) Span { return Span{Kind: Label, Text: s} }
func aside(s string) Span { return Span{Kind: Aside, Text: s} }
func quote(s string) Span { return Span{Kind: Quote, Text: clean(s)} }
func code(s string) Span  { return Span{Kind: Code, Text: clean(s)} }
func name(s string) Span  { return Span{Kind: Code, Text: truncate.Runes(Sanitize(s), maxName)} }

// exact is for the text of an ask, which package form has made safe to print. Unlike
// the others it keeps white space as it is.
func exact(s string) Span { return Span{Kind: Code, Text: s} }

// person shows an actor. Only a well-formed Slack id can become a mention.
func person(actor string) Span {
	who := state.ParseActor(actor)
	id := who.SlackID
	if len(id) < 2 || len(id) > 24 || strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") != "" {
		return Span{Kind: Person, Text: truncate.Runes(Sanitize(actor), maxName)}
	}
	return Span{Kind: Person, Text: truncate.Runes(cmp.Or(Sanitize(who.Name), id), maxName), Target: id}
}

// link returns an empty span unless the address is one that a browser can open.
func link(text, address string) Span {
	if address == "" || len(address) > maxLink || Sanitize(address) != address {
		return Span{}
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return Span{}
	}
	return Span{Kind: Link, Text: text, Target: address}
}

// line joins spans, dropping the empty ones.
func line(tone Tone, spans ...Span) Line {
	return Line{Tone: tone, Spans: slices.DeleteFunc(spans, func(s Span) bool { return s.Text == "" })}
}

// field is a value after its label, or no line at all if the value is empty.
func field(title string, value Span) Line {
	if value.Text == "" {
		return Line{}
	}
	return Line{Spans: []Span{label(title + ": "), value}}
}

func (l Line) at(p priority) Line {
	l.priority = p
	return l
}

func (l Line) marked(marker string) Line {
	l.Marker = marker
	return l
}

// with adds a detail, unless it or the line is empty.
func (l Line) with(detail Line) Line {
	if len(l.Spans) > 0 && len(detail.Spans) > 0 {
		l.Details = append(l.Details, detail)
	}
	return l
}

func (l Line) withoutDetails() Line {
	l.Details = nil
	return l
}

func bullets(tone Tone, p priority, texts []string) []Line {
	lines := make([]Line, len(texts))
	for i, text := range texts {
		lines[i] = line(tone, quote(text)).marked(bullet).at(p)
	}
	return lines
}

// joined puts a separator between spans.
func joined(spans []Span, separator string) []Span {
	var all []Span
	for _, s := range spans {
		if len(all) > 0 {
			all = append(all, plain(separator))
		}
		all = append(all, s)
	}
	return all
}
