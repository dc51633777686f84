package audit

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/stages"
)

func TestTellNamesTheFactsInBothLanguages(t *testing.T) {
	type (
		h = journal.Head
		b = journal.Body
	)
	owners := []journal.Order{{To: "owners"}}
	revision := b{
		Card:     &card.Card{Goal: "Refund 100%s", Reason: card.Reason{Code: "approval_required", Summary: "Over the limit"}},
		Snapshot: &card.Snapshot{ChangedSteps: []int{41}, UnknownSteps: []int{42}},
		Repairs:  []card.Problem{{Rule: "renamed_field"}}, Warnings: []card.Problem{{Rule: "blind_retry"}},
		Masked: []card.Masked{{Kind: "email", Path: "goal"}},
		Routing: &journal.Routing{Routes: []string{"refunds"}, Version: "c0ffee", To: []string{"oncall"}, Timers: journal.Timers{
			Escalate: []journal.Escalation{{After: journal.Duration(15 * time.Minute), To: []string{"owners"}}}, ExpireAfter: journal.Duration(2 * time.Hour),
		}},
	}
	cyrillic := regexp.MustCompile(`\p{Cyrillic}`)
	for _, c := range []struct {
		head  h
		body  b
		facts string
	}{
		{h{Type: journal.Opened, Agent: "bot", Via: "nats"}, revision, "bot|NATS|Refund 100%s|approval_required|Over the limit|41|42|renamed_field|email|blind_retry|oncall|refunds|c0ffee|15m|owners|2h."},
		{h{Type: journal.Revised, Agent: "bot", Revision: 7, Overtaken: true}, revision, "7|bot|Refund"},
		{h{Type: journal.Duplicate, Agent: "bot"}, b{}, "bot"},
		{h{Type: journal.Duplicate, Agent: "bot"}, b{Superseded: true}, "bot"},
		{h{Type: journal.Refused, Agent: "bot"}, b{Errors: []card.Problem{{Message: "no goal"}, {Path: "actions"}}}, "bot|no goal|actions"},
		{h{Type: journal.Withdrawn, Agent: "bot"}, b{}, "bot"},
		{h{Type: journal.Withdrawn, Agent: "bot", Revision: 1}, b{}, "bot"},
		{h{Type: journal.Withdrawn, Actor: "ann", Revision: 1}, b{}, "ann"},
		{h{Type: journal.Claimed, Actor: "ann", Via: "slack", Revision: 7}, b{From: "bob", Storm: "s1"}, "ann|Slack|7|bob|s1"},
		{h{Type: journal.Claimed, Actor: "ann", Via: "inbox"}, b{}, "ann"},
		{h{Type: journal.Released, Actor: "ann", Via: "email", Revision: 7}, b{}, "ann"},
		{h{Type: journal.Resolved, Actor: "ann", Revision: 7, Decision: "reject"}, b{Note: "Too much"}, "ann|7|reject|Too much"},
		{h{Type: journal.Resolved, Actor: "ann", Decision: "continue"}, b{Version: 88}, "ann|88"},
		{h{Type: journal.Escalated}, b{Orders: owners}, "owners"},
		{h{Type: journal.Reminded}, b{Orders: owners}, "owners"},
		{h{Type: journal.Expired}, b{}, "."},
		{h{Type: journal.Delivered, Revision: 7}, b{Delivery: &journal.Delivery{To: "owners", Recipient: "a@example.com", Found: true}}, "7|owners|a@example.com"},
		{h{Type: journal.Updated}, b{Delivery: &journal.Delivery{To: "oncall", Shown: 88}}, "oncall|88"},
		{h{Type: journal.Updated}, b{Delivery: &journal.Delivery{To: "oncall", Gone: true}}, "oncall"},
		{h{Type: journal.Noted}, b{Delivery: &journal.Delivery{To: "oncall", Shown: 88}}, "oncall|88"},
		{h{Type: journal.Failed}, b{Delivery: &journal.Delivery{To: "oncall", Class: "unavailable", Error: "HTTP 503", Fallback: "owners"}}, "oncall|unavailable|503|owners"},
		{h{Type: journal.Settled}, b{Delivery: &journal.Delivery{To: "oncall"}, Orders: owners}, "oncall|owners"},
		{h{Type: journal.Redriven, Actor: "ann"}, b{Orders: owners}, "ann|owners"},
		{h{Type: journal.Redriven}, b{Orders: owners}, "owners"},
		{h{Type: journal.Gathered}, b{Storm: "s1", Delivery: &journal.Delivery{To: "oncall"}}, "s1|oncall"},
		{h{Type: journal.Stormed}, b{Orders: owners}, "owners"},
		{h{Type: journal.Applied}, b{Records: []uint64{88}}, "88"},
		{h{Type: journal.Configured}, b{Config: &journal.Config{Version: "c0ffee"}}, "c0ffee"},
		{h{Type: journal.Erased, Actor: "dana"}, b{Reason: "Request 9", Heads: []journal.KeptHead{{Seq: 88}}}, "dana|88|Request 9"},
		{h{Type: journal.Erasing}, b{Records: []uint64{88}}, "88"},
		{h{Type: journal.Scrubbed}, b{Records: []uint64{88}}, "88"},
		{h{Type: journal.Foreign}, b{}, "handoff"},
		{h{Type: "handoff.later.v1"}, b{}, "handoff.later.v1"},
	} {
		for _, language := range []string{"en", "ru"} {
			told := Tell(&journal.Record{Head: c.head, Body: &c.body}, language)
			for fact := range strings.SplitSeq(c.facts, "|") {
				if !strings.Contains(told, fact) || strings.Contains(told, "%!") || cyrillic.MatchString(told) != (language == "ru") {
					t.Errorf("%s in %s: want %q in %q", c.head.Type, language, fact, told)
				}
			}
			for _, body := range []*b{nil, {}} {
				if told := Tell(&journal.Record{Head: c.head, Body: body}, language); told == "" || strings.Contains(told, "%!") {
					t.Errorf("%s in %s, with no data: %q", c.head.Type, language, told)
				}
			}
		}
	}
}

