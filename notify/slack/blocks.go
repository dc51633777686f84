package slack

import (
	"strings"

	slackgo "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/handoff-pipeline/handoff/internal/view"
)

// What Block Kit's JSON adds to the words, in bytes.
const (
	// blockSize is an empty rich text block, and callSize what a call adds to one.
	blockSize   = len(`{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[]}]},`) + elementSize
	callSize    = len(`{"type":"rich_text_preformatted","elements":[],"border":0},{"type":"rich_text_section","elements":[]},`) + 2*elementSize
	sectionSize = len(`\n`)
	elementSize = len(`{"type":"text","text":""},`)
	styleSize   = len(`,"style":{"bold":true}`)
	// contextSize also covers a link's markup, and a mention in place of a name.
	contextSize = len(`{"type":"mrkdwn","text":"\u003c|\u003e","verbatim":true},`)
)

// indent sets a detail off from its line. Slack would drop ordinary spaces.
const indent = "\u2003\u2002"

// style is how a run of rich text looks. Bold is kept for our own words.
type style = slackgo.RichTextSectionTextStyle

// styleOf uses few styles, as a change of style takes as much room as a dozen words.
// A list item that opens with an emoji needs no bold to stand out.
func styleOf(l view.Line, s view.Span) style {
	signed := l.Marker != "" && l.Tone != view.Neutral
	return style{Bold: s.Kind == view.Label && !signed, Code: s.Kind == view.Code}
}

// lineSize is the most that a line adds to the JSON of a message.
func lineSize(l view.Line) int {
	size := len(`\n`+indent) + len(l.Prefix())
	var last style // Every line starts and ends in a run with no style.
	for _, s := range l.Spans {
		size += jsonSize(s.Text) + len(view.Bar)*strings.Count(s.Text, "\n")
		if s.Target != "" {
			size += contextSize + jsonSize(s.Target) + len("amp;")*strings.Count(s.Target, "&")
		}
		next := styleOf(l, s)
		if next != last {
			size += elementSize
			if next != (style{}) {
				size += styleSize
			}
		}
		last = next
	}
	if last != (style{}) {
		size += elementSize
	}
	return size
}

// room describes a number of bytes of blocks to [view.View.Fit].
func room(size int) view.Room {
	return view.Room{Size: size, Section: sectionSize, Line: lineSize, CallLine: func(l view.Line) int {
		return jsonSize(view.CallText(l, "") + "\n")
	}}
}

// jsonSize is the length in JSON of a text that has no control characters but line
// breaks and tabs.
func jsonSize(s string) int {
	size := len(s)
	for i := range len(s) {
		switch s[i] {
		case '"', '\\', '\n', '\t':
			size++
		case '<', '>', '&':
			size += len(`\u003c`) - 1
		}
	}
	return size
}

// richText sets some of a view's sections as one block. Its text elements are
// wholly literal.
func richText(v view.View, sections []view.Section) slackgo.Block {
	var elements []slackgo.RichTextElement
	var r runs
	endParagraph := func() {
		r.flush()
		if len(r.elements) > 0 {
			elements = append(elements, slackgo.NewRichTextSection(r.elements...))
		}
		r = runs{}
	}
	for _, s := range sections {
		if s.Heading != "" {
			if s.Part == view.Body {
				r.newLine()
			}
			r.newLine()
			r.write(style{Bold: true}, s.Heading)
		}
		if s.Part == view.Call && !v.CallOmitted {
			endParagraph()
			elements = append(elements, preformatted(s.Lines))
			continue
		}
		for _, l := range s.Lines {
			r.line("", l)
			for _, d := range l.Details {
				r.line(indent, d)
			}
		}
	}
	endParagraph()
	return slackgo.NewRichTextBlock("", elements...)
}

// preformatted sets a call as a code block, in which Slack keeps white space.
func preformatted(call []view.Line) slackgo.RichTextElement {
	lines := make([]string, len(call))
	for i, l := range call {
		lines[i] = view.CallText(l, "")
	}
	return &slackgo.RichTextPreformatted{
		Type:     slackgo.RTEPreformatted,
		Elements: []slackgo.RichTextSectionElement{slackgo.NewRichTextSectionTextElement(strings.Join(lines, "\n"), nil)},
	}
}

// runs gathers text, making one element of neighbours that look the same.
type runs struct {
	elements []slackgo.RichTextSectionElement
	style    style
	text     []byte
}

// newLine ends the line, unless nothing has been written yet.
func (r *runs) newLine() {
	if len(r.elements)+len(r.text) > 0 {
		r.write(style{}, "\n")
	}
}

func (r *runs) line(indent string, l view.Line) {
	r.newLine()
	r.write(style{}, indent)
	r.write(style{}, l.Prefix())
	for _, s := range l.Spans {
		switch {
		case s.Kind == view.Person && s.Text == s.Target: // With no name to show, Slack has to supply it.
			r.flush()
			r.elements = append(r.elements, slackgo.NewRichTextSectionUserElement(s.Target, nil))
		case s.Kind == view.Link:
			r.flush()
			r.elements = append(r.elements, slackgo.NewRichTextSectionLinkElement(s.Target, s.Text, nil))
		default:
			r.write(styleOf(l, s), strings.ReplaceAll(s.Text, "\n", "\n"+view.Bar))
		}
	}
}

func (r *runs) write(s style, text string) {
	if text == "" {
		return
	}
	if s != r.style {
		r.flush()
	}
	r.style, r.text = s, append(r.text, text...)
}

func (r *runs) flush() {
	if len(r.text) == 0 {
		return
	}
	var s *style
	if r.style != (style{}) {
		s = new(r.style)
	}
	r.elements = append(r.elements, slackgo.NewRichTextSectionTextElement(string(r.text), s))
	r.text = r.text[:0]
}

// smallPrint sets lines as a context block: links in mrkdwn, and all else as plain text.
func smallPrint(lines []view.Line) slackgo.Block {
	var links, rest []string
	for _, l := range lines {
		if s := l.Spans[0]; s.Kind == view.Link {
			address := strings.ReplaceAll(slackutilsx.EscapeMessage(s.Target), "|", "%7C")
			links = append(links, "<"+address+"|"+s.Text+">")
		} else {
			rest = append(rest, l.String())
		}
	}
	var elements []slackgo.MixedElement
	for _, link := range links {
		elements = append(elements, mrkdwn(link))
	}
	if len(rest) > 0 {
		elements = append(elements, plainText(strings.Join(rest, "\n")))
	}
	return slackgo.NewContextBlock("", elements...)
}

func plainText(s string) *slackgo.TextBlockObject {
	return slackgo.NewTextBlockObject(slackgo.PlainTextType, s, false, false)
}

// mrkdwn is only for our own markup, never for text from a card.
func mrkdwn(s string) *slackgo.TextBlockObject {
	return &slackgo.TextBlockObject{Type: slackgo.MarkdownType, Text: s, Verbatim: true}
}
