// Command go is an agent that records its work, stops when it is refused, hands
// the task to a person and waits for the answer.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	c, err := client.New(client.Config{
		Server: os.Getenv("HANDOFF_SERVER"), // an http:// or a nats:// URL
		Token:  os.Getenv("HANDOFF_TOKEN"),
		Agent:  os.Getenv("HANDOFF_AGENT"),
	})
	if err != nil {
		return err
	}
	defer c.Close()

	task := c.Record(client.Task{
		ID:       "bucket-logs-eu",
		Goal:     "Give the logs team a 500 GB bucket",
		DoneWhen: "Bucket logs-eu exists with a quota of 500 GB",
	})
	if err := task.Write("create_bucket", "logs-eu", createBucket); err != nil {
		return err
	}
	for task.Write("raise_quota", "logs-eu", raiseQuota) != nil {
		if _, stop := task.ShouldStop(); stop {
			return handOff(ctx, c, task.Card())
		}
	}
	return nil
}

// handOff returns nil only if the agent may go on.
func handOff(ctx context.Context, c *client.Client, account *card.Card) error {
	ticket, err := c.Send(ctx, account)
	if err != nil {
		return err
	}
	answer, err := c.Wait(ctx, ticket)
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", answer.Decision, answer.Note)
	if answer.Decision != card.DecisionContinue {
		return errors.New("the agent must not go on")
	}
	return nil
}

// The agent's tools, which stand in for a storage API.

func createBucket() error { return nil }
func raiseQuota() error   { return errors.New("PUT /buckets/logs-eu/quota returned HTTP 403") }
