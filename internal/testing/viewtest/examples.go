// Package viewtest has the notices on which every channel's rendering is tested:
// examples for golden files, and a generator of the worst cards that can arrive.
package viewtest

import (
	"bytes"
	"fmt"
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
		Labels:       map[string]string{"env": "prod", "urgency": "high"},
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

// Read returns the notice of a card as the reader takes it from JSON.
func Read(text string) notify.Notice {
	r := card.Read([]byte(text))
	if r.Card == nil {
		panic(fmt.Sprint("the example is refused: ", r.Errors))
	}
	n := Of(r.Card)
	n.Handoff.Snapshot.ReceivedAt = now()
	return n
}

// Approval asks to approve a refund whose amount may be edited.
func Approval() notify.Notice {
	n := Read(`{
		"goal": "Refund order 1042, which arrived broken",
		"current_state": "The return is in the warehouse, and nothing is refunded yet",
		"actions": [
			{"action": "Read the order", "result": "success", "changed_state": false},
			{"action": "Read the return", "result": "success", "changed_state": false}
		],
		"labels": {"environment": "prod"},
		"ask": {
			"title": "Refund 1500 EUR on order 1042",
			"tool": "refund_order",
			"arguments": {"order": "1042", "amount": 1500, "iban": "[masked:iban …3000]", "memo": "Broken  lid\nSorry"},
			"fields": {"amount": {"type": "number", "minimum": 0, "maximum": 20000}},
			"requested_by": "alice",
			"expires_after": "1h"
		}
	}`)
	n.Handoff.Team = "payments"
	return n
}

// SecondApproval is a revision of Approval that one of two people has approved with an edit.
func SecondApproval() notify.Notice {
	n := Approval()
	h := n.Handoff
	h.Revision, h.Previous = 2, Approval().Handoff.Card
	h.Card.Ask.Arguments = bytes.Replace(h.Card.Ask.Arguments, []byte("1500"), []byte("15000"), 1)
	h.ApprovalsNeeded, h.Awaited = 2, []card.Awaited{{Team: "payments", Count: 1}}
	h.Approvals = []card.Approval{{By: "carol", At: now(), Values: `{"amount":1400}`}}
	h.Group = []card.GroupMember{{ID: "p3v8c1zz0d", Title: "Mail the customer"}}
	return n
}

// Failed is Approval after an edited answer, which the agent could not carry out.
func Failed() notify.Notice {
	n := Approval()
	h := n.Handoff
	h.State, h.ConsumedAt = card.StateResolved, now()
	h.Answer = &card.Answer{
		Decision: card.DecisionContinue, By: "dave", At: now(), Revision: 1,
		Values: `{"amount":1400}`, Approvers: card.NewApprovers([]string{"slack:U0CAROL (carol)", "dave"}),
	}
	h.Report = &card.Report{Result: card.ResultFailed, Summary: "The bank refused: the account is closed", At: now(), Revision: 1}
	return n
}

// Choice asks in Russian for one of two short options, and says nothing else.
func Choice() notify.Notice {
	n := Read(`{"goal": "Вернуть деньги за заказ 771", "ask": {
		"title": "Куда вернуть 900 ₽ за заказ 771?",
		"fields": {"method": {"type": "string", "title": "Способ", "oneOf": [{"const": "card", "title": "На карту"}, {"const": "credit", "title": "Баллами"}]}},
		"required": ["method"]
	}}`)
	n.Language = "ru"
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
	h.Previous = Refund().Handoff.Card
	h.Card.NextSteps = []string{"Request the refund again"}
	h.Warnings = h.Card.Cautions()

	followUp, erased := Resolved(), Resolved()
	followUp.Purpose = notify.FollowUp
	erased.Handoff.Erased, erased.Handoff.Card, erased.Handoff.Snapshot = true, nil, nil
	alert := Failed()
	alert.Purpose = notify.Outcome
	return map[string]notify.Notice{
		"approval": Approval(), "second-approval": SecondApproval(), "failed": Failed(), "alert": alert, "choice": Choice(),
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
