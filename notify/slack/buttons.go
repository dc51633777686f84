package slack

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// The buttons that are not an [ActKind].
const (
	// actionNote opens the modal for a decision with a note, and actionEdit an ask's form.
	actionNote = "note"
	actionEdit = "edit"
	// actionChoice, followed by a number, continues with one choice of an ask's only field.
	actionChoice = "choice_"
)

const (
	// Slack folds a row after its fifth button, and cuts a label after about 30 characters.
	maxChoiceButtons = 5
	maxChoiceLabel   = 30
	// maxChoiceValues bounds the JSON that a choice's button carries, in bytes.
	maxChoiceValues = 200
	// maxConfirmChanges keeps a confirmation within the 300 characters that it may have.
	maxConfirmChanges = 190
)

// buttonsSize is the most that the buttons of a notice take in any state, in bytes.
func buttonsSize(language i18n.Language, n notify.Notice, confirm *slackgo.ConfirmationBlockObject) int {
	id, choices := "", []choice(nil)
	if n.Handoff != nil {
		id, choices = n.Handoff.ID, oneClickChoices(language, n.Handoff)
	} else if n.Storm != nil {
		id = n.Storm.ID
	}
	size := 1450 + 7*len(id)
	if language == i18n.Russian {
		size += 200
	}
	for _, c := range choices {
		size += 200 + len(id) + jsonSize(c.label) + jsonSize(string(c.values))
	}
	if confirm != nil {
		size += (1 + len(choices)) * (300 + jsonSize(confirm.Text.Text))
	}
	return size
}

// confirmRevision returns the dialog for the buttons that let a revised card continue
// at one click, or nil. A revision edits the message in place, perhaps between a
// person's reading it and their click. The view must not have been fitted yet.
func confirmRevision(v view.View, h *card.Handoff) *slackgo.ConfirmationBlockObject {
	if h == nil || h.Revision < 2 || h.State.Closed() {
		return nil
	}
	var changes []string
	for _, s := range v.Sections {
		for _, l := range s.Lines {
			if s.Part == view.Banner && l.Marker != "" {
				changes = append(changes, l.String())
			}
		}
	}
	say := v.Language.Say
	text := v.Language.Sayf("This is revision %d. If you read the message before it changed, go back and read it again.",
		"Это редакция %d. Если вы читали сообщение до правки, вернитесь и прочитайте его заново.", h.Revision)
	text = strings.TrimSpace(text + "\n" + truncate.Bytes(strings.Join(changes, "\n"), maxConfirmChanges))
	return slackgo.NewConfirmationBlockObject(plainText(say("The card was revised", "Карточка изменилась")), plainText(text),
		plainText(say("I have read it", "Прочитано")), plainText(say("Go back", "Назад")))
}

// buttons returns the rows that let a person act on a notice, if they can, and a
// sentence that explains them. The view must be the one that the message shows.
func buttons(v view.View, n notify.Notice, confirm *slackgo.ConfirmationBlockObject) (rows []slackgo.Block, legend string) {
	h, say := n.Handoff, v.Language.Say
	switch {
	case n.ReadOnly || n.Moved:
		return nil, ""
	case n.Storm != nil:
		return stormButtons(v.Language, n.Storm), ""
	case h == nil || h.State.Closed():
		return nil, ""
	case view.IsNote(n):
		return nil, "" // Nobody should answer a card that the message does not show.
	}
	t := target{id: h.ID, version: uint64(h.Revision), language: v.Language, shortened: v.Shortened, callOmitted: v.CallOmitted}
	// These rows are the same once the card is claimed, so that an update cannot slide
	// another button under a thumb.
	if hasAsk(h) {
		rows, legend = askButtons(t, h, confirm)
	} else {
		rows, legend = cardButtons(t, h, confirm)
	}
	if h.State == card.StateClaimed {
		rows = append(rows, slackgo.NewActionBlock("",
			button(ActRelease, say("Release", "Освободить"), t),
			button(ActTakeover, say("Take over", "Забрать себе"), t)))
	}
	return rows, legend
}

// cardButtons are for a card without an ask.
func cardButtons(t target, h *card.Handoff, confirm *slackgo.ConfirmationBlockObject) (rows []slackgo.Block, legend string) {
	say := t.language.Say
	t.needsNote = h.Card != nil && h.Card.Reason.Code == card.CodeRequiredInputMissing
	claim := button(ActClaim, say("Claim", "Взять"), t)
	if h.State == card.StateOpen {
		claim.Style = slackgo.StylePrimary
	}
	row := slackgo.NewActionBlock("",
		claim,
		continueButton(say("Continue", "Продолжить"), t, confirm),
		button(ActDone, say("Done", "Готово"), t),
		button(ActReject, say("Reject", "Отклонить"), t).WithStyle(slackgo.StyleDanger),
		button(actionNote, say("Answer with a note…", "С комментарием…"), t))
	return []slackgo.Block{row}, say(
		"Continue: the agent goes on. Done: you finished the job. Reject: the agent must stop.",
		"Продолжить: агент работает дальше. Готово: вы всё сделали сами. Отклонить: агент остановится.")
}

