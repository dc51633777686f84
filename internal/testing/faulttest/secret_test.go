package faulttest

import (
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func TestAChangeOfSecretSurvivesKills(t *testing.T) {
	long(t)
	t.Parallel()
	s, random := apptest.Start(t, "storage: {sync: 1m}"), rand.New(rand.NewPCG(*seed, 0))
	waiting, answered := s.Submit(apptest.Card("A")).ID, s.Submit(apptest.Card("B")).ID
	apptest.Must[card.Handoff](s, "", http.MethodPost, "/v1/handoffs/"+answered+"/resolve", []byte(`{"decision":"continue","revision":1,"note":"Ask ann@example.com"}`))
	secrets := map[string]bool{}
	// replace kills the command after a time, unless it has ended by then.
	replace := func(limit time.Duration) (took time.Duration, err error) {
		s.Stop()
		cmd, began := exec.Command(*binary, "secret", "replace", "--data", s.Data), time.Now()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		kill := time.AfterFunc(limit, func() { _ = cmd.Process.Kill() })
		err = cmd.Wait()
		kill.Stop()
		took = time.Since(began)

		s.Resume()
		secret, _ := os.ReadFile(filepath.Join(s.Data, "secret"))
		secrets[string(secret)] = true
		again, note := s.Submit(apptest.Card("A")), s.Show(answered).Answer.Note
		if again.ID != waiting || again.Outcome != card.OutcomeDuplicate || note != "Ask ann@example.com" {
			t.Fatalf("after a kill at %v, the card is %+v and the note %q", limit, again, note)
		}
		return took, err
	}
	whole, err := replace(waitTimeout)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 * *kills {
		_, _ = replace(time.Duration(random.Int64N(int64(whole))))
	}
	if _, err := replace(waitTimeout); err != nil || len(secrets) < 2 {
		t.Fatal(err, len(secrets))
	}
	if out, err := exec.Command(*binary, "audit", "verify", "--server", s.URL).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	t.Logf("%d secrets were in force", len(secrets))
}
