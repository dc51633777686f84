package inbox

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	// refreshButton shows the page again with what was typed in it, and stores nothing.
	refreshButton = "refresh"
	// choiceButton, followed by an index, answers continue with that choice of the only field.
	choiceButton = "choose-"
)

// result is what came of a submitted form.
type result struct {
	Status int
	// Refusal is why nothing was stored, if that is so.
	Refusal *state.Error
}

// act passes a submitted form to the service. It redirects to the page, unless there
// is an error to show or typed text to keep.
func (in *inbox) act(w http.ResponseWriter, r *request) error {
	button := r.PostForm.Get("act")
	if button == refreshButton {
		return in.show(w, r)
	}
	act, before := r.parseAct(button), r.subject.Progress()
	err := in.submit(w, r, act)
	refusal, refused := errors.AsType[*state.Error](err)
	if err != nil && !refused {
		return err
	}
	if r.subject, err = in.Service.Find(r.Context(), r.Principal, r.subject.ID); err != nil {
		return err
	}
	hasDraft := r.note() != "" || len(r.edits()) > 0
	switch {
	case refused:
		return in.showWith(w, r, result{web.Status(refusal), refusal})
	case act.Verb == state.Resolve && r.subject.Storm != nil:
		return redirect(w, r.root()+r.here("answered", strconv.FormatUint(before, 10)))
	case act.Verb == state.Resolve:
		return redirect(w, r.pageOf(r.subject))
	case hasDraft || r.revisedSinceShown():
		return in.show(w, r)
	}
	return redirect(w, r.pageOf(r.subject))
}

func (r *request) parseAct(button string) state.Act {
	if strings.HasPrefix(button, choiceButton) {
		button = string(card.DecisionContinue)
	}
	act := state.ParseButton(button)
	if button == string(state.MarkSeen) {
		act = state.Act{Verb: state.MarkSeen}
	}
	act.Revision, act.Version, act.Note = int(r.number("revision")), r.number("version"), r.note()
	if act.Takeover {
		nanos, _ := strconv.ParseInt(r.PostForm.Get("held_since"), 10, 64) // A bad time matches no claim.
		act.Holder, act.HeldSince = state.ParseActor(r.PostForm.Get("holder")), time.Unix(0, nanos)
		act.Takeover = !act.Holder.IsZero()
	}
	return act
}

// revisedSinceShown reports whether a form was sent from a page with an earlier revision.
func (r *request) revisedSinceShown() bool {
	shown := int(r.number("revision"))
	return r.Method == http.MethodPost && 0 < shown && shown < r.subject.Revision
}

func (in *inbox) submit(w http.ResponseWriter, r *request, act state.Act) (err error) {
	if r.SelfNamed && r.Actor.IsZero() && !r.takeName(w) {
		return state.Errorf(state.Invalid, "name_required", "%s", "%s", strings.TrimSuffix(r.nameRequired(), ".")).At("name")
	}
	if act.Verb == state.Redrive {
		_, err = in.Service.Redrive(r.Context(), r.Principal, []string{r.subject.ID}, nil)
		return err
	}
	if act.Verb == state.MarkSeen && r.subject.Storm != nil && r.Answers {
		return in.Service.MarkSeen(r.Context(), r.Principal, membersOf(r.subject), act.Version)
	}
	if act.Decision == card.DecisionContinue && r.subject.Summary.Form && r.Answers {
		if act.Values, err = in.values(r, act.Revision); err != nil {
			return err
		}
	}
	_, err = in.Service.Act(r.Context(), r.Principal, r.subject.ID, act)
	return err
}

// values reads the form's fields. The revision is checked first, since another
// revision may have other fields.
func (in *inbox) values(r *request, revision int) (card.Values, error) {
	if err := r.subject.CheckWaiting(revision); err != nil {
		return "", err
	}
	h, err := in.Service.Handoff(r.Context(), r.Principal, r.subject)
	if err != nil {
		return "", err
	}
	if h.Card == nil {
		return "", state.ErrErased
	}
	values, faults := r.parseFields(h)
	return card.NewValues(values), service.ValueError(faults)
}
