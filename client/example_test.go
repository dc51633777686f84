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
