package inbox

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	sessionCookie  = "handoff_session"
	nameCookie     = "handoff_name"
	languageCookie = "handoff_language"

	sessionLifetime    = 7 * 24 * time.Hour
	preferenceLifetime = 365 * 24 * time.Hour
)

// request is an HTTP request with what is known of its sender.
type request struct {
	*http.Request
	i18n.Language
	visitor
	settings *web.Settings
	now      time.Time
	// subject is the card, refusal or storm that the path names, if it does.
	subject *state.Case
}

func newRequest(w http.ResponseWriter, raw *http.Request, settings *web.Settings) *request {
	r := &request{Request: raw, settings: settings, now: time.Now()}
	chosen := r.URL.Query().Get("lang")
	r.Language = i18n.Parse(cmp.Or(chosen, r.cookie(languageCookie), preferred(r.Header.Get("Accept-Language"))))
	if chosen != "" {
		r.setCookie(w, languageCookie, string(r.Language), preferenceLifetime)
	}
	return r
}

// preferred returns the first of our languages that a browser asks for.
func preferred(accepted string) string {
	tags, _, _ := language.ParseAcceptLanguage(accepted)
	for _, tag := range tags {
		if base, _ := tag.Base(); string(i18n.Parse(base.String())) == base.String() {
			return base.String()
		}
	}
	return ""
}

func (r *request) cookie(name string) string {
	c, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value)
	return value
}

// setCookie deletes the cookie if lasts is negative. Lax lets a link in Slack
// open a card without a new sign-in.
func (r *request) setCookie(w http.ResponseWriter, name, value string, lasts time.Duration) {
	path := "/"
	if public, err := url.Parse(r.settings.Config.PublicURL); err == nil {
		path = cmp.Or(public.EscapedPath(), path)
	}
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: path, MaxAge: int(lasts / time.Second), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(strings.ToLower(r.settings.Config.PublicURL), "https:"),
	})
}

// number reads a parameter, or returns zero if it is not a number.
func (r *request) number(name string) uint64 {
	n, err := strconv.ParseUint(r.Form.Get(name), 10, 62)
	if err != nil {
		return 0
	}
	return n
}

func (r *request) note() string { return unixLines(r.PostForm.Get("note")) }

// unixLines undoes what a browser does to the line ends in a form.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// root leads from the requested page to the top of the inbox. Whatever follows
// it stays on this site.
func (r *request) root() string {
	return cmp.Or(strings.Repeat("../", max(0, strings.Count(r.URL.EscapedPath(), "/")-1)), "./")
}

// here is the requested page, from the root, with parameters set by pairs of name
// and value. An empty value removes one.
func (r *request) here(pairs ...string) string {
	query := r.URL.Query()
	query.Del("lang")
	query.Del("seen")
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return strings.TrimSuffix(strings.TrimPrefix(r.URL.EscapedPath(), "/")+"?"+query.Encode(), "?")
}

// pageOf is the address of a case's page, for this visitor.
func (r *request) pageOf(c *state.Case) string { return r.root() + casePath(c, r.pass) }

// redirect leaves the address relative, which [http.Redirect] would not.
func redirect(w http.ResponseWriter, address string) error {
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
