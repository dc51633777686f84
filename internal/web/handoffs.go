package web

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
	maxWait      = 5 * time.Minute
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
	Values   card.Values   `json:"values,omitzero"`
	Key      string        `json:"key,omitzero"`
	Result   card.Result   `json:"result,omitzero"`
	Summary  string        `json:"summary,omitzero"`
}

// actBody is an [Act] as it was received.
type actBody struct {
	Act
	// unknown is a key that no answer has, if there was one.
	unknown string
}

func (b *actBody) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	for key := range members {
		if !slices.Contains([]string{"by", "takeover", "revision", "version", "decision", "note", "values"}, key) {
			b.unknown = max(b.unknown, key)
		}
	}
	return json.Unmarshal(data, &b.Act)
}

func (a *API) list(w http.ResponseWriter, r *Request) error {
	params := r.URL.Query()
	q := service.Query{Agent: params.Get("agent"), Code: params.Get("reason"), Text: params.Get("q"), Storm: params.Get("storm"), Team: params.Get("team")}
	if err := selectStates(&q, params.Get("state")); err != nil {
		return err
	}
	if q.Undelivered || q.Storm != "" || slices.Contains(q.States, card.StateRefused) {
		q.Kinds = []state.Kind{state.KindCard, state.KindRefusal}
	}
	cases, next, err := a.page(r, q)
	if err != nil {
		return err
	}
	return replyPage(w, r, "handoffs", cases, next, a.Service.Handoff)
}

func selectStates(q *service.Query, list string) error {
	for name := range strings.SplitSeq(list, ",") {
		switch wanted := card.State(strings.TrimSpace(name)); wanted {
		case "":
		case "undelivered":
			q.Undelivered = true
		case card.StateOpen, card.StateClaimed, card.StateResolved, card.StateWithdrawn, card.StateExpired, card.StateRefused:
			if !slices.Contains(q.States, wanted) {
				q.States = append(q.States, wanted)
			}
		default:
			return badRequest("state", "state must be open, claimed, resolved, withdrawn, expired, refused or undelivered, or several with commas between")
		}
	}
	return nil
}

// page runs a query with the request's limit and cursor.
func (a *API) page(r *Request, q service.Query) (cases []*state.Case, next string, err error) {
	limit, err := number(r, "limit", defaultLimit)
	if err != nil || limit == 0 {
		return nil, "", badRequest("limit", "limit must be a whole number, 1 or more")
	}
	if q.After, err = number(r, "cursor", 0); err != nil {
		return nil, "", badRequest("cursor", "cursor must be the next of an earlier page")
	}
	size := int(min(limit, maxLimit))
	q.Limit = size + 1
	if cases, err = a.Service.List(r.Context(), r.Principal, q); len(cases) > size {
		cases, next = cases[:size], strconv.FormatUint(cases[size-1].First, 10)
	}
	return cases, next, err
}

func (a *API) show(w http.ResponseWriter, r *Request) error {
	revision, err := number(r, "revision", 0)
	if err != nil {
		return err
	}
	until, stop, err := a.waitParam(r)
	if err != nil {
		return err
	}
	defer stop()
	c, err := a.findCard(r)
	if err != nil {
		return err
	}
	// Without tokens, only a wait tells the agent from a person who reads.
	if r.URL.Query().Has("wait") || !r.Principal.Unauthenticated {
		if c, err = a.Service.ReopenIfRestored(r.Context(), r.Principal, c); err != nil {
			return err
		}
	}
	if c, err = a.Service.Wait(r.Context(), r.Principal, c.ID, int(revision), until); err != nil {
		return err
	}
	if err := a.authenticate(w, r); err != nil {
		return err
	}
	return a.replyCard(w, r, c, int(revision))
}

// waitParam returns a channel that is closed when the request's wait is over.
func (a *API) waitParam(r *Request) (until <-chan struct{}, stop func(), err error) {
	wait, ok := service.ParseWait(r.URL.Query().Get("wait"), maxWait)
	if !ok {
		return nil, nil, badRequest("wait", "wait must be a time such as 30s")
	}
	ctx, cancel := a.untilClosing(r.Context())
	timer := time.AfterFunc(wait, cancel)
	return ctx.Done(), func() { timer.Stop(); cancel() }, nil
}

func (a *API) replyCard(w http.ResponseWriter, r *Request, c *state.Case, revision int) error {
	h, err := a.Service.HandoffAt(r.Context(), r.Principal, c, revision)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, h)
}

func (a *API) findCard(r *Request) (*state.Case, error) {
	c, err := a.Service.Find(r.Context(), r.Principal, r.PathValue("id"))
	if err == nil && c.Kind == state.KindStorm {
		return nil, failure(http.StatusNotFound, "is_storm", "id", "that is the id of a storm, which is at /v1/storms/"+c.ID)
	}
	return c, err
}

func (a *API) act(verb state.Verb) func(http.ResponseWriter, *Request) error {
	return func(w http.ResponseWriter, r *Request) error {
		act := state.Act{Verb: verb}
		c, err := a.perform(r, a.findCard, &act)
		if err != nil {
			return err
		}
		if verb == state.Consume || verb == state.Report { // These may be about an earlier revision.
			return a.replyCard(w, r, c, act.Revision)
		}
		return a.replyCard(w, r, c, 0)
	}
}

// perform completes an act from the request's body, and carries it out.
func (a *API) perform(r *Request, find func(*Request) (*state.Case, error), act *state.Act) (*state.Case, error) {
	body, err := readJSON[actBody](r)
	if err != nil {
		return nil, err
	}
	p, err := r.actingAs(body.By)
	if err != nil {
		return nil, err
	}
	c, err := find(r)
	if err != nil {
		return nil, err
	}
	if act.Verb == state.Resolve && c.Ask && body.unknown != "" { // An edit under a wrong key would approve the call unedited.
		key, _ := r.Settings.Config.Redactor.Text(truncate.Runes(body.unknown, maxName))
		return nil, failure(http.StatusUnprocessableEntity, "unknown_key", key, "an answer has no such key; edits and input go under values")
	}
	act.Values, act.Key, act.Result, act.Summary = body.Values, body.Key, body.Result, body.Summary
	act.Revision, act.Version, act.Takeover = body.Revision, body.Version, body.Takeover
	act.Decision, act.Note = cmp.Or(act.Decision, body.Decision), body.Note
	return a.Service.Act(r.Context(), p, c.ID, *act)
}
