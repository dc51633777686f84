//go:build linux

// Command bench measures handoff beside its peer, with real processes on loopback.
// Run it from the project's root:
//
//	go run ./bench peers      # handoff, Alertmanager and a bare JetStream relay in turn
//	go run ./bench latency    # from publish to post at a steady rate
//	go run ./bench answers    # from a person's answer to the agent's consume
//	go run ./bench disk       # syncs for each card, and the rate on a slow disk
//	go run ./bench -cards 1000000 scale
//	go run ./bench profile >cpu.pprof
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

// bench is one run of the command.
type bench struct {
	cards, rounds int
	peer          string
	folder        string // removed at the end
	binary        string
	slack         *slack
}

func main() {
	var b bench
	flag.IntVar(&b.cards, "cards", 10_000, "how many cards a round sends, or how many the log is filled with")
	flag.IntVar(&b.rounds, "rounds", 3, "how many rounds; the median is reported")
	flag.StringVar(&b.peer, "peer", "prometheus-alertmanager", "Alertmanager's executable")
	flag.StringVar(&b.binary, "binary", "", "handoff's executable; by default it is built")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, args []string) (err error) {
	if len(args) == 4 && args[0] == "relay" { // The floor runs as a process of its own.
		return relay(ctx, args[1], args[2], args[3])
	}
	measures := map[string]func(context.Context) error{
		"peers": b.peers, "latency": b.latency, "answers": b.answers, "disk": b.disk, "scale": b.scale, "profile": b.profile,
	}
	if len(args) != 1 || measures[args[0]] == nil || b.cards < 1 || b.rounds < 1 {
		return errors.New("usage: bench [flags] peers | latency | answers | disk | scale | profile")
	}
	if b.folder, err = os.MkdirTemp("", "handoff-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.folder)) }()
	if b.binary == "" && args[0] != "profile" {
		b.binary = filepath.Join(b.folder, "handoff")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", b.binary, "./cmd/handoff").CombinedOutput(); err != nil {
			return fmt.Errorf("build handoff: %w: %s", err, output)
		}
	}
	b.slack = newSlack()
	defer b.slack.Close()
	return measures[args[0]](ctx)
}
