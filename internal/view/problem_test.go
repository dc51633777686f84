package view_test

import (
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

func TestARefusalReadsInRussian(t *testing.T) {
	h := &card.Handoff{State: card.StateRefused, Errors: []card.Problem{
		{Rule: "wrong_shape", Path: "goal", Message: "goal is a number; it must be a sentence."},
		{Rule: "of_a_later_release", Message: "Left as it is."},
	}}
	got := view.Text(notify.Notice{Handoff: h, Language: "ru"})
	if !strings.Contains(got, "goal: Получено: число. Ожидается: предложение.") || !strings.Contains(got, "Left as it is.") {
		t.Errorf("the message is\n%s", got)
	}
}

func TestUnlistedActionsAreNotGreen(t *testing.T) {
	c := card.Read([]byte(`{"goal":"g","current_state":"s","reason":"no_way","actions":null,"next_steps":["n"]}`)).Card
	got := view.Text(notify.Notice{Handoff: &card.Handoff{State: card.StateOpen, Card: c}})
	if strings.Contains(got, "Nothing changed") || !strings.Contains(got, "the agent does not say what it has done") {
		t.Errorf("the message is\n%s", got)
	}
}
