package app

import (
	"context"
	"errors"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

// slackClicks is the [slack.Desk] that passes clicks to the service.
type slackClicks struct{ *App }

var errUnconfirmed = i18n.Message{
	English: "handoff could not confirm that this was stored; look at the card, and try again",
	Russian: "не удалось подтвердить, что действие сохранено; посмотрите на карточку и повторите",
}

func userOf(click slack.Act) access.Principal {
	return access.SlackUser(click.UserName, access.Click{User: click.UserID, Channel: click.Channel, Workspace: click.ForeignWorkspace})
}

func (s slackClicks) Act(ctx context.Context, click slack.Act) error {
	user, act := userOf(click), state.ParseButton(string(click.Kind))
	act.Revision, act.Version = click.Revision, click.Version
	act.Note, act.Values, act.Shortened = click.Note, click.Values, click.Shortened
	c, err := s.service.Find(ctx, user, click.ID)
	if err == nil {
		_, err = s.service.Act(ctx, user, c.ID, act)
	}
	if _, refused := errors.AsType[*state.Error](err); err == nil || refused {
		return err
	}
	s.logger.Error().Err(err).Str("id", click.ID).Msg("a click in Slack could not be stored")
	if ctx.Err() != nil {
		return ctx.Err() // Package slack has its own words for a timeout.
	}
	return errUnconfirmed
}

// HandoffFor returns the card of a click as its user may read it, if they may answer it.
func (s slackClicks) HandoffFor(ctx context.Context, click slack.Act) (*card.Handoff, error) {
	user := userOf(click)
	c, err := s.service.Find(ctx, user, click.ID)
	if err != nil {
		return nil, err
	}
	if err := s.service.Authorize(user, access.Answer, c); err != nil {
		return nil, err
	}
	return s.service.Handoff(ctx, user, c)
}

// Handoff shows nothing to a caller who is not named. Package slack uses HandoffFor.
func (slackClicks) Handoff(context.Context, string) (*card.Handoff, error) {
	return nil, state.ErrNotFound
}
