package backup_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/backup"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error that says %q, got: %v", text, err)
	}
}

func options(data, yaml string) app.Options {
	return app.Options{Data: data, Config: must(config.Parse("test.yaml", []byte(yaml), config.Options{}))}
}

func save(t *testing.T, take func(io.Writer) error) (string, error) {
	path := filepath.Join(t.TempDir(), "backup.zip")
	_, err := backup.Save(path, take)
	if left := must(os.ReadDir(filepath.Dir(path))); err != nil && len(left) > 0 {
		t.Errorf("a failed backup left %v", left)
	}
	return path, err
}

func download(t *testing.T, s *apptest.Service) string {
	return must(save(t, func(w io.Writer) error {
		reply := must(http.Get(s.URL + backup.Path))
		defer reply.Body.Close()
		return backup.Receive(w, reply)
	}))
}

func restore(t *testing.T, path string, opts app.Options) error {
	f := must(backup.Open(path))
	defer f.Close()
	return app.Restore(t.Context(), opts, f)
}

func secretOf(s *apptest.Service) []byte { return must(os.ReadFile(filepath.Join(s.Data, "secret"))) }

// folderWith returns a new data folder that holds a service's secret.
func folderWith(t *testing.T, s *apptest.Service) string {
	data := t.TempDir()
	check(t, os.WriteFile(filepath.Join(data, "secret"), secretOf(s), 0o600))
	return data
}

func replay(s *apptest.Service) string {
	_, text := s.Call("", http.MethodGet, "/v1/log", nil)
	return strings.TrimSpace(string(text))
}

func embedded(*testing.T) string { return "storms: {enabled: false}" }

func existing(t *testing.T) string {
	return fmt.Sprintf("storms: {enabled: false}\nnats: {url: %q}", brokertest.Start(t, "").ClientURL())
}

func behindLeafNode(t *testing.T) string {
	return fmt.Sprintf("storms: {enabled: false}\nnats: {url: %q, domain: hub}", brokertest.StartLeafNode(t, "hub").ClientURL())
}

func older(version string) func(*testing.T) string {
	return func(t *testing.T) string {
		return fmt.Sprintf("storms: {enabled: false}\nnats: {url: %q}", brokertest.StartRelease(t, version))
	}
}

func TestRoundTrip(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		from, to func(*testing.T) string
		stopped  bool
	}{
		"embedded":             {embedded, embedded, false},
		"embedded and stopped": {embedded, embedded, true},
		"existing":             {existing, existing, false},
		"existing to embedded": {existing, embedded, true},
		"embedded to existing": {embedded, existing, false},
		"embedded to a domain": {embedded, behindLeafNode, false},
		"domain to embedded":   {behindLeafNode, embedded, false},
		"embedded to oldest":   {embedded, older("2.12.3"), false},
		"embedded to 2.14":     {embedded, older("2.14.5"), false},
		"oldest to embedded":   {older("2.12.3"), embedded, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := c.from(t), c.to(t)
			s := apptest.Start(t, from)
			erased, answered, open := s.Submit(apptest.Card("erased")), s.Submit(apptest.Card("answered")), s.Submit(apptest.Card("open"))
			apptest.Until(t, "all are delivered", func() bool { return len(s.Records(state.Delivered)) == 3 })
			want := apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+answered.ID+"/resolve", []byte(`{"by":"ann","decision":"continue","note":"Go on","revision":1}`))
			apptest.Must[struct{}](s, "", http.MethodPost, "/v1/handoffs/"+erased.ID+"/erase", []byte(`{"reason":"asked for"}`))
			bundle := filepath.Join(t.TempDir(), "bundle")
			must(audit.Export(t.Context(), live(s), bundle))
			before := replay(s)

			var path string
			if c.stopped {
				s.Stop()
				path = must(save(t, func(w io.Writer) error { return app.Backup(t.Context(), options(s.Data, from), w, false) }))
				s.Resume()
			} else {
				path = download(t, s)
			}
			if bytes.Contains(must(os.ReadFile(path)), bytes.TrimSpace(secretOf(s))) {
				t.Error("the backup holds the secret")
			}

			data := folderWith(t, s)
			check(t, restore(t, path, options(data, to)))
			restored := apptest.StartIn(t, data, to)
			// Each service may have gone on to write records of its own.
			if after := replay(restored); !strings.HasPrefix(after, before) {
				t.Errorf("the replay was\n%s\nand is\n%s", before, after)
			}
			if diff := cmp.Diff(want.Answer, restored.Show(answered.ID).Answer); diff != "" {
				t.Errorf("the answer differs:\n%s", diff)
			}
			if again := restored.Submit(apptest.Card("open")); again.ID != open.ID || again.Outcome != card.OutcomeDuplicate {
				t.Errorf("the open card is now %+v", again)
			}
			restored.Submit(apptest.Card("later"))
			apptest.Until(t, "a later card is shown", func() bool { return strings.Contains(restored.Output.String(), "later Renew") })
			if n := len(restored.Records(state.Delivered)); n > 4 || strings.Contains(restored.Output.String(), "open Renew") {
				t.Errorf("a card was sent again; there are %d receipts", n)
			}
			if report := must(audit.VerifyLive(t.Context(), live(restored), audit.Trust{Checkpoints: []string{bundle}})); !report.OK || report.Earlier == 0 || report.Erased == 0 {
				t.Errorf("the restored log verifies as %+v", report)
			}
		})
	}
}

