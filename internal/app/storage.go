package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/answers"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/pipeline"
)

func (a *App) openData(context.Context) error {
	if err := a.checkExposure(a.opts.Config); err != nil {
		return err
	}
	return a.openFolder()
}

func (a *App) openFolder() (err error) {
	if a.dir, err = datadir.Open(a.opts.Data, a.dataOptions()); err == nil {
		a.onClose(a.dir.Close)
	}
	return err
}

func (a *App) dataOptions() datadir.Options {
	return datadir.Options{Secret: a.opts.Secret, Encrypted: a.opts.Config.Storage.Encrypt}
}

// dial returns a connection that lasts until Close.
func (a *App) dial() (*nats.Conn, error) {
	conn, err := a.connect()
	if err == nil {
		a.onClose(func() error {
			_ = conn.FlushTimeout(time.Second) // A lost ack costs only a redelivery.
			conn.Close()
			return nil
		})
	}
	return conn, err
}

func (a *App) openBroker(ctx context.Context) error {
	c := a.opts.Config.NATS
	conn, err := a.dial()
	if errors.Is(err, broker.ErrOtherKey) {
		return errors.Join(err, a.dir.Forget())
	} else if err != nil {
		return err
	}
	defer time.AfterFunc(probeTimeout, func() { a.logger.Info().Msg("waiting for JetStream") }).Stop()
	a.broker, err = broker.Open(ctx, conn, c, a.dir.Secret.Fingerprint())
	if errors.Is(err, broker.ErrOtherSecret) {
		return errors.Join(err, a.dir.Forget())
	} else if err != nil {
		return err
	}
	for _, w := range slices.Concat(a.broker.Warnings, broker.CheckSync(ctx, c)) {
		a.logger.Warn().Msg(w.String())
	}
	a.onClose(a.supervise("state", a.broker.KeepState))
	a.log = journal.New(a.broker.JetStream, a.broker.LogStream, a.broker.Records(""))
	if a.embedded != nil {
		a.log.SetSingleWriter()
		a.onClose(a.supervise("storage", func(ctx context.Context) error { return a.embedded.Maintain(ctx, a.broker) }))
	}
	if a.syncsEveryWrite() {
		if err := a.broker.AllowBatches(ctx); err != nil { // A full disk must not keep the service from starting.
			a.logger.Warn().Err(err).Msg("the log takes no batches until the next start")
		} else {
			a.log.BatchAppends()
		}
	}
	a.keyring, err = keyring.Open(ctx, a.log, a.dir.Secret)
	return err
}

// syncsEveryWrite reports whether the server is embedded, and waits for the disk at each write.
func (a *App) syncsEveryWrite() bool {
	return a.embedded != nil && a.opts.Config.Storage.SyncEvery() == 0
}

func (a *App) connect() (*nats.Conn, error) {
	c := a.opts.Config
	events := []nats.Option{
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				a.logger.Warn().Err(err).Msg("lost the connection to NATS")
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { a.logger.Info().Msg("connected to NATS again") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			a.logger.Warn().Err(err).Msg("NATS reports an error")
		}),
	}
	if c.NATS.URL != "" {
		return broker.Connect(c.NATS, events...)
	}
	var err error
	if a.embedded, err = broker.Start(a.embeddedConfig()); err != nil {
		return nil, err
	}
	a.onClose(func() error { a.embedded.Close(); return nil })
	a.NATSURL = a.embedded.URL()
	return a.embedded.Connect(events...)
}

func (a *App) embeddedConfig() broker.Embedded {
	c := a.opts.Config
	e := broker.Embedded{
		Names: c.NATS.Names(), Store: cmp.Or(a.store, a.dir.Store()), Listen: a.opts.NATSListen, TLS: a.tls, Agents: agents(c),
		Sync: c.Storage.SyncEvery(), MaxBytes: int64(c.Storage.MaxMiB) << 20, Logger: a.logger,
	}
	if c.Storage.Encrypt {
		e.Key = a.dir.Secret.Key(keys.Storage)
	}
	return e
}

func agents(c *config.Config) broker.Agents {
	agents := broker.Agents{Anyone: !c.Directory().Required(), Names: map[string]string{}, Expires: map[string]time.Time{}}
	for _, t := range c.Tokens {
		if t.Role == access.Agent {
			agents.Names[t.Token.Reveal()], agents.Expires[t.Token.Reveal()] = t.Name, t.Expires
		}
	}
	return agents
}

// openIndex returns once the index has caught up with the log.
func (a *App) openIndex(ctx context.Context) (err error) {
	if a.index, err = index.Open(ctx, a.dir.Index(), a.log, a.logger); err != nil {
		return err
	}
	a.onClose(a.index.Close)
	if a.embedded != nil && a.embedded.RepairedLog() { // The index may hold what the log has lost.
		if err := a.index.Rebuild(ctx); err != nil {
			return err
		}
	}
	a.service = service.New(a.log, a.index, a.keyring, func() *service.Settings { return &a.settings.Load().service }, a.logger)
	a.onClose(a.supervise("index", a.index.Run))
	for {
		before, err := a.index.Applied(), a.index.Sync(ctx)
		if !errors.Is(err, index.ErrBehind) {
			return err
		}
		if a.index.Applied() == before && a.index.Err() == nil {
			return fmt.Errorf("follow the log: %w", errors.Join(err, a.health.err()))
		}
		a.logger.Info().Uint64("record", a.index.Applied()).Msg("building the index")
	}
}

func (a *App) startIntake(context.Context) error {
	consumer := &pipeline.Consumer{
		Stream: a.broker.Intake(), Durable: broker.Durable, Logger: a.logger, Purge: a.syncsEveryWrite(),
		Pipeline: func() *pipeline.Pipeline { return a.settings.Load().service.Pipeline },
	}
	a.onClose(a.supervise(intakePart, func(ctx context.Context) error {
		if err := a.broker.EnsureIntake(ctx); err != nil {
			return err
		}
		return consumer.Run(ctx, a.broker.JetStream)
	}))
	a.onClose(a.supervise(progressPart, a.broker.WatchIntake))
	server := &answers.Server{Broker: a.broker, Service: a.service}
	stop, err := server.Start()
	if err == nil {
		a.onClose(func() error { stop(); return nil })
	}
	return err
}
