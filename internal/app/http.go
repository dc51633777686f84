package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const shutdownTime = 5 * time.Second

// checkExposure refuses to let others reach a service that asks nobody who they are.
func (a *App) checkExposure(c *config.Config) error {
	addresses := []string{a.opts.Listen}
	if a.opts.Config.NATS.URL == "" && a.opts.NATSListen != "" {
		addresses = append(addresses, a.opts.NATSListen)
	}
	for _, address := range addresses {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return fmt.Errorf("%q is not an address to listen on, such as 127.0.0.1:8080", address)
		}
		if !c.Directory().Required() && !web.Loopback(host) {
			return fmt.Errorf("with no tokens configured, handoff listens on loopback only, and %s is not; add tokens to the configuration (`handoff token` makes one)", address)
		}
	}
	return nil
}

// listen takes the port early, so that a clash shows before anything slow.
func (a *App) listen(context.Context) (err error) {
	if files := a.opts.Config.TLS; files.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return fmt.Errorf("load the TLS certificate: %w", err)
		}
		a.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if a.listener = a.opts.Listener; a.listener == nil {
		a.listener, err = net.Listen("tcp", a.opts.Listen)
	}
	if err != nil {
		return fmt.Errorf("cannot listen for HTTP on %s; choose another address with --listen: %w", a.opts.Listen, err)
	}
	a.onClose(func() error {
		_ = a.listener.Close() // A server that ran has closed it already.
		return nil
	})
	if a.URL = "http://" + a.listener.Addr().String(); a.tls != nil {
		a.URL = "https://" + a.listener.Addr().String()
	}
	return nil
}

func (a *App) serve(context.Context) error {
	warnings := a.logger.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger()
	server := &http.Server{
		Handler: a.handler(), TLSConfig: a.tls.Clone(), ErrorLog: log.New(warnings, "", 0),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	done := make(chan error, 1)
	go func() {
		if a.tls != nil {
			done <- server.ServeTLS(a.listener, "", "")
		} else {
			done <- server.Serve(a.listener)
		}
	}()
	a.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // Whoever still sends or reads is cut off, and will try again.
		}
		if err := <-done; !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return nil
}

func (a *App) webSettings() *web.Settings { return &a.settings.Load().Settings }

// Routes lists the operations of the API.
func (a *App) Routes() []web.Route {
	return slices.Concat(a.api.Routes(), a.auditRoutes(), a.backupRoutes())
}

func (a *App) handler() http.Handler {
	a.api = &web.API{Service: a.service, Settings: a.webSettings, Closing: a.closing, Logger: a.logger}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveAlive)
	mux.HandleFunc("GET /readyz", a.serveReady)
	mux.Handle("GET /metrics", a.metrics.handler())
	mux.HandleFunc("POST /slack/interactions", func(w http.ResponseWriter, r *http.Request) { a.settings.Load().interactions.ServeHTTP(w, r) })
	mux.Handle("/v1/", web.Guard(a.webSettings, a.api.Handler(a.Routes())))
	mux.Handle("/", web.Guard(a.webSettings, a.inbox()))
	return web.LimitBodyTime(mux)
}
