package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
)

const (
	// ackTimeout bounds all that is done before an ack, which Slack awaits for three seconds.
	ackTimeout = 2500 * time.Millisecond
	// lookupTimeout leaves most of that time for opening a modal or storing an act.
	lookupTimeout = time.Second
	// tellTimeout bounds sending a person a message after the ack.
	tellTimeout = 5 * time.Second
)

// What a person is told when their click or their form did not take effect.
var (
	errTimeout = i18n.Messagef("That was not confirmed in time. If the message does not change, try again.",
		"Не удалось вовремя подтвердить действие. Если сообщение не изменится, повторите.")
	errRevised = i18n.Messagef("The agent has revised this card. Read the latest revision, and answer that.",
		"Агент обновил карточку. Прочитайте последнюю редакцию и ответьте на неё.")
	errClosed     = i18n.Messagef("This card no longer waits for an answer.", "Эта карточка больше не ждёт ответа.")
	errErased     = i18n.Messagef("This card has been erased, and its form with it.", "Карточка стёрта вместе с формой.")
	errUnreadable = i18n.Messagef("The card could not be read just now. Try again.", "Не удалось прочитать карточку. Повторите.")
	errNotOpened  = i18n.Messagef("The form could not be opened. Press the button again.", "Не удалось открыть форму. Нажмите кнопку ещё раз.")
	errTooLarge   = i18n.Messagef("Slack cannot show all of this form. Answer on the card's page, or with handoff resolve.",
		"Slack не может показать эту форму целиком. Ответьте на странице карточки или командой handoff resolve.")
)

