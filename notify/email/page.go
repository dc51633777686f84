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

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"colours": coloursOf,
		"lines":   func(s string) []string { return strings.Split(s, "\n") },
	}).Parse(pageSource))
})

// Preview returns the HTML part of the mail for a notice.
func Preview(n notify.Notice) (html string, err error) { return page(fitted(n)) }

// fitted is a notice's view, cut to what a mail can carry. The numbers bound the
// markup that page.html puts around the page, a section, a line and a span.
func fitted(n notify.Notice) view.View {
	return view.Of(n).Fit(view.Room{Size: maxHTML - 5000, Section: 300, Line: func(l view.Line) int {
		size := 260
		for _, s := range l.Spans {
			size += htmlSize(s.Text) + 3*htmlSize(s.Target)
			switch s.Kind {
			case view.Code, view.Link:
				size += 220
			case view.Label, view.Aside:
				size += 40
			}
		}
		return size
	}})
}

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

// layout is a view sorted into the places of the page.
type layout struct {
	view.View
	Banners, Lead, SmallPrint []view.Line
	Body                      []view.Section
	// Button is the link to the card's page, and is empty if there is none.
	Button view.Span
}

func page(v view.View) (string, error) {
	l := layout{View: v}
	for _, s := range v.Sections {
		switch s.Part {
		case view.Banner:
			l.Banners = s.Lines
		case view.Lead:
			l.Lead = s.Lines
		case view.Body:
			l.Body = append(l.Body, s)
		case view.Footer:
			for _, line := range s.Lines {
				if line.Spans[0].Target != "" && line.Spans[0].Target == v.Link {
					l.Button = line.Spans[0]
				} else {
					l.SmallPrint = append(l.SmallPrint, line)
				}
			}
		}
	}
	var b strings.Builder
	err := pageTemplate().Execute(&b, l)
	return b.String(), err
}

// colours are a tone's. Each ink has a contrast of at least 4.5 to 1 on its wash.
type colours struct{ Ink, Wash template.CSS }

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
