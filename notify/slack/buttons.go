package slack

import (
	"errors"
	"strconv"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/notify"
)

// actionNote is the one button that is not an act: it opens the modal.
const actionNote = "note"

// target is what a button is about. It travels as the button's value, so a click
// holds for what the person saw and needs nothing remembered about the message.
type target struct {
	id string
	// edition is a card's revision or a storm's version.
	edition  uint64
	language i18n.Language
	// needsInput is set if the card may continue only with a note.
	needsInput bool
}

func (t target) String() string {
	needs := "-"
	if t.needsInput {
		needs = "input"
	}
	return t.id + " " + strconv.FormatUint(t.edition, 10) + " " + string(t.language) + " " + needs
}

func parseTarget(value string) (target, error) {
	if fields := strings.Fields(value); len(fields) == 4 {
		if edition, err := strconv.ParseUint(fields[1], 10, 64); err == nil {
			return target{id: fields[0], edition: edition, language: i18n.Parse(fields[2]), needsInput: fields[3] == "input"}, nil
		}
	}
	return target{}, errors.New("the button names no card")
}

// controlsSize is the most that the buttons of a notice take in any state, in bytes.
func controlsSize(language i18n.Language, n notify.Notice) int {
	id := ""
	if n.Handoff != nil {
		id = n.Handoff.ID
	} else if n.Storm != nil {
		id = n.Storm.ID
	}
	words := 1350
	if language == i18n.Russian {
		words = 1550
	}
	return words + 7*len(id)
}

// buttons returns the blocks that let a person act on a notice, if they can.
func buttons(language i18n.Language, n notify.Notice) []slackgo.Block {
	switch {
	case n.Storm != nil:
		return stormButtons(language, n.Storm)
	case n.Handoff == nil || n.Handoff.State.Closed():
		return nil
	case n.Purpose == notify.FollowUp || n.Purpose == notify.Reminder:
		return nil // Nobody should answer a card that the message does not show.
	}
	h, say := n.Handoff, language.Say
	t := target{id: h.ID, edition: uint64(h.Revision), language: language}
	t.needsInput = h.Card != nil && h.Card.Reason.Code == card.CodeRequiredInputMissing
	value := t.String()

	claim, proceed := button(ActClaim, say("Claim", "Взять"), value), say("Continue", "Продолжить")
	if h.State == card.StateOpen {
		claim.Style = slackgo.StylePrimary
	}
	if t.needsInput {
		proceed += "…"
	}
	// This row is the same once the card is claimed, so that an update cannot slide
	// another button under a thumb.
	blocks := []slackgo.Block{slackgo.NewActionBlock("",
		claim,
		button(ActContinue, proceed, value),
		button(ActDone, say("Done", "Готово"), value),
		button(ActReject, say("Reject", "Отклонить"), value).WithStyle(slackgo.StyleDanger),
		button(actionNote, say("Answer with a note…", "С комментарием…"), value),
	)}
	if h.State == card.StateClaimed {
		blocks = append(blocks, slackgo.NewActionBlock("",
			button(ActRelease, say("Release", "Освободить"), value),
			button(ActTakeover, say("Take over", "Забрать себе"), value)))
	}
	return append(blocks, slackgo.NewContextBlock("", plainText(say(
		"Continue: the agent goes on. Done: you finished the job. Reject: the agent must stop.",
		"Продолжить: агент работает дальше. Готово: вы всё сделали сами. Отклонить: агент остановится."))))
}

func stormButtons(language i18n.Language, s *notify.Storm) []slackgo.Block {
	value := target{id: s.ID, edition: s.Version, language: language}.String()
	var row []slackgo.BlockElement
	if s.Tally.Unclaimed > 0 {
		row = append(row, button(ActStormClaim, language.Say("Claim all", "Взять все"), value).WithStyle(slackgo.StylePrimary))
	}
	if s.Tally.Continuable > 0 {
		n := strconv.Itoa(s.Tally.Continuable)
		row = append(row, button(ActStormContinue, language.Say("Continue the "+n+" that changed nothing", "Продолжить "+n+" без изменений"), value))
	}
	if s.Refusals || len(row) == 0 {
		return nil
	}
	return []slackgo.Block{slackgo.NewActionBlock("", row...)}
}

func button(action ActKind, label, value string) *slackgo.ButtonBlockElement {
	return slackgo.NewButtonBlockElement(string(action), value, plainText(label))
}
