package app_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

func TestTwoInstallationsShareAServerByPrefix(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t, "").ClientURL()
	agent, services := brokertest.Connect(t, url), map[string]*apptest.Service{}
	for _, prefix := range []string{"north", "south"} {
		services[prefix] = apptest.Start(t, fmt.Sprintf("nats: {url: %q, prefix: %s}", url, prefix))
		if _, err := agent.Publish(t.Context(), prefix+".events.bot", apptest.JSON(t, apptest.Card("of-"+prefix))); err != nil {
			t.Fatal(err)
		}
	}
	for prefix, s := range services {
		apptest.Until(t, "the card is shown", func() bool { return strings.Contains(s.Output.String(), "of-"+prefix) })
		if list := apptest.Must[struct{ Handoffs []struct{} }](s, "", http.MethodGet, "/v1/handoffs", nil); len(list.Handoffs) != 1 {
			t.Errorf("%s has %d cards", prefix, len(list.Handoffs))
		}
		if !strings.Contains(s.Output.String(), "may not fsync") {
			t.Errorf("%s did not warn that it cannot tell whether the server fsyncs", prefix)
		}
	}
}

func TestAFreshFolderJoinsALogOnlyWithItsSecret(t *testing.T) {
	t.Parallel()
	yaml := fmt.Sprintf("nats: {url: %q}", brokertest.Start(t, "").ClientURL())
	first := apptest.Start(t, yaml)
	c, err := config.Parse("test.yaml", []byte(yaml), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	opts := app.Options{Config: c, Data: t.TempDir(), Listen: "127.0.0.1:0", Console: io.Discard}
	if _, err := app.Start(t.Context(), opts); !errors.Is(err, broker.ErrOtherSecret) {
		t.Fatalf("got %v", err)
	}
	if opts.Secret, err = os.ReadFile(filepath.Join(first.Data, "secret")); err != nil {
		t.Fatal(err)
	}
	second, err := app.Start(t.Context(), opts)
	if err != nil {
		t.Fatalf("following the advice fails: %v", err)
	}
	if err := second.Close(); err != nil {
		t.Error(err)
	}
}

func TestOnlyTheEmbeddedLogIsUpdatedToTakeBatches(t *testing.T) {
	t.Parallel()
	takesBatches := func(js jetstream.JetStream) bool {
		log, err := js.Stream(t.Context(), "HANDOFF_LOG")
		if err != nil {
			t.Fatal(err)
		}
		return log.CachedInfo().Config.AllowAtomicPublish
	}
	url := brokertest.StartWith(t, "sync_interval: always", "").ClientURL()
	apptest.Start(t, fmt.Sprintf("nats: {url: %q}", url))
	if takesBatches(brokertest.Connect(t, url)) {
		t.Error("an operator's log takes batches")
	}

	data := t.TempDir()
	for _, sync := range []string{"2m", "always"} {
		apptest.StartIn(t, data, "storage: {encrypt: false, sync: "+sync+"}").Stop()
		server, err := broker.Start(broker.Embedded{Names: broker.Config{}.Names(), Store: filepath.Join(data, "nats")})
		if err != nil {
			t.Fatal(err)
		}
		conn, err := server.Connect()
		if err != nil {
			t.Fatal(err)
		}
		js, _ := jetstream.New(conn) // It fails only on options.
		if got := takesBatches(js); got != (sync == "always") {
			t.Errorf("with sync %s, the log takes batches: %v", sync, got)
		}
		conn.Close()
		server.Close()
	}
}