// askButtons offers no way to approve unless the message shows the whole call.
func askButtons(t target, h *card.Handoff, confirm *slackgo.ConfirmationBlockObject) (rows []slackgo.Block, legend string) {
	ask, say := h.Card.Ask, t.language.Say
	t.ask = true
	t.needsNote = len(ask.Fields) == 0 && h.Card.Reason.Code == card.CodeRequiredInputMissing
	t.needsForm = len(ask.Required) > 0 || pendingValues(h) != "" || t.needsNote
	var row []slackgo.BlockElement
	if !t.callOmitted {
		var choices []slackgo.BlockElement
		for i, c := range oneClickChoices(t.language, h) {
			chosen := t
			chosen.values = c.values
			choices = append(choices, button(ActKind(actionChoice+strconv.Itoa(i)), c.label, chosen).WithConfirm(confirm))
		}
		if len(choices) > 0 {
			rows = append(rows, slackgo.NewActionBlock("", choices...))
			legend = say("A choice is sent at once.", "Выбор отправляется сразу.")
			if ask.Tool != "" {
				legend = say("A choice approves the call at once.", "Выбор сразу одобряет вызов.")
			}
		}
		row = append(row, continueButton(approveLabel(t.language, ask, t.needsForm), t, confirm).WithStyle(slackgo.StylePrimary))
		if len(ask.Fields) > 0 && ask.Tool != "" {
			row = append(row, button(actionEdit, say("Edit", "Изменить"), t))
		} else if len(ask.Fields) > 0 && !t.needsForm {
			row = append(row, button(actionEdit, say("Fill in…", "Заполнить…"), t))
		}
	}
	row = append(row,
		button(ActReject, say("Reject", "Отклонить"), t).WithStyle(slackgo.StyleDanger),
		button(ActClaim, say("Claim", "Взять"), t),
		button(actionNote, say("Answer with a note…", "С комментарием…"), t))
	return append(rows, slackgo.NewActionBlock("", row...)), legend
}

// approveLabel is the word for a continue on an ask.
func approveLabel(language i18n.Language, ask *card.Ask, withForm bool) string {
	switch {
	case ask.Tool != "" || len(ask.Fields) == 0 && !withForm:
		return language.Say("Approve", "Одобрить")
	case withForm:
		return language.Say("Answer", "Ответить")
	}
	return language.Say("Continue", "Продолжить")
}

// continueButton has an ellipsis if it opens a modal, which shows any revision itself.
func continueButton(label string, t target, confirm *slackgo.ConfirmationBlockObject) *slackgo.ButtonBlockElement {
	if t.needsForm || t.needsNote {
		return button(ActContinue, label+"…", t)
	}
	return button(ActContinue, label, t).WithConfirm(confirm)
}

// pendingValues are those that the next approver of a card must give too.
func pendingValues(h *card.Handoff) card.Values {
	if len(h.Approvals) == 0 {
		return ""
	}
	return h.Approvals[0].Values
}

// choice is a whole answer to an ask.
type choice struct {
	label  string
	values card.Values
}

// oneClickChoices returns a choice for each button, if all that an ask wants is one of
// a few short options. Otherwise the form has to be used.
func oneClickChoices(language i18n.Language, h *card.Handoff) []choice {
	if !hasAsk(h) || len(h.Card.Ask.Fields) != 1 || pendingValues(h) != "" {
		return nil
	}
	ask := h.Card.Ask
	f := form.Fields(ask)[0]
	options := optionsOf(language, f)
	if f.Type == form.Array || len(options) > maxChoiceButtons {
		return nil
	}
	var choices []choice
	for _, option := range options {
		values, errs := form.Parse(ask, map[string][]string{f.Name: {option.value}})
		c := choice{label: option.label, values: card.NewValues(values)}
		if ask.Tool != "" {
			// A title such as "Cancel" must not hide that the button approves.
			c.label = language.Say("Approve: ", "Одобрить: ") + c.label
		}
		isShort := utf8.RuneCountInString(c.label) <= maxChoiceLabel && len(c.values) <= maxChoiceValues
		isDistinct := !slices.ContainsFunc(choices, func(other choice) bool { return strings.EqualFold(other.label, c.label) })
		if len(errs) > 0 || !isShort || !isDistinct {
			return nil
		}
		choices = append(choices, c)
	}
	return choices
}

func stormButtons(language i18n.Language, s *notify.Storm) []slackgo.Block {
	t := target{id: s.ID, version: s.Version, language: language}
	var row []slackgo.BlockElement
	if s.Tally.Unclaimed > 0 {
		row = append(row, button(ActStormClaim, language.Say("Claim all", "Взять все"), t).WithStyle(slackgo.StylePrimary))
	}
	if s.Tally.Continuable > 0 {
		n := strconv.Itoa(s.Tally.Continuable)
		row = append(row, button(ActStormContinue, language.Say("Continue the "+n+" that changed nothing", "Продолжить "+n+" без изменений"), t))
	}
	if s.Refusals || len(row) == 0 {
		return nil
	}
	return []slackgo.Block{slackgo.NewActionBlock("", row...)}
}

func button(action ActKind, label string, t target) *slackgo.ButtonBlockElement {
	return slackgo.NewButtonBlockElement(string(action), t.String(), plainText(label))
}
