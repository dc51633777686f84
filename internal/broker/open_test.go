package broker

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

const fingerprint = "0123456789abcdef"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, c Config, fingerprint string) (*Broker, error) {
	t.Helper()
	conn, err := Connect(c)
	if err != nil {
		return nil, err
	}
	t.Cleanup(conn.Close)
	return Open(t.Context(), conn, c, fingerprint)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error that says %q, got: %v", part, err)
		}
	}
}

func writeFile(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// operatorMode returns the configuration of a server that trusts signed
// credentials, and a file with some.
func operatorMode(t *testing.T) (conf, credentials string) {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	systemID, accountID := must(system.PublicKey()), must(account.PublicKey())
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = -1
	conf = fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%s: %q, %s: %q}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), systemID,
		systemID, must(jwt.NewAccountClaims(systemID).Encode(operator)), accountID, must(claims.Encode(operator)))
	login := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	return conf, writeFile(t, must(jwt.FormatUserConfig(login, must(user.Seed()))))
}

func TestLogins(t *testing.T) {
	t.Parallel()
	cert, key := brokertest.Certificate(t, time.Now().Add(time.Hour))
	operator, credentials := operatorMode(t)
	for name, c := range map[string]struct {
		server      string
		right, poor Config
		advice      string
	}{
		"password":    {"authorization {user: u, password: right}", Config{User: "u", Password: secret.New("right")}, Config{User: "u", Password: secret.New("wrong")}, "nats.password"},
		"token":       {"authorization {token: right}", Config{Token: secret.New("right")}, Config{}, "nats.token"},
		"credentials": {operator, Config{CredentialsFile: credentials}, Config{CredentialsFile: credentials + ".missing"}, "the paths"},
		"TLS":         {fmt.Sprintf("tls {cert_file: %q, key_file: %q, timeout: 30}", cert, key), Config{CAFile: cert}, Config{}, "nats.ca_file"},
		"mutual TLS": {
			fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30}", cert, key),
			Config{CAFile: cert, CertFile: cert, KeyFile: key}, Config{CAFile: cert}, "connect to NATS",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.right.URL = "nats://" + brokertest.Start(t, c.server).Addr().String()
			c.poor.URL = c.right.URL
			if b, err := open(t, c.right, fingerprint); err != nil || len(b.Warnings) > 0 {
				t.Fatalf("with the right login: %v, %+v", err, b)
			}
			_, err := open(t, c.poor, fingerprint)
			wantError(t, err, c.advice)
		})
	}
}

func TestUnfitServers(t *testing.T) {
	t.Parallel()
	for want, url := range map[string]string{
		"has no JetStream":                        brokertest.StartFile(t, writeFile(t, []byte(`listen: "127.0.0.1:-1"`))).ClientURL(),
		"account no JetStream":                    brokertest.Start(t, "accounts {A {users: [{user: a}]}}\nno_auth_user: a").ClientURL(),
		"is version 2.9.10; upgrade it to 2.12.3": oldServer(t),
		"set nats.replicas to 1":                  brokertest.Start(t, "").ClientURL(),
	} {
		_, err := open(t, Config{URL: url, Replicas: 3}, fingerprint)
		wantError(t, err, want)
	}
}

func TestLimitsThatNeedASetting(t *testing.T) {
	t.Parallel()
	account := func(limits string) string {
		return brokertest.Start(t, "accounts {A {jetstream {"+limits+"}, users: [{user: a}]}}\nno_auth_user: a").ClientURL()
	}
	leaf := brokertest.StartLeafNode(t, "hub").ClientURL()
	for want, c := range map[string]Config{
		"set nats.max_bytes":    {URL: account("max_bytes_required: true")},
		"lower nats.max_bytes":  {URL: account("max_file: 10MB"), MaxBytes: 20 << 20},
		"raise its max_streams": {URL: account("max_streams: 2")},
		"set nats.domain":       {URL: leaf},
		"check nats.domain":     {URL: leaf, Domain: "other"},
	} {
		// Check is what doctor reports.
		found := must(Check(t.Context(), brokertest.Connect(t, c.URL).Conn(), c, fingerprint))
		wantError(t, fatalError(found), want)
	}
}

func TestAnIntakeThatStandsStillIsNoticed(t *testing.T) {
	t.Parallel()
	b, now := must(open(t, Config{URL: brokertest.Start(t, "").ClientURL()}, fingerprint)), time.Now()
	later := func() error {
		now = now.Add(stallTimeout + time.Second)
		return b.checkProgress(t.Context(), now)
	}
	if err := errors.Join(later(), later()); err != nil {
		t.Errorf("an empty intake: %v", err)
	}
	for range 2 {
		must(b.JetStream.Publish(t.Context(), b.Events("ann"), nil))
	}
	if err := later(); err != nil {
		t.Errorf("at first sight: %v", err)
	}
	wantError(t, later(), "event 1 of HANDOFF_INTAKE has not moved on")
	if err := errors.Join(must(b.IntakeStream(t.Context())).DeleteMsg(t.Context(), 1), later()); err != nil {
		t.Errorf("after progress: %v", err)
	}
}

// oldServer greets one client as an old release does, and answers its pings.
func oldServer(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, `INFO {"version":"2.9.10","proto":1,"headers":true,"jetstream":true,"max_payload":1048576}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	return listener.Addr().String()
}

func TestAnotherSecretIsRefused(t *testing.T) {
	t.Parallel()
	c := Config{URL: brokertest.Start(t, "").ClientURL()}
	first := must(open(t, c, fingerprint))
	if _, err := open(t, c, "another"); !errors.Is(err, ErrOtherSecret) || strings.Count(err.Error(), fingerprint) != 1 {
		t.Errorf("got %v", err)
	}
	if err := first.JetStream.DeleteKeyValue(t.Context(), first.State()); err != nil {
		t.Fatal(err)
	}
	if _, err := open(t, c, "another"); !errors.Is(err, ErrOtherSecret) {
		t.Errorf("with the state lost, got %v", err)
	}
	if _, err := open(t, c, fingerprint); err != nil {
		t.Errorf("the right secret is locked out: %v", err)
	}
}

func TestCheckSync(t *testing.T) {
	t.Parallel()
	monitor := func(interval string) string {
		conf := fmt.Sprintf("listen: \"127.0.0.1:-1\"\nhttp: \"127.0.0.1:-1\"\njetstream {store_dir: %q, sync_interval: %q}", t.TempDir(), interval)
		return "http://" + brokertest.StartFile(t, writeFile(t, []byte(conf))).MonitorAddr().String()
	}
	always := monitor("always")
	for address, want := range map[string]string{
		always:                        "[]",
		always + ", " + monitor("2m"): "fsyncs only every 2m0s",
		"":                            "may not fsync",
		always + "/elsewhere":         "does not tell whether it fsyncs",
		"no-scheme":                   "cannot be asked",
	} {
		if got := CheckSync(t.Context(), Config{URL: "existing", MonitorURL: address}); len(got) > 1 || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q: got %v, want %q", address, got, want)
		}
	}
}
