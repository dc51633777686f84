package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
	maxWait      = 5 * time.Minute
	maxActor     = 200
)

// Page is a reply to GET /v1/handoffs.
type Page struct {
	Handoffs []*card.Handoff `json:"handoffs"`
	// Next is the cursor of the next page, and empty on the last.
	Next string `json:"next"`
}

// Act is the body of a request that acts on a card or a storm.
type Act struct {
	By       string        `json:"by,omitzero"`
	Takeover bool          `json:"takeover,omitzero"`
	Revision int           `json:"revision,omitzero"`
	Version  uint64        `json:"version,omitzero"`
	Decision card.Decision `json:"decision,omitzero"`
	Note     string        `json:"note,omitzero"`
}

type deskAct func(context.Context, desk.Request) (*journal.Case, error)

func (a *API) list(w http.ResponseWriter, r *Request) error {
	params := r.URL.Query()
	q := index.Query{Agent: params.Get("agent"), Code: params.Get("reason"), Text: params.Get("q"), Storm: params.Get("storm")}
	page := Page{Handoffs: []*card.Handoff{}}
	if scope := r.Principal.Scope(); scope != "" {
		if q.Agent != "" && q.Agent != scope {
			return reply(w, http.StatusOK, page)
		}
		q.Agent = scope
	}
	err := selectStates(&q, params.Get("state"))
	if err != nil {
		return err
	}
	if q.Undelivered || q.Storm != "" || slices.Contains(q.States, card.StateRefused) {
		q.Kinds = []journal.Kind{journal.KindCard, journal.KindRefusal}
	}
	var cases []*journal.Case
	if cases, page.Next, err = a.page(r, q); err != nil {
		return err
	}
	for _, c := range cases {
		h, err := a.handoff(r, c)
		if err != nil {
			return err
		}
		page.Handoffs = append(page.Handoffs, h)
	}
	return reply(w, http.StatusOK, page)
}

func selectStates(q *index.Query, list string) error {
	for name := range strings.SplitSeq(list, ",") {
		switch state := card.State(strings.TrimSpace(name)); state {
		case "":
		case "undelivered":
			q.Undelivered = true
		case card.StateOpen, card.StateClaimed, card.StateResolved, card.StateWithdrawn, card.StateExpired, card.StateRefused:
			if !slices.Contains(q.States, state) {
				q.States = append(q.States, state)
			}
		default:
			return badRequest("state", "state must be open, claimed, resolved, withdrawn, expired, refused or undelivered, or several with commas between")
		}
	}
	return nil
}

// page runs a query with the request's limit and cursor.
func (a *API) page(r *Request, q index.Query) (cases []*journal.Case, next string, err error) {
	limit, err := number(r, "limit", defaultLimit)
	if err != nil || limit == 0 {
		return nil, "", badRequest("limit", "limit must be a whole number, 1 or more")
	}
	if q.After, err = number(r, "cursor", 0); err != nil {
		return nil, "", badRequest("cursor", "cursor must be the next of an earlier page")
	}
	if err := a.Index.Sync(r.Context()); err != nil {
		return nil, "", err
	}
	size := int(min(limit, maxLimit))
	q.Limit = size + 1
	if cases, err = a.Index.List(r.Context(), q); len(cases) > size {
		cases, next = cases[:size], strconv.FormatUint(cases[size-1].First, 10)
	}
	return cases, next, err
}

func (a *API) show(w http.ResponseWriter, r *Request) error {
	revision, err := number(r, "revision", 0)
	if err != nil {
		return err
	}
	wait, ok := desk.ParseWait(r.URL.Query().Get("wait"), maxWait)
	if !ok {
		return badRequest("wait", "wait must be a time such as 30s")
	}
	c, err := a.findCard(r)
	if err != nil {
		return err
	}
	if wait > 0 {
		patience, enough := a.untilClosing(r.Context())
		defer enough()
		defer time.AfterFunc(wait, enough).Stop()
		if c, err = a.Desk.Wait(r.Context(), c.ID, int(revision), patience.Done()); err != nil {
			return err
		}
	}
	h, err := a.handoff(r, c)
	if err != nil {
		return err
	}
	if revision != 0 {
		h.Answer, h.Earlier = c.AnswerTo(int(revision)), nil
	}
	return reply(w, http.StatusOK, h)
}

func (a *API) findCard(r *Request) (*journal.Case, error) {
	c, err := a.Desk.Find(r.Context(), r.PathValue("id"), r.Principal.Scope())
	if err == nil && c.Kind == journal.KindStorm {
		return nil, failure(http.StatusNotFound, "is_storm", "id", "that is the id of a storm, which is at /v1/storms/"+c.ID)
	}
	return c, err
}

// handoff shows a card, and tells an agent nothing of other agents' cards.
func (a *API) handoff(r *Request, c *journal.Case) (*card.Handoff, error) {
	h, err := a.Index.Handoff(r.Context(), c)
	if err == nil && r.Principal.Scope() != "" {
		h.Overlaps = nil
	}
	return h, err
}

func (a *API) act(do deskAct) func(http.ResponseWriter, *Request) error {
	return func(w http.ResponseWriter, r *Request) error {
		c, err := perform(r, a.findCard, do)
		if err != nil {
			return err
		}
		h, err := a.handoff(r, c)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, h)
	}
}

func perform(r *Request, find func(*Request) (*journal.Case, error), do deskAct) (*journal.Case, error) {
	body, err := readJSON[Act](r)
	if err != nil {
		return nil, err
	}
	if len(body.By) > maxActor {
		return nil, badRequest("by", "by is too long for a name")
	}
	c, err := find(r)
	if err != nil {
		return nil, err
	}
	return do(r.Context(), desk.Request{
		ID: c.ID, Actor: r.actor(body.By), Revision: body.Revision, Version: body.Version,
		Takeover: body.Takeover, Decision: body.Decision, Note: body.Note,
	})
}
