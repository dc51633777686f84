package inbox

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
)

const maxName = 60

type signInPage struct {
	frame
	// Next is the page to go on to, from the root.
	Next string
	// SingleSignOn is set if there is an identity provider.
	SingleSignOn bool
}

func (in *inbox) signInForm(w http.ResponseWriter, r *request) error {
	return in.showSignIn(w, r, http.StatusOK, r.Form.Get("next"), "")
}

// showSignIn asks for a token, or for a name where there are none.
func (in *inbox) showSignIn(w http.ResponseWriter, r *request, status int, next, alert string) error {
	page := signInPage{r.frame(r.Say("Sign in", "Вход")), next, r.settings.Provider != nil}
	page.Alert = alert
	return in.render(w, r, status, "sign-in", page)
}

func (in *inbox) signIn(w http.ResponseWriter, r *request) error {
	next, token := r.Form.Get("next"), strings.TrimSpace(r.PostForm.Get("token"))
	if r.SelfNamed {
		if !r.takeName(w) {
			return in.showSignIn(w, r, http.StatusUnprocessableEntity, next, r.nameRequired())
		}
		return redirect(w, r.root()+next)
	}
	succeeded, allowed := in.signIns.attempt(r.RemoteAddr, r.now)
	if !allowed {
		w.Header().Set("Retry-After", strconv.Itoa(int(failureEvery.Seconds())))
		return in.showSignIn(w, r, http.StatusTooManyRequests, next, r.Say(
			"Too many sign-ins have failed. Wait a few seconds, and try again.", "Слишком много неудачных попыток. Подождите несколько секунд и повторите."))
	}
	p, known := r.settings.Directory.Authenticate(token, r.now)
	switch {
	case !known:
		return in.refuseSignIn(w, r, http.StatusUnauthorized, next, errors.New("the token is unknown or has expired"), r.Say(
			"That token is not known.", "Такого токена нет."))
	case !p.May(access.Oversee):
		r.Actor = p.Actor
		return in.refuseSignIn(w, r, http.StatusForbidden, next, errors.New("the token is an agent's"), r.Say(
			"That is an agent's token. The inbox takes a responder's, an auditor's or an admin's.",
			"Это токен агента. Для входа нужен токен с ролью responder, auditor или admin."))
	}
	succeeded()
	return in.startSession(w, r, p, "token", in.Signer.SignSession(token, r.now.Add(sessionLifetime)), sessionLifetime, next)
}

func (in *inbox) startSession(w http.ResponseWriter, r *request, p access.Principal, method, session string, lasts time.Duration, next string) error {
	in.Logger.Info().Stringer("by", p.Actor).Str("method", method).Str("client", r.RemoteAddr).Msg("signed in")
	r.setCookie(w, sessionCookie, session, lasts)
	return redirect(w, r.root()+next)
}

// refuseSignIn logs the cause for the operator, and shows the alert to the visitor.
func (in *inbox) refuseSignIn(w http.ResponseWriter, r *request, status int, next string, cause error, alert string) error {
	text, _ := r.settings.Config.Redactor.Text(cause.Error())
	in.Logger.Warn().Stringer("by", r.Actor).Str("cause", text).Str("client", r.RemoteAddr).Msg("refused a sign-in")
	r.visitor = visitor{}
	return in.showSignIn(w, r, status, next, alert)
}

func (in *inbox) signOut(w http.ResponseWriter, r *request) error {
	if r.Oversees() && !r.SelfNamed {
		if err := in.Service.EndSession(r.Context(), r.Principal, r.cookie(sessionCookie)); err != nil {
			return err
		}
	}
	r.setCookie(w, sessionCookie, "", -sessionLifetime)
	r.setCookie(w, nameCookie, "", -preferenceLifetime)
	return redirect(w, r.root())
}

// takeName makes the name in the form the visitor's from now on, if it is fit to be one.
func (r *request) takeName(w http.ResponseWriter) bool {
	name := strings.TrimSpace(r.PostForm.Get("name"))
	if !r.isValidName(name) {
		return false
	}
	r.Actor = state.ParseActor(name)
	r.setCookie(w, nameCookie, name, preferenceLifetime)
	return true
}

func (r *request) isValidName(name string) bool {
	return name != "" && utf8.RuneCountInString(name) <= maxName && view.Sanitize(name) == name && !r.settings.HoldsSecret(name)
}

func (r *request) nameRequired() string {
	return r.Say("Give your name for the record: one line of up to 60 characters, and no token or password.",
		"Укажите своё имя для журнала: одна строка, до 60 знаков, без токенов и паролей.")
}
