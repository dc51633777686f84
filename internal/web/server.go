// Package web is the HTTP API.
package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Settings are what a reload replaces.
type Settings struct {
	Config    *config.Config
	Directory access.Directory
	// Provider is nil without single sign-on.
	Provider *access.Provider
}

// HoldsSecret reports whether a name that someone gives holds a secret. Such a name is
// refused, since no erasure reaches who did what.
func (s *Settings) HoldsSecret(name string) bool {
	masked, _ := s.Config.SecretRedactor.Text(name)
	return masked != name
}

// API serves the routes under /v1.
type API struct {
	Service *service.Service
	// Settings returns those in force.
	Settings func() *Settings
	// Closing ends when the service begins to stop, and long polls with it.
	Closing context.Context
	Logger  zerolog.Logger

	limits limits
	// drafting has a token for each large transcript that is being read.
	drafting chan struct{}
}

// Route is one operation of the API.
type Route struct {
	// Pattern is a method and a path, as for [http.ServeMux].
	Pattern string
	Right   access.Right
	// Handle writes a successful reply, or returns why there is none.
	Handle func(http.ResponseWriter, *Request) error
}

// Request is an HTTP request whose sender is known and has the route's right.
type Request struct {
	*http.Request
	Principal access.Principal
	Settings  *Settings

	route Route
}

const maxName = 200

// actingAs returns the principal with a name to record: the token's, or with no
// tokens the one that the request gives.
func (r *Request) actingAs(by string) (access.Principal, error) {
	if len(by) > maxName {
		return access.Principal{}, badRequest("by", "by is too long for a name")
	}
	p := r.Principal
	if !p.Actor.IsZero() {
		return p, nil
	}
	if r.Settings.HoldsSecret(by) {
		return access.Principal{}, badRequest("by", "by looks like a secret, and a name stays in the log for good; give your name")
	}
	p.Actor = state.ParseActor(cmp.Or(strings.TrimSpace(by), "anonymous"))
	return p, nil
}

// Routes lists the operations on cards and storms.
func (a *API) Routes() []Route {
	return []Route{
		{"POST /v1/handoffs", access.Send, a.submit},
		{"GET /v1/handoffs", access.Read, a.list},
		{"GET /v1/handoffs/{id}", access.Read, a.show},
		{"POST /v1/handoffs/{id}/claim", access.Answer, a.act(state.Claim)},
		{"POST /v1/handoffs/{id}/release", access.Answer, a.act(state.Release)},
		{"POST /v1/handoffs/{id}/resolve", access.Answer, a.act(state.Resolve)},
		{"POST /v1/handoffs/{id}/withdraw", access.Withdraw, a.act(state.Withdraw)},
		{"POST /v1/handoffs/{id}/consume", access.Send, a.act(state.Consume)},
		{"POST /v1/handoffs/{id}/report", access.Send, a.act(state.Report)},
		{"GET /v1/answers", access.Send, a.feed},
		{"POST /v1/drafts", access.Send, a.draft},
		{"POST /v1/redrive", access.Answer, a.redrive},
		{"GET /v1/silences", access.Oversee, a.listSilences},
		{"POST /v1/silences", access.Answer, a.beginSilence},
		{"DELETE /v1/silences/{id}", access.Answer, a.endSilence},
		{"GET /v1/storms", access.Oversee, a.listStorms},
		{"GET /v1/storms/{id}", access.Oversee, a.showStorm},
		{"POST /v1/storms/{id}/claim", access.Answer, a.actOnStorm("claim")},
		{"POST /v1/storms/{id}/release", access.Answer, a.actOnStorm("release")},
		{"POST /v1/storms/{id}/continue", access.Answer, a.actOnStorm("continue")},
	}
}

// Handler serves routes, each to those who have its right.
func (a *API) Handler(routes []Route) http.Handler {
	a.drafting = make(chan struct{}, maxDrafts)
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, route := range routes {
		method, path, _ := strings.Cut(route.Pattern, " ")
		methods[path] = append(methods[path], method)
		mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := a.serve(w, r, route); err != nil {
				a.fail(w, r, err)
			}
		})
	}
	// Left to the mux, these would be the only failures that are not JSON.
	unrouted := http.NewServeMux()
	for path, allowed := range methods {
		unrouted.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			a.fail(w, r, failure(http.StatusMethodNotAllowed, "bad_method", "", "this path takes "+strings.Join(allowed, " or ")))
		})
	}
	unrouted.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		a.fail(w, r, failure(http.StatusNotFound, "no_route", "", "the API has no such path; cards are at /v1/handoffs"))
	})
	mux.Handle("/", unrouted)
	return mux
}

func (a *API) serve(w http.ResponseWriter, r *http.Request, route Route) error {
	request := &Request{Request: r, route: route}
	if err := a.authenticate(w, request); err != nil {
		return err
	}
	return route.Handle(w, request)
}

// authenticate sets a request's principal and settings to those of this moment. A handler
// that has waited calls it again, as the token may have been removed or have expired.
func (a *API) authenticate(w http.ResponseWriter, r *Request) error {
	settings := a.Settings()
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	principal, ok := settings.Directory.Authenticate(strings.TrimSpace(token), time.Now())
	if !ok {
		w.Header().Set("WWW-Authenticate", `Bearer realm="handoff"`)
		return failure(http.StatusUnauthorized, "unauthorized", "", "send a valid token, as in `Authorization: Bearer TOKEN`")
	}
	// The service checks this too. Here it spares reading the body.
	if err := principal.Check(r.route.Right); err != nil {
		a.Logger.Info().Str("route", r.route.Pattern).Stringer("by", principal.Actor).Msg("refused a request")
		return err
	}
	principal.Via = state.ViaHTTP
	r.Principal, r.Settings = principal, settings
	return nil
}

// untilClosing returns a context that also ends when the service begins to stop.
func (a *API) untilClosing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.Closing, cancel)
	return ctx, func() { stop(); cancel() }
}
