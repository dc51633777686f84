package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

type payment struct {
	Order  int64  `json:"order"`
	Amount int    `json:"amount"`
	Payee  string `json:"payee"`
}

var asked = payment{Order: 1<<53 + 1, Amount: 400, Payee: "anna@example.com"}

func payRequest(key string) client.Request {
	return client.Request{Key: key, Ask: card.Ask{Tool: "pay", Fields: card.Fields{{Name: "amount", Type: "number"}}}}
}

type payFunc = func(context.Context, payment) (string, error)

// approve calls Approve in a new client, as another process would, and delivers its error or its panic.
func (s fixture) approve(req client.Request, args payment, pay payFunc) <-chan error {
	c, ctx, done := connect(s.T, s.config), bounded(s.T), make(chan error, 1)
	go func() {
		defer func() {
			if r := recover(); r != nil {
				done <- fmt.Errorf("panic: %v", r)
			}
		}()
		_, err := client.Approve(ctx, c, req, args, pay)
		done <- err
	}()
	return done
}

func (s fixture) neverPay(context.Context, payment) (string, error) {
	s.Error("the call was made")
	return "", nil
}

func (s fixture) list(state string) []card.Handoff {
	return apptest.Must[struct{ Handoffs []card.Handoff }](s.service, "", http.MethodGet, "/v1/handoffs?state="+state, nil).Handoffs
}

// answer waits for an open card, and answers it with more members of the request's body.
func (s fixture) answer(members string) card.Handoff {
	s.Helper()
	apptest.Until(s.T, "a card is open", func() bool { return len(s.list("open")) > 0 })
	h := s.list("open")[0]
	apptest.Must[card.Handoff](s.service, "", http.MethodPost, "/v1/handoffs/"+h.ID+"/resolve", fmt.Appendf(nil, `{"by":"on-call","revision":%d,%s}`, h.Revision, members))
	return h
}

// untilRefused repeats a request that must fail. On a busy machine, NATS may store it and give no verdict in time.
func (s fixture) untilRefused(request func() error) (err error) {
	apptest.Until(s.T, "the request is refused", func() bool { err = request(); return err != nil })
	return err
}

func (s fixture) reportOf(id string) card.Report {
	apptest.Until(s.T, "the card has a report", func() bool { return s.service.Show(id).Report != nil })
	return *s.service.Show(id).Report
}

func TestAnEditedCallRunsOnceAmongWorkers(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		var calls atomic.Int32
		pay := func(_ context.Context, p payment) (string, error) {
			if want := (payment{asked.Order, 40, asked.Payee}); p != want {
				s.Errorf("paid %+v, want %+v", p, want)
			}
			calls.Add(1)
			return "Paid " + p.Payee, nil
		}
		// Each worker has its own time, task id and number of steps.
		worker := func(steps int) <-chan error {
			task := s.client.Record(client.Task{Goal: "Settle order 7"})
			for range steps {
				_ = task.Read("get_order", "7", func() error { return nil })
			}
			req := payRequest("call-1")
			req.Card = task.Card()
			return s.approve(req, asked, pay)
		}
		first, second := worker(1), worker(2)
		h := s.answer(`"decision":"continue","values":{"amount":40}`)
		if shown := string(h.Card.Ask.Arguments); !strings.Contains(shown, "[masked:email a…@example.com]") || h.Card.Reason.Code != card.CodeApprovalRequired {
			s.Errorf("the person saw %s, for the reason %s", shown, h.Card.Reason.Code)
		}
		if err := errors.Join(<-first, <-second); !errors.Is(err, client.ErrConsumed) {
			s.Errorf("two workers got %v", err)
		}
		if err := <-worker(3); !errors.Is(err, client.ErrConsumed) {
			s.Errorf("a late worker got %v", err)
		}
		if all := s.list(""); calls.Load() != 1 || len(all) != 1 || all[0].Revision != 1 {
			s.Errorf("%d calls, and the cards %+v", calls.Load(), all)
		}
		if r := s.reportOf(h.ID); r.Result != card.ResultSuccess || r.Summary != "Paid [masked:email]" {
			s.Errorf("reported %+v", r)
		}
	})
}

