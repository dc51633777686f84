package view

import (
	"time"

	"github.com/handoff-pipeline/handoff/internal/i18n"
)

var (
	stepNoun     = i18n.Noun{One: "step", Other: "steps", RuOne: "шаг", RuFew: "шага", RuMany: "шагов"}
	banNoun      = i18n.Noun{One: "ban", Other: "bans", RuOne: "запрет", RuFew: "запрета", RuMany: "запретов"}
	approvalNoun = i18n.Noun{One: "approval", Other: "approvals", RuOne: "одобрение", RuFew: "одобрения", RuMany: "одобрений"}
)

// moment is in UTC, since a message has many readers.
func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
