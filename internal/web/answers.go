package web

import (
	"net/http"
	"strconv"

	"github.com/handoff-pipeline/handoff/card"
)

// Feed is a reply to GET /v1/answers.
type Feed struct {
	Answers []*card.Handoff `json:"answers"`
	// Next is the cursor to go on from. It is never empty.
	Next string `json:"next"`
}

func (a *API) feed(w http.ResponseWriter, r *Request) error {
	cursor, err := number(r, "cursor", 0)
	if err != nil {
		return badRequest("cursor", "cursor must be the next of an earlier reply")
	}
	agent, err := r.actingAs(r.URL.Query().Get("agent"))
	if err != nil {
		return err
	}
	until, stop, err := a.waitParam(r)
	if err != nil {
		return err
	}
	defer stop()
	cases, err := a.Service.Closed(r.Context(), agent, cursor, defaultLimit, until)
	if err != nil {
		return err
	}
	if err := a.authenticate(w, r); err != nil {
		return err
	}
	if len(cases) > 0 {
		cursor = cases[len(cases)-1].Closed
	}
	return replyPage(w, r, "answers", cases, strconv.FormatUint(cursor, 10), a.Service.Handoff)
}
