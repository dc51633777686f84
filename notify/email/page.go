package email

import (
	_ "embed"
	"html/template"
	"strings"
	"sync"

	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// maxHTML bounds the HTML part in bytes, well under the 102 KB at which Gmail clips.
const maxHTML = 72_000

// These conditional comments give Outlook a table of fixed width around the page. They
// are not in page.html because html/template removes comments.
const (
	outlookOpen  = `<!--[if mso]><table role="presentation" align="center" width="640" cellpadding="0" cellspacing="0"><tr><td><![endif]-->`
	outlookClose = `<!--[if mso]></td></tr></table><![endif]-->`
)

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"colours":      coloursOf,
		"callLines":    func(l view.Line) []string { return strings.Split(view.CallText(l, ""), "\n") },
		"keepSpaces":   keepSpaces,
		"outlookOpen":  func() template.HTML { return outlookOpen },
		"outlookClose": func() template.HTML { return outlookClose },
		"lines":        func(s string) []string { return strings.Split(s, "\n") },
	}).Parse(pageSource))
})

// Preview returns the HTML part of the mail for a notice.
func Preview(n notify.Notice) (html string, err error) { return page(fitted(n)) }

// fitted is a notice's view, cut to what a mail can carry. The numbers bound the
// markup that page.html puts around the page, a section, a line and a span.
func fitted(n notify.Notice) view.View {
	return view.Message(n).Fit(view.Room{Size: maxHTML - 6000, Section: 220, Line: lineSize, CallLine: callLineSize})
}

func lineSize(l view.Line) int {
	size := 200
	if l.Tone != view.Neutral || l.Marker != "" {
		size = 400
	}
	for _, s := range l.Spans {
		size += htmlSize(s.Text) + 3*htmlSize(s.Target)
		switch s.Kind {
		case view.Code, view.Link:
			size += 120
		case view.Label, view.Aside:
			size += 40
		}
	}
	return size
}

func callLineSize(l view.Line) int { return 60 + htmlSize(keepSpaces(l.String())) }

func htmlSize(s string) int {
	size := len(s)
	for i := range len(s) {
		switch s[i] {
		case '<', '>', '&', '"', '\'', '+':
			size += len("&#34;") - 1
		case '\n':
			size += len("<br>" + view.Bar)
		}
	}
	return size
}

// keepSpaces stops a client that ignores white-space, as Outlook does, from folding a
// run of spaces. Single spaces stay, so that a line can still wrap.
func keepSpaces(s string) string { return strings.ReplaceAll(s, "  ", " \u00a0") }

// layout is a view sorted into the places of the page.
type layout struct {
	view.View
	// Top stands above the button, and Body below it.
	Top, Body  []view.Section
	SmallPrint []view.Line
	// Button is the link to the card's page, and is empty if there is none.
	Button view.Span
}

func page(v view.View) (string, error) {
	l := layout{View: v}
	for _, s := range v.Sections {
		switch first := s.Lines[0].Spans[0]; {
		case s.Part == view.Respond && first.Kind == view.Link:
			l.Button = first
		case s.Part == view.Body:
			l.Body = append(l.Body, s)
		case s.Part == view.Footer:
			l.SmallPrint = s.Lines
		default:
			l.Top = append(l.Top, s)
		}
	}
	var b strings.Builder
	err := pageTemplate().Execute(&b, l)
	return b.String(), err
}

// colours are a tone's. Its text has a contrast of at least 4.5 to 1 on its background.
type colours struct{ Text, Background template.CSS }

func coloursOf(tone view.Tone) colours {
	switch tone {
	case view.Safe:
		return colours{"#116329", "#e6f6ea"}
	case view.Changed:
		return colours{"#953800", "#ffefe0"}
	case view.Unknown:
		return colours{"#6639ba", "#f4eeff"}
	case view.Ban:
		return colours{"#a40e26", "#ffebe9"}
	case view.Caution:
		return colours{"#7d4e00", "#fff8d6"}
	case view.Closed:
		return colours{"#0550ae", "#e7f2ff"}
	}
	return colours{"#8c959f", "#f3f5f7"}
}
