// Package viewtest has the notices on which every channel's rendering is tested:
// examples for golden files, and a generator of the worst cards that can arrive.
package viewtest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/notify"
)

func now() time.Time { return time.Date(2026, 3, 14, 3, 7, 0, 0, time.UTC) }

func notice(h *card.Handoff) notify.Notice {
	return notify.Notice{
		Key: "k7q2m9xw4t.1.oncall", Purpose: notify.Routed, Handoff: h, Recipient: "anna@example.com",
		Link: "https://handoff.example.com/cards/k7q2m9xw4t", Now: now(), StaleAfter: time.Hour,
	}
}

// Of returns the notice of a card that has just arrived.
func Of(c *card.Card) notify.Notice {
	return notice(&card.Handoff{
		ID: "k7q2m9xw4t", State: card.StateOpen, Revision: 1, Agent: "billing-bot", OpenedAt: now(), Card: c, Warnings: c.Cautions(),
		Snapshot: &card.Snapshot{TakenAt: now().Add(-2 * time.Minute), TimeSource: "created_at"},
	})
}

// Refund is an English card on which one step changed something and one may have.
func Refund() notify.Notice {
	n := Of(&card.Card{
		Goal:         "Refund order 48213 and tell the customer",
		DoneWhen:     "The gateway lists one refund of 129.00 EUR for the order",
		Constraints:  []string{"Refund to the original card only"},
		CurrentState: "The order is cancelled. The refund was requested, but no reply came back.",
		Reason: card.Reason{
			Code: card.CodeRetryExhausted, Summary: "The payment gateway did not answer",
			Evidence: "POST /v2/refunds timed out after 30 s", Hypothesis: "The gateway is overloaded", Confidence: "low",
		},
		Actions: []card.Action{
			{Step: 1, Action: "Read the order", Result: card.ResultSuccess, ChangedState: new(false)},
			{Step: 2, Action: "Cancelled the order", Target: "orders/48213", Result: card.ResultSuccess, ChangedState: new(true)},
			{Step: 3, Action: "Requested the refund", Result: card.ResultUnknown, Error: "context deadline exceeded"},
		},
		Artifacts:    []card.Artifact{{Type: "draft", Location: "s3://support/48213/reply.txt"}},
		Assumptions:  []string{"The customer's card is still valid"},
		NextSteps:    []string{"Search the gateway for a refund on order 48213", "If there is none, repeat only step 3"},
		Verification: "List the order's refunds and count one",
		DoNotRepeat:  []string{"Do not request the refund again before searching for it"},
		Objects:      []card.Object{{Ref: "orders/48213", Version: "7"}},
		Labels:       map[string]string{"env": "prod"},
	})
	n.Handoff.Snapshot.Runbook = "https://wiki.example.com/refunds?tab=a&b"
	n.Handoff.Masked = []card.Masked{{Path: "actions[0].target", Kind: "email", Count: 1}}
	return n
}

// Russian is a card that changed nothing and asks for input, with Russian headings.
func Russian() notify.Notice {
	n := Of(&card.Card{
		Goal:         "Оформить доставку заказа 771",
		CurrentState: "Заказ собран, накладной нет",
		Reason:       card.Reason{Code: card.CodeRequiredInputMissing, Summary: "В адресе нет индекса", Evidence: "Служба доставки вернула HTTP 422"},
		Actions: []card.Action{
			{Step: 1, Action: "Прочитан заказ", Result: card.ResultSuccess, ChangedState: new(false)},
			{Step: 2, Action: "Запрошена накладная", Result: card.ResultFailed, ChangedState: new(false), Error: "HTTP 422"},
		},
		NextSteps:   []string{"Узнать индекс у покупателя и указать его в ответе"},
		DoNotRepeat: []string{"Не подставлять индекс наугад", "Не создавать второй заказ"},
	})
	n.Language = "ru"
	return n
}

// Storm is 497 cards that stopped on one expired key.
func Storm() notify.Notice {
	n, sample := notice(nil), Refund().Handoff
	sample.Card.Reason.Summary = "The CRM refused our key"
	n.Link = "https://handoff.example.com/storms/s4hd82"
	n.Storm = &notify.Storm{
		ID: "s4hd82", Since: now(), Version: 512, Code: "credential_expired", Cause: "HTTP 401 from crm for order #", Sample: sample,
		Tally: notify.Tally{Total: 497, Unchanged: 480, Changed: 12, Unknown: 5, Waiting: 497, Unclaimed: 497, Continuable: 480},
	}
	return n
}

// Refusal is an event that held no card.
func Refusal() notify.Notice {
	return notice(&card.Handoff{
		ID: "k7q2m9xw4t", State: card.StateRefused, Agent: "billing-bot", OpenedAt: now(),
		Errors: []card.Problem{
			{Rule: "required", Path: "goal", Message: "The card has no goal."},
			{Rule: "required", Path: "next_steps", Message: "The card needs at least one next step."},
		},
		Excerpt: "{\"error\": \"HTTP 401\",\n \"header\": \"Authorization: [masked]\"}",
	})
}

// Resolved is Refund with an answer.
func Resolved() notify.Notice {
	n := Refund()
	n.Handoff.State = card.StateResolved
	n.Handoff.Answer = &card.Answer{
		Decision: card.DecisionContinue, Note: "No refund exists; go ahead", By: "slack:U0ANNA (anna)", At: now(), Revision: 1,
	}
	return n
}

// Examples returns a notice of each kind by name.
func Examples() map[string]notify.Notice {
	revised := Refund()
	revised.Purpose, revised.Failed, revised.Now = notify.Fallback, "oncall", now().Add(3*time.Hour)
	revised.Mention = []string{"U0BORIS", "here"}
	h := revised.Handoff
	h.State, h.Owner, h.Revision = card.StateClaimed, "slack:U0BORIS (boris)", 2
	h.Earlier = []card.Answer{*Resolved().Handoff.Answer}
	h.Overlaps = []card.Overlap{{Ref: "orders/48213", ID: "p3v8c1zz0d", LaterVersion: "9"}}
	h.Card.NextSteps = []string{"Request the refund again"}
	h.Warnings = h.Card.Cautions()

	followUp, erased := Resolved(), Resolved()
	followUp.Purpose = notify.FollowUp
	erased.Handoff.Erased, erased.Handoff.Card, erased.Handoff.Snapshot = true, nil, nil
	return map[string]notify.Notice{
		"refund": Refund(), "russian": Russian(), "storm": Storm(), "refusal": Refusal(),
		"revised": revised, "follow-up": followUp, "erased": erased,
	}
}

// Golden compares a rendering with a file in testdata. With UPDATE_GOLDEN=1 in the
// environment it writes the file first.
func Golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if os.Getenv("UPDATE_GOLDEN") == "1" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", path, diff)
	}
}
