package service

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	minSearchText, maxSearchText = 3, 1000
	// searchPage is how many records one call reads.
	searchPage = 10_000
)

// LogSearch is what a search found in one stretch of the log.
type LogSearch struct {
	Matches []LogMatch `json:"matches"`
	// Next is the sequence to go on from, or zero at the end. Tail is the log's last.
	Next uint64 `json:"next"`
	Tail uint64 `json:"tail"`
	// Masked tells that masking changes the text, so cards do not hold it as it was given.
	Masked bool `json:"masked,omitzero"`
}

// LogMatch is a card, a refusal or a withdrawal without a card that holds the text. All
// silences are one match, whose id is [state.SilencesSubject].
type LogMatch struct {
	ID    string     `json:"id"`
	State card.State `json:"state,omitzero"`
	Agent string     `json:"agent"`
	// Title is the start of its latest goal, and At the time of its first record that matches.
	Title string    `json:"title,omitzero"`
	At    time.Time `json:"at"`
	// Records is how many of its records match.
	Records int `json:"records"`
}

// SearchLog looks for a text in all that an erasure would remove, from a sequence on.
// That includes what people typed for an agent, so it takes the right to erase. The
// text is neither stored nor logged.
func (s *Service) SearchLog(ctx context.Context, p access.Principal, text string, from uint64) (*LogSearch, error) {
	if _, err := s.admit(p, access.Erase); err != nil {
		return nil, err
	}
	text = strings.TrimSpace(text)
	if n := utf8.RuneCountInString(text); n < minSearchText || n > maxSearchText {
		return nil, state.Errorf(state.Invalid, "bad_text", "the text to look for must have %d to %d characters",
			"в искомом тексте должно быть от %d до %d знаков", minSearchText, maxSearchText).At("text")
	}
	tail, err := s.log.Tail(ctx)
	if err != nil {
		return nil, err
	}
	masked, _ := s.settings().Redactor.Text(text)
	found := &LogSearch{Matches: []LogMatch{}, Tail: tail, Masked: masked != text}
	if from > tail {
		return found, nil
	}
	page := journal.Range{From: from, To: from + searchPage, HeadsOnly: true}
	if page.To < tail {
		found.Next = page.To + 1
	}
	matcher, places := audit.NewMatcher(text), map[string]int{}
	err = s.log.Scan(ctx, page, func(r *state.Record) error {
		if matches, err := s.holds(ctx, r, matcher); !matches {
			return err
		}
		if _, known := places[r.Subject]; !known {
			places[r.Subject] = len(found.Matches)
			found.Matches = append(found.Matches, LogMatch{ID: r.Subject, Agent: r.Agent, At: r.Time})
		}
		found.Matches[places[r.Subject]].Records++
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, match := range found.Matches {
		c, err := s.index.Case(ctx, match.ID)
		if err != nil {
			return nil, err
		}
		found.Matches[i].State, found.Matches[i].Title = c.State, c.Summary.Title
	}
	return found, nil
}

func (s *Service) holds(ctx context.Context, r *state.Record, matcher audit.Matcher) (bool, error) {
	housekeeping := strings.HasPrefix(r.Subject, "_") && r.Subject != state.SilencesSubject
	if housekeeping || !r.HasBody() || !r.HasText() {
		return false, nil
	}
	if matcher.InData(r.RawBody()) {
		return true, nil
	}
	if r.Decision == "" || r.Data().Sealed == nil {
		return false, nil
	}
	plain, err := s.unseal(ctx, r.Subject, r.Seq)
	if _, unreadable := errors.AsType[*state.Error](err); unreadable { // It has just been erased, or its key is lost.
		return false, nil
	} else if err != nil {
		return false, err
	}
	data, err := json.Marshal(plain)
	return err == nil && matcher.InData(data), err
}
