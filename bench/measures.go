//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

func percentile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[min(int(share*float64(len(values))), len(values)-1)]
}

func median(values []float64) float64 { return percentile(values, 0.5) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// contender is a way to get cards into Slack, and what it has scored.
type contender struct {
	name            string
	start           func(ctx context.Context, folder string) (*process, error)
	rates, cpu, mib []float64
}

func (b *bench) withSync(sync string) *contender {
	return &contender{name: "handoff, sync " + sync, start: func(ctx context.Context, folder string) (*process, error) { return b.handoff(ctx, folder, sync) }}
}

// round floods a fresh process.
func (b *bench) round(ctx context.Context, c *contender, cards int) error {
	folder, err := os.MkdirTemp(b.folder, "")
	if err != nil {
		return err
	}
	p, err := c.start(ctx, folder)
	if err != nil {
		return err
	}
	rate, err := b.flood(ctx, p.publish, 0, cards)
	used, stopped := p.stop(syscall.SIGINT)
	c.rates, c.cpu, c.mib = append(c.rates, rate), append(c.cpu, float64(used.cpu.Microseconds())/float64(cards)), append(c.mib, used.mib)
	return errors.Join(err, stopped, os.RemoveAll(folder))
}

func (b *bench) peers(ctx context.Context) error {
	peer := &contender{name: "Alertmanager", start: b.alertmanager}
	all := []*contender{peer, b.withSync("2m"), b.withSync("always"), {name: "bare JetStream relay", start: b.floor}}
	for range b.rounds {
		for _, c := range all {
			if err := b.round(ctx, c, b.cards); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Printf("%d cards of %d bytes, %d publishers, median of %d rounds\n\n", b.cards, len(cardJSON(b.cards)), publishers, b.rounds)
	fmt.Println("| | Cards a second | Range | × peer | CPU µs a card | Peak MiB | × peer |\n|---|---|---|---|---|---|---|")
	for _, c := range all {
		fmt.Printf("| %s | %.0f | %.0f to %.0f | %.2f | %.0f | %.0f | %.2f |\n", c.name, median(c.rates), slices.Min(c.rates), slices.Max(c.rates),
			median(c.rates)/median(peer.rates), median(c.cpu), median(c.mib), median(c.mib)/median(peer.mib))
	}
	return nil
}

func (b *bench) latency(ctx context.Context) error {
	const perSecond, count = 100, 3000
	p, err := b.handoff(ctx, b.folder, "always")
	if err != nil {
		return err
	}
	defer func() { _, _ = p.stop(syscall.SIGINT) }()
	// Cards leave on schedule whatever became of those before, so a stall counts in full.
	var group errgroup.Group
	sent, begin := make([]time.Time, count), time.Now()
	for n := range sent {
		time.Sleep(time.Until(begin.Add(time.Duration(n) * time.Second / perSecond)))
		sent[n] = time.Now()
		group.Go(func() error { return p.publish(n) })
	}
	if err := group.Wait(); err != nil {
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
	fmt.Printf("%d cards at %d a second, fsync on: median %.1f ms, p99 %.1f ms, worst %.1f ms\n", count, perSecond, median(took), percentile(took, 0.99), slices.Max(took))
	return nil
}

// scale fills a log through the service itself, and measures it at each power of ten.
func (b *bench) scale(ctx context.Context) error {
	const batch = 10_000
	p, err := b.handoff(ctx, b.folder, "2m")
	if err != nil {
		return err
	}
	defer func() {
		if p != nil {
			_, _ = p.stop(syscall.SIGINT)
		}
	}()
	for stored, stage := 0, min(100_000, b.cards); stored < b.cards; stage = min(10*stage, b.cards) {
		for ; stored < stage; stored += batch {
			if _, err := b.flood(ctx, p.publish, stored, batch); err != nil {
				return err
			}
		}
		fmt.Printf("\nWith %d cards in the log\n", stored)
		empty, rates := b.withSync("2m"), []float64(nil)
		for range b.rounds {
			rate, err := b.flood(ctx, p.publish, stored, batch)
			time.Sleep(2 * time.Second) // Its index comes to rest before the other starts.
			if err := errors.Join(err, b.round(ctx, empty, batch)); err != nil {
				return err
			}
			stored, rates = stored+batch, append(rates, rate)
		}
		fmt.Printf("- intake: %.0f cards a second, %.2f of an empty log's %.0f\n", median(rates), median(rates)/median(empty.rates), median(empty.rates))
		if err := pages(p.url); err != nil {
			return err
		}
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			used, err := p.stop(signal)
			begin := time.Now()
			var failure error
			if p, failure = b.handoff(ctx, b.folder, "2m"); errors.Join(err, failure) != nil {
				return errors.Join(err, failure)
			}
			fmt.Printf("- peak %.0f MiB until signal %q; ready again in %.1f s\n", used.mib, signal, time.Since(begin).Seconds())
		}
	}
	return nil
}

// pages times what a person on call opens.
func pages(url string) error {
	for _, path := range []string{"/", "/?q=ledger+invoices", "/?q=account+4242", "/v1/handoffs?state=open", "/v1/handoffs?q=account+4242"} {
		var took []float64
		for range 9 {
			begin := time.Now()
			if err := call(url+path, nil); err != nil {
				return err
			}
			took = append(took, milliseconds(time.Since(begin)))
		}
		fmt.Printf("- GET %s: median %.0f ms, worst %.0f ms\n", path, median(took), slices.Max(took))
	}
	return nil
}
