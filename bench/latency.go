//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/card"
)

// steadyRate is how many cards, or answers, a second the latencies are measured at.
const steadyRate = 100

// steadily makes count calls on schedule, whatever became of those before, so that a
// stall counts in full. It returns when each began.
func steadily(count int, call func(n int) error) ([]time.Time, error) {
	var group errgroup.Group
	began, start := make([]time.Time, count), time.Now()
	for n := range began {
		time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / steadyRate)))
		began[n] = time.Now()
		group.Go(func() error { return call(n) })
	}
	return began, group.Wait()
}

// latency times cards from publish to post.
func (b *bench) latency(ctx context.Context) error {
	const count = 3000
	p, err := b.handoff(ctx, b.folder, durable)
	if err != nil {
		return err
	}
	defer func() { _, _ = p.stop(syscall.SIGINT) }()
	sent, err := steadily(count, p.publish)
	if err != nil {
		return err
	}
	arrived, err := b.slack.await(ctx, count)
	if err != nil {
		return err
	}
	var took []float64
	for n, at := range arrived {
		took = append(took, milliseconds(at.Sub(sent[n])))
	}
	fmt.Printf("From publish to post, %d cards at %d a second, fsync on: %s\n", count, steadyRate, spread(took))
	return nil
}

// answers times approvals from the person's request to the reply to the agent's consume.
func (b *bench) answers(ctx context.Context) error {
	const answered, waiting = 2000, 5000
	p, err := b.handoff(ctx, b.folder, durable)
	if err != nil {
		return err
	}
	var agents sync.WaitGroup
	defer agents.Wait()
	defer func() { _, _ = p.stop(syscall.SIGINT) }()

	urls := make([]string, answered+waiting)
	open := func(n int) error {
		var verdict card.Verdict
		reply, err := call(p.url+"/v1/handoffs", cardJSON(n))
		if err == nil {
			err = json.Unmarshal(reply, &verdict)
		}
		urls[n] = p.url + "/v1/handoffs/" + verdict.ID
		return err
	}
	if _, err := b.flood(ctx, open, -1, len(urls)); err != nil {
		return err
	}
	consumed, results := make([]time.Time, len(urls)), make([]chan error, len(urls))
	for n, url := range urls {
		results[n] = make(chan error, 1)
		agents.Go(func() {
			_, err := call(url+"?revision=1&wait=5m", nil)
			if err == nil {
				_, err = call(url+"/consume", []byte(`{"revision":1,"key":"bench"}`))
			}
			consumed[n] = time.Now()
			results[n] <- err
		})
		time.Sleep(time.Millisecond) // The listener's queue is short.
	}
	time.Sleep(time.Second)

	began, err := steadily(answered, func(n int) error {
		if _, err := call(urls[n]+"/resolve", []byte(`{"by":"anna","decision":"continue","revision":1}`)); err != nil {
			return err
		}
		return <-results[n]
	})
	if err != nil {
		return err
	}
	for _, result := range results[answered:] {
		if len(result) > 0 {
			return errors.Join(errors.New("an agent stopped waiting"), <-result)
		}
	}
	var took []float64
	for n, at := range began {
		took = append(took, milliseconds(consumed[n].Sub(at)))
	}
	fmt.Printf("From answer to consume, %d answers at %d a second with %d more agents waiting, fsync on: %s\n", answered, steadyRate, waiting, spread(took))
	return nil
}