func TestWhatIfUsesTheOtherConfigurationsLabels(t *testing.T) {
	never := new(time.Duration(0))
	trial := WhatIf{Config: stages.Config{
		Enrich: []stages.Enrichment{{When: stages.Match{Agent: []string{"billing"}}, Labels: map[string]string{"team": "money"}}},
		Routes: []stages.Route{
			{Match: stages.Match{Labels: map[string]string{"team": "money"}}, To: []string{"owners"}, RemindAfter: never},
			{Match: stages.Match{Changed: "unknown"}, To: []string{"oncall"}, RemindAfter: never, ExpireAfter: time.Hour},
			{Refused: true, To: []string{"authors"}},
			{Name: "renamed", To: []string{"oncall"}, RemindAfter: never},
		},
	}}
	unsure := &card.Card{Actions: []card.Action{{Step: 1, Action: "Pay"}}}
	for _, c := range []struct {
		kind  journal.Type
		agent string
		card  *card.Card
		want  string
	}{
		{journal.Opened, "billing", &card.Card{}, "owners"},
		{journal.Opened, "deploy", &card.Card{}, ""},
		{journal.Revised, "deploy", unsure, "oncall; expire after 1h"},
		{journal.Refused, "deploy", nil, "authors"},
		{journal.Duplicate, "billing", &card.Card{}, ""},
	} {
		got := ""
		if change := trial.Try(&journal.Record{Head: journal.Head{Type: c.kind, Agent: c.agent}, Body: &journal.Body{
			Card: c.card, Snapshot: &card.Snapshot{Labels: map[string]string{"team": "money"}},
			Routing: &journal.Routing{Routes: []string{"routes[0]"}, To: []string{"oncall"}},
		}}); change != nil {
			got = Effect(change.WouldBe)
		}
		if got != c.want {
			t.Errorf("%s from %s: got %q, want %q", c.kind, c.agent, got, c.want)
		}
	}
	if trial.Tried != 4 || trial.Changed != 3 {
		t.Errorf("%d of %d changed", trial.Changed, trial.Tried)
	}
}
