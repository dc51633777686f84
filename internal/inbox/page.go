package inbox

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/view"
)

//go:embed templates static
var files embed.FS

// writeTimeout bounds the writing of a page.
const writeTimeout = time.Minute

// frame is what every page has around its content.
type frame struct {
	visitor
	Language i18n.Language
	Title    string
	// Section is the entry of the menu that the page belongs to.
	Section string
	// Root leads to the top of the inbox, Self to this page, and Switch to this
	// page in the other language.
	Root, Self, Switch string
	// Live, on a page that updates itself, is the address of its long poll.
	Live string
	// Alert is why the form that was sent has been refused, and Note what was typed in it.
	Alert, Note string
	// Edits are those of that form for which this page has no input.
	Edits []edit
	// Card is the id of the card that the page shows. Draft is set while the browser may
	// keep what is typed for it, and Erasure changes when the card is erased.
	Card, Draft string
	Erasure     uint64
}

func (r *request) frame(title string) frame {
	return frame{
		visitor: r.visitor, Language: r.Language, Title: title, Note: r.note(), Edits: r.edits(),
		Root: r.root(), Self: r.root() + r.here(), Switch: r.root() + r.here("lang", r.Say("ru", "en")),
	}
}

// liveFrame is for a page that shows the log as far as a sequence.
func (r *request) liveFrame(title string, seen uint64) frame {
	f := r.frame(title)
	f.Live = r.root() + r.here("seen", strconv.FormatUint(seen, 10), "timeline", "")
	return f
}

func parseTemplates() map[i18n.Language]*template.Template {
	stamp := staticVersion()
	sets := map[i18n.Language]*template.Template{}
	for _, l := range []i18n.Language{i18n.English, i18n.Russian} {
		sets[l] = template.Must(template.New("").Funcs(template.FuncMap{
			"say":      l.Say,
			"sanitize": view.Sanitize,
			"visible":  form.Visible,
			"problem":  func(p card.Problem) string { return view.Problem(l, p) },
			"age":      func(t time.Time) string { return l.Age(time.Since(t)) },
			"moment":   func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
			"static":   func(name string) string { return "static/" + name + "?v=" + stamp },
		}).ParseFS(files, "templates/*.html"))
	}
	return sets
}

// render writes nothing unless it can write the whole page.
func (in *inbox) render(w http.ResponseWriter, r *request, status int, name string, page any) error {
	var text bytes.Buffer
	if err := in.templates[r.Language].ExecuteTemplate(&text, name+".html", page); err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(text.Bytes()) // It fails only if the client has gone.
	return nil
}

// staticVersion changes with the static files, so that browsers may cache them.
func staticVersion() string {
	hash := sha256.New()
	entries, _ := files.ReadDir("static") // Embedded files cannot fail to be read.
	for _, entry := range entries {
		data, _ := files.ReadFile("static/" + entry.Name())
		hash.Write(data)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

func serveStatic(w http.ResponseWriter, r *request) error {
	name := r.PathValue("file")
	data, err := files.ReadFile("static/" + name)
	if err != nil {
		return r.noSuchPage()
	}
	w.Header().Set("Cache-Control", "max-age=86400")
	http.ServeContent(w, r.Request, name, time.Time{}, bytes.NewReader(data))
	return nil
}
