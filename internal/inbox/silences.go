package inbox

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/match"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

type silencesPage struct {
	frame
	Silences []silenceRow
	// MayBegin is set if the visitor may begin a silence, and Typed is the form as they sent it.
	MayBegin bool
	Typed    url.Values
}

type silenceRow struct {
	state.Silence
	MayEnd bool
}

// hold is why a card is held, and from which destinations.
type hold struct {
	state.Hold
	From []string
}

// Hold returns nil unless the page's card is held.
func (p casePage) Hold() *hold {
	if first, from := p.Case.Hold(); !first.IsZero() {
		return &hold{first, from}
	}
	return nil
}

func (in *inbox) silences(w http.ResponseWriter, r *request) error {
	return in.showSilences(w, r, http.StatusOK, "")
}

func (in *inbox) showSilences(w http.ResponseWriter, r *request, status int, alert string) error {
	all, err := in.Service.Silences(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	p := silencesPage{frame: r.frame(r.Say("Silences", "Тишина")), MayBegin: r.May(access.Answer), Typed: r.PostForm}
	p.Section, p.Alert = "silences", alert
	for _, s := range all {
		p.Silences = append(p.Silences, silenceRow{s, in.Service.MayEndSilence(r.Principal, s) == nil})
	}
	return in.render(w, r, status, "silences", p)
}

// changeSilences begins a silence, or ends the one that the pressed button names.
func (in *inbox) changeSilences(w http.ResponseWriter, r *request) (err error) {
	if r.SelfNamed && r.Actor.IsZero() && !r.takeName(w) {
		return in.showSilences(w, r, http.StatusUnprocessableEntity, r.nameRequired())
	}
	if id := r.PostForm.Get("end"); id != "" {
		_, err = in.Service.EndSilence(r.Context(), r.Principal, id)
	} else {
		err = in.beginSilence(r)
	}
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		return in.showSilences(w, r, web.Status(refusal), r.Say("Not stored: ", "Не сохранено: ")+r.explain(refusal))
	} else if err != nil {
		return err
	}
	return redirect(w, r.root()+"silences")
}

func (in *inbox) beginSilence(r *request) error {
	form := r.PostForm
	m := match.Conditions{Agent: commaList(form.Get("agent")), Reason: commaList(form.Get("code")), Labels: map[string]string{}, Changed: form.Get("changed")}
	for _, pair := range commaList(form.Get("labels")) {
		name, pattern, ok := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if _, repeated := m.Labels[name]; !ok || repeated {
			return state.Errorf(state.Invalid, "bad_match", "write each label once, as name=pattern", "укажите каждую метку один раз, в виде имя=шаблон")
		}
		m.Labels[name] = strings.TrimSpace(pattern)
	}
	length, _ := config.ParseDuration(form.Get("for")) // The service refuses zero, and says what it takes.
	_, err := in.Service.Silence(r.Context(), r.Principal, m, length, form.Get("reason"))
	return err
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item := strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
