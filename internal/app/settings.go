package app

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/internal/dispatch"
	"github.com/handoff-pipeline/handoff/internal/inbox"
	"github.com/handoff-pipeline/handoff/internal/intake"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/timers"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify/slack"
	"github.com/handoff-pipeline/handoff/stages"
)

// settings are all that is built from one configuration.
type settings struct {
	web.Settings
	service      service.Settings
	slack        *slack.Client
	interactions http.Handler
	dispatch     dispatch.Config
	// releaseLeavers is set if claims may be held by people who are no longer known.
	releaseLeavers bool
}

func (a *App) configure(ctx context.Context) error {
	a.dispatcher = &dispatch.Dispatcher{
		Index: a.index, Service: a.service, Leases: a.broker.StateBucket,
		Replica: a.dir.Replica, Now: time.Now, Logger: a.logger, Count: a.metrics.attempt,
	}
	a.index.Subscribe(a.metrics.caseChanged) // The index has caught up, so no old answer is counted.
	a.stopDelivery = func() {}
	a.onClose(func() error {
		a.reloading.Lock()
		defer a.reloading.Unlock()
		a.stopDelivery()
		return nil
	})
	return a.Reload(ctx, a.opts.Config)
}

// Reload puts a configuration in force. After an error, the old one still is.
// It must not be called once Close has been.
func (a *App) Reload(ctx context.Context, c *config.Config) error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	if err := errors.Join(a.checkExposure(c), a.checkFixed(c)); err != nil {
		return err
	}
	s, err := a.build(c)
	if err != nil {
		return err
	}
	// A full disk must not keep people from reading what is there, so the service
	// starts all the same. A reload can wait.
	if err := a.record(ctx, c); err != nil && a.settings.Load() != nil {
		return err
	} else if err != nil {
		a.onClose(a.supervise("configuration", func(ctx context.Context) error {
			if err := a.record(ctx, a.settings.Load().Config); err != nil {
				return err
			}
			<-ctx.Done()
			return nil
		}))
	}
	if a.embedded != nil {
		if err := a.embedded.Admit(agents(c)); err != nil {
			return err
		}
	}
	for _, warning := range c.Warnings() {
		a.logger.Warn().Msg(warning)
	}
	old := a.settings.Swap(s)
	s.releaseLeavers = s.Directory.PeopleOnly() || old != nil && old.Directory.PeopleOnly() && s.Directory.Required()
	a.stopDelivery()
	a.stopDelivery = a.startDelivery(s)
	return nil
}

// ReloadFrom is [App.Reload] for a configuration that has yet to be loaded. It shows
// a failure in the log and in a metric, as a leaver keeps their access until it is mended.
func (a *App) ReloadFrom(ctx context.Context, load func() (*config.Config, error)) {
	c, err := load()
	if err == nil {
		err = a.Reload(ctx, c)
	}
	if err != nil {
		a.metrics.reloadFailing.Set(1)
		a.logger.Error().Err(err).Msg("the configuration was not reloaded, and the old one stays in force")
		return
	}
	a.metrics.reloadFailing.Set(0)
	a.logger.Info().Str("config_version", c.Version).Msg("reloaded the configuration")
}

// checkFixed refuses a change that only a restart can make.
func (a *App) checkFixed(c *config.Config) error {
	old := a.opts.Config
	if !reflect.DeepEqual(c.NATS, old.NATS) || c.Storage != old.Storage || c.TLS != old.TLS {
		return errors.New("a change to nats, storage or tls needs a restart")
	}
	return nil
}

func (a *App) build(c *config.Config) (s *settings, err error) {
	log := &intake.Log{Journal: a.log, Index: a.index, Logger: a.logger, Count: a.metrics.outcome, Secret: a.keyring.Secret, Approvals: c.Approvals, Report: a.service.RecordReport}
	clients := destination.NewClients(c.Servers, a.opts.Console)
	s = &settings{slack: clients.Slack}
	s.Config, s.Directory = c, c.Directory()
	s.service = service.Settings{
		Pipeline: stages.New(c.Stages(a.keyring.Secret.Key(keys.Identity)), log), Redactor: c.Redactor, SecretRedactor: c.SecretRedactor,
		Directory: s.Directory, Approvals: c.Approvals, Audiences: audiences(c),
	}
	s.service.Pipeline.Observe = a.metrics.stage
	if c.OIDC != nil {
		s.Provider = access.NewProvider(*c.OIDC, c.PublicURL+inbox.CallbackPath)
	}
	s.interactions = s.slack.Interactions(slackClicks{a}, a.logger)
	s.dispatch = dispatch.Config{
		Default: c.DefaultRoute().To, Storms: c.Storms, StaleAfter: c.StaleAfter, Redactor: c.Redactor, Link: a.links(c),
	}
	s.dispatch.Destinations, err = Destinations(c, clients)
	return s, err
}

func audiences(c *config.Config) map[string]service.Audience {
	all := map[string]service.Audience{}
	for name, d := range c.Destinations {
		all[name] = service.Audience{Channel: d.Slack, Addresses: d.Email, Responders: d.Responders}
	}
	return all
}

// record puts a configuration in the log, unless it is the last one there.
func (a *App) record(ctx context.Context, c *config.Config) error {
	if last, err := a.log.LastBody(ctx, state.ConfigSubject); err != nil || last.Config != nil && last.Config.Version == c.Version {
		return err
	}
	return a.log.AppendNext(ctx, &state.Record{
		Head: state.Head{Type: state.Configured, Subject: state.ConfigSubject},
		Body: &state.Body{Config: &state.Config{Version: c.Version, YAML: c.Public}},
	})
}

func (a *App) startDelivery(s *settings) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { a.dispatcher.Run(ctx, s.dispatch) })
	runner := &timers.Runner{Index: a.index, Service: a.service, Now: time.Now, Logger: a.logger, Retention: s.Config.Retention}
	running.Go(func() { runner.Run(ctx) })
	if s.releaseLeavers {
		running.Go(func() { a.releaseLeavers(ctx) })
	}
	if !s.Config.Slack.AppToken.IsZero() {
		running.Go(func() { a.runSocket(ctx, s.slack) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// releaseLeavers tries until the claims of those who have left are released.
func (a *App) releaseLeavers(ctx context.Context) {
	for {
		err := a.service.ReleaseLeavers(ctx, access.System)
		if err == nil || ctx.Err() != nil {
			return
		}
		a.logger.Warn().Err(err).Msg("could not release the claims of people who have left; trying again")
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
}