func TestAcceptedEventsAreNeverLeftOutInSilence(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, embedded(t))
	s.Stop()
	const events = 200
	publishWhileStopped(t, s, events)
	offline := func(withoutIntake bool) (string, error) {
		return save(t, func(w io.Writer) error { return app.Backup(t.Context(), options(s.Data, ""), w, withoutIntake) })
	}
	_, err := offline(false)
	wantError(t, err, "not in the log yet (200)")
	partial := must(backup.Open(must(offline(true))))
	defer partial.Close()
	if !partial.WithoutIntake {
		t.Error("the manifest hides that the intake was left out")
	}

	s.Resume()
	data := folderWith(t, s)
	check(t, restore(t, download(t, s), options(data, "")))
	if n := len(apptest.StartIn(t, data, "").Records(state.Opened)); n != events {
		t.Errorf("%d of %d events were restored", n, events)
	}
}

// publishWhileStopped leaves events in the intake, as a kill would.
func publishWhileStopped(t *testing.T, s *apptest.Service, events int) {
	dir := must(datadir.Open(s.Data, datadir.Options{Encrypted: true}))
	defer dir.Close()
	server := must(broker.Start(broker.Embedded{Names: broker.Config{}.Names(), Store: dir.Store(), Key: dir.Secret.Key(keys.Storage)}))
	defer server.Close()
	conn := must(server.Connect())
	defer conn.Close()
	for n := range events {
		must(conn.Request("handoff.events.bot", apptest.JSON(t, apptest.Card(fmt.Sprint(n))), apptest.Patience))
	}
}

func TestOnlyAnAdminTakesABackup(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "tokens: [{name: a, role: admin, token: of-admin}, {name: b, role: auditor, token: of-auditor}, {name: c, role: agent, token: of-agent}]")
	for token, want := range map[string]int{"of-admin": http.StatusOK, "of-auditor": http.StatusForbidden, "of-agent": http.StatusForbidden, "": http.StatusUnauthorized} {
		if got, _ := s.Call(token, http.MethodGet, backup.Path, nil); got != want {
			t.Errorf("%q gets %d", token, got)
		}
	}
}

// erasing erases a card as soon as the snapshot has begun to arrive.
type erasing struct {
	io.Writer
	erase func()
}

func (e *erasing) Write(p []byte) (int, error) {
	if e.erase != nil {
		e.erase()
		e.erase = nil
	}
	return e.Writer.Write(p)
}

