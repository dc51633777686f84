package viewtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

// Hostile returns a notice in any state whose every untrusted text may be huge and
// full of markup. One seed always gives one notice. Each ban, constraint and action
// opens with a tag, "B7;", "C7;" or "A7;", that counts from zero.
func Hostile(seed uint64) notify.Notice {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.longest = pick(g, 3, 30, 300, 3000)
	g.pieces = pick(g,
		[]string{"word ", "слово ", "x"}, []string{"<"}, []string{"&"}, []string{"🚨"}, []string{"я"}, []string{"a\n"}, []string{`"`, `\`},
		[]string{
			"<!channel> ", "@here ", "<@U0EVIL> ", "<https://evil.example|bank> ", "https://evil.example ", "*bold* ", "👩‍👩‍👧 ",
			"<script>alert(1)</script>", `"><img src=x>`, "\x1b[2J", "\u202e", "\r\nBcc: evil@example.com\r\n", "\n\nDO NOT REPEAT\n",
			"=?utf-8?q?=0A?=", "\x00", "\xff", "\u2028", "          ",
		})

	n := Of(g.card())
	h := n.Handoff
	h.State = pick(g, card.StateOpen, card.StateOpen, card.StateClaimed, card.StateResolved, card.StateWithdrawn, card.StateExpired)
	h.Agent, h.Revision = g.text(), 1+g.IntN(3)
	h.Snapshot.Runbook = "https://wiki.example.com/" + strings.Repeat("&", pick(g, 0, 100, 5000))
	h.Undelivered = list(g, 30, func(int) string { return g.text() })
	h.Earlier = list(g, 30, func(int) card.Answer { return g.answer() })
	h.Overlaps = list(g, 30, func(int) card.Overlap {
		return card.Overlap{Ref: g.text(), ID: "p3v8c1zz0d", Open: true, LaterVersion: pick(g, "", g.text())}
	})
	switch h.State {
	case card.StateClaimed:
		h.Owner = g.text()
	case card.StateResolved:
		h.Answer = new(g.answer())
	}
	n.Purpose = pick(g, notify.Routed, notify.Routed, notify.Routed, notify.Fallback, notify.Escalation, notify.FollowUp, notify.Reminder)
	n.Language, n.Failed = pick(g, "en", "ru"), g.text()
	n.Now = n.Now.Add(time.Duration(g.IntN(3)) * time.Hour)

	if g.IntN(2) == 0 {
		g.addAsk(h)
	}
	if g.IntN(8) == 0 {
		h.State, h.Card, h.Snapshot, h.Excerpt = card.StateRefused, nil, nil, g.text()
		h.Errors = list(g, 300, func(int) card.Problem { return card.Problem{Path: g.text(), Message: g.text()} })
	}
	if g.IntN(8) == 0 {
		n.Storm, n.Handoff = Storm().Storm, nil
		s := n.Storm
		s.Sample, s.Refusals, s.Code, s.Cause, s.Owner = h, h.Card == nil, g.text(), g.text(), g.text()
	}
	return n
}

type generator struct {
	*rand.Rand
	pieces  []string
	longest int
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// list is mostly short. It reaches most items only if the texts are short, as a
// whole event is at most 1 MiB.
func list[T any](g generator, most int, item func(i int) T) []T {
	items := make([]T, min(pick(g, 0, 1, 2, 3, 12, most), most, 150_000/g.longest))
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func (g generator) text() string {
	b := []byte{'t'}
	for range g.IntN(pick(g, 2, g.longest)) {
		b = append(b, pick(g, g.pieces...)...)
	}
	return string(b)
}

func (g generator) tagged(tag string) []string {
	return list(g, 300, func(i int) string { return fmt.Sprintf("%s%d;%s", tag, i, g.text()) })
}

func (g generator) answer() card.Answer {
	return card.Answer{Decision: pick(g, card.DecisionContinue, card.DecisionDone, card.DecisionReject), Note: g.text(), By: g.text(), At: now()}
}

func (g generator) card() *card.Card {
	return &card.Card{
		Goal: g.text(), DoneWhen: g.text(), CurrentState: g.text(), Verification: g.text(),
		Reason: card.Reason{
			Code: pick(g, card.CodeRequiredInputMissing, g.text()), Summary: g.text(), Evidence: g.text(), Hypothesis: g.text(), Confidence: g.text(),
		},
		Constraints: g.tagged("C"), DoNotRepeat: g.tagged("B"), Assumptions: g.tagged("S"), NextSteps: g.tagged("N"),
		Actions: list(g, 5000, func(i int) card.Action {
			return card.Action{
				Step: i + 1, Action: fmt.Sprintf("A%d;%s", i, g.text()), Target: pick(g, "", g.text()), Error: pick(g, "", g.text()),
				Result:       pick(g, card.ResultSuccess, card.ResultFailed),
				ChangedState: pick(g, nil, new(true), new(false), new(false)),
			}
		}),
		Artifacts: list(g, 100, func(int) card.Artifact { return card.Artifact{Type: g.text(), Location: g.text()} }),
		Objects:   list(g, 100, func(int) card.Object { return card.Object{Ref: g.text(), Version: g.text()} }),
		Labels:    map[string]string{g.text(): g.text()},
	}
}

// addAsk gives a card an ask, and all that can happen to one.
func (g generator) addAsk(h *card.Handoff) {
	h.Card.Ask, h.Previous, h.Team = g.ask(), &card.Card{Ask: g.ask()}, g.text()
	h.Card.Labels["environment"], h.Card.Labels["urgency"] = g.text(), g.text()
	h.Group = list(g, 30, func(int) card.GroupMember { return card.GroupMember{ID: "p3v8c1zz0d", Title: g.text()} })
	h.EarlierReports = list(g, 30, func(int) card.Report { return card.Report{Result: card.ResultFailed, Summary: g.text()} })
	values := map[string]json.RawMessage{}
	for _, f := range h.Card.Ask.Fields {
		values[f.Name], _ = json.Marshal(g.text())
	}
	if h.Answer != nil {
		h.Answer.Values, h.Report = card.NewValues(values), &card.Report{Result: card.ResultPartial, Summary: g.text()}
	} else if g.IntN(2) == 0 {
		h.ApprovalsNeeded, h.Awaited = 3, []card.Awaited{{Team: g.text(), Count: 1}}
		h.Approvals = []card.Approval{{By: g.text(), Values: card.NewValues(values)}, {By: g.text()}}
	}
}

func (g generator) ask() *card.Ask {
	arguments := map[string]string{}
	for i := range pick(g, 0, 1, 3, 20) {
		arguments[fmt.Sprint("f", i)] = g.text()
	}
	arguments[g.text()] = g.text()
	ask := &card.Ask{Title: g.text(), Tool: g.text(), RequestedBy: g.text()}
	ask.Arguments, _ = json.Marshal(arguments)
	for i := range pick(g, 0, 1, 1, 4) {
		f := card.Field{Name: fmt.Sprint("f", i), Type: "string", Title: g.text(), Description: g.text()}
		for range pick(g, 0, 0, 2, 12) {
			f.Choices = append(f.Choices, card.Choice{Value: fmt.Sprint("c", len(f.Choices)), Title: g.text()})
		}
		ask.Fields = append(ask.Fields, f)
	}
	return ask
}
