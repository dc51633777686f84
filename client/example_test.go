package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

func Example() {
	ctx := context.Background()
	c, err := client.New(client.Config{Server: os.Getenv("HANDOFF_SERVER"), Token: os.Getenv("HANDOFF_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	ticket, err := c.Send(ctx, &card.Card{
		Goal:         "Refund order 1042 in full",
		CurrentState: "No money has moved.",
		Reason:       card.Reason{Code: card.CodeApprovalRequired, Summary: "900 EUR is over the agent's limit"},
		NextSteps:    []string{"Check that order 1042 has no refund yet"},
	})
	if err != nil {
		log.Fatal(err)
	}
	switch answer, err := c.Wait(ctx, ticket); {
	case err != nil:
		fmt.Println("no answer, which is not approval:", err)
	case answer.Decision == card.DecisionContinue:
		fmt.Println("going on:", answer.Note)
	default:
		fmt.Println("stopping:", answer.Decision)
	}
}

func ExampleRecorder() {
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	task := c.Record(client.Task{Goal: "Move the guest to room 12", DoneWhen: "The guest has one booking, for room 12"})
	_ = task.Write("cancel_booking", "B-31", func() error { return nil })
	_ = task.Write("book_room", "12", func() error { return errors.New("HTTP 403") })

	if code, stop := task.ShouldStop(); stop {
		account := task.Card()
		fmt.Println(code)
		fmt.Println(account.CurrentState)
		fmt.Println(account.DoNotRepeat[0])
	}
	// Output:
	// permission_denied
	// Already done: cancelled booking (B-31) in step 1.
	// Not done: book room (12), which failed in step 2.
	// Do not cancel booking (B-31) again: done in step 1.
}

func ExampleApprove() {
	c, err := client.New(client.Config{Server: os.Getenv("HANDOFF_SERVER"), Token: os.Getenv("HANDOFF_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	type refund struct {
		Order  string `json:"order"`
		Amount int    `json:"amount"`
	}
	request := client.Request{
		Key: "refund-1042",
		Ask: card.Ask{Tool: "refund_order", Fields: card.Fields{{Name: "amount", Type: "integer", Maximum: "400"}}},
	}
	answer, err := client.Approve(context.Background(), c, request, refund{"1042", 400}, func(_ context.Context, r refund) (string, error) {
		return fmt.Sprintf("Refunded %d EUR", r.Amount), nil // r has the person's edits
	})
	switch {
	case errors.Is(err, client.ErrNotApproved):
		fmt.Println("not refunded:", answer.Note)
	case errors.Is(err, client.ErrConsumed):
		fmt.Println("another worker has this refund")
	case err != nil:
		fmt.Println("no answer, or the refund failed:", err)
	}
}

func ExampleInput() {
	c, err := client.New(client.Config{Server: os.Getenv("HANDOFF_SERVER"), Token: os.Getenv("HANDOFF_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	values, _, err := client.Input[map[string]string](context.Background(), c, client.Request{Ask: card.Ask{
		Title:    "Where should invoice 7 go?",
		Fields:   card.Fields{{Name: "to", Type: "string", Format: "email"}},
		Required: []string{"to"},
	}})
	fmt.Println(values["to"], err)
}
