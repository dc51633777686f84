package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/service"
)

// Erasure is the body of a request to erase a card.
type Erasure struct {
	By     string `json:"by,omitzero"`
	Reason string `json:"reason"`
}

// LogSearch is the body of a request to search the log, which keeps the text out of URLs.
type LogSearch struct {
	Text string `json:"text"`
	From uint64 `json:"from,omitzero"`
}

// AuditRoutes lists the operations on the log as a whole. seal signs it as it is now.
func (a *API) AuditRoutes(seal func(context.Context) (audit.Seal, error)) []Route {
	return []Route{
		{"GET /v1/log", access.Audit, a.streamLog},
		{"GET /v1/log/checkpoint", access.Audit, func(w http.ResponseWriter, r *Request) error {
			s, err := seal(r.Context())
			if err != nil {
				return err
			}
			return reply(w, http.StatusOK, s)
		}},
		{"POST /v1/log/search", access.Erase, a.searchLog},
		{"POST /v1/handoffs/{id}/erase", access.Erase, a.erase},
		{"GET /v1/stats", access.Oversee, a.stats},
	}
}

func (a *API) searchLog(w http.ResponseWriter, r *Request) error {
	body, err := readJSON[LogSearch](r)
	if err != nil {
		return err
	}
	found, err := a.Service.SearchLog(r.Context(), r.Principal, body.Text, body.From)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, found)
}

func (a *API) erase(w http.ResponseWriter, r *Request) error {
	body, err := readJSON[Erasure](r)
	if err != nil {
		return err
	}
	p, err := r.actingAs(body.By)
	if err != nil {
		return err
	}
	erasure, err := a.Service.Erase(r.Context(), p, r.PathValue("id"), body.Reason)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, erasure)
}

func (a *API) stats(w http.ResponseWriter, r *Request) error {
	params, now := r.URL.Query(), time.Now()
	since, err := audit.ParseTime(params.Get("since"), now)
	if err != nil {
		return badRequest("since", "since "+err.Error())
	}
	until, err := audit.ParseTime(params.Get("until"), now)
	if err != nil {
		return badRequest("until", "until "+err.Error())
	}
	var bucket time.Duration
	if text := params.Get("bucket"); text != "" {
		if bucket, err = audit.ParseSpan(text); err != nil {
			return badRequest("bucket", "bucket "+err.Error())
		}
	}
	stats, err := a.Service.Stats(r.Context(), r.Principal, since, until, bucket)
	if errors.Is(err, service.ErrPeriod) {
		return badRequest("", err.Error())
	} else if err != nil {
		return err
	}
	return reply(w, http.StatusOK, stats)
}
