package slack

import (
	"cmp"
	"slices"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// The callback ids of the two modals.
const (
	// noteModal takes a decision and a note.
	noteModal = "handoff_answer"
	// formModal takes the values of an ask's fields and a note, and continues with them.
	formModal = "handoff_form"
)

// The inputs that are not an ask's fields. Each name is both a block id and an action id.
const (
	inputDecision = "decision"
	inputNote     = "note"
)

// origin is the click that opened a modal. It travels as the modal's private metadata,
// since a submission names no message.
type origin struct {
	channel string
	// workspace is as [Act.ForeignWorkspace].
	workspace string
	target
}

func (o origin) String() string { return o.channel + ":" + o.workspace + " " + o.target.String() }

func parseOrigin(metadata string) (o origin, err error) {
	place, value, _ := strings.Cut(metadata, " ")
	o.channel, o.workspace, _ = strings.Cut(place, ":")
	o.target, err = parseTarget(value)
	return o, err
}

// mayContinueWithNote reports whether the note modal offers to continue.
func (t target) mayContinueWithNote() bool { return !t.callOmitted && !t.needsForm }

// newNoteModal does without the card if h is nil, which it may be only if there is no ask.
func newNoteModal(o origin, h *card.Handoff) slackgo.ModalViewRequest {
	say := o.language.Say
	blocks, callOmitted := aboutCard(o.language, h)
	o.callOmitted = o.callOmitted || callOmitted

	option := func(kind ActKind, text string) *slackgo.OptionBlockObject {
		return slackgo.NewOptionBlockObject(string(kind), plainText(text), nil)
	}
	proceed := option(ActContinue, say("Continue: the agent goes on", "Продолжить: агент работает дальше"))
	if hasCall(h) {
		proceed = option(ActContinue, say("Approve: the agent makes the call as it is", "Одобрить: агент выполнит вызов как есть"))
	}
	decision := slackgo.NewRadioButtonsBlockElement(inputDecision,
		option(ActDone, say("Done: I finished the job", "Готово: задача завершена мной")),
		option(ActReject, say("Reject: the agent must stop", "Отклонить: агент остановится")))
	if o.mayContinueWithNote() {
		decision.Options = slices.Insert(decision.Options, 0, proceed)
		// Otherwise nothing is chosen beforehand, so that nobody approves by default.
		if o.needsNote {
			decision.InitialOption = proceed
		}
	}
	blocks = append(blocks,
		slackgo.NewInputBlock(inputDecision, plainText(say("Decision", "Решение")), nil, decision),
		noteInput(o.target, h).WithOptional(true))
	return newModal(noteModal, o, say("Answer the agent", "Ответ агенту"), say("Send", "Отправить"), blocks)
}

// newFormModal returns the form of a card's ask, and false if it cannot show the whole call.
func newFormModal(o origin, h *card.Handoff) (slackgo.ModalViewRequest, bool) {
	say := o.language.Say
	blocks, callOmitted := aboutCard(o.language, h)
	if pendingValues(h) != "" {
		blocks = append(blocks, slackgo.NewContextBlock("", plainText(say(
			"The form starts with the values that were approved so far. Any others start the approvals again.",
			"В форме — уже одобренные значения. С другими одобрения придётся собирать заново."))))
	}
	for _, in := range inputsOf(o.language, h) {
		blocks = append(blocks, in.blocks(o.language)...)
	}
	blocks = append(blocks, noteInput(o.target, h).WithOptional(!o.needsNote))

	title, submit := say("Answer the agent", "Ответ агенту"), say("Send", "Отправить")
	if hasCall(h) {
		title, submit = say("Approve the call", "Одобрение вызова"), say("Approve", "Одобрить")
	}
	return newModal(formModal, o, title, submit, blocks), !callOmitted && !o.callOmitted
}

func newModal(id string, o origin, title, submit string, blocks []slackgo.Block) slackgo.ModalViewRequest {
	return slackgo.ModalViewRequest{
		Type:            slackgo.VTModal,
		CallbackID:      id,
		PrivateMetadata: o.String(),
		Title:           plainText(title),
		Submit:          plainText(submit),
		Close:           plainText(o.language.Say("Cancel", "Отмена")),
		Blocks:          slackgo.Blocks{BlockSet: blocks},
	}
}

func hasAsk(h *card.Handoff) bool  { return h != nil && h.Card != nil && h.Card.Ask != nil }
func hasCall(h *card.Handoff) bool { return hasAsk(h) && h.Card.Ask.Tool != "" }

// aboutCard reminds a person of what they are answering: the task, what a revision
// changed, and the call or else why the agent stopped.
func aboutCard(language i18n.Language, h *card.Handoff) (blocks []slackgo.Block, callOmitted bool) {
	if h == nil || h.Card == nil {
		return nil, false
	}
	var about view.Section
	add := func(label, text string) {
		if text = truncate.Runes(view.Sanitize(text), 600); text != "" {
			about.Lines = append(about.Lines, view.Line{Spans: []view.Span{{Kind: view.Label, Text: label + ": "}, {Kind: view.Quote, Text: text}}})
		}
	}
	v := view.Message(notify.Notice{Handoff: h, Language: string(language)})
	if hasAsk(h) {
		add(v.Title, v.Topic)
	} else {
		add(language.Say("Goal", "Цель"), h.Card.Goal)
		add(language.Say("Why it stopped", "Причина остановки"), h.Card.Reason.Summary)
	}
	v.Sections = slices.DeleteFunc(v.Sections, func(s view.Section) bool {
		return !slices.Contains([]view.Part{view.Tags, view.Banner, view.Ask, view.Call}, s.Part)
	})
	v = v.Fit(room(maxBlocks))
	if len(about.Lines)+len(v.Sections) == 0 {
		return nil, false
	}
	return []slackgo.Block{richText(v, append([]view.Section{about}, v.Sections...))}, v.CallOmitted
}

func noteInput(t target, h *card.Handoff) *slackgo.InputBlock {
	say := t.language.Say
	var label string
	if t.needsNote {
		label = say("What the agent asked for", "Данные, которые запросил агент")
	}
	hint := say("No passwords or tokens: say where the agent can find them.", "Без паролей и токенов: укажите, где агент может их найти.")
	if hasCall(h) {
		hint = say("A note does not change the call. ", "Комментарий не меняет вызов. ") + hint
	}
	text := slackgo.NewPlainTextInputBlockElement(nil, inputNote).WithMultiline(true).WithMaxLength(maxInputText)
	return slackgo.NewInputBlock(inputNote, plainText(cmp.Or(label, say("Note for the agent", "Комментарий для агента"))), plainText(hint), text)
}
