// Package inbox is the pages on which people read and answer cards: rendered on
// the server, whole without JavaScript, and reached by a session or a mail's link.
//
// Every address in a page is relative, so the inbox works under any path of a proxy.
package inbox

import (
	"context"
	"html/template"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	// maxForm holds the longest note several times over, so that the desk gets to
	// refuse one that is too long, and the person keeps it.
	maxForm = 1 << 20
	// maxHold is how long a page that asks for news is kept waiting. Proxies allow
	// a minute, and the ages on the page are then due for a refresh anyway.
	maxHold = 30 * time.Second
)

// Service is what the inbox works on.
type Service struct {
	Log    *journal.Log
	Index  *index.Index
	Desk   *desk.Desk
	Signer access.Signer
	// Settings returns those in force.
	Settings func() *web.Settings
	// Closing ends when the service begins to stop, and long polls with it.
	Closing context.Context
	Logger  zerolog.Logger
}

type inbox struct {
	Service
	templates map[i18n.Language]*template.Template
}

// route is a page or a form. admit says who has come, or why they may not.
type route struct {
	pattern string
	admit   func(*request) error
	handle  func(http.ResponseWriter, *request) error
}

// Handler serves the inbox. It must stand behind [web.Guard], which is what keeps
// other sites from posting its forms.
func Handler(s Service) http.Handler {
	in := &inbox{s, parseTemplates()}
	mux := http.NewServeMux()
	for _, route := range []route{
		{"GET /{$}", in.admitOverseer, in.list},
		{"GET /stats", in.admitOverseer, in.stats},
		{"GET /cards/{id}", in.admitToCase, in.show},
		{"GET /storms/{id}", in.admitToCase, in.show},
		{"POST /cards/{id}", in.admitToCase, in.act},
		{"POST /storms/{id}", in.admitToCase, in.act},
		{"GET /sign-in", in.admitAnyone, in.signInForm},
		{"POST /sign-in", in.admitAnyone, in.signIn},
		{"POST /sign-out", in.admitAnyone, signOut},
		{"GET /static/{file}", in.admitAnyone, serveStatic},
		{"GET /", in.admitAnyone, func(_ http.ResponseWriter, r *request) error { return r.noSuchPage() }},
	} {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, raw *http.Request) {
			r := newRequest(w, raw, in.Settings())
			if err := in.serve(w, r, route); err != nil {
				in.fail(w, r, err)
			}
		})
	}
	return mux
}

func (in *inbox) serve(w http.ResponseWriter, r *request, route route) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return r.badRequest()
	}
	if err := route.admit(r); err != nil {
		return err
	}
	if seen := r.number("seen"); r.Form.Has("seen") && (r.subject != nil || r.Oversees) {
		in.await(r, seen)
		// A reload may have shut the visitor out meanwhile.
		r.settings = in.Settings()
		if err := route.admit(r); err != nil {
			return err
		}
	}
	return route.handle(w, r)
}

// await holds a request until its page would show more than the visitor has seen.
func (in *inbox) await(r *request, seen uint64) {
	var id string
	if r.subject != nil {
		id = r.subject.ID
	}
	changes, stop := in.Index.Watch(id)
	defer stop()
	now := in.Index.Applied()
	if id != "" {
		c, err := in.Index.Case(r.Context(), id)
		if err != nil {
			return
		}
		now = progress(c)
	}
	if now > seen {
		return
	}
	select {
	case <-changes:
	case <-time.After(maxHold):
	case <-r.Context().Done():
	case <-in.Closing.Done():
	}
}

// progress grows with every record that bears on a case's page.
func progress(c *journal.Case) uint64 { return max(c.Seq, c.Version) }
