// Package brokertest runs NATS servers on loopback that stand for an operator's own.
package brokertest

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Start runs a server with JetStream and further lines of configuration.
func Start(t testing.TB, conf string) *server.Server {
	t.Helper()
	return StartWith(t, "", conf)
}

// StartWith is [Start] with further settings in the jetstream block.
func StartWith(t testing.TB, jetstream, conf string) *server.Server {
	t.Helper()
	return StartFile(t, writeConfig(t, fmt.Sprintf("jetstream {\nstore_dir: %q\n%s\n}\n%s", t.TempDir(), jetstream, conf)))
}

func writeConfig(t testing.TB, conf string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nats.conf")
	check(t, os.WriteFile(path, []byte("listen: \"127.0.0.1:-1\"\n"+conf+"\n"), 0o600))
	return path
}

// StartLeafNode runs a hub with a JetStream domain, and returns its leaf node,
// which has no JetStream.
func StartLeafNode(t testing.TB, domain string) *server.Server {
	t.Helper()
	hub := StartWith(t, "domain: "+domain, `leafnodes {listen: "127.0.0.1:-1"}`)
	status, err := hub.Varz(nil)
	check(t, err)
	leaf := StartFile(t, writeConfig(t, fmt.Sprintf(`leafnodes {remotes: [{url: "nats://127.0.0.1:%d"}]}`, status.LeafNode.Port)))
	conn := Connect(t, leaf.ClientURL()).Conn()
	for deadline := time.Now().Add(time.Minute); ; <-time.After(10 * time.Millisecond) {
		if _, err = conn.Request("$JS."+domain+".API.INFO", nil, time.Second); err == nil || time.Now().After(deadline) {
			check(t, err)
			return leaf
		}
	}
}

// StartRelease runs a released nats-server and returns its URL. The binary is
// $HANDOFF_NATS_RELEASES/<version>/nats-server. The test is skipped if that
// variable is unset, and fails if the binary is missing.
func StartRelease(t testing.TB, version string) string {
	t.Helper()
	releases := os.Getenv("HANDOFF_NATS_RELEASES")
	if releases == "" {
		t.Skip("set HANDOFF_NATS_RELEASES, as .ci/run does, to test against nats-server " + version)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(releases, version, "nats-server"), "-js", "-sd", t.TempDir(), "-a", "127.0.0.1", "-p", "-1") //nolint:gosec // Whoever runs the tests names it.
	output, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "Listening for client connections on "); ok {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			if got := Connect(t, address).Conn().ConnectedServerVersion(); got != version {
				t.Fatalf("%s is version %s", cmd.Path, got)
			}
			return "nats://" + address
		}
	}
	t.Fatalf("%s did not start", cmd.Path)
	return ""
}

// StartFile runs a server from a configuration file until the test ends.
func StartFile(t testing.TB, path string) *server.Server {
	t.Helper()
	opts, err := server.ProcessConfigFile(path)
	check(t, err)
	opts.NoSigs, opts.NoLog = true, true
	s, err := server.NewServer(opts)
	check(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s
}

// Connect returns a client that lasts as long as the test.
func Connect(t testing.TB, url string, opts ...nats.Option) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, append(opts, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
	check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	check(t, err)
	return js
}

// Forbidden reports whether the server refuses a client's publish on a subject.
func Forbidden(t testing.TB, conn *nats.Conn, subject string) bool {
	t.Helper()
	check(t, conn.Flush())
	before := conn.LastError()
	check(t, conn.Publish(subject, nil))
	check(t, conn.Flush())
	return conn.LastError() != before //nolint:errorlint // Each refusal is a new value.
}

// Certificate writes a certificate for loopback, which is its own authority and
// serves both servers and clients, and its key.
func Certificate(t testing.TB, until time.Time) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "nats.test"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", private)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
