// Command approve is an agent that refunds an order only as a person approves it.
// Run it twice with one order, at once or in turn, and the refund is made once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

func main() {
	order := flag.String("order", "1042", "the order to refund")
	flag.Parse()
	if err := run(context.Background(), *order); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, order string) error {
	c, err := client.New(client.Config{
		Server: os.Getenv("HANDOFF_SERVER"), // an http:// or a nats:// URL
		Token:  os.Getenv("HANDOFF_TOKEN"),
		Agent:  os.Getenv("HANDOFF_AGENT"),
	})
	if err != nil {
		return err
	}
	defer c.Close()

	request := client.Request{Key: "refund-" + order, Ask: card.Ask{
		Title:  "Refund order " + order,
		Tool:   "refund_order",
		Fields: card.Fields{{Name: "amount", Type: "integer", Minimum: "1", Maximum: "400"}},
	}}
	answer, err := client.Approve(ctx, c, request, refund{Order: order, Amount: 400, IBAN: "DE89370400440532013000"}, refundOrder)
	if answer.Decision != "" {
		fmt.Printf("%s: %s\n", answer.Decision, answer.Note)
	}
	return err
}

type refund struct {
	Order  string `json:"order"`
	Amount int    `json:"amount"`
	IBAN   string `json:"iban"`
}

// refundOrder is the agent's tool, which stands in for a payment API.
func refundOrder(_ context.Context, r refund) (summary string, err error) {
	fmt.Printf("paying %d EUR to %s\n", r.Amount, r.IBAN)
	return fmt.Sprintf("Refunded %d EUR", r.Amount), nil
}
