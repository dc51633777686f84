package view_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/internal/view"
)

func room(size int) view.Room {
	return view.Room{Size: size, Line: func(l view.Line) int { return 1 + len(l.String()) }}
}

func repeated(n int, format string) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}

func withSteps(c *card.Card, n int, changes func(step int) *bool) {
	c.Actions = nil
	for step := 1; step <= n; step++ {
		c.Actions = append(c.Actions, card.Action{Step: step, Action: fmt.Sprintf("Act %d.", step), Result: card.ResultSuccess, ChangedState: changes(step)})
	}
}

func TestFit(t *testing.T) {
	long := strings.Repeat("and so on ", 90)
	tests := []struct {
		name         string
		change       func(*card.Card)
		shows, lacks []string
	}{
		{"a card that fits is whole", func(*card.Card) {}, []string{"Read the order"}, []string{"Shortened", "Not shown"}},
		{
			"summarized steps are counted, however much room there is",
			func(c *card.Card) {
				withSteps(c, 4, func(int) *bool { return new(true) })
				for i := range 3 {
					c.Actions[i].Summarized = true
				}
			},
			[]string{"Already changed: 4 steps", "Act 4.", "Summed up above: 3", "Shortened"}, []string{"Act 1."},
		},
		{
			"a state that sums up steps comes before the steps that are listed",
			func(c *card.Card) {
				withSteps(c, 500, func(int) *bool { return nil })
				c.Actions[0].Summarized, c.CurrentState = true, long[:200]+"and pushed main"+long[:200]
			},
			[]string{"and pushed main"}, []string{"Act 500."},
		},
		{
			"reads go first, the oldest first",
			func(c *card.Card) { withSteps(c, 5000, func(step int) *bool { return new(step == 7) }) },
			[]string{"7. 🟠 Act 7.", "Act 5000.", "Not shown: 4994, which changed nothing", "still valid", "Shortened"}, []string{"Act 8."},
		},
		{
			"prose goes before long bans and constraints",
			func(c *card.Card) {
				c.CurrentState, c.Assumptions = long+long+long, repeated(50, "%d"+long)
				c.DoNotRepeat, c.Constraints = repeated(2, "Never %d "+long+"unless"), []string{"Only " + long + "ever"}
			},
			[]string{"Never 0 " + long + "unless", "Never 1 " + long + "unless", "Only " + long + "ever", "Cancelled the order", "Search the gateway"}, nil,
		},
		{
			"errors go before the steps that they belong to",
			func(c *card.Card) {
				withSteps(c, 70, func(int) *bool { return nil })
				for i := range c.Actions {
					c.Actions[i].Error = long
				}
			},
			[]string{"Act 1.", "Act 70."}, []string{"may have changed something: "},
		},
		{
			"a long trace keeps its end",
			func(c *card.Card) { c.Reason.Evidence = "Traceback " + strings.Repeat(long, 9) + "KeyError: zip" },
			[]string{"Fact: Traceback", "KeyError: zip"}, nil,
		},
		{
			"very many changes are counted, and leave room for an unknown step and a ban",
			func(c *card.Card) {
				withSteps(c, 5000, func(int) *bool { return new(true) })
				c.Actions[4000].ChangedState = nil
			},
			[]string{"4999 steps (1–4000, 4002–5000)", "4001. ❓", ", changed something: 4", "before searching for it", "original card only"},
			[]string{"still valid"},
		},
		{
			"a ban too long for any message is begun, and nothing lesser stays",
			func(c *card.Card) { c.DoNotRepeat = []string{"Never " + strings.Repeat(long, 20), "Nor this"} },
			[]string{"⛔ Never and so on", "⛔ Nor this", "Shortened"}, []string{"still valid", "Read the order"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			n := viewtest.Refund()
			tt.change(n.Handoff.Card)
			v := view.Of(n)
			whole := v.Text()
			text := v.Fit(room(5500)).Text()
			for _, want := range tt.shows {
				if !strings.Contains(text, want) {
					t.Errorf("lacks %q:\n%s", want, text)
				}
			}
			for _, unwanted := range tt.lacks {
				if strings.Contains(text, unwanted) {
					t.Errorf("shows %q:\n%s", unwanted, text)
				}
			}
			if v.Text() != whole {
				t.Error("Fit changed the view that it was given")
			}
		})
	}
}
