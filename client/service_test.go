package client_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func refund(handoffID, state string) *card.Card {
	return &card.Card{
		HandoffID:    handoffID,
		Goal:         "Refund order 7",
		CurrentState: state,
		Reason:       card.Reason{Code: card.CodeApprovalRequired},
		NextSteps:    []string{"Read order 7"},
	}
}

// bounded ends a test that would otherwise wait forever.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), apptest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func connect(t *testing.T, cfg client.Config) *client.Client {
	t.Helper()
	c, err := client.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// fixture is a running service and an agent's client for it.
type fixture struct {
	*testing.T
	service *apptest.Service
	config  client.Config
	client  *client.Client
}

// overBoth runs a test over HTTP and over NATS.
func overBoth(t *testing.T, yaml string, test func(s fixture)) {
	t.Parallel()
	for _, transport := range []string{"http", "nats"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			s := fixture{T: t, service: apptest.Start(t, yaml)}
			s.config.Server = map[string]string{"http": s.service.URL, "nats": s.service.NATSURL}[transport]
			s.client = connect(t, s.config)
			test(s)
		})
	}
}

// send returns a ticket with a verdict. NATS may give none on a busy machine,
// and then sending again is as safe as it is for any agent.
func (s fixture) send(c *card.Card) client.Ticket {
	s.Helper()
	for ctx := bounded(s.T); ; {
		ticket, err := s.client.Send(ctx, c)
		if err != nil {
			s.Fatal(err)
		}
		if ticket.Verdict != nil {
			return ticket
		}
	}
}

func (s fixture) resolve(ticket client.Ticket, decision card.Decision) {
	s.Helper()
	body := fmt.Appendf(nil, `{"by":"on-call","decision":%q,"note":"checked","revision":%d}`, decision, ticket.Verdict.Revision)
	apptest.Must[card.Handoff](s.service, "", http.MethodPost, "/v1/handoffs/"+ticket.Verdict.ID+"/resolve", body)
}
