package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"
	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
)

const (
	// actTimeout leaves time for the ack to reach Slack within its three seconds.
	actTimeout = 2500 * time.Millisecond
	// tellTimeout bounds telling a person that their act was refused.
	tellTimeout = 5 * time.Second
)

// interaction is the little that we read of a click or a submission. The library's
// type also decodes the whole message, and fails on a block that it does not know.
type interaction struct {
	Type      string `json:"type"`
	TriggerID string `json:"trigger_id"`
	User      struct {
		ID       string `json:"id"`
		Username string `json:"username"`
		Name     string `json:"name"`
	} `json:"user"`
	Channel struct {
		ID string `json:"id"`
	} `json:"channel"`
	Container struct {
		ChannelID string `json:"channel_id"`
	} `json:"container"`
	Actions []struct {
		ID    string `json:"action_id"`
		Value string `json:"value"`
	} `json:"actions"`
	View submission `json:"view"`
}

func (in *interaction) act(kind ActKind, t target, channel string) Act {
	act := Act{Kind: kind, ID: t.id, UserID: in.User.ID, UserName: cmp.Or(in.User.Username, in.User.Name), Channel: channel}
	if kind == ActStormClaim || kind == ActStormContinue {
		act.Version = t.version
	} else {
		act.Revision = int(t.version)
	}
	return act
}

// receiver turns interactions into acts, whichever way they arrive.
type receiver struct {
	client *Client
	desk   Desk
	log    zerolog.Logger
}

// receive carries out an interaction that is known to come from Slack. It calls ack
// once the act is stored, with a body only for a modal that has an error to show.
// It returns an error, without having called ack, if the payload cannot be read.
func (r receiver) receive(ctx context.Context, payload []byte, ack func(body json.RawMessage)) error {
	var in interaction
	if err := json.Unmarshal(payload, &in); err != nil {
		return errors.New("the payload is not an interaction in JSON")
	}
	if in.User.ID == "" {
		return errors.New("the payload names no user")
	}
	// A person's decision stands even if Slack has stopped waiting for the ack.
	ctx = context.WithoutCancel(ctx)
	switch {
	case in.Type == string(slackgo.InteractionTypeBlockActions) && len(in.Actions) > 0:
		channel := cmp.Or(in.Container.ChannelID, in.Channel.ID)
		refusal := r.click(ctx, &in, channel)
		ack(nil)
		if refusal != "" {
			r.tell(ctx, channel, in.User.ID, refusal)
		}
	case in.Type == string(slackgo.InteractionTypeViewSubmission) && in.View.CallbackID == modalID:
		var body []byte
		if refusal := r.submit(ctx, &in); refusal != "" {
			var err error
			if body, err = json.Marshal(slackgo.NewErrorsViewSubmissionResponse(map[string]string{fieldNote: refusal})); err != nil {
				return err
			}
		}
		ack(body)
	default:
		ack(nil)
	}
	return nil
}

// click returns what to tell the person, which is nothing if all went well.
func (r receiver) click(ctx context.Context, in *interaction, channel string) (refusal string) {
	kind := ActKind(in.Actions[0].ID)
	switch kind {
	case ActClaim, ActTakeover, ActRelease, ActContinue, ActDone, ActReject, ActStormClaim, ActStormContinue, actionNote:
	default:
		return ""
	}
	t, err := parseTarget(in.Actions[0].Value)
	switch {
	case err != nil:
		return sentence(err.Error())
	case kind == actionNote || kind == ActContinue && t.needsNote:
		return r.openModal(ctx, in.TriggerID, t, channel)
	}
	return r.store(ctx, in.act(kind, t, channel), t.language)
}

// store returns why an act was not stored, or nothing.
func (r receiver) store(ctx context.Context, act Act, language i18n.Language) (refusal string) {
	ctx, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()
	err := r.desk.Act(ctx, act)
	r.log.Debug().Str("act", string(act.Kind)).Str("id", act.ID).Str("user", act.UserID).Bool("stored", err == nil).Msg("Slack interaction")
	switch {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return language.Say(
			"That was not confirmed in time. If the message does not change, try again.",
			"Не удалось вовремя подтвердить действие. Если сообщение не изменится, повторите.")
	}
	return sentence(language.Explain(err))
}

// sentence words an error for a person.
func sentence(cause string) string {
	text := []rune(cmp.Or(truncate.Runes(view.Sanitize(cause), 500), "refused"))
	return strings.ToUpper(string(text[:1])) + string(text[1:])
}

// tell shows a text to one person in a channel.
func (r receiver) tell(ctx context.Context, channel, user, text string) {
	ctx, cancel := context.WithTimeout(ctx, tellTimeout)
	defer cancel()
	_, err := r.client.api.PostEphemeralContext(ctx, channel, user,
		slackgo.MsgOptionText(withPings("", view.Caution.Sign()+text), false), slackgo.MsgOptionParse(false))
	if err != nil {
		r.log.Warn().Err(classify("chat.postEphemeral", err)).Str("user", user).Msg("could not tell a person why their click was refused")
	}
}
