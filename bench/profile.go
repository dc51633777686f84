//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/config"
)

// profile runs the service inside this process, floods it in each way, and writes a
// CPU profile to standard output.
func (b *bench) profile(ctx context.Context) error {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	for _, s := range []setup{durable, durableHTTP, relaxed} {
		if err := b.floodInProcess(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) floodInProcess(ctx context.Context, s setup) (err error) {
	c, err := config.Parse("handoff.yaml", s.config(b.slack.URL), config.Options{})
	if err != nil {
		return err
	}
	service, err := app.Start(ctx, app.Options{
		Config: c, Data: filepath.Join(b.folder, s.String()), Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0", Logger: zerolog.Nop(),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()
	p := &process{url: service.URL}
	if err := s.connect(p, service.NATSURL); err != nil {
		return err
	}
	defer p.conn.Close()
	_, err = b.flood(ctx, p.publish, 0, b.cards)
	return err
}
