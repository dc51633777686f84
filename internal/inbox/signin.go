package inbox

import (
	"net/http"
	"strings"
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
}

func (in *inbox) signInForm(w http.ResponseWriter, r *request) error {
	return in.askWho(w, r, http.StatusOK, r.Form.Get("next"), "")
}

// askWho asks for a token, or for a name where there are none.
func (in *inbox) askWho(w http.ResponseWriter, r *request, status int, next, alert string) error {
	page := signInPage{r.frame(r.Say("Sign in", "Вход")), next}
	page.Alert = alert
	return in.render(w, r, status, "sign-in", page)
}

func (in *inbox) signIn(w http.ResponseWriter, r *request) error {
	next, token := r.Form.Get("next"), strings.TrimSpace(r.PostForm.Get("token"))
	switch principal, known := r.settings.Directory.Authenticate(token, r.now); {
	case r.SelfNamed:
		if !r.takeName(w) {
			return in.askWho(w, r, http.StatusUnprocessableEntity, next, r.nameWanted())
		}
	case !known:
		return in.askWho(w, r, http.StatusUnauthorized, next, r.Say("That token is not known.", "Такого токена нет."))
	case !principal.May(access.Oversee):
		return in.askWho(w, r, http.StatusForbidden, next, r.Say(
			"That is an agent's token. The inbox takes a responder's, an auditor's or an admin's.",
			"Это токен агента. Для входа нужен токен с ролью responder, auditor или admin."))
	default:
		r.setCookie(w, sessionCookie, in.Signer.SignSession(token, r.now.Add(sessionLasts)), sessionLasts)
	}
	return redirect(w, r.root()+next)
}

func signOut(w http.ResponseWriter, r *request) error {
	r.setCookie(w, sessionCookie, "", -sessionLasts)
	r.setCookie(w, nameCookie, "", -choiceLasts)
	return redirect(w, r.root())
}

// takeName makes the name in the form the visitor's from now on, if it is fit to be one.
func (r *request) takeName(w http.ResponseWriter) bool {
	name := strings.TrimSpace(r.PostForm.Get("name"))
	if !fitName(name) {
		return false
	}
	r.Actor = state.ParseActor(name)
	r.setCookie(w, nameCookie, name, choiceLasts)
	return true
}

func fitName(name string) bool {
	return name != "" && utf8.RuneCountInString(name) <= maxName && view.Sanitize(name) == name
}

func (r *request) nameWanted() string {
	return r.Say("Give your name for the record: one line of up to 60 characters.", "Укажите своё имя для журнала: одна строка, до 60 знаков.")
}
