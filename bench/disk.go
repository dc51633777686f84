//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// syncCall matches a call in strace's output that waits for the disk.
var syncCall = regexp.MustCompile(`\b(fsync|fdatasync)\(|O_SYNC`)

// disk counts the syncs for each card, and then makes each fsync 2 ms longer, as on
// a cloud disk. It does both with strace.
func (b *bench) disk(ctx context.Context) error {
	trace := filepath.Join(b.folder, "trace")
	strace := []string{"strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--output", trace, "--trace=fsync,fdatasync,openat"}
	fmt.Printf("%d cards, %d publishers, median of %d rounds\n\n", b.cards, publishers, b.rounds)
	fmt.Println("| | Syncs a card | On a slow disk | Cards a second there |\n|---|---|---|---|")
	for _, s := range []setup{durable, durableHTTP} {
		var (
			syncs [2][]float64
			c     *contender
		)
		for i, wrapper := range [][]string{strace, append(strace, "--inject=fsync,fdatasync:delay_exit=2ms")} {
			s.wrapper = wrapper
			c = b.contender(s)
			for range b.rounds {
				if err := b.round(ctx, c, b.cards); err != nil {
					return err
				}
				calls, err := os.ReadFile(trace)
				if err != nil {
					return err
				}
				syncs[i] = append(syncs[i], float64(len(syncCall.FindAllIndex(calls, -1)))/float64(b.cards))
			}
		}
		fmt.Printf("| %s | %.2f | %.2f | %.0f |\n", s, median(syncs[0]), median(syncs[1]), median(c.rates))
	}
	return nil
}
