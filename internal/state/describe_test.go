package state

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
)

func TestDescribeNamesTheFactsInBothLanguages(t *testing.T) {
	type (
		h = Head
		b = Body
	)
	owners := []Notification{{To: "owners"}}
	revision := b{
		Card:     &card.Card{Goal: "Refund 100%s", Reason: card.Reason{Code: "approval_required", Summary: "Over the limit"}},
		Snapshot: &card.Snapshot{ChangedSteps: []int{41}, UnknownSteps: []int{42}},
		Repairs:  []card.Problem{{Rule: "renamed_field"}}, Warnings: []card.Problem{{Rule: "blind_retry"}},
		Masked: []card.Masked{{Kind: "email", Path: "goal"}},
		Routing: &Routing{Routes: []string{"refunds"}, Version: "c0ffee", To: []string{"oncall"}, Timers: Timers{
			Escalate: []Escalation{{After: Duration(15 * time.Minute), To: []string{"owners"}}}, ExpireAfter: Duration(2 * time.Hour),
		}},
	}
	cyrillic := regexp.MustCompile(`\p{Cyrillic}`)
	for _, c := range []struct {
		head  h
		body  b
		facts string
	}{
		{h{Type: Opened, Agent: "bot", Via: "nats"}, revision, "bot|NATS|Refund 100%s|approval_required|Over the limit|41|42|renamed_field|email|blind_retry|oncall|refunds|c0ffee|15m|owners|2h."},
		{h{Type: Revised, Agent: "bot", Revision: 7, Overtaken: true}, revision, "7|bot|Refund"},
		{h{Type: Duplicate, Agent: "bot"}, b{}, "bot"},
		{h{Type: Duplicate, Agent: "bot"}, b{Superseded: true}, "bot"},
		{h{Type: Refused, Agent: "bot"}, b{Errors: []card.Problem{{Message: "no goal"}, {Path: "actions"}}}, "bot|no goal|actions"},
		{h{Type: Withdrawn, Agent: "bot"}, b{}, "bot"},
		{h{Type: Withdrawn, Agent: "bot", Revision: 1}, b{}, "bot"},
		{h{Type: Withdrawn, Actor: ParseActor("ann"), Revision: 1}, b{}, "ann"},
		{h{Type: Claimed, Actor: ParseActor("ann"), Via: "slack", Revision: 7}, b{From: ParseActor("bob"), Storm: "s1"}, "ann|Slack|7|bob|s1"},
		{h{Type: Claimed, Actor: ParseActor("ann"), Via: "inbox"}, b{}, "ann"},
		{h{Type: Released, Actor: ParseActor("ann"), Via: "email", Revision: 7}, b{}, "ann"},
		{h{Type: Resolved, Actor: ParseActor("ann"), Revision: 7, Decision: "reject"}, b{Note: "Too much"}, "ann|7|reject|Too much"},
		{h{Type: Resolved, Actor: ParseActor("ann"), Decision: "continue"}, b{Version: 88}, "ann|88"},
		{h{Type: Escalated}, b{Notifications: owners}, "owners"},
		{h{Type: Reminded}, b{Notifications: owners}, "owners"},
		{h{Type: Expired}, b{}, "."},
		{h{Type: Delivered, Revision: 7}, b{Delivery: &Delivery{To: "owners", Recipient: "a@example.com", Found: true}}, "7|owners|a@example.com"},
		{h{Type: Updated}, b{Delivery: &Delivery{To: "oncall", Shown: 88}}, "oncall|88"},
		{h{Type: Updated}, b{Delivery: &Delivery{To: "oncall", Gone: true}}, "oncall"},
		{h{Type: Noted}, b{Delivery: &Delivery{To: "oncall", Shown: 88}}, "oncall|88"},
		{h{Type: Failed}, b{Delivery: &Delivery{To: "oncall", Class: "unavailable", Error: "HTTP 503", Fallback: "owners"}}, "oncall|unavailable|503|owners"},
		{h{Type: Settled}, b{Delivery: &Delivery{To: "oncall"}, Notifications: owners}, "oncall|owners"},
		{h{Type: Redriven, Actor: ParseActor("ann")}, b{Notifications: owners}, "ann|owners"},
		{h{Type: Redriven}, b{Notifications: owners}, "owners"},
		{h{Type: Gathered}, b{Storm: "s1", Delivery: &Delivery{To: "oncall"}}, "s1|oncall"},
		{h{Type: Stormed}, b{Notifications: owners}, "owners"},
		{h{Type: Applied}, b{Records: []uint64{88}}, "88"},
		{h{Type: Configured}, b{Config: &Config{Version: "c0ffee"}}, "c0ffee"},
		{h{Type: Erased, Actor: ParseActor("dana")}, b{Reason: "Request 9", Heads: []KeptHead{{Seq: 88}}}, "dana|88|Request 9"},
		{h{Type: Erasing}, b{Records: []uint64{88}}, "88"},
		{h{Type: Scrubbed}, b{Records: []uint64{88}}, "88"},
		{h{Type: Foreign}, b{}, "handoff"},
		{h{Type: "handoff.later.v1"}, b{}, "handoff.later.v1"},
	} {
		for _, language := range []i18n.Language{"en", "ru"} {
			told := (&Record{Head: c.head, Body: &c.body}).Describe(language)
			for fact := range strings.SplitSeq(c.facts, "|") {
				if !strings.Contains(told, fact) || strings.Contains(told, "%!") || cyrillic.MatchString(told) != (language == "ru") {
					t.Errorf("%s in %s: want %q in %q", c.head.Type, language, fact, told)
				}
			}
			for _, body := range []*b{nil, {}} {
				if told := (&Record{Head: c.head, Body: body}).Describe(language); told == "" || strings.Contains(told, "%!") {
					t.Errorf("%s in %s, with no data: %q", c.head.Type, language, told)
				}
			}
		}
	}
}
