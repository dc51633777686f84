// Package markdown posts notices to the incoming webhooks of chat servers that read
// Markdown, such as Mattermost and Rocket.Chat.
//
// Untrusted text goes in code spans. Backslash escapes would not do: Mattermost
// removes them before it looks for mentions, and makes a link of any bare URL.
package markdown

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// maxLength is under Rocket.Chat's default limit of 5,000 UTF-16 units. Mattermost
	// would split a longer message in two, perhaps inside a code span.
	maxLength   = 4900
	maxMentions = 20
)

// New returns the channel behind a webhook's URL. Every Ref is zero.
func New(url string) notify.Channel { return channel{outbound.NewEndpoint("webhook", url)} }

type channel struct{ endpoint outbound.Endpoint }

func (c channel) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	body, err := json.Marshal(struct {
		Text      string `json:"text"`
		ParseURLs bool   `json:"parseUrls"` // Rocket.Chat would otherwise fetch previews.
	}{Text: Render(n)})
	if err != nil {
		return notify.Ref{}, c.endpoint.Failure(notify.BadContent, err)
	}
	reply, failure := c.endpoint.Post(ctx, nil, body)
	if failure != nil {
		return notify.Ref{}, failure
	}
	if _, failed := outbound.ReportedError(reply); failed {
		return notify.Ref{}, c.endpoint.Failure(notify.BadContent, errors.New("the server's reply reports an error"))
	}
	return notify.Ref{}, nil
}

// Render returns a notice as Markdown, shortened to fit one message.
func Render(n notify.Notice) string {
	v := view.Message(n)
	var b strings.Builder
	if v.Title != "" {
		b.WriteString("#### " + escape.Replace(v.Title) + "\n")
	}
	if v.Topic != "" {
		b.WriteString(line("", view.Line{Spans: []view.Span{{Kind: view.Quote, Text: v.Topic}}}))
	}
	b.WriteString(mentions(n.Mention))

	const detailPrefix = "↳ "
	v = v.Fit(view.Room{Size: maxLength - length(b.String()), Section: 1, Line: func(l view.Line) int { return length(line(detailPrefix, l)) }})
	for _, s := range v.Sections {
		b.WriteByte('\n')
		if s.Heading != "" {
			b.WriteString(line("", view.Line{Spans: []view.Span{{Kind: view.Label, Text: s.Heading}}}))
		}
		for _, l := range s.Lines {
			b.WriteString(line("", l))
			for _, detail := range l.Details {
				b.WriteString(line(detailPrefix, detail))
			}
		}
	}
	return b.String()
}

func length(s string) int { return len(utf16.Encode([]rune(s))) }

// lineBreak is a hard line break.
const lineBreak = "  \n"

var (
	escape     = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "~", `\~`, "#", `\#`)
	escapeURL  = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", "|", "%7C", "`", "%60", `\`, "%5C")
	escapeJSON = strings.NewReplacer("`", `\u0060`, "@", `\u0040`, "<", `\u003c`)
	// mentionStart matches the beginning of @channel and of Slack's <!channel>.
	mentionStart = regexp.MustCompile(`(?:^|[^[:alnum:]])@+|<!`)
	username     = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
)

func line(prefix string, l view.Line) string {
	// An unescaped "3." would begin a list, which Markdown renumbers.
	text := prefix + strings.Replace(l.Prefix(), ".", `\.`, 1)
	hasPipe := strings.Contains(l.String(), "|")
	for _, s := range l.Spans {
		if s.Kind == view.Code {
			s.Text = quoteIfAltered(s.Text, hasPipe)
		}
		next := span(s)
		if strings.HasSuffix(text, "`") && strings.HasPrefix(next, "`") {
			text += " " // Two backticks in a row would not close the first span.
		}
		text += next
	}
	// Mattermost rewrites <a|b> as a link before it parses the Markdown, which can
	// move text out of its code span.
	if strings.Contains(text, "|") {
		text = strings.ReplaceAll(text, "<", "‹")
	}
	return text + lineBreak
}

// span treats a kind that it does not know as untrusted.
func span(s view.Span) string {
	switch s.Kind {
	case view.Plain, view.Aside:
		return escape.Replace(s.Text)
	case view.Label:
		words := strings.TrimSpace(s.Text) // Emphasis cannot begin or end with a space.
		before, after, _ := strings.Cut(s.Text, words)
		return before + "**" + escape.Replace(words) + "**" + after
	case view.Link:
		return "[" + escape.Replace(s.Text) + "](" + escapeURL.Replace(s.Target) + ")"
	}
	return literal(s.Text)
}

// literal puts each line of an untrusted text in a code span.
func literal(text string) string {
	// Not every server knows the longer delimiters that could hold a backtick.
	text = strings.ReplaceAll(text, "`", "ˋ")
	// Some servers look for mentions in code too. A zero-width space breaks them.
	text = mentionStart.ReplaceAllString(text, "${0}\u200b")
	lines := strings.Split(text, "\n")
	for i, l := range lines {
		if strings.HasPrefix(l, " ") && strings.HasSuffix(l, " ") {
			l = " " + l + " " // Markdown strips one such pair.
		}
		if l != "" {
			lines[i] = "`" + l + "`"
		}
	}
	return strings.Join(lines, lineBreak+view.Bar)
}

// quoteIfAltered keeps a text exact, as a call must be. One that a code span would
// alter becomes a JSON string, with escapes for the characters at fault.
func quoteIfAltered(text string, lineHasPipe bool) string {
	altered := strings.Contains(text, "`") || mentionStart.MatchString(text) || lineHasPipe && strings.Contains(text, "<")
	if !altered {
		return text
	}
	if !json.Valid([]byte(text)) {
		text = string(lenient.AppendQuoted(nil, text))
	}
	return escapeJSON.Replace(text)
}

// mentions returns the line that pings the users and groups of the configuration.
func mentions(names []string) string {
	var pings []string
	for _, name := range names[:min(len(names), maxMentions)] {
		name = strings.TrimPrefix(name, "@")
		if name == "everyone" {
			name = "all"
		}
		if username.MatchString(name) {
			pings = append(pings, "@"+name)
		}
	}
	if len(pings) == 0 {
		return ""
	}
	return strings.Join(pings, " ") + "\n"
}
