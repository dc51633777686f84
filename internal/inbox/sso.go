package inbox

import (
	"errors"
	"net/http"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
)

// CallbackPath is where, under the public URL, the identity provider sends people back.
const CallbackPath = "/sign-in/callback"

const (
	loginCookie = "handoff_login"
	loginLasts  = 10 * time.Minute
	// ssoSessionLasts is short, as it is how long a change of groups at the provider may go unseen.
	ssoSessionLasts = 12 * time.Hour
)

// beginLogin sends the visitor to the identity provider.
func (in *inbox) beginLogin(w http.ResponseWriter, r *request) error {
	if r.settings.Provider == nil {
		return r.noSuchPage()
	}
	login := access.NewLogin(r.Form.Get("next"))
	address, err := r.settings.Provider.Begin(r.Context(), login)
	if err != nil {
		return in.refuseSignIn(w, r, http.StatusBadGateway, login.Next, err, r.Say(
			"The identity provider cannot be reached. Try again, or use a token.", "Провайдер входа недоступен. Повторите или войдите по токену."))
	}
	r.setCookie(w, loginCookie, in.Signer.SignLogin(login, r.now.Add(loginLasts)), loginLasts)
	return redirect(w, address)
}

// finishLogin takes the visitor back from the identity provider.
func (in *inbox) finishLogin(w http.ResponseWriter, r *request) error {
	if r.settings.Provider == nil {
		return r.noSuchPage()
	}
	login, err := in.Signer.OpenLogin(r.cookie(loginCookie), r.now)
	if err != nil || login.State != r.Form.Get("state") {
		return in.refuseSignIn(w, r, http.StatusBadRequest, login.Next, errors.New("the state is not this browser's"), r.Say(
			"That sign-in did not begin in this browser, or took too long. Try again.", "Этот вход начат не в этом браузере или занял слишком много времени. Повторите."))
	}
	r.setCookie(w, loginCookie, "", -loginLasts)
	if r.Form.Has("error") {
		return in.refuseSignIn(w, r, http.StatusForbidden, login.Next, errors.New("the identity provider refused"), r.Say(
			"The identity provider did not let you in.", "Провайдер входа не разрешил войти."))
	}
	identity, err := r.settings.Provider.Finish(r.Context(), login, r.Form.Get("code"))
	if errors.Is(err, access.ErrUnverified) {
		return in.refuseSignIn(w, r, http.StatusForbidden, login.Next, err, r.Say(
			"The identity provider has not verified your e-mail address.", "Провайдер входа не подтвердил ваш адрес почты."))
	} else if err != nil {
		return in.refuseSignIn(w, r, http.StatusBadGateway, login.Next, err, r.Say(
			"The identity provider did not confirm the sign-in. Try again.", "Провайдер входа не подтвердил вход. Повторите."))
	}
	p, admitted := r.settings.Directory.Admit(identity)
	if !admitted {
		r.Actor.Name = identity.Email
		return in.refuseSignIn(w, r, http.StatusForbidden, login.Next, errors.New("neither the address nor a group is configured"), r.Say(
			"You are not among the people who may use this service. Ask whoever runs it to add you.",
			"Вас нет среди тех, кому доступен этот сервис. Попросите администратора добавить вас."))
	}
	session := in.Signer.SignIdentity(identity, r.settings.Directory, r.now.Add(ssoSessionLasts))
	return in.startSession(w, r, p, "oidc", session, ssoSessionLasts, login.Next)
}
