package slack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	slackgo "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// maxBlocks bounds the JSON of a message's blocks, in bytes. Slack states no
	// limit, and is reported to have refused 11,341 characters of text.
	maxBlocks = 11000
	// maxText stays under the 4,000 bytes that an update's text may have.
	maxText = 3900
	// emojiSize is what an emoji is taken to cost there, as Slack counts its :name:.
	emojiSize   = 36
	maxMentions = 20
)

// message is what one call shows. Text is escaped.
type message struct {
	Text   string
	Blocks []slackgo.Block
}

// payload is a message as JSON, with the settings that keep its text from being read as markup.
type payload struct {
	Text        string          `json:"text"`
	Blocks      []slackgo.Block `json:"blocks,omitempty"`
	Parse       string          `json:"parse"`
	Mrkdwn      bool            `json:"mrkdwn"`
	UnfurlLinks bool            `json:"unfurl_links"`
	UnfurlMedia bool            `json:"unfurl_media"`
}

func (m message) payload() payload {
	return payload{Text: m.Text, Blocks: m.Blocks, Parse: "none", Mrkdwn: len(m.Blocks) > 0}
}

// Preview returns the JSON of the message that a channel with buttons would post.
func Preview(n notify.Notice) ([]byte, error) {
	if n.Thread.ID != "" {
		return json.MarshalIndent(compose(view.Reply(n), n, false).payload(), "", "  ")
	}
	return json.MarshalIndent(compose(view.Message(n), n, true).payload(), "", "  ")
}

// compose lays a view out in blocks, within every limit whatever the view holds. The
// buttons and the link stand under the lead, above the rest of the card.
func compose(v view.View, n notify.Notice, withButtons bool) message {
	pings, confirm := mentions(n), confirmRevision(v, n.Handoff)
	// 300 covers the header, the divider, the mentions' section and the context blocks.
	size := maxBlocks - 300 - 2*blockSize - callSize - jsonSize(v.Headline()) - jsonSize(pings)
	if withButtons {
		// Reserved in every state, so that a claim or an answer pushes nothing out.
		size -= buttonsSize(v.Language, n, confirm)
	}
	v = v.Fit(room(size))

	var top, body []view.Section
	var respond, footer []view.Line
	for _, s := range v.Sections {
		switch s.Part {
		case view.Respond:
			respond = s.Lines
		case view.Body:
			body = append(body, s)
		case view.Footer:
			footer = s.Lines
		default:
			top = append(top, s)
		}
	}

	var blocks []slackgo.Block
	if v.Title != "" {
		blocks = append(blocks, slackgo.NewHeaderBlock(plainText(v.Headline())))
	}
	if pings != "" {
		blocks = append(blocks, slackgo.NewSectionBlock(mrkdwn(pings), nil, nil))
	}
	if len(top) > 0 {
		blocks = append(blocks, richText(v, top))
	}
	if withButtons {
		rows, legend := buttons(v, n, confirm)
		blocks = append(blocks, rows...)
		if legend != "" {
			respond = append([]view.Line{{Spans: []view.Span{{Kind: view.Plain, Text: legend}}}}, respond...)
		}
	}
	if len(respond) > 0 {
		blocks = append(blocks, smallPrint(respond))
	}
	if len(body) > 0 {
		blocks = append(blocks, slackgo.NewDividerBlock(), richText(v, body))
	}
	if len(footer) > 0 {
		blocks = append(blocks, smallPrint(footer))
	}
	return message{Text: notification(v, pings), Blocks: blocks}
}

// notification is what a lock screen shows.
func notification(v view.View, pings string) string {
	text := v.Headline()
	if text != "" && v.Glance != "" {
		text += " — "
	}
	return withPings(pings, v.Tone.Sign()+cmp.Or(text+v.Summary(), "handoff"))
}

// minimal is a view as bare text with no buttons, for when Slack has refused its blocks.
func minimal(v view.View, n notify.Notice) message {
	pings := mentions(n)
	v = v.Fit(view.Room{Size: maxText - len(pings) - textSize(v.Headline()) - 10, Section: 1, Line: func(l view.Line) int {
		size := 12 + textSize(l.Prefix())
		for _, s := range l.Spans {
			size += textSize(s.Text) + textSize(s.Target) + 14*strings.Count(s.Text, "\n")
		}
		return size
	}})
	return message{Text: withPings(pings, v.Text())}
}

// withPings escapes a text, puts the pings before it, and cuts it to the limit.
func withPings(pings, text string) string {
	if pings != "" {
		pings += " "
	}
	left := maxText - len(pings)
	for i, r := range text {
		if left -= runeSize(r); left < 0 {
			text = text[:i] + "…"
			break
		}
	}
	return pings + slackutilsx.EscapeMessage(text)
}

// textSize is the most that Slack can count for a text once we have escaped it.
func textSize(s string) (size int) {
	for _, r := range s {
		size += runeSize(r)
	}
	return size
}

func runeSize(r rune) int {
	switch {
	case r == '&' || r == '<' || r == '>':
		return len("&amp;")
	case r >= 0x2600 && unicode.Is(unicode.So, r), r >= 0x1f000:
		return emojiSize
	}
	return utf8.RuneLen(r)
}

var mention = regexp.MustCompile(`^<?[@!]?(?:([UW][A-Z0-9]{2,20})|(?:subteam\^)?(S[A-Z0-9]{2,20})|(here|channel|everyone))(?:\|[^<>]*)?>?$`)

// mentions writes in mrkdwn whom a notice pings: those of the configuration, for a
// reminder whoever holds the claim, and for an outcome those who answered. What is not
// an id is shown as it is.
func mentions(n notify.Notice) string {
	var involved []view.Span
	switch {
	case n.Moved:
		return ""
	case n.Purpose == notify.Reminder:
		involved = []view.Span{view.Owner(n)}
	case n.Purpose == notify.Outcome:
		involved = view.Approvers(n.Handoff)
	}
	var pings []string
	for _, person := range involved {
		if person.Target != "" && !slices.Contains(n.Mention, person.Target) {
			pings = append(pings, "<@"+person.Target+">")
		}
	}
	for _, who := range n.Mention[:min(len(n.Mention), maxMentions)] {
		switch m := mention.FindStringSubmatch(who); {
		case m == nil:
			pings = append(pings, slackutilsx.EscapeMessage(truncate.Runes(view.Sanitize(who), 24)))
		case m[1] != "":
			pings = append(pings, "<@"+m[1]+">")
		case m[2] != "":
			pings = append(pings, "<!subteam^"+m[2]+">")
		default:
			pings = append(pings, "<!"+m[3]+">")
		}
	}
	return strings.TrimSpace(strings.Join(pings, " "))
}
