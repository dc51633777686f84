package card_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

func TestNoChangeNeedsEvidence(t *testing.T) {
	const read = `{"step":1,"action":"Read the order","result":"success","changed_state":false}`
	for members, want := range map[string][]int{
		`"actions":[]`:                       {},
		`"actions":"[]"`:                     {},
		`"actions":[` + read + `]`:           {},
		`"actions":[],"changes":"none"`:      {},
		`"actions":[],"changed_state":false`: {},

		`"actions":null`:                    {1},
		`"actions":""`:                      {1},
		`"actions":"n/a"`:                   {1},
		`"actions":"None"`:                  {1},
		`"actions":{}`:                      {1},
		`"actions":[null]`:                  {1},
		`"actions":[{}]`:                    {1},
		`"actions":[` + read + `,""]`:       {2},
		`"actions":[],"toolCalls":["pay"]`:  {1},
		`"actions":[],"changed_state":true`: {1},
		`"actions":[` + read + `],"actions_taken":["Paid"]`:                                     {2},
		`"actions":[{"action":"Pay","changed_state":false,"state_changed":true}]`:               {1},
		`"actions":[{"action":"Pay the invoices","result":"partial","changed_state":false}]`:    {1},
		`"actions":[{"action":"Pay","changed_state":false}],"reason":"The bank did not answer"`: {1},
	} {
		c := accept(t, cardWith(members)).Card
		if _, unknown := c.Changes(); !slices.Equal(unknown, want) {
			t.Errorf("%s: unknown steps %v, want %v", members, unknown, want)
		}
		// An SDK sends on the card that it has read.
		if _, unknown := accept(t, marshal(t, c)).Card.Changes(); !slices.Equal(unknown, want) {
			t.Errorf("%s, read twice: unknown steps %v, want %v", members, unknown, want)
		}
	}
}

func TestMaskingAndShorteningNeverLowerTheRisk(t *testing.T) {
	masked := with(func(c *card.Card) {
		c.Actions = []card.Action{failed("Update the user", "timeout", no), did("Read the user", no)}
		c.Actions[0].Target, c.Actions[1].Target = "users/ann@example.com", "users/bob@example.com"
	})
	masked.Mask(redact.Default())
	shortened := with(func(c *card.Card) {
		c.Actions = slices.Repeat([]card.Action{failed("Pay "+strings.Repeat("the invoice ", 20), strings.Repeat("x", 300)+" timed out "+strings.Repeat("x", 300), no)}, 4000)
	})
	shortened.Shorten()
	for want, c := range map[int]*card.Card{1: masked, 4000: shortened} {
		if _, unknown := c.Changes(); len(unknown) != want {
			t.Errorf("%d steps are unknown, want %d; the first is %+v", len(unknown), want, c.Actions[0])
		}
	}
}

func TestAnUnreadableTimeIsKeptUnderExtra(t *testing.T) {
	for members, want := range map[string]struct{ repair, kept string }{
		`"created_at":"03/04/2026"`:                         {"ambiguous_date@created_at", `"created_at":"03/04/2026"`},
		`"created_at":"2026-01-31 09:30 IST"`:               {"ambiguous_date@created_at", `"created_at":"2026-01-31 09:30 IST"`},
		`"objects":[{"ref":"o","observed_at":"yesterday"}]`: {"unreadable_time@objects[0].observed_at", `"objects[0].observed_at":"yesterday"`},
	} {
		r := accept(t, cardWith(members))
		if got := marshal(t, r.Card.Extra); got != "{"+want.kept+"}" || !slices.Equal(places(r.Repairs), []string{want.repair}) || !r.Card.CreatedAt.IsZero() {
			t.Errorf("%s: extra %s, repairs %v", members, got, r.Repairs)
		}
	}
	r := accept(t, strings.Replace(eventOf(minimal+"}"), `"id"`, `"time":"now","id"`, 1))
	if r.Card.Extra != nil || !slices.Equal(places(r.Repairs), []string{"unreadable_time@event.time"}) {
		t.Errorf("an event's time: extra %s, repairs %v", r.Card.Extra, r.Repairs)
	}
}