func TestAKeyCarriesNoApprovalToOtherArguments(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		send := func(arguments string) client.Ticket {
			c := &card.Card{Goal: "Pay", CreatedAt: time.Now(), Ask: &card.Ask{Tool: "pay", Arguments: json.RawMessage(arguments)}}
			ticket, err := connect(s.T, s.config).SendOnce(bounded(s.T), "call-1", c)
			if err != nil {
				s.Fatal(err)
			}
			return ticket
		}
		send(`{"payee":"anna@example.com","amount":5}`)
		s.answer(`"decision":"continue"`)
		if _, err := s.client.Wait(bounded(s.T), send(`{"amount":5,"payee":"anna@example.com"}`)); err != nil {
			s.Errorf("the same arguments in another order: %v", err)
		}
		other := send(`{"payee":"adam@example.com","amount":5}`) // It has the same mask.
		if _, err := s.client.Consume(bounded(s.T), other); !errors.Is(err, client.ErrNotApproved) {
			s.Errorf("another payee: Consume = %v", err)
		}
		s.answer(`"decision":"reject"`)
		if _, err := s.client.Consume(bounded(s.T), other); !errors.Is(err, client.ErrNotApproved) {
			s.Errorf("after a rejection: Consume = %v", err)
		}
		if err := s.untilRefused(func() error { return s.client.Report(bounded(s.T), other, card.ResultSuccess, "") }); !errors.Is(err, client.ErrNotApproved) {
			s.Errorf("after a rejection: Report = %v", err)
		}
	})
}

func TestAKeyFindsACardWithoutAnAsk(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		send := func(state string) client.Ticket {
			c := refund("", state)
			c.CreatedAt = time.Now()
			ticket, err := connect(s.T, s.config).SendOnce(bounded(s.T), "for anna@example.com", c)
			if err != nil {
				s.Fatal(err)
			}
			return ticket
		}
		send("90 EUR is owed to anna@example.com")
		s.answer(`"decision":"done"`)
		if answer, err := s.client.Wait(bounded(s.T), send("90 EUR is owed to anna@example.com")); err != nil || answer.Decision != card.DecisionDone {
			s.Errorf("the repeat got %+v, %v", answer, err)
		}
		send("900 EUR is owed to anna@example.com")
		if h := s.answer(`"decision":"reject"`); h.Revision != 2 {
			s.Errorf("another text made revision %d", h.Revision)
		}
	})
}

func TestEveryEndingIsReported(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		failWith := func(err error) payFunc { return func(context.Context, payment) (string, error) { return "", err } }
		for _, tc := range []struct {
			values       string
			pay          payFunc
			result       card.Result
			summary, err string
		}{
			{"{}", failWith(errors.New("no funds " + strings.Repeat("at all ", 1000))), card.ResultFailed, "no funds", "no funds"},
			{"{}", failWith(context.DeadlineExceeded), card.ResultUnknown, "deadline", "deadline"},
			{"{}", failWith(client.Unapplied(context.DeadlineExceeded)), card.ResultFailed, "deadline", "deadline"},
			{"{}", func(context.Context, payment) (string, error) { panic("boom") }, card.ResultUnknown, "panicked", "panic: boom"},
			{`{"amount":40.5}`, s.neverPay, card.ResultFailed, "was not made", "amount"},
		} {
			done := s.approve(payRequest(""), asked, tc.pay)
			h := s.answer(`"decision":"continue","values":` + tc.values)
			if err := <-done; err == nil || !strings.Contains(err.Error(), tc.err) {
				s.Errorf("Approve = %v, want %q", err, tc.err)
			}
			if r := s.reportOf(h.ID); r.Result != tc.result || !strings.Contains(r.Summary, tc.summary) {
				s.Errorf("reported %+v, want %s: %s", r, tc.result, tc.summary)
			}
		}
	})
}

func TestOnlyContinueMakesTheCall(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		for _, decision := range []string{"reject", "done"} {
			done := s.approve(payRequest(""), asked, s.neverPay)
			s.answer(`"note":"ask finance","decision":"` + decision + `"`)
			if err := <-done; !errors.Is(err, client.ErrNotApproved) || !strings.Contains(err.Error(), "ask finance") {
				s.Errorf("after %s: %v", decision, err)
			}
		}

		s.service.Stop()
		ctx, cancel := context.WithTimeout(s.Context(), 200*time.Millisecond)
		defer cancel()
		if _, err := client.Approve(ctx, s.client, payRequest(""), asked, s.neverPay); !errors.Is(err, context.DeadlineExceeded) {
			s.Errorf("with the service down: %v", err)
		}
	})
}