func TestAnErasureDuringABackupFailsIt(t *testing.T) {
	t.Parallel()
	yaml := existing(t)
	s := apptest.Start(t, yaml)
	var last card.Verdict
	for n := range 30 { // Enough that the snapshot overflows the archive's buffer.
		last = s.Submit(apptest.Card(fmt.Sprint(n)))
	}
	_, err := save(t, func(w io.Writer) error {
		return app.Backup(t.Context(), options(s.Data, yaml), &erasing{w, func() {
			apptest.Must[struct{}](s, "", http.MethodPost, "/v1/handoffs/"+last.ID+"/erase", []byte(`{"reason":"asked for"}`))
		}}, false)
	})
	wantError(t, err, "take it again")
}

func TestRestoreRefuses(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	s.Submit(apptest.Card("kept"))
	path := download(t, s)

	fresh := filepath.Join(t.TempDir(), "fresh")
	wantError(t, restore(t, path, options(fresh, "")), "--secret-file")
	if _, err := os.Stat(fresh); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a refused restore made its folder (%v)", err)
	}
	wantError(t, restore(t, path, options(folderWith(t, s), "nats: {prefix: other}")), "set nats.prefix")
	wantError(t, restore(t, path, options(s.Data, "")), "held by another")
	s.Submit(apptest.Card("newer"))
	s.Stop()
	wantError(t, restore(t, path, options(s.Data, "")), "overwrites nothing")
	if s.Resume(); len(s.Records(state.Opened)) != 2 {
		t.Error("a refused restore changed the log")
	}

	whole := must(os.ReadFile(path))
	archive := must(zip.NewReader(bytes.NewReader(whole), int64(len(whole))))
	flipped := bytes.Clone(whole)
	flipped[must(archive.File[1].DataOffset())+20] ^= 1
	var newer bytes.Buffer
	w := zip.NewWriter(&newer)
	must(io.WriteString(must(w.Create("manifest.json")), `{"format": 2, "log": "elsewhere"}`))
	check(t, w.Close())
	for want, data := range map[string][]byte{"cut short": whole[:len(whole)-30], "checksum": flipped, "use a newer handoff": newer.Bytes()} {
		check(t, os.WriteFile(path, data, 0o600))
		_, err := backup.Open(path)
		wantError(t, err, want)
	}
}

func live(s *apptest.Service) audit.Live {
	return audit.Live{
		Records: func(_ context.Context, q audit.Query, visit audit.Visit) error {
			_, text := s.Call("", http.MethodGet, "/v1/log?"+q.Values().Encode(), nil)
			return audit.ReadStream(bytes.NewReader(text), visit)
		},
		Seal: func(context.Context) (audit.Seal, error) {
			return apptest.Must[audit.Seal](s, "", http.MethodGet, "/v1/log/checkpoint", nil), nil
		},
	}
}

func TestWhatWasPostedAfterTheBackupIsNotPostedAgain(t *testing.T) {
	t.Parallel()
	slack := slacktest.New()
	t.Cleanup(slack.Close)
	yaml := fmt.Sprintf("slack: {token: %q, api_url: %q}\ndestinations: {oncall: {slack: C1}}", slack.Token, slack.APIURL())
	s := apptest.Start(t, yaml)
	slack.Before(slacktest.Always(slacktest.Status(http.StatusServiceUnavailable, "")))
	s.Submit(apptest.Card("owed"))
	path := download(t, s)
	slack.Before(nil)
	apptest.Until(t, "the card is posted", func() bool { return len(s.Records(state.Delivered)) == 1 })
	s.Stop()

	data := folderWith(t, s)
	check(t, restore(t, path, options(data, yaml)))
	restored := apptest.StartIn(t, data, yaml)
	apptest.Until(t, "the post is found", func() bool { return len(restored.Records(state.Delivered)) == 1 })
	if posts := slack.Showing("owed Renew"); len(posts) != 1 {
		t.Errorf("the card was posted %d times", len(posts))
	}
}
