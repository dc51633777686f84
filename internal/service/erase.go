package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const (
	maxReason = 1000
	// erasureBatch is how many subjects background work erases at a time.
	erasureBatch = 200
)

// Erasure is the result of erasing a card.
type Erasure struct {
	ID string `json:"id"`
	// Records is how many lost their text. It is zero if none had any left.
	Records int `json:"records"`
}

// Erase removes a card's text, and returns once it is gone from the log and from
// this replica's index. A card that still waits is closed. If the call is interrupted,
// [Service.ResumeErasures] finishes it.
func (s *Service) Erase(ctx context.Context, p access.Principal, id, reason string) (Erasure, error) {
	if _, err := s.admit(p, access.Erase); err != nil {
		return Erasure{}, err
	}
	switch reason = strings.TrimSpace(reason); {
	case reason == "":
		return Erasure{}, state.Errorf(state.Invalid, "reason_required", "say why the card is erased; the reason stays in the log",
			"укажите, почему карточка стирается; причина останется в журнале").At("reason")
	case utf8.RuneCountInString(reason) > maxReason:
		return Erasure{}, state.Errorf(state.Invalid, "reason_too_long", "a reason may have %d characters at most",
			"в причине может быть не больше %d знаков", maxReason).At("reason")
	}
	c, err := s.findErasable(ctx, p, id)
	if err != nil {
		return Erasure{}, err
	}
	reason, _ = s.settings().Redactor.Text(reason)
	records, err := s.erase(ctx, p, c.ID, reason)
	if err != nil {
		return Erasure{}, err
	}
	s.logger.Info().Str("id", c.ID).Int("records", records).Msg("erased a card")
	return Erasure{c.ID, records}, nil
}

func (s *Service) findErasable(ctx context.Context, p access.Principal, id string) (*state.Case, error) {
	if id == state.SilencesSubject {
		return &state.Case{ID: id}, nil
	}
	c, err := s.Find(ctx, p, id)
	if errors.Is(err, state.ErrNotFound) {
		// A withdrawal whose card never came is no card, but its envelope is text.
		lone, failed := s.index.Case(ctx, id)
		if failed == nil && wellFormed(id) && lone.Erasure.LastText != 0 {
			return lone, nil
		}
	}
	if err == nil && c.Kind == state.KindStorm {
		return nil, state.Errorf(state.Conflict, "storm", "this is a storm, which holds no text of its own; erase its cards",
			"это шторм, и своего текста у него нет; сотрите его карточки")
	}
	return c, err
}

// erase removes the text that any subject has now, and returns from how many records.
func (s *Service) erase(ctx context.Context, p access.Principal, subject, reason string) (int, error) {
	intent := func(c *state.Case) *state.Record { return c.Erase(p.Actor, p.Via, reason) }
	if _, err := s.eraser().Begin(ctx, subject, intent); err != nil {
		return 0, err
	}
	return s.finishErasures(ctx, subject)
}

// ResumeErasures finishes one batch of the erasures that have made no progress since a time.
func (s *Service) ResumeErasures(ctx context.Context, p access.Principal, since time.Time) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	subjects, err := s.index.UnfinishedErasures(ctx, since, erasureBatch)
	for _, subject := range subjects { // One at a time, so that a damaged card holds up no other.
		_, failure := s.finishErasures(ctx, subject)
		err = cmp.Or(err, failure)
	}
	return err
}

// finishErasures deletes the text that some subjects' intents cover, from the log and
// from this replica's index. It returns from how many records.
func (s *Service) finishErasures(ctx context.Context, subjects ...string) (int, error) {
	if err := s.erasing.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer s.erasing.Release(1)
	records, err := s.eraser().Finish(ctx, subjects...)
	if err != nil {
		return 0, err
	}
	if err := s.index.Sync(ctx); err != nil {
		return 0, err
	}
	return records, s.index.Flush(ctx)
}

func (s *Service) eraser() journal.Eraser { return journal.Eraser{Log: s.log, Latest: s.index.Latest} }

// EraseOldKeys erases the keyrings that the installation's earlier secrets open.
func (s *Service) EraseOldKeys(ctx context.Context, p access.Principal) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	for _, fingerprint := range s.keyring.Change.Retired {
		if _, err := s.erase(ctx, p, keyring.Subject(fingerprint), "the secret was replaced"); err != nil {
			return err
		}
	}
	return nil
}
