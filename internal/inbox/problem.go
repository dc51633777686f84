package inbox

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// errorPage is a page that says why the one asked for cannot be shown.
type errorPage struct {
	Status      int
	Title, Text string
	// Instead is the same page for someone who is signed in.
	Instead string
}

func (p *errorPage) Error() string { return p.Title }

type problemPage struct {
	frame
	Problem *errorPage
}

func (r *request) noSuchPage() error {
	return &errorPage{Status: http.StatusNotFound, Title: r.Say("There is no such page", "Такой страницы нет")}
}

func (r *request) badRequest() error {
	return &errorPage{
		Status: http.StatusBadRequest, Title: r.Say("That request could not be read", "Не удалось прочитать запрос"),
		Text: r.Say("Nothing was changed. Open the page again.", "Ничего не изменено. Откройте страницу заново."),
	}
}

// fail replies with an error. Any that is not a refusal is taken for a failure of storage.
func (in *inbox) fail(w http.ResponseWriter, r *request, err error) {
	p, known := errors.AsType[*errorPage](err)
	refusal, refused := errors.AsType[*state.Error](err)
	switch {
	case errors.Is(err, errSignIn) && r.Method == http.MethodPost:
		_ = in.showSignIn(w, r, http.StatusUnauthorized, r.here(), r.Say(
			"You are not signed in, so nothing was stored. Sign in and try again.", "Вы не вошли, поэтому ничего не сохранено. Войдите и повторите."))
		return
	case errors.Is(err, errSignIn):
		_ = redirect(w, r.root()+"sign-in?next="+url.QueryEscape(r.here()))
		return
	case refused && refusal.Code == state.NotFound:
		p = &errorPage{Status: web.Status(refusal), Title: r.Say("Card not found", "Карточка не найдена"), Text: r.explain(refusal)}
	case refused:
		p = &errorPage{Status: web.Status(refusal), Title: r.Say("That cannot be done", "Это сделать нельзя"), Text: r.explain(refusal)}
	case !known:
		cause, _ := r.settings.Config.Redactor.Text(err.Error())
		if r.Context().Err() == nil {
			in.Logger.Error().Str("error", cause).Str("route", r.Pattern).Msg("a page of the inbox failed")
		}
		w.Header().Set("Retry-After", "2")
		p = &errorPage{
			Status: http.StatusServiceUnavailable, Title: r.Say("The service cannot use its storage now", "Хранилище сейчас недоступно"),
			Text: r.Say("Try again in a moment. If you pressed a button, look at the card first: it may have been stored.",
				"Повторите чуть позже. Если вы нажимали кнопку, сначала посмотрите на карточку: действие могло сохраниться."),
		}
	}
	if err := in.render(w, r, p.Status, "problem", problemPage{r.frame(p.Title), p}); err != nil {
		http.Error(w, p.Title, p.Status)
	}
}

// explain returns an error of the service as a sentence in the visitor's language.
func (r *request) explain(err *state.Error) string {
	return strings.TrimSuffix(view.Sanitize(r.Explain(err)), ".") + "."
}
