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

func (s slackClicks) Act(ctx context.Context, click slack.Act) error {
	user := access.SlackUser(click.UserName, access.Click{User: click.UserID, Channel: click.Channel})
	act := state.ParseButton(string(click.Kind))
	act.Revision, act.Version, act.Note = click.Revision, click.Version, click.Note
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

func (s slackClicks) Handoff(ctx context.Context, id string) (*card.Handoff, error) {
	c, err := s.service.Find(ctx, access.System, id)
	if err != nil {
		return nil, err
	}
	return s.service.Handoff(ctx, access.System, c)
}
