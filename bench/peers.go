//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// contender is a way to get cards into Slack, and what it has scored.
type contender struct {
	name            string
	start           func(ctx context.Context, folder string) (*process, error)
	rates, cpu, mib []float64
}

func (b *bench) contender(s setup) *contender {
	return &contender{name: s.String(), start: func(ctx context.Context, folder string) (*process, error) { return b.handoff(ctx, folder, s) }}
}

// round floods a fresh process.
func (b *bench) round(ctx context.Context, c *contender, cards int) error {
	folder, err := os.MkdirTemp(b.folder, "")
	if err != nil {
		return err
	}
	p, err := c.start(ctx, folder)
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	rate, err := b.flood(ctx, p.publish, 0, cards)
	used, stopped := p.stop(syscall.SIGINT)
	c.rates, c.cpu, c.mib = append(c.rates, rate), append(c.cpu, float64(used.cpu.Microseconds())/float64(cards)), append(c.mib, used.mib)
	if err := errors.Join(err, stopped, os.RemoveAll(folder)); err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
}

// peers compares each contender with Alertmanager in the same round, as a shared
// machine's speed drifts.
func (b *bench) peers(ctx context.Context) error {
	peer := &contender{name: "Alertmanager", start: b.alertmanager}
	all := []*contender{peer, b.contender(durable), b.contender(durableHTTP), b.contender(relaxed), {name: "bare JetStream relay", start: b.floor}}
	for range b.rounds {
		for _, c := range all {
			if err := b.round(ctx, c, b.cards); err != nil {
				return err
			}
		}
	}
	fmt.Printf("%d cards of %d bytes, %d publishers, median of %d rounds\n\n", b.cards, len(cardJSON(b.cards)), publishers, b.rounds)
	fmt.Println("| | Cards a second | × peer | Range | CPU µs a card | Peak MiB | × peer |\n|---|---|---|---|---|---|---|")
	for _, c := range all {
		speed := ratios(c.rates, peer.rates)
		fmt.Printf("| %s | %.0f | %.2f | %.2f to %.2f | %.0f | %.0f | %.2f |\n", c.name, median(c.rates), median(speed), slices.Min(speed), slices.Max(speed),
			median(c.cpu), median(c.mib), median(ratios(c.mib, peer.mib)))
	}
	return nil
}
