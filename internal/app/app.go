// Package app wires the service together and owns its lifetime.
package app

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/redact"
)

// Options are what the command line says.
type Options struct {
	Config *config.Config
	Data   string
	// Listen and NATSListen are addresses, whose port may be 0 for any.
	// With no NATSListen, the embedded server has no socket.
	Listen, NATSListen string
	// Listener, if set, takes HTTP in place of a socket at Listen.
	Listener net.Listener
	// Secret is the installation's. If it is empty, the data folder's is used.
	Secret []byte
	// Console takes the cards of console destinations.
	Console io.Writer
	Logger  zerolog.Logger
}

// App is a running service.
type App struct {
	// URL is where it serves HTTP, and NATSURL where agents reach its embedded NATS.
	URL, NATSURL string

	opts   Options
	logger zerolog.Logger
	// closing ends when Close begins.
	closing context.Context
	// stops undo the start, last first.
	stops []func() error

	dir          *datadir.Dir
	store        string // the embedded store, if it is not the folder's
	listener     net.Listener
	tls          *tls.Config    // nil for none
	embedded     *broker.Server // nil on an existing server
	broker       *broker.Broker
	log          *journal.Log
	keyring      *keyring.Keyring
	index        *index.Index
	service      *service.Service
	dispatcher   *dispatch.Dispatcher
	checkpointer *audit.Checkpointer
	metrics      *metrics
	health       health
	api          *web.API

	settings atomic.Pointer[settings]
	// reloading guards stopDelivery, which ends the work of the settings in force.
	reloading    sync.Mutex
	stopDelivery func()
}

// Start returns once the service is ready. ctx bounds the start alone.
func Start(ctx context.Context, opts Options) (*App, error) {
	a := &App{opts: opts, logger: opts.Logger}
	closing, beginClosing := context.WithCancel(context.Background())
	a.closing = closing
	a.metrics = newMetrics(a)
	for _, step := range []func(context.Context) error{
		a.openData, a.listen, a.openBroker, a.openIndex, a.applyRestore, a.eraseOldKeys, a.configure, a.startIntake, a.startAudit, a.serve,
	} {
		if err := step(ctx); err != nil {
			beginClosing()
			return nil, errors.Join(err, a.Close())
		}
	}
	a.onClose(func() error { beginClosing(); return nil })
	return a, nil
}

// Close stops taking work, finishes what is in hand, and lets go of everything.
func (a *App) Close() error {
	var errs []error
	for _, stop := range slices.Backward(a.stops) {
		errs = append(errs, stop())
	}
	a.stops = nil
	return errors.Join(errs...)
}

func (a *App) onClose(stop func() error) { a.stops = append(a.stops, stop) }

func (a *App) redactor() *redact.Redactor {
	if s := a.settings.Load(); s != nil {
		return s.Config.Redactor
	}
	return a.opts.Config.Redactor
}
