package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

const maxReason = 1000

// Erasure is the body of a request to erase a card.
type Erasure struct {
	By     string `json:"by,omitzero"`
	Reason string `json:"reason"`
}

// Erased is the reply to an [Erasure].
type Erased struct {
	ID string `json:"id"`
	// Records is how many lost their text. It is zero if none had any left.
	Records int `json:"records"`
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
		{"POST /v1/handoffs/{id}/erase", access.Erase, a.erase},
		{"GET /v1/stats", access.Oversee, a.stats},
	}
}

func (a *API) erase(w http.ResponseWriter, r *Request) error {
	body, err := readJSON[Erasure](r)
	if err != nil {
		return err
	}
	reason := strings.TrimSpace(body.Reason)
	switch {
	case len(body.By) > maxActor:
		return badRequest("by", "by is too long for a name")
	case reason == "":
		return failure(http.StatusUnprocessableEntity, "reason_required", "reason", "say why the card is erased; the reason stays in the log")
	case utf8.RuneCountInString(reason) > maxReason:
		return failure(http.StatusUnprocessableEntity, "reason_too_long", "reason", fmt.Sprintf("a reason may have %d characters at most", maxReason))
	}
	c, err := a.findErasable(r)
	if err != nil {
		return err
	}
	reason, _ = r.Settings.Config.Redactor.Text(reason)
	actor := r.actor(body.By)
	records, err := audit.Erase(r.Context(), a.Log, a.Index, c.ID, actor.Name, actor.Via, reason)
	if err != nil {
		return err
	}
	a.Logger.Info().Str("id", c.ID).Int("records", records).Msg("erased a card")
	return reply(w, http.StatusOK, Erased{c.ID, records})
}

func (a *API) findErasable(r *Request) (*journal.Case, error) {
	c, err := a.Desk.Find(r.Context(), r.PathValue("id"), "")
	if err == nil && c.Kind == journal.KindStorm {
		return nil, failure(http.StatusConflict, "storm", "", "this is a storm, which holds no text of its own; erase its cards")
	} else if err == nil {
		return c, nil
	}
	// A withdrawal whose card never came is no card, but its envelope is text.
	if lone, failed := a.Index.Case(r.Context(), r.PathValue("id")); failed == nil && lone.Early != nil {
		return lone, nil
	}
	return nil, err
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
	if err := a.Index.Sync(r.Context()); err != nil {
		return err
	}
	stats, err := a.Index.Stats(r.Context(), since, until, bucket)
	if errors.Is(err, index.ErrPeriod) {
		return badRequest("", err.Error())
	} else if err != nil {
		return err
	}
	return reply(w, http.StatusOK, stats)
}
