package broker

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/redact"
)

// Embedded says how to run a NATS server inside the process.
type Embedded struct {
	Names Names
	Store string
	// Listen is the address for agents. With none, there is no socket.
	Listen string
	// Key encrypts the store. With none, it is plain.
	Key []byte
	// Sync is the time between fsyncs. Zero is an fsync on every write.
	Sync time.Duration
	// MaxBytes bounds the store. Zero leaves that to the free space.
	MaxBytes int64
	TLS      *tls.Config
	Agents   Agents
	Logger   zerolog.Logger
}

// Server is an embedded NATS server. It keeps its address, its agents and the
// service's connection when it restarts.
type Server struct {
	config Embedded
	host   string
	port   int
	auth   *authenticator

	instance    atomic.Pointer[instance]
	repairedLog atomic.Bool
}

// instance is one run of the server.
type instance struct {
	server  *server.Server
	account *server.Account
	log     *serverLog
}

const (
	// startTimeout allows for a store of millions of records after a crash.
	startTimeout = 10 * time.Minute
	// noLimit takes the place of the server's default, which is a share of the
	// space that is free at the start and does not grow when more is freed.
	noLimit = 1 << 60
)

// Start repairs the store if it is damaged, runs a server on it, and returns once
// that takes connections.
func Start(e Embedded) (*Server, error) {
	host, port, err := checkAddress(e.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for NATS on %s; choose another address with --nats-listen, or use the server that is there with --nats-url: %w", e.Listen, err)
	}
	s := &Server{config: e, host: host, port: port, auth: &authenticator{names: e.Names, password: rand.Text(), agents: e.Agents}}
	if err := s.start(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start() (err error) {
	e := s.config
	if err := s.repairStore(); err != nil {
		return fmt.Errorf("open %s: %w", e.Store, err)
	}
	run := &instance{log: &serverLog{logger: e.Logger}}
	run.server, err = server.NewServer(&server.Options{
		ServerName: "handoff", Host: s.host, Port: s.port, DontListen: e.Listen == "", NoSigs: true, TLSConfig: e.TLS, TLS: e.TLS != nil,
		JetStream: true, StoreDir: e.Store, JetStreamMaxStore: cmp.Or(e.MaxBytes, noLimit), DisableJetStreamBanner: true,
		JetStreamKey: hex.EncodeToString(e.Key), JetStreamCipher: server.AES,
		SyncAlways: e.Sync == 0, SyncInterval: e.Sync,
		Accounts: []*server.Account{server.NewAccount(serviceAccount)}, CustomClientAuthentication: s.auth,
	})
	if err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	run.server.SetLogger(run.log, false, false)
	run.server.Start()
	err = run.failure()
	if err == nil && !run.server.ReadyForConnections(startTimeout) {
		err = errors.New("it did not become ready")
	}
	if err == nil {
		run.account, err = run.server.LookupAccount(serviceAccount)
	}
	if err == nil {
		err = s.auth.attach(run.server, run.account)
	}
	if err != nil {
		run.stop()
		return fmt.Errorf("start NATS: %w", err)
	}
	if address, ok := run.server.Addr().(*net.TCPAddr); ok {
		s.port = address.Port
	}
	s.instance.Store(run)
	return nil
}

func (s *Server) current() *instance { return s.instance.Load() }

// failure reports why the instance can no longer write.
func (i *instance) failure() error {
	if err := i.log.failure.Load(); err != nil {
		return *err
	}
	if !i.server.JetStreamEnabled() {
		return errors.New("JetStream has stopped")
	}
	return nil
}

func (i *instance) stop() {
	i.server.Shutdown()
	i.server.WaitForShutdown()
}

// checkAddress binds an address briefly, to report a busy port before the store is opened.
func checkAddress(address string) (host string, port int, err error) {
	if address == "" {
		return "", 0, nil
	}
	probe, err := net.Listen("tcp", address)
	if err != nil {
		return "", 0, err
	}
	host, asked, err := net.SplitHostPort(address)
	port = probe.Addr().(*net.TCPAddr).Port
	if asked == "0" || asked == "" {
		port = server.RANDOM_PORT
	}
	return host, port, errors.Join(err, probe.Close())
}

// Connect returns the service's own connection, which needs no socket.
func (s *Server) Connect(extra ...nats.Option) (*nats.Conn, error) {
	return Connect(Config{User: serviceAccount, Password: secret.New(s.auth.password)}, append(extra, nats.InProcessServer(s))...)
}

// InProcessConn implements [nats.InProcessConnProvider].
func (s *Server) InProcessConn() (net.Conn, error) {
	running := s.current().server
	if !running.Running() {
		return nil, server.ErrServerNotRunning
	}
	return running.InProcessConn()
}

// URL is where agents connect.
func (s *Server) URL() string { return s.current().server.ClientURL() }

// Admit replaces the agents that may connect, and disconnects all others.
func (s *Server) Admit(agents Agents) error { return s.auth.setAgents(agents) }

// Close stops the server and waits until its store is written.
func (s *Server) Close() {
	s.current().stop()
	s.auth.detach()
}

// serverLog forwards the server's warnings and errors, masked, as they may quote a client.
type serverLog struct {
	logger zerolog.Logger
	// failure is the first error after which the server cannot go on.
	failure atomic.Pointer[error]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) { l.logger.Warn().Msg(serverText(format, v...)) }

func (l *serverLog) Errorf(format string, v ...any) {
	text := serverText(format, v...)
	l.logger.Error().Msg(text)
	// A store that fails outside a publish, as on an ack, says so nowhere else.
	if strings.Contains(strings.ToLower(format), "critical write error") {
		l.failure.CompareAndSwap(nil, new(errors.New(text)))
	}
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.failure.CompareAndSwap(nil, new(errors.New(serverText(format, v...))))
}

func serverText(format string, v ...any) string {
	text, _, _ := strings.Cut(fmt.Sprintf(format, v...), "proto='")
	text, _ = redact.Default().Text(text)
	return "NATS: " + text
}
