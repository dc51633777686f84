package inbox

import (
	"errors"
	"net/http"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// act takes a pressed button to the desk. Unless that leaves nothing to say and
// no note to keep, it answers with the page itself.
func (in *inbox) act(w http.ResponseWriter, r *request) error {
	switch {
	case !r.Answers:
		return in.showWith(w, r, result{Status: http.StatusForbidden, Refusal: r.Say("you may read this, but not answer it.", "вам разрешено читать, но не отвечать.")})
	case r.Actor.Name == "" && !r.takeName(w):
		return in.showWith(w, r, result{Status: http.StatusUnprocessableEntity, Refusal: r.nameWanted()})
	}
	button := r.PostForm.Get("act")
	outcome := result{Status: http.StatusOK, Redriven: button == "redrive"}
	err := in.press(r, button)
	if refusal, refused := errors.AsType[*desk.Refusal](err); refused {
		outcome = result{Status: web.Status(refusal), Refusal: r.explain(refusal)}
	} else if err != nil {
		return err
	}
	if r.subject, err = in.Index.Fresh(r.Context(), r.subject.ID); err != nil {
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
	ctx := r.Context()
	q := desk.Request{
		ID: r.subject.ID, Actor: r.Actor, Revision: int(r.number("revision")), Version: r.number("version"),
		Takeover: button == "takeover", Decision: card.Decision(button), Note: r.note(),
	}
	switch {
	case button == "claim" || button == "takeover":
		_, err = in.Desk.Claim(ctx, q)
	case button == "release":
		_, err = in.Desk.Release(ctx, q)
	case button == "redrive":
		err = in.redrive(r)
	case q.Decision == card.DecisionContinue && r.subject.Storm != nil:
		_, err = in.Desk.ContinueStorm(ctx, q)
	default:
		_, err = in.Desk.Resolve(ctx, q)
	}
	return err
}

// redrive also tries the undelivered storms that speak for the subject.
func (in *inbox) redrive(r *request) error {
	cases, err := in.Desk.Undelivered(r.Context(), []string{r.subject.ID})
	for _, c := range cases {
		if _, err := in.Desk.Redrive(r.Context(), desk.Request{ID: c.ID, Actor: r.Actor}, nil); err != nil {
			return err
		}
	}
	return err
}
