package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/retry"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// refund is the arguments of the support agent's tool.
type refund struct {
	Order  string `json:"order"`
	Amount int    `json:"amount"`
	IBAN   string `json:"iban"`
}

// approval shows an agent that asks through the SDK, a person who corrects its call,
// and the report on what then ran.
func (d *demo) approval(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := client.New(client.Config{Server: d.service.NATSURL, Agent: "support", Source: source})
	if err != nil {
		return err
	}
	defer c.Close()
	task := c.Record(client.Task{Goal: "Refund the shipping of order 1042", DoneWhen: "The order shows one refund, of its shipping cost"})
	_ = task.Read("get_order", "1042", func() error { return nil })
	task.NeedApproval("refund 400 EUR")
	request := client.Request{Key: "refund-1042", Card: task.Card(), Ask: card.Ask{
		Title: "Refund order 1042", Tool: "refund_order", Fields: card.Fields{{Name: "amount", Type: "integer", Minimum: "1", Maximum: "400"}},
	}}
	asked := refund{Order: "1042", Amount: 400, IBAN: "DE89370400440532013000"}

	d.say("\n━━ %d. An agent asks before it refunds, and a person sees the exact call\n", len(scenes())+1)
	var ran refund
	actors, running := errgroup.WithContext(ctx)
	actors.Go(func() error {
		_, err := client.Approve(running, c, request, asked, func(_ context.Context, r refund) (string, error) {
			ran = r
			return fmt.Sprintf("Refunded %d EUR on order %s", r.Amount, r.Order), nil
		})
		return err
	})
	actors.Go(func() error { return d.correctAndApprove(running) })
	if err := actors.Wait(); err != nil {
		return err
	}
	d.say("support agent: the approval is mine alone, so I am refunding %d EUR.", ran.Amount)
	return retry.Do(ctx, func() error {
		h, err := d.supportCard(ctx)
		if err != nil || h.Report == nil { // JetStream has the report, and the service may not have read it yet.
			return cmp.Or(err, retry.ErrNotYet)
		}
		d.say("━━ The agent reports, and the card shows %s: %s", h.Report.Result, h.Report.Summary)
		return nil
	})
}

// correctAndApprove plays the person.
func (d *demo) correctAndApprove(ctx context.Context) error {
	if err := d.showMessage(ctx); err != nil {
		return err
	}
	h, err := d.supportCard(ctx)
	if err != nil {
		return err
	}
	d.say("\n━━ Anna sees that the shipping cost only 40 EUR. She edits the call and approves it: amount: 400 → 40")
	_, err = call[card.Handoff](ctx, http.MethodPost, d.service.URL+"/v1/handoffs/"+h.ID+"/resolve",
		`{"by": "anna", "revision": 1, "decision": "continue", "values": {"amount": 40}, "note": "Only the shipping"}`)
	return err
}

func (d *demo) supportCard(ctx context.Context) (*card.Handoff, error) {
	page, err := call[web.Page](ctx, http.MethodGet, d.service.URL+"/v1/handoffs?agent=support", "")
	if len(page.Handoffs) == 0 {
		return nil, cmp.Or(err, errors.New("the support agent's card is not listed"))
	}
	return page.Handoffs[0], nil
}

// call makes a request to the service's HTTP API.
func call[Reply any](ctx context.Context, method, url, body string) (reply Reply, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply, err
}
