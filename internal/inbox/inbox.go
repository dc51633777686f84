// Package inbox is the pages on which people read and answer cards: rendered on
// the server, whole without JavaScript, and reached by a session or a mail's link.
//
// Every address in a page is relative, so the inbox works under any path of a proxy.
package inbox

import (
	"context"
	"html/template"
	"net/http"
	"net/netip"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	// maxForm is far above the longest note, so that the service refuses a note that is
	// too long with a clear error, and the page can show it again.
	maxForm = 1 << 20
	// maxPoll is how long a long poll waits. Proxies allow a minute, and by then the
	// ages on the page need a refresh anyway.
	maxPoll = 30 * time.Second
)

// Options are what the inbox works with.
type Options struct {
	Service *service.Service
	Signer  access.Signer
	// Settings returns the current settings.
	Settings func() *web.Settings
	// Closing ends when the service begins to stop, and long polls with it.
	Closing context.Context
	Logger  zerolog.Logger
}

type inbox struct {
	Options
	templates map[i18n.Language]*template.Template
	signIns   throttle
}

// route is a page or a form. authenticate identifies the visitor, and returns an
// error for one who may not see it.
type route struct {
	pattern      string
	authenticate func(*request) error
	handle       func(http.ResponseWriter, *request) error
}

// Handler serves the inbox. It must be wrapped in [web.Guard], which protects its
// forms from cross-site requests.
func Handler(options Options) http.Handler {
	in := &inbox{Options: options, templates: parseTemplates(), signIns: throttle{clients: map[netip.Prefix]*rate.Limiter{}}}
	mux := http.NewServeMux()
	for _, route := range in.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, raw *http.Request) {
			r := newRequest(w, raw, in.Settings())
			if err := in.serve(w, r, route); err != nil {
				in.fail(w, r, err)
			}
		})
	}
	return mux
}

// Routes lists the patterns of the pages and forms.
func Routes() (patterns []string) {
	for _, route := range new(inbox).routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

func (in *inbox) routes() []route {
	return []route{
		{"GET /{$}", in.signedIn, in.list},
		{"POST /{$}", in.signedIn, in.markListSeen},
		{"GET /stats", in.signedIn, in.stats},
		{"GET /silences", in.signedIn, in.silences},
		{"POST /silences", in.signedIn, in.changeSilences},
		{"GET /cards/{id}", in.withCase, in.show},
		{"GET /storms/{id}", in.withCase, in.show},
		{"POST /cards/{id}", in.withCase, in.act},
		{"POST /storms/{id}", in.withCase, in.act},
		{"GET /sign-in", in.anyone, in.signInForm},
		{"POST /sign-in", in.anyone, in.signIn},
		{"GET /sign-in/oidc", in.anyone, in.beginLogin},
		{"GET " + CallbackPath, in.anyone, in.finishLogin},
		{"POST /sign-out", in.anyone, in.signOut},
		{"GET /static/{file}", in.anyone, serveStatic},
		{"GET /", in.anyone, func(_ http.ResponseWriter, r *request) error { return r.noSuchPage() }},
	}
}

func (in *inbox) serve(w http.ResponseWriter, r *request, route route) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return r.badRequest()
	}
	if err := route.authenticate(r); err != nil {
		return err
	}
	mayPoll := r.subject != nil || r.Oversees()
	if r.Form.Has("seen") && mayPoll {
		in.longPoll(r, r.number("seen"))
		// A reload may have revoked the visitor's access meanwhile.
		r.settings = in.Settings()
		if err := route.authenticate(r); err != nil {
			return err
		}
	}
	return route.handle(w, r)
}

// longPoll holds a request until its page would show more than the visitor has
// seen. Whatever ends the wait, the page is then rendered again.
func (in *inbox) longPoll(r *request, seen uint64) {
	ctx, cancel := context.WithTimeout(r.Context(), maxPoll)
	defer cancel()
	defer context.AfterFunc(in.Closing, cancel)()
	if r.subject != nil {
		_ = in.Service.WaitForChange(ctx, r.Principal, r.subject.ID, seen, ctx.Done())
	} else {
		_ = in.Service.WaitForPosition(r.Principal, seen, ctx.Done())
	}
}
