package app_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

const rootToken = "tokens: [{name: root, role: admin, token: root-token}]\n"

func folderOptions(t *testing.T, data, yaml string, secret []byte) app.Options {
	c, err := config.Parse("test.yaml", []byte(yaml), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return app.Options{Config: c, Data: data, Secret: secret, Listen: "127.0.0.1:0", NATSListen: "127.0.0.1:0", Logger: zerolog.Nop()}
}

// liveLog reads a service's log as an auditor does.
func liveLog(s *apptest.Service) audit.Live {
	return audit.Live{
		Records: func(_ context.Context, q audit.Query, visit audit.Visit) error {
			_, text := s.Call("root-token", http.MethodGet, "/v1/log?"+q.Values().Encode(), nil)
			return audit.ReadStream(bytes.NewReader(text), visit)
		},
		Seal: func(context.Context) (audit.Seal, error) {
			return apptest.Must[audit.Seal](s, "root-token", http.MethodGet, "/v1/log/checkpoint", nil), nil
		},
	}
}

func TestANewSecretKeepsTheCardsAndShutsOutTheOld(t *testing.T) {
	for name, storage := range map[string]func(*testing.T) string{
		"embedded": func(*testing.T) string { return "storage: {sync: 1m}" },
		"existing": func(t *testing.T) string { return "nats: {url: '" + brokertest.Start(t, "").ClientURL() + "'}" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			yaml := rootToken + storage(t)
			s := apptest.Start(t, yaml)
			submit := func(mark string) card.Verdict {
				return apptest.Must[card.Verdict](s, "root-token", http.MethodPost, "/v1/handoffs", apptest.JSON(t, apptest.Card(mark)))
			}
			answer := func(mark string) string {
				path := "/v1/handoffs/" + submit(mark).ID
				apptest.Must[card.Handoff](s, "root-token", http.MethodPost, path+"/resolve", []byte(`{"decision":"continue","revision":1,"note":"Ask ann@example.com"}`))
				return path
			}
			waiting, answered := submit("A"), []string{answer("B")}
			before, bundle := filepath.Join(t.TempDir(), "before"), filepath.Join(t.TempDir(), "after")
			first, err := audit.Export(t.Context(), liveLog(s), before)
			if err != nil {
				t.Fatal(err)
			}
			jar, _ := cookiejar.New(nil)
			browser := &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
			landsOn := func(reply *http.Response, err error) string {
				if err != nil || reply.Body.Close() != nil {
					t.Fatal(err)
				}
				return reply.Request.URL.Path
			}
			if landsOn(browser.PostForm(s.URL+"/sign-in", url.Values{"token": {"root-token"}})) != "/" {
				t.Fatal("could not sign in")
			}
			old, _ := os.ReadFile(filepath.Join(s.Data, "secret"))
			if _, err := app.ReplaceSecret(t.Context(), folderOptions(t, s.Data, yaml, nil), keys.Generate()); err == nil {
				t.Error("the secret of a running service was replaced")
			}

			for _, mark := range []string{"C", "D"} {
				s.Stop()
				next := keys.Generate()
				for range 2 { // The second call finds it done.
					if _, err := app.ReplaceSecret(t.Context(), folderOptions(t, s.Data, yaml, nil), next); err != nil {
						t.Fatal(err)
					}
				}
				s.Resume()
				answered = append(answered, answer(mark))
			}

			if again := submit("A"); again.ID != waiting.ID || again.Outcome != card.OutcomeDuplicate {
				t.Errorf("the same card is now %+v", again)
			}
			for _, path := range answered {
				if note := apptest.Must[card.Handoff](s, "root-token", http.MethodGet, path, nil).Answer.Note; note != "Ask ann@example.com" {
					t.Errorf("the agent gets %q", note)
				}
			}
			if landsOn(browser.Get(s.URL)) != "/sign-in" {
				t.Error("a session outlived the secret")
			}
			last, err := audit.Export(t.Context(), liveLog(s), bundle)
			if err != nil || !last.OK || last.Key == first.Key || last.Erased != 2 {
				t.Fatalf("got %+v, %v; want a new key, and the two old keyrings erased", last, err)
			}
			for _, key := range []string{first.Key, last.Key} {
				if r, err := (audit.Bundle{Dir: bundle}).Verify(t.Context(), audit.Trust{Key: key, Checkpoints: []string{before}}); err != nil || !r.OK || r.Earlier != 1 {
					t.Errorf("with %s: %+v, %v", key, r, err)
				}
			}
			if r, err := (audit.Bundle{Dir: before}).Verify(t.Context(), audit.Trust{Key: last.Key}); err != nil || r.OK {
				t.Errorf("the old key's signature passes for the new one's: %+v, %v", r, err)
			}

			s.Stop()
			if _, err := app.ReplaceSecret(t.Context(), folderOptions(t, s.Data, yaml, nil), old); err == nil || !strings.Contains(err.Error(), "once was") {
				t.Errorf("going back to the old secret: %v", err)
			}
			_ = os.Remove(filepath.Join(s.Data, "handoff.json")) // Without it, only the storage can refuse.
			if _, err := app.Start(t.Context(), folderOptions(t, s.Data, yaml, old)); !errors.Is(err, broker.ErrOtherKey) && !errors.Is(err, broker.ErrOtherSecret) {
				t.Errorf("a start with the old secret: %v", err)
			}
		})
	}
}
