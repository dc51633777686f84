package slack

import (
	"strings"

	slackgo "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/handoff-pipeline/handoff/internal/view"
)

// What Block Kit's JSON adds to the words, in bytes.
const (
	sectionSize = len(`{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[]}]},`) + elementSize
	elementSize = len(`{"type":"text","text":""},`)
	styleSize   = len(`,"style":{"bold":true}`)
	// contextSize also covers a link's markup, and a mention in place of a name.
	contextSize = len(`{"type":"mrkdwn","text":"\u003c|\u003e","verbatim":true},`)
)

// indent sets a detail off from its line. Slack would drop ordinary spaces.
const indent = "\u2003\u2002"

// style is how a run of rich text looks. Bold is kept for our own words.
type style = slackgo.RichTextSectionTextStyle

// styleOf is sparing, as a change of style takes as much room as a dozen words.
// An item of a list that opens with a sign needs no bold to stand out.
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

// jsonSize is the length of a text in JSON, which has no control characters but
// line breaks.
func jsonSize(s string) int {
	size := len(s)
	for i := range len(s) {
		switch s[i] {
		case '"', '\\', '\n':
			size++
		case '<', '>', '&':
			size += len(`\u003c`) - 1
		}
	}
	return size
}

// richText sets a section as one block. Its text elements are wholly literal.
func richText(s view.Section) slackgo.Block {
	r := runs{elements: make([]slackgo.RichTextSectionElement, 0, 8), text: make([]byte, 0, 256)}
	if s.Heading != "" {
		r.write(style{Bold: true}, s.Heading)
	}
	for _, l := range s.Lines {
		r.line("", l)
		for _, d := range l.Details {
			r.line(indent, d)
		}
	}
	r.flush()
	return slackgo.NewRichTextBlock("", slackgo.NewRichTextSection(r.elements...))
}

// runs gathers text, making one element of neighbours that look the same.
type runs struct {
	elements []slackgo.RichTextSectionElement
	style    style
	text     []byte
}

func (r *runs) line(indent string, l view.Line) {
	if len(r.elements)+len(r.text) > 0 {
		r.write(style{}, "\n")
	}
	r.write(style{}, indent)
	r.write(style{}, l.Prefix())
	for _, s := range l.Spans {
		if s.Kind == view.Person && s.Text == s.Target {
			// With no name to show, Slack has to supply it.
			r.flush()
			r.elements = append(r.elements, slackgo.NewRichTextSectionUserElement(s.Target, nil))
			continue
		}
		r.write(styleOf(l, s), strings.ReplaceAll(s.Text, "\n", "\n"+view.Bar))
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

// smallPrint sets the footer: its links in mrkdwn, and all else as plain text.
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
