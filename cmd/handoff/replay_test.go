package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// auditor runs a command, and returns its exit status.
func auditor(ctx context.Context, output *apptest.Buffer, args ...string) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(output)
	root.SetErr(output)
	return run(ctx, root)
}

func TestTheLogIsReadStraightFromNATS(t *testing.T) {
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, Username: "ann", Password: "made-up-word",
	})
	if err != nil {
		t.Fatal(err)
	}
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	nats.ReadyForConnections(apptest.Patience)
	yaml := fmt.Sprintf("nats: {url: %q, prefix: shop, user: ann, password: made-up-word}", nats.ClientURL())
	config, bundle := filepath.Join(t.TempDir(), "handoff.yaml"), t.TempDir()
	if err := os.WriteFile(config, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	expect := func(status int, text string, args ...string) {
		t.Helper()
		var output apptest.Buffer
		if got := auditor(t.Context(), &output, args...); got != status || !strings.Contains(output.String(), text) {
			t.Errorf("%v: exit status %d:\n%s", args, got, &output)
		}
	}

	expect(1, "SHOP_LOG", "replay", "--config", config)
	if info, err := nats.Jsz(nil); err != nil || info.Streams != 0 {
		t.Fatalf("a replay made streams: %+v, %v", info, err)
	}
	s := apptest.Start(t, yaml)
	id := s.Submit(apptest.Card("Direct")).ID
	s.Call("", "POST", "/v1/handoffs/"+id+"/claim", []byte(`{"by": "slack:U0ALICE"}`))
	s.Stop()
	expect(0, "Direct Renew", "replay", "--config", config, "--nats-url", nats.ClientURL())
	expect(1, "Authorization", "replay", "--nats-url", nats.ClientURL())
	expect(0, "handoff/", "audit", "key", "--config", config)
	expect(0, "Whole", "audit", "verify", "--config", config)
	expect(0, "Exported", "audit", "export", "--config", config, "--out", bundle)
	expect(0, "Direct Renew", "replay", bundle)

	if err := os.WriteFile(config, []byte(yaml+"\npeople: [{name: alice, slack: U0ALICE}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(0, "No record matches", "replay", "--person", "alice", bundle)
	expect(0, "U0ALICE claimed", "replay", "--person", "alice", "--config", config, bundle)
	expect(0, "U0ALICE claimed", "replay", "--person", "alice", "--config", config)
}

func TestAFollowerEndsWellOnlyWhenItIsInterrupted(t *testing.T) {
	s := apptest.Start(t, "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var interrupted, abandoned apptest.Buffer
	statuses := make(chan int)
	go func() { statuses <- auditor(ctx, &interrupted, "replay", "--follow", "--server", s.URL) }()
	go func() { statuses <- auditor(t.Context(), &abandoned, "replay", "--follow", "--server", s.URL) }()
	bothShow := func(text string) {
		apptest.Until(t, "both show "+text, func() bool {
			return strings.Contains(interrupted.String(), text) && strings.Contains(abandoned.String(), text)
		})
	}
	bothShow("came into force")
	s.Submit(apptest.Card("Live"))
	bothShow("Live Renew")

	interrupt()
	if status := <-statuses; status != 0 {
		t.Errorf("interrupted: exit status %d:\n%s", status, &interrupted)
	}
	s.Stop()
	if status := <-statuses; status != exitFailure || !strings.Contains(abandoned.String(), "go on with --from") {
		t.Errorf("abandoned: exit status %d:\n%s", status, &abandoned)
	}
}
