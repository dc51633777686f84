package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// logSource is where a command reads the log: the service, NATS, or a bundle.
type logSource struct {
	service             remote
	natsURL, configPath string
	progress            progress
}

func (s *logSource) flags(cmd *cobra.Command) {
	s.service.flags(cmd)
	cmd.Flags().StringVar(&s.natsURL, "nats-url", "", "read the log straight from this NATS server")
	cmd.Flags().StringVar(&s.configPath, "config", "", "read the log straight from NATS, with the nats key of this configuration")
	cmd.MarkFlagsMutuallyExclusive("server", "nats-url")
	cmd.MarkFlagsMutuallyExclusive("server", "config")
}

// bundle returns the one that a command's argument names.
func (s *logSource) bundle(dir string) (audit.Bundle, error) {
	if s.service.server != "" || s.natsURL != "" || s.configPath != "" {
		return audit.Bundle{}, usageError("name either a bundle or a live log, not both")
	}
	b := audit.Bundle{Dir: dir, Reached: s.progress.at.Store}
	seal, err := b.Seal()
	s.progress.total.Store(seal.Size())
	return b, err
}

// read calls use with the bundle that args name, or else with the live log.
func (s *logSource) read(ctx context.Context, args []string, use func(audit.Live) error) error {
	switch {
	case len(args) > 0:
		b, err := s.bundle(args[0])
		if err != nil {
			return err
		}
		return use(audit.Live{Records: b.Records, Seal: func(context.Context) (audit.Seal, error) { return b.Seal() }})
	case s.natsURL != "" || s.configPath != "":
		return s.readNATS(ctx, use)
	}
	return use(audit.Live{Records: s.stream, Seal: func(ctx context.Context) (audit.Seal, error) {
		return get[audit.Seal](ctx, &s.service, "/v1/log/checkpoint")
	}})
}

func (s *logSource) stream(ctx context.Context, q audit.Query, visit audit.Visit) error {
	reply, err := s.service.do(ctx, http.MethodGet, "/v1/log?"+q.Values().Encode(), nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	tail, err := strconv.ParseUint(reply.Header.Get(web.TailHeader), 10, 64)
	if reply.StatusCode != http.StatusOK || err != nil {
		var text [4096]byte
		n, _ := io.ReadFull(reply.Body, text[:]) // The status alone will do.
		return refusal(reply, text[:n])
	}
	s.progress.total.Store(tail)
	return audit.ReadStream(reply.Body, s.progress.counting(visit))
}

// readNATS only looks streams up, so it never creates one.
func (s *logSource) readNATS(ctx context.Context, use func(audit.Live) error) error {
	c, err := loadOffline(s.configPath)
	if err != nil {
		return err
	}
	c.NATS.URL = cmp.Or(s.natsURL, c.NATS.URL)
	if c.NATS.URL == "" {
		return usageError("%s has no nats.url, and the embedded NATS shows its log to nobody; use --server", s.configPath)
	}
	conn, err := broker.Connect(c.NATS, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := c.NATS.JetStream(conn)
	if err != nil {
		return err
	}
	names := c.NATS.Names()
	stream, err := js.Stream(ctx, names.Log())
	if err != nil {
		return fmt.Errorf("open the stream %s: %w\ncheck nats.prefix and the credentials in --config; the embedded NATS shows its log only through --server", names.Log(), err)
	}
	log := journal.New(js, stream, names.Records(""))
	s.progress.total.Store(stream.CachedInfo().State.LastSeq)
	return use(audit.Live{
		Records: func(ctx context.Context, q audit.Query, visit audit.Visit) error {
			return audit.FromLog(log)(ctx, q, s.progress.counting(visit))
		},
		Seal: func(ctx context.Context) (audit.Seal, error) {
			bucket, err := js.KeyValue(ctx, names.State())
			if errors.Is(err, jetstream.ErrBucketNotFound) {
				return audit.Seal{}, nil
			} else if err != nil {
				return audit.Seal{}, fmt.Errorf("open the bucket %s: %w", names.State(), err)
			}
			return audit.StoredSeal(ctx, bucket)
		},
	})
}