// interaction is the little that we read of a click or a submission. The library's
// type also decodes the whole message, and fails on a block that it does not know.
type interaction struct {
	Type      string `json:"type"`
	TriggerID string `json:"trigger_id"`
	User      struct {
		ID           string `json:"id"`
		Username     string `json:"username"`
		Name         string `json:"name"`
		TeamID       string `json:"team_id"`
		EnterpriseID string `json:"enterprise_id"`
	} `json:"user"`
	Team struct {
		ID           string `json:"id"`
		EnterpriseID string `json:"enterprise_id"`
	} `json:"team"`
	Enterprise struct {
		ID string `json:"id"`
	} `json:"enterprise"`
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

func (in *interaction) act(kind ActKind, o origin) Act {
	act := Act{
		Kind: kind, ID: o.id, Values: o.values, Shortened: o.shortened,
		UserID: in.User.ID, UserName: cmp.Or(in.User.Username, in.User.Name), ForeignWorkspace: o.workspace, Channel: o.channel,
	}
	if kind == ActStormClaim || kind == ActStormContinue {
		act.Version = o.version
	} else {
		act.Revision = int(o.version)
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
// once the act is stored, with a body only for a modal that has errors to show.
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
	beforeAck, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()

	isOurModal := in.View.CallbackID == noteModal || in.View.CallbackID == formModal
	switch {
	case in.Type == string(slackgo.InteractionTypeBlockActions) && len(in.Actions) > 0:
		channel := cmp.Or(in.Container.ChannelID, in.Channel.ID)
		language, err := r.click(beforeAck, &in, channel)
		ack(nil)
		if err != nil {
			r.tell(ctx, channel, in.User.ID, explain(language, err))
		}
	case in.Type == string(slackgo.InteractionTypeViewSubmission) && isOurModal:
		act, language, faults := r.submit(beforeAck, &in)
		if len(faults) > 0 {
			body, err := json.Marshal(slackgo.NewErrorsViewSubmissionResponse(faults))
			if err == nil {
				ack(body)
			}
			return err
		}
		ack(nil)
		r.tellOfMaskedSecret(ctx, act, language)
	default:
		ack(nil)
	}
	return nil
}

// click stores a button's act or opens its modal. It returns the message's language
// with any error.
func (r receiver) click(ctx context.Context, in *interaction, channel string) (i18n.Language, error) {
	action := in.Actions[0]
	kind, isChoice := ActKind(action.ID), strings.HasPrefix(action.ID, actionChoice)
	switch kind {
	case ActClaim, ActTakeover, ActRelease, ActContinue, ActDone, ActReject, ActStormClaim, ActStormContinue, actionNote, actionEdit:
	default:
		if !isChoice {
			return "", nil
		}
	}
	t, err := parseTarget(action.Value)
	if err != nil {
		return "", err
	}
	o := origin{channel: channel, workspace: r.foreignWorkspace(ctx, in), target: t}
	switch {
	case isChoice:
		err = r.store(ctx, in.act(ActContinue, o))
	case kind == actionEdit, kind == ActContinue && t.needsForm:
		err = r.openForm(ctx, in, o)
	case kind == actionNote, kind == ActContinue && t.needsNote:
		err = r.openNote(ctx, in, o)
	default:
		err = r.store(ctx, in.act(kind, o))
	}
	return t.language, err
}

func (r receiver) openForm(ctx context.Context, in *interaction, o origin) error {
	h, err := r.waitingAsk(ctx, in.act(ActContinue, o))
	if err != nil {
		return err
	}
	modal, whole := newFormModal(o, h)
	if !whole {
		return errTooLarge
	}
	return r.open(ctx, in.TriggerID, modal)
}

func (r receiver) openNote(ctx context.Context, in *interaction, o origin) error {
	h, err := r.waitingCard(ctx, in.act(ActContinue, o))
	// With no call to show, the modal can do without the card: the desk checks again on submission.
	if err != nil && (o.ask || !errors.Is(err, errUnreadable)) {
		return err
	}
	return r.open(ctx, in.TriggerID, newNoteModal(o, h))
}

func (r receiver) open(ctx context.Context, trigger string, modal slackgo.ModalViewRequest) error {
	_, err := r.client.api.OpenViewContext(ctx, trigger, modal)
	if err == nil {
		return nil
	}
	failure := classify("views.open", err)
	r.log.Warn().Err(failure).Msg("could not open the answer form")
	if code := codeOf(failure); code == "view_too_large" || code == "invalid_arguments" {
		return errTooLarge
	}
	return errNotOpened
}

// lookup returns the card of an act, as its user may see it.
func (r receiver) lookup(ctx context.Context, act Act) (*card.Handoff, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if desk, ok := r.desk.(personalDesk); ok {
		return desk.HandoffFor(ctx, act)
	}
	return r.desk.Handoff(ctx, act.ID)
}

// waitingCard returns the card of an act if it still waits on the revision that the
// person saw, and they may answer it. That is better learnt before typing.
func (r receiver) waitingCard(ctx context.Context, act Act) (*card.Handoff, error) {
	h, err := r.lookup(ctx, act)
	switch _, refused := errors.AsType[*state.Error](err); {
	case refused:
		return nil, err
	case err != nil || h == nil:
		return nil, errUnreadable
	case h.Revision != act.Revision:
		return nil, errRevised
	case h.State.Closed():
		return nil, errClosed
	}
	return h, nil
}

// waitingAsk is like waitingCard for a card whose ask is needed.
func (r receiver) waitingAsk(ctx context.Context, act Act) (*card.Handoff, error) {
	h, err := r.waitingCard(ctx, act)
	if err == nil && !hasAsk(h) {
		return nil, errErased
	}
	return h, err
}

func (r receiver) store(ctx context.Context, act Act) error {
	err := r.desk.Act(ctx, act)
	r.log.Debug().Str("act", string(act.Kind)).Str("id", act.ID).Str("user", act.UserID).Bool("stored", err == nil).Msg("Slack interaction")
	if errors.Is(err, context.DeadlineExceeded) {
		return errTimeout
	}
	return err
}

// tellOfMaskedSecret tells whoever gave an answer if the agent will not get all of its note.
func (r receiver) tellOfMaskedSecret(ctx context.Context, act Act, language i18n.Language) {
	if act.Note == "" || act.Kind == ActContinue { // A continue with a secret is refused.
		return
	}
	h, err := r.lookup(ctx, act)
	if err != nil || h == nil {
		return // The card's message says it too.
	}
	answers := h.Earlier
	if h.Answer != nil {
		answers = append([]card.Answer{*h.Answer}, answers...)
	}
	if slices.ContainsFunc(answers, func(a card.Answer) bool { return a.Revision == act.Revision && a.SecretMasked }) {
		r.tell(ctx, act.Channel, act.UserID, language.Say(
			"Your answer is stored. Its note held a secret, which was masked, so the agent does not get it.",
			"Ответ сохранён. В комментарии был секрет: он скрыт, и агент его не получит."))
	}
}

// explain words an error as a sentence for a person.
func explain(language i18n.Language, err error) string {
	text := []rune(cmp.Or(truncate.Runes(view.Sanitize(language.Explain(err)), 500), "refused"))
	return strings.ToUpper(string(text[:1])) + string(text[1:])
}

// tell shows a text to one person in a channel.
func (r receiver) tell(ctx context.Context, channel, user, text string) {
	ctx, cancel := context.WithTimeout(ctx, tellTimeout)
	defer cancel()
	_, err := r.client.api.PostEphemeralContext(ctx, channel, user,
		slackgo.MsgOptionText(withPings("", view.Caution.Sign()+text), false), slackgo.MsgOptionParse(false))
	if err != nil {
		r.log.Warn().Err(classify("chat.postEphemeral", err)).Str("user", user).Msg("could not tell a person what became of their click")
	}
}
