package app

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

// slackDesk takes the clicks of Slack users to the desk.
type slackDesk struct{ *App }

func (s slackDesk) Act(ctx context.Context, act slack.Act) error {
	c, err := s.desk.Find(ctx, act.ID, "")
	if err == nil && !mayAnswer(s.settings.Load().Config, c, act) {
		return errors.New("you are not among those who may answer cards in this channel")
	}
	if err == nil {
		q := desk.Request{ID: c.ID, Actor: desk.SlackActor(act.UserID, act.UserName), Revision: act.Revision, Version: act.Version, Note: act.Note}
		switch act.Kind {
		case slack.ActClaim, slack.ActTakeover, slack.ActStormClaim:
			q.Takeover = act.Kind == slack.ActTakeover
			_, err = s.desk.Claim(ctx, q)
		case slack.ActRelease:
			_, err = s.desk.Release(ctx, q)
		case slack.ActStormContinue:
			_, err = s.desk.ContinueStorm(ctx, q)
		default:
			q.Decision = card.Decision(act.Kind)
			_, err = s.desk.Resolve(ctx, q)
		}
	}
	if _, refused := errors.AsType[*desk.Refusal](err); err != nil && !refused {
		s.logger.Error().Err(err).Str("id", act.ID).Msg("a click in Slack could not be stored")
		return errors.New("handoff could not confirm that this was stored; look at the card, and try again")
	}
	return err
}

func (s slackDesk) Handoff(ctx context.Context, id string) (*card.Handoff, error) {
	c, err := s.desk.Find(ctx, id, "")
	if err != nil {
		return nil, err
	}
	return s.index.Handoff(ctx, c)
}

// mayAnswer asks the destinations that put the case in the channel of the click.
// A message whose receipt is not in yet goes by all that post to that channel.
func mayAnswer(conf *config.Config, c *journal.Case, act slack.Act) bool {
	var posted, configured []config.Destination
	for name, d := range conf.Destinations {
		if slices.ContainsFunc(c.Messages, func(m journal.Message) bool { return m.To == name && m.Ref.Channel == act.Channel }) {
			posted = append(posted, d)
		} else if d.Slack != "" && d.Slack == act.Channel {
			configured = append(configured, d)
		}
	}
	admits := func(d config.Destination) bool {
		return len(d.Responders) == 0 || slices.Contains(d.Responders, act.UserID)
	}
	if len(posted) > 0 {
		return slices.ContainsFunc(posted, admits)
	}
	return len(configured) > 0 && !slices.ContainsFunc(configured, func(d config.Destination) bool { return !admits(d) })
}
