package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

func TestWaitOutlivesTheServiceAndTheAgent(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		ticket := s.send(refund("", "Nothing is paid"))
		waited := make(chan error, 1)
		go func() {
			answer, err := s.client.Wait(bounded(s.T), ticket)
			if err == nil && (answer.Decision != card.DecisionContinue || answer.Note != "checked") {
				err = fmt.Errorf("wrong answer %+v", answer)
			}
			waited <- err
		}()
		s.service.Restart()
		s.resolve(ticket, card.DecisionContinue)
		if err := <-waited; err != nil {
			s.Errorf("across the service's restart: %v", err)
		}

		var kept client.Ticket
		if saved, err := json.Marshal(ticket); err != nil || json.Unmarshal(saved, &kept) != nil {
			s.Fatalf("the ticket does not survive as JSON: %v", err)
		}
		if answer, err := connect(s.T, s.config).Wait(bounded(s.T), kept); err != nil || answer.Decision != card.DecisionContinue {
			s.Errorf("across the agent's restart: %+v, %v", answer, err)
		}
	})
}

func TestSilenceIsNotAnAnswer(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		ticket := s.send(refund("", "Nothing is paid"))
		ctx, cancel := context.WithTimeout(s.Context(), 100*time.Millisecond)
		defer cancel()
		if answer, err := s.client.Wait(ctx, ticket); !errors.Is(err, context.DeadlineExceeded) || answer.Decision != "" {
			s.Errorf("Wait = %+v, %v", answer, err)
		}
	})
}

func TestAnAnswerHoldsForItsRevisionAlone(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		first, second := s.send(refund("r-7", "The refund is 90 EUR")), s.send(refund("r-7", "The refund is 900 EUR"))
		s.resolve(second, card.DecisionReject)
		third := s.send(refund("r-7", "The refund is 9 EUR"))
		s.resolve(third, card.DecisionContinue)

		if answer, err := s.client.Wait(bounded(s.T), first); !errors.Is(err, client.ErrClosed) {
			s.Errorf("the unanswered revision got %+v, %v", answer, err)
		}
		if answer, err := s.client.Wait(bounded(s.T), second); err != nil || answer.Decision != card.DecisionReject {
			s.Errorf("the rejected revision got %+v, %v", answer, err)
		}
	})
}

func TestWithdraw(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		ticket := s.send(refund("", "Nothing is paid"))
		for range 2 {
			if err := s.client.Withdraw(bounded(s.T), ticket); err != nil {
				s.Fatal(err)
			}
		}
		if _, err := s.client.Wait(bounded(s.T), ticket); !errors.Is(err, client.ErrClosed) || !strings.Contains(err.Error(), "withdrawn") {
			s.Errorf("Wait after Withdraw = %v", err)
		}
		answered := s.send(refund("", "Half is paid"))
		s.resolve(answered, card.DecisionDone)
		if err := s.client.Withdraw(bounded(s.T), answered); !errors.Is(err, client.ErrClosed) {
			s.Errorf("Withdraw after an answer = %v", err)
		}
	})
}

func TestARefusalNamesItsCause(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		ticket, sendErr := s.client.Send(bounded(s.T), refund("", " "))
		_, waitErr := s.client.Wait(bounded(s.T), ticket)
		if refusal, ok := errors.AsType[*client.RefusedError](waitErr); !ok || !strings.Contains(refusal.Error(), "current_state") {
			s.Errorf("Wait = %v", waitErr)
		}
		if ticket.Verdict != nil && sendErr == nil {
			s.Error("Send knew of the refusal and returned no error")
		}
	})
}

func TestMaskingNeitherMergesNorSplitsCards(t *testing.T) {
	overBoth(t, "", func(s fixture) {
		id := func(handoffID, state string) string { return s.send(refund(handoffID, state)).Verdict.ID }
		first := id("", "Waiting for a@example.com")
		if id("", "Waiting for a@example.com") != first {
			s.Error("a masked card sent twice made two")
		}
		if id("", "Waiting for b@example.com") == first {
			s.Error("cards that differ in a masked value made one")
		}
		if id("for a@example.com", "Waiting") == id("for b@example.com", "Waiting") {
			s.Error("ids that differ in a masked value made one card")
		}

		plain, named := id("", "Waiting"), id("for a@example.com", "Waiting")
		s.client = connect(s.T, s.config)
		if id("", "Waiting") != plain || id("for a@example.com", "Still waiting") != named {
			s.Error("a restarted agent lost track of its cards")
		}
	})
}

func TestTokens(t *testing.T) {
	token := strings.Repeat("k7", 16)
	overBoth(t, "tokens: [{name: billing, role: agent, token: "+token+"}]", func(s fixture) {
		s.config.Agent, s.config.Token = "billing", token
		s.client = connect(s.T, s.config)
		if err := s.client.Withdraw(bounded(s.T), s.send(refund("", "Nothing is paid"))); err != nil {
			s.Error(err)
		}

		wrong := []client.Config{{Server: s.config.Server, Agent: "billing", Token: "stale"}}
		if s.config.Server == s.service.NATSURL {
			wrong = append(wrong, client.Config{Server: s.config.Server, Agent: "shipping", Token: token})
		}
		for _, cfg := range wrong {
			if _, err := connect(s.T, cfg).Send(bounded(s.T), refund("", "Paid")); err == nil || errors.Is(err, context.DeadlineExceeded) {
				s.Errorf("as %s: Send = %v; want a failure that is not retried", cfg.Agent, err)
			}
		}
	})
}
