package web

import (
	"net/http"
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
	p, err := r.actingAs(body.By)
	if err != nil {
		return err
	}
	ids, err := a.Service.Redrive(r.Context(), p, body.IDs, body.To)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, Redriven{ids})
}
