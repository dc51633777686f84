package web

import (
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// StormPage is a reply to GET /v1/storms.
type StormPage struct {
	Storms []*notify.Storm `json:"storms"`
	Next   string          `json:"next"`
}

func (a *API) listStorms(w http.ResponseWriter, r *Request) error {
	q := service.Query{Kinds: []state.Kind{state.KindStorm}}
	if err := selectStates(&q, r.URL.Query().Get("state")); err != nil {
		return err
	}
	cases, next, err := a.page(r, q)
	if err != nil {
		return err
	}
	return replyPage(w, r, "storms", cases, next, a.Service.Storm)
}

func (a *API) showStorm(w http.ResponseWriter, r *Request) error {
	c, err := a.findStorm(r)
	if err != nil {
		return err
	}
	return a.replyStorm(w, r, c)
}

func (a *API) actOnStorm(button string) func(http.ResponseWriter, *Request) error {
	return func(w http.ResponseWriter, r *Request) error {
		c, err := a.perform(r, a.findStorm, new(state.ParseButton(button)))
		if err != nil {
			return err
		}
		return a.replyStorm(w, r, c)
	}
}

func (a *API) findStorm(r *Request) (*state.Case, error) {
	c, err := a.Service.Find(r.Context(), r.Principal, r.PathValue("id"))
	if err == nil && c.Kind != state.KindStorm {
		return nil, failure(http.StatusNotFound, "not_found", "id", "that is the id of a card, and not of a storm")
	}
	return c, err
}

func (a *API) replyStorm(w http.ResponseWriter, r *Request, c *state.Case) error {
	storm, err := a.Service.Storm(r.Context(), r.Principal, c)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, storm)
}
