// Package apptest runs the real service inside a test, on loopback.
package apptest

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/config"
)

// Service is a service that ends with its test.
type Service struct {
	*app.App
	// Data is its data folder.
	Data string
	// Output holds its process log and the cards of console destinations.
	Output Buffer

	t       testing.TB
	options app.Options
	client  *http.Client
	// virtual is set in virtual time, where the service has no sockets.
	virtual bool
}

// Start runs a service with a configuration, given as YAML, in a new folder.
func Start(t testing.TB, yaml string) *Service {
	t.Helper()
	return StartIn(t, t.TempDir(), yaml)
}

// StartIn is [Start] on a folder that may have been used before.
func StartIn(t testing.TB, data, yaml string) *Service {
	t.Helper()
	return start(&Service{Data: data, t: t, client: http.DefaultClient}, yaml)
}

func start(s *Service, yaml string) *Service {
	t := s.t
	t.Helper()
	s.options = app.Options{
		Config: s.parse(yaml), Data: s.Data, Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0",
		Console: &s.Output, Logger: zerolog.New(&s.Output).With().Timestamp().Logger(),
	}
	s.Resume()
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			output := s.Output.String()
			t.Logf("the service's output ends:\n%s", output[max(0, len(output)-4000):])
		}
	})
	// It comes back on the same ports, as a real one would.
	_, s.options.Listen, _ = strings.Cut(s.URL, "://")
	if s.NATSURL != "" && !s.virtual {
		_, s.options.NATSListen, _ = strings.Cut(s.NATSURL, "://")
	}
	return s
}

func (s *Service) parse(yaml string) *config.Config {
	s.t.Helper()
	c, err := config.Parse("test.yaml", []byte(yaml), config.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	return c
}

// Stop closes the service as SIGTERM would. Doing so twice is harmless.
func (s *Service) Stop() {
	s.t.Helper()
	if err := s.Close(); err != nil {
		s.t.Errorf("stop the service: %v", err)
	}
}

// Resume starts a stopped service again, on the same folder and ports.
func (s *Service) Resume() {
	s.t.Helper()
	if s.virtual {
		s.usePipes()
	}
	started, err := app.Start(context.Background(), s.options)
	if err != nil {
		s.t.Fatalf("start the service: %v", err)
	}
	s.App = started
}

// Restart is Stop and Resume.
func (s *Service) Restart() {
	s.t.Helper()
	s.Stop()
	s.Resume()
}

// Configure reloads the service with another configuration, which outlasts restarts.
func (s *Service) Configure(yaml string) {
	s.t.Helper()
	s.options.Config = s.parse(yaml)
	if err := s.Reload(context.Background(), s.options.Config); err != nil {
		s.t.Fatalf("reload: %v", err)
	}
}

// Buffer is text that several goroutines write.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
