package broker

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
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

// Server is an embedded NATS server.
type Server struct {
	server *server.Server
	auth   *authenticator
}

// startTimeout allows for a store of millions of records after a crash.
const startTimeout = 10 * time.Minute

// Start runs a server and returns once it takes connections.
func Start(e Embedded) (*Server, error) {
	host, port, err := checkAddress(e.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for NATS on %s; choose another address with --nats-listen, or use the server that is there with --nats-url: %w", e.Listen, err)
	}
	s := &Server{auth: &authenticator{names: e.Names, password: rand.Text(), clients: map[uint64]client{}}}
	s.server, err = server.NewServer(&server.Options{
		ServerName: "handoff", Host: host, Port: port, DontListen: e.Listen == "", NoSigs: true, TLSConfig: e.TLS, TLS: e.TLS != nil,
		JetStream: true, StoreDir: e.Store, JetStreamMaxStore: e.MaxBytes, DisableJetStreamBanner: true,
		JetStreamKey: hex.EncodeToString(e.Key), JetStreamCipher: server.AES,
		SyncAlways: e.Sync == 0, SyncInterval: e.Sync,
		Accounts: []*server.Account{server.NewAccount(serviceAccount)}, CustomClientAuthentication: s.auth,
	})
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := &serverLog{logger: e.Logger}
	s.server.SetLogger(log, false, false)
	s.server.Start()
	err = log.fatal()
	if err == nil && !s.server.ReadyForConnections(startTimeout) {
		err = errors.New("it did not become ready")
	}
	if err == nil {
		err = s.auth.attach(s.server, e.Agents)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return s, nil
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
	return Connect(Config{User: serviceAccount, Password: secret.New(s.auth.password)}, append(extra, nats.InProcessServer(s.server))...)
}

// URL is where agents connect.
func (s *Server) URL() string { return s.server.ClientURL() }

// Admit replaces the agents that may connect, and disconnects all others.
func (s *Server) Admit(agents Agents) error { return s.auth.setAgents(agents) }

// Close stops the server and waits until its store is written.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// serverLog forwards the server's warnings and errors, masked, as they may quote a client.
type serverLog struct {
	logger zerolog.Logger
	mu     sync.Mutex
	err    error
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) { l.logger.Warn().Msg(serverText(format, v...)) }

func (l *serverLog) Errorf(format string, v ...any) { l.logger.Error().Msg(serverText(format, v...)) }

func (l *serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = errors.New(serverText(format, v...))
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func serverText(format string, v ...any) string {
	text, _, _ := strings.Cut(fmt.Sprintf(format, v...), "proto='")
	text, _ = redact.Default().Text(text)
	return "NATS: " + text
}