func TestALostReplyIsRetriedWithTheSameConsumeKey(t *testing.T) {
	t.Parallel()
	consumed := reply(http.StatusOK, `{"state":"resolved","answer":{"decision":"continue"},"consumed_at":"2026-01-31T09:30:00Z"}`)
	c, bodies := scripted(t, func(http.ResponseWriter) { panic(http.ErrAbortHandler) }, consumed, reply(http.StatusOK, `{"state":"resolved"}`))
	ticket := client.Ticket{Verdict: &card.Verdict{ID: "c1", Revision: 1}}
	if _, err := c.Consume(bounded(t), ticket); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Consume(bounded(t), ticket); err == nil {
		t.Error("a reply that shows no consume was taken for one")
	}
	if first, retried, second := <-bodies, <-bodies, <-bodies; retried != first || second == first {
		t.Errorf("sent %s, %s and then %s", first, retried, second)
	}
}

func TestGivingUpWithdrawsACardThatNobodyCanResume(t *testing.T) {
	t.Parallel()
	for key, withdraws := range map[string]bool{"": true, "call-1": false} {
		ctx, cancel := context.WithCancel(t.Context())
		c, bodies := scripted(t, reply(http.StatusCreated, opened), func(http.ResponseWriter) { cancel(); panic(http.ErrAbortHandler) }, reply(http.StatusOK, `{"state":"withdrawn"}`))
		if _, err := client.Approve(ctx, c, payRequest(key), asked, fixture{T: t}.neverPay); !errors.Is(err, context.Canceled) || (len(bodies) == 3) != withdraws {
			t.Errorf("with the key %q: %v, after %d requests", key, err, len(bodies))
		}
	}
}

func TestInputArrivesAsItWasTyped(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		type address struct{ To string }
		req := client.Request{Key: "invoice-7", Ask: card.Ask{
			Title: "Where should the invoice go?", Fields: card.Fields{{Name: "to", Type: "string", Format: "email"}}, Required: []string{"to"},
		}}
		got := make(chan string, 2)
		input := func() {
			values, _, err := client.Input[address](bounded(s.T), s.client, req)
			got <- fmt.Sprint(values.To, " ", err)
		}
		go input()
		s.answer(`"decision":"continue","values":{"to":"desk@acme.example"}`)
		input()
		if first, again := <-got, <-got; first != "desk@acme.example <nil>" || again != first {
			s.Errorf("got %s, and on a repeat %s", first, again)
		}
	})
}

func TestAFieldWithNoPlaceIsRefusedBeforeAnyoneIsAsked(t *testing.T) {
	c, _ := scripted(t)
	req := payRequest("")
	req.Ask.Fields[0].Name = "ammount"
	if _, err := client.Approve(bounded(t), c, req, asked, fixture{T: t}.neverPay); err == nil || !strings.Contains(err.Error(), "ammount") {
		t.Errorf("Approve = %v", err)
	}
}

func TestOfAnAskOnlyTheRequestersAddressTravelsUnmasked(t *testing.T) {
	c, bodies := scripted(t, reply(http.StatusCreated, opened))
	ask := &card.Ask{Tool: "pay", Arguments: apptest.JSON(t, asked), RequestedBy: "alice@example.com"}
	if _, err := c.SendOnce(bounded(t), "pay "+asked.Payee, &card.Card{Goal: "Pay", Ask: ask}); err != nil {
		t.Fatal(err)
	}
	if body := <-bodies; strings.Contains(body, asked.Payee) || !strings.Contains(body, `"requested_by":"alice@example.com"`) {
		t.Errorf("sent %s", body)
	}
}

func TestAnOldTicketLeavesANewerRevisionOpen(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		old, current := s.send(refund("r-7", "The refund is 90 EUR")), s.send(refund("r-7", "The refund is 900 EUR"))
		if err := s.untilRefused(func() error { return s.client.Withdraw(bounded(s.T), old) }); !errors.Is(err, client.ErrClosed) {
			s.Errorf("Withdraw = %v", err)
		}
		if state := s.service.Show(current.Verdict.ID).State; state != card.StateOpen {
			s.Errorf("the newer revision is %s", state)
		}
	})
}

func TestNeedsAddUp(t *testing.T) {
	r := recorder(t)
	r.NeedApproval("refund 900 EUR")
	r.NeedApproval("close the account")
	r.NeedApproval("refund 900 EUR")
	r.NeedInput("the invoice number")
	want := "The agent needs approval to refund 900 EUR. The agent needs approval to close the account. The agent needs the invoice number."
	if got := r.Card().Reason; got.Code != card.CodeApprovalRequired || got.Summary != want {
		t.Errorf("the reason is %+v", got)
	}
}
