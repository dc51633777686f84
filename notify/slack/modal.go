package slack

import (
	"context"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
)

const (
	modalID = "handoff_answer"
	// The fields of the modal. Each is both a block id and an action id.
	fieldDecision = "decision"
	fieldNote     = "note"

	// lookupTimeout leaves most of a trigger's three seconds for opening the modal.
	lookupTimeout = 500 * time.Millisecond
)

// submission is a modal as it was filled in.
type submission struct {
	CallbackID string `json:"callback_id"`
	// Metadata is the channel and the target, since a submission names no message.
	Metadata string `json:"private_metadata"`
	State    struct {
		Values map[string]map[string]struct {
			Value    string `json:"value"`
			Selected struct {
				Value string `json:"value"`
			} `json:"selected_option"`
		} `json:"values"`
	} `json:"state"`
}

// openModal asks for an answer with a note, unless the card is known to have moved
// on, which is better learnt before typing. It returns what to tell the person.
func (r receiver) openModal(ctx context.Context, trigger string, t target, channel string) (refusal string) {
	ctx, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()
	lookup, cancelLookup := context.WithTimeout(ctx, lookupTimeout)
	defer cancelLookup()

	say := t.language.Say
	var shown *card.Card
	// The modal does without the card if need be: the desk checks again on submission.
	if h, err := r.desk.Handoff(lookup, t.id); err == nil && h != nil {
		switch {
		case uint64(h.Revision) != t.version:
			return say("The agent has revised this card. Read the latest revision, and answer that.",
				"Агент обновил карточку. Прочитайте последнюю редакцию и ответьте на неё.")
		case h.State.Closed():
			return say("This card no longer waits for an answer.", "Эта карточка больше не ждёт ответа.")
		}
		shown = h.Card
	}
	if _, err := r.client.api.OpenViewContext(ctx, trigger, modal(t, channel, shown)); err != nil {
		r.log.Warn().Err(classify("views.open", err)).Str("id", t.id).Msg("could not open the answer form")
		return say("The form could not be opened. Press the button again.", "Не удалось открыть форму. Нажмите кнопку ещё раз.")
	}
	return ""
}

func modal(t target, channel string, c *card.Card) slackgo.ModalViewRequest {
	say := t.language.Say
	var blocks []slackgo.Block
	if c != nil {
		about := view.Section{}
		for _, field := range [][2]string{{say("Goal: ", "Цель: "), c.Goal}, {say("Why it stopped: ", "Причина остановки: "), c.Reason.Summary}} {
			if text := truncate.Runes(view.Sanitize(field[1]), 600); text != "" {
				about.Lines = append(about.Lines, view.Line{Spans: []view.Span{{Kind: view.Label, Text: field[0]}, {Kind: view.Quote, Text: text}}})
			}
		}
		if len(about.Lines) > 0 {
			blocks = append(blocks, richText(view.View{}, []view.Section{about}))
		}
	}

	option := func(kind ActKind, text string) *slackgo.OptionBlockObject {
		return slackgo.NewOptionBlockObject(string(kind), plainText(text), nil)
	}
	decision := slackgo.NewRadioButtonsBlockElement(fieldDecision,
		option(ActContinue, say("Continue: the agent goes on", "Продолжить: агент работает дальше")),
		option(ActDone, say("Done: I finished the job", "Готово: задача завершена мной")),
		option(ActReject, say("Reject: the agent must stop", "Отклонить: агент остановится")))
	label := say("Note for the agent", "Комментарий для агента")
	// Otherwise nothing is chosen beforehand, so that nobody approves by default.
	if t.needsNote {
		decision.InitialOption, label = decision.Options[0], say("What the agent asked for", "Данные, которые запросил агент")
	}
	text := slackgo.NewPlainTextInputBlockElement(nil, fieldNote).WithMultiline(true).WithMaxLength(3000)
	hint := say("No passwords or tokens: say where the agent can find them.", "Без паролей и токенов: укажите, где агент может их найти.")
	blocks = append(blocks,
		slackgo.NewInputBlock(fieldDecision, plainText(say("Decision", "Решение")), nil, decision),
		slackgo.NewInputBlock(fieldNote, plainText(label), plainText(hint), text).WithOptional(true))

	return slackgo.ModalViewRequest{
		Type:            slackgo.VTModal,
		CallbackID:      modalID,
		PrivateMetadata: channel + " " + t.String(),
		Title:           plainText(say("Answer the agent", "Ответ агенту")),
		Submit:          plainText(say("Send", "Отправить")),
		Close:           plainText(say("Cancel", "Отмена")),
		Blocks:          slackgo.Blocks{BlockSet: blocks},
	}
}

// submit returns what to show in the modal, which closes if that is nothing.
func (r receiver) submit(ctx context.Context, in *interaction) (refusal string) {
	channel, value, _ := strings.Cut(in.View.Metadata, " ")
	t, err := parseTarget(value)
	if err != nil {
		return sentence(err.Error())
	}
	values := in.View.State.Values
	act := in.act(ActKind(values[fieldDecision][fieldDecision].Selected.Value), t, channel)
	act.Note = strings.TrimSpace(values[fieldNote][fieldNote].Value)
	switch {
	case act.Kind != ActContinue && act.Kind != ActDone && act.Kind != ActReject:
		return t.language.Say("Choose a decision.", "Выберите решение.")
	case act.Kind == ActContinue && t.needsNote && act.Note == "":
		return t.language.Say("The agent cannot continue without what it asked for.", "Без этих данных агент не сможет продолжить.")
	}
	return r.store(ctx, act, t.language)
}
