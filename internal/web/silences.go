package web

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/match"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// NewSilence is the body of POST /v1/silences.
type NewSilence struct {
	By string `json:"by,omitzero"`
	// Match is a [match.Conditions].
	Match  json.RawMessage `json:"match"`
	For    string          `json:"for"`
	Reason string          `json:"reason,omitzero"`
}

// Silences is the reply to GET /v1/silences.
type Silences struct {
	Silences []state.Silence `json:"silences"`
}

func (a *API) listSilences(w http.ResponseWriter, r *Request) error {
	silences, err := a.Service.Silences(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, Silences{append([]state.Silence{}, silences...)})
}

func (a *API) beginSilence(w http.ResponseWriter, r *Request) error {
	body, err := readJSON[NewSilence](r)
	if err != nil {
		return err
	}
	p, err := r.actingAs(body.By)
	if err != nil {
		return err
	}
	conditions, err := readMatch(body.Match)
	if err != nil {
		return err
	}
	length, _ := config.ParseDuration(body.For) // The service refuses zero, and says what it takes.
	silence, err := a.Service.Silence(r.Context(), p, conditions, length, body.Reason)
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, silence)
}

func (a *API) endSilence(w http.ResponseWriter, r *Request) error {
	p, err := r.actingAs(r.URL.Query().Get("by"))
	if err != nil {
		return err
	}
	silence, err := a.Service.EndSilence(r.Context(), p, r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, silence)
}

// readMatch takes conditions as a route writes them. It refuses a key that it does not
// know, and one that is empty, since ignoring either would silence more than was meant.
func readMatch(text json.RawMessage) (match.Conditions, error) {
	var m struct {
		Reason, Agent patterns
		Labels        map[string]string
		Changed       json.RawMessage
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if len(text) > 0 && decoder.Decode(&m) != nil {
		return match.Conditions{}, failure(http.StatusUnprocessableEntity, "bad_match", "match",
			"match takes only reason and agent, each with one pattern or more; labels, with a pattern for each; and changed")
	}
	return match.Conditions{Reason: m.Reason, Agent: m.Agent, Labels: m.Labels, Changed: string(bytes.Trim(m.Changed, `"`))}, nil
}

// patterns is a list that is not empty, or one pattern alone.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*[]string)(p)) == nil && len(*p) > 0 {
		return nil
	}
	*p = patterns{""}
	return json.Unmarshal(text, &(*p)[0])
}
