//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"
)

// scale fills a log through the service itself, and measures it at each power of ten.
func (b *bench) scale(ctx context.Context) error {
	const batch = 10_000
	s := relaxed
	s.teams = true
	p, err := b.handoff(ctx, b.folder, s)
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
		empty, rates := b.contender(s), []float64(nil)
		for range b.rounds {
			rate, err := b.flood(ctx, p.publish, stored, batch)
			time.Sleep(2 * time.Second) // Its index comes to rest before the other starts.
			if err := errors.Join(err, b.round(ctx, empty, batch)); err != nil {
				return err
			}
			stored, rates = stored+batch, append(rates, rate)
		}
		fmt.Printf("- intake: %.0f cards a second, %.2f of an empty log's %.0f\n", median(rates), median(ratios(rates, empty.rates)), median(empty.rates))
		if err := pages(p.url); err != nil {
			return err
		}
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			used, err := p.stop(signal)
			begin := time.Now()
			var failure error
			if p, failure = b.handoff(ctx, b.folder, s); errors.Join(err, failure) != nil {
				return errors.Join(err, failure)
			}
			fmt.Printf("- peak %.0f MiB until signal %q; ready again in %.1f s\n", used.mib, signal, time.Since(begin).Seconds())
		}
	}
	return nil
}

// pages times what a member of one team opens in the inbox.
func pages(address string) error {
	reply, err := client.PostForm(address+"/sign-in", url.Values{"token": {memberToken}})
	if err != nil {
		return err
	}
	if err := reply.Body.Close(); err != nil || reply.StatusCode != http.StatusSeeOther {
		return errors.Join(err, fmt.Errorf("sign in: %s", reply.Status))
	}
	for _, path := range []string{
		"/", "/?tab=mine", "/?tab=unclaimed", "/?tab=closed", "/?tab=all",
		"/?agent=export", "/?label=environment%3Dproduction", "/?q=ledger+invoices", "/?q=account+4240",
	} {
		var took []float64
		for range 9 {
			begin := time.Now()
			if _, err := call(address+path, nil); err != nil {
				return err
			}
			took = append(took, milliseconds(time.Since(begin)))
		}
		fmt.Printf("- GET %s: median %.0f ms, worst %.0f ms\n", path, median(took), slices.Max(took))
	}
	return nil
}
