package inbox

import (
	"errors"
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// act takes a pressed button to the service. Unless that leaves nothing to say and
// no note to keep, it answers with the page itself.
func (in *inbox) act(w http.ResponseWriter, r *request) error {
	if r.SelfNamed && r.Actor.IsZero() && !r.takeName(w) {
		return in.showWith(w, r, result{Status: http.StatusUnprocessableEntity, Refusal: r.nameWanted()})
	}
	button := r.PostForm.Get("act")
	outcome := result{Status: http.StatusOK, Redriven: button == "redrive"}
	err := in.press(r, button)
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		outcome = result{Status: web.Status(refusal), Refusal: r.explain(refusal)}
	} else if err != nil {
		return err
	}
	if r.subject, err = in.Service.Find(r.Context(), r.Principal, r.subject.ID); err != nil {
		return err
	}
	if outcome.Refusal == "" && !outcome.Redriven && (r.note() == "" || r.subject.State.Closed()) {
		return redirect(w, r.pageOf(r.subject))
	}
	return in.showWith(w, r, outcome)
}

// result is what came of a pressed button.
type result struct {
	Status   int
	Refusal  string
	Redriven bool
}

func (in *inbox) press(r *request, button string) (err error) {
	act := state.ParseButton(button)
	act.Revision, act.Version, act.Note = int(r.number("revision")), r.number("version"), r.note()
	if act.Verb == state.Redrive {
		_, err = in.Service.Redrive(r.Context(), r.Principal, []string{r.subject.ID}, nil)
	} else {
		_, err = in.Service.Act(r.Context(), r.Principal, r.subject.ID, act)
	}
	return err
}
