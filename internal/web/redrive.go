package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

// Redrive is the body of POST /v1/redrive.
type Redrive struct {
	By string `json:"by,omitzero"`
	// IDs name cards or storms. With none, all that are undelivered are meant.
	IDs []string `json:"ids,omitempty"`
	// To names destinations to send them to as well.
	To []string `json:"to,omitempty"`
}

// Redriven is its reply.
type Redriven struct {
	IDs []string `json:"ids"`
}

func (a *API) redrive(w http.ResponseWriter, r *Request) error {
	body, err := readJSON[Redrive](r)
	if err != nil {
		return err
	}
	known := r.Settings.Config.DestinationNames()
	for i, name := range body.To {
		if !slices.Contains(known, name) {
			return failure(http.StatusUnprocessableEntity, "unknown_destination", fmt.Sprintf("to[%d]", i), "the destinations are "+strings.Join(known, ", "))
		}
	}
	cases, err := a.Desk.Undelivered(r.Context(), body.IDs)
	if err != nil {
		return err
	}
	slices.Sort(body.To)
	done := Redriven{IDs: []string{}}
	for _, c := range cases {
		var after *journal.Case
		if after, err = a.Desk.Redrive(r.Context(), desk.Request{ID: c.ID, Actor: r.actor(body.By)}, slices.Compact(slices.Clone(body.To))); err != nil {
			return err
		}
		if after.Redriven > c.Redriven {
			done.IDs = append(done.IDs, c.ID)
		}
	}
	return reply(w, http.StatusOK, done)
}
