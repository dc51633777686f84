package service

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const maxReason = 1000

// Erasure is the result of erasing a card.
type Erasure struct {
	ID string `json:"id"`
	// Records is how many lost their text. It is zero if none had any left.
	Records int `json:"records"`
}

// Erase removes a card's text, and returns once it is gone from the log and from
// this replica's index. A second call finishes whatever the first did not, as a
// timer would.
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
	records, err := s.log.Erase(ctx, c.ID, p.Actor, p.Via, reason)
	if err == nil {
		err = s.Scrub(ctx, access.System, c.ID)
	}
	if err != nil {
		return Erasure{}, err
	}
	s.logger.Info().Str("id", c.ID).Int("records", records).Msg("erased a card")
	return Erasure{c.ID, records}, nil
}

func (s *Service) findErasable(ctx context.Context, p access.Principal, id string) (*state.Case, error) {
	c, err := s.Find(ctx, p, id)
	if errors.Is(err, state.ErrNotFound) {
		// A withdrawal whose card never came is no card, but its envelope is text.
		if lone, failed := s.index.Case(ctx, id); failed == nil && lone.Early != nil {
			return lone, nil
		}
	}
	if err == nil && c.Kind == state.KindStorm {
		return nil, state.Errorf(state.Conflict, "storm", "this is a storm, which holds no text of its own; erase its cards",
			"это шторм, и своего текста у него нет; сотрите его карточки")
	}
	return c, err
}

// Scrub deletes the originals of a case's erased records from the log, and their
// text from this replica's index. It is safe to repeat.
func (s *Service) Scrub(ctx context.Context, p access.Principal, id string) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	c, err := s.index.Latest(ctx, id)
	if err != nil {
		return err
	}
	if err := s.log.Scrub(ctx, c); err != nil {
		return err
	}
	if _, err := s.index.Latest(ctx, id); err != nil {
		return err
	}
	return s.index.Flush(ctx)
}

// EraseOldKeys erases the keyrings that the installation's earlier secrets open.
func (s *Service) EraseOldKeys(ctx context.Context, p access.Principal) error {
	if err := p.Check(access.Maintain); err != nil {
		return err
	}
	for _, fingerprint := range s.keyring.Change.Retired {
		subject := keyring.Subject(fingerprint)
		if _, err := s.log.Erase(ctx, subject, p.Actor, p.Via, "the secret was replaced"); err != nil {
			return err
		}
		if err := s.Scrub(ctx, p, subject); err != nil {
			return err
		}
	}
	return nil
}
