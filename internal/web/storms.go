package web

import (
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/notify"
)

// StormPage is a reply to GET /v1/storms.
type StormPage struct {
	Storms []*notify.Storm `json:"storms"`
	Next   string          `json:"next"`
}

func (a *API) listStorms(w http.ResponseWriter, r *Request) error {
	q := index.Query{Kinds: []journal.Kind{journal.KindStorm}}
	if err := selectStates(&q, r.URL.Query().Get("state")); err != nil {
		return err
	}
	cases, next, err := a.page(r, q)
	if err != nil {
		return err
	}
	page := StormPage{Storms: make([]*notify.Storm, len(cases)), Next: next}
	for i, c := range cases {
		if page.Storms[i], err = a.Desk.Storm(r.Context(), c); err != nil {
			return err
		}
	}
	return reply(w, http.StatusOK, page)
}

func (a *API) showStorm(w http.ResponseWriter, r *Request) error {
	c, err := a.findStorm(r)
	if err != nil {
		return err
	}
	return a.replyStorm(w, r, c)
}

func (a *API) actOnStorm(do deskAct) func(http.ResponseWriter, *Request) error {
	return func(w http.ResponseWriter, r *Request) error {
		c, err := perform(r, a.findStorm, do)
		if err != nil {
			return err
		}
		return a.replyStorm(w, r, c)
	}
}

func (a *API) findStorm(r *Request) (*journal.Case, error) {
	// A storm's counts come from its cards' records, so all must have been followed.
	if err := a.Index.Sync(r.Context()); err != nil {
		return nil, err
	}
	c, err := a.Desk.Find(r.Context(), r.PathValue("id"), "")
	if err == nil && c.Kind != journal.KindStorm {
		return nil, failure(http.StatusNotFound, "not_found", "id", "that is the id of a card, and not of a storm")
	}
	return c, err
}

func (a *API) replyStorm(w http.ResponseWriter, r *Request, c *journal.Case) error {
	storm, err := a.Desk.Storm(r.Context(), c)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, storm)
}
