package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
)

const console = "destinations: {console: {console: true}}"

// unit returns the arguments of the systemd unit's ExecStart, with all that
// systemd would provide in one folder.
func unit(t *testing.T, dir, config string) []string {
	write(t, filepath.Join(dir, "secret"), keys.Generate())
	write(t, filepath.Join(dir, "handoff.yaml"), []byte(config))
	line := regexp.MustCompile(`(?m)^ExecStart=\S+ (.*)$`).FindSubmatch(must(os.ReadFile("handoff.service")))[1]
	return strings.Fields(strings.NewReplacer("/etc/handoff", dir, "%S", dir, "%d", dir).Replace(string(line)))
}

func TestReloadOnSIGHUP(t *testing.T) {
	t.Parallel()
	mail := must(mailtest.New(mailtest.Options{}))
	defer mail.Close()
	config := func(to, token string) string {
		return fmt.Sprintf(`
smtp: {host: %s, port: %d, tls: none, from: handoff@example.com}
destinations: {day: {email: day@example.com}, night: {email: night@example.com}}
routes: [{to: %s}]
tokens: [{name: bot, role: agent, token: %s}]`, mail.Host, mail.Port, to, token)
	}
	dir := t.TempDir()
	p := environment{}.serve(t, unit(t, dir, config("day", "first-token"))...).ready(t)
	reaches := func(token, mark, address string) {
		t.Helper()
		p.as(token).run(t, "send", cardFile(t, mark))
		apptest.Until(t, "the card is mailed", func() bool { return len(mail.Showing(mark)) > 0 })
		if to := mail.Showing(mark)[0].To[0]; to != address {
			t.Errorf("%s went to %s", mark, to)
		}
	}
	reload := func(config, outcome string) {
		t.Helper()
		write(t, filepath.Join(dir, "handoff.yaml"), []byte(config))
		p.signal(t, syscall.SIGHUP)
		p.says(t, outcome)
	}
	reaches("first-token", "before-reload", "day@example.com")

	reload(config("night", "second-token"), "reloaded the configuration")
	reaches("second-token", "after-reload", "night@example.com")
	p.as("first-token").fails(t, 1, "wants a valid token", "send", cardFile(t, "revoked"))
	if _, err := nats.Connect(p.NATS, nats.Token("first-token")); err == nil {
		t.Error("NATS still takes the old token")
	}

	reload(config("dusk", "third-token"), "there is no destination")
	reload(config("day", "third-token")+"\nstorage: {sync: 2m}", "needs a restart")
	reaches("second-token", "after-bad-files", "night@example.com")
	p.as("third-token").fails(t, 1, "wants a valid token", "send", cardFile(t, "too-early"))
}

func TestSIGTERMLosesNothingAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	args := unit(t, t.TempDir(), "storms: {enabled: false}")
	first := environment{}.serve(t, args...).ready(t)
	agent := brokertest.Connect(t, first.NATS, nats.NoReconnect())

	// The signal comes while the agent is still publishing.
	var (
		publishing sync.WaitGroup
		accepted   int
	)
	publishing.Go(func() {
		for ; ; accepted++ {
			if _, err := agent.Publish(t.Context(), "handoff.events.bot", apptest.JSON(t, apptest.Card(fmt.Sprintf("n%dn", accepted)))); err != nil {
				return
			}
		}
	})
	apptest.Until(t, "cards flow", func() bool { return strings.Contains(first.console.String(), "n30n") })
	first.signal(t, syscall.SIGTERM)
	if err := first.Wait(); err != nil || strings.Contains(first.log.String(), `"level":"error"`) {
		t.Errorf("the service ended with %v", err)
	}
	publishing.Wait()

	second := environment{}.serve(t, args...).ready(t)
	apptest.Until(t, "nothing is left to do", func() bool {
		metrics := second.get("/metrics")
		return strings.Contains(metrics, "\nhandoff_intake_events 0\n") && strings.Contains(metrics, "\nhandoff_index_lag_records 0\n")
	})
	shown := func(n int) int {
		return strings.Count(first.console.String()+second.console.String(), fmt.Sprintf("n%dn Renew", n))
	}
	for n := range accepted {
		if apptest.Until(t, fmt.Sprint("card ", n, " is shown"), func() bool { return shown(n) > 0 }); shown(n) != shown(0) {
			t.Errorf("card %d was shown twice", n)
		}
	}
}

func TestAlertsNameMetricsThatExistFromTheStart(t *testing.T) {
	t.Parallel()
	metrics := environment{}.serve(t, unit(t, t.TempDir(), console)...).ready(t).get("/metrics")
	for _, file := range []string{"alerts.yaml", "../docs/operations.md"} {
		names := regexp.MustCompile(`\bhandoff_[a-z_]+`).FindAllString(string(must(os.ReadFile(file))), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			if isCardField := name == "handoff_id"; !isCardField && !strings.Contains(metrics, "# TYPE "+name+" ") {
				t.Errorf("%s names %s, and /metrics does not", file, name)
			}
		}
	}
}

func TestOperatorsCommands(t *testing.T) {
	t.Parallel()
	dir, none := t.TempDir(), environment{}
	args := unit(t, dir, console)
	installation, saved := args[1:], filepath.Join(dir, "backup.zip")
	p := none.serve(t, args...).ready(t)
	p.as("").run(t, "send", cardFile(t, "kept"))

	var report struct{ OK bool }
	if err := json.Unmarshal([]byte(none.run(t, append([]string{"doctor", "--json", "--send-test", "console"}, installation...)...)), &report); err != nil || !report.OK {
		t.Errorf("doctor: %+v, %v", report, err)
	}
	none.fails(t, 1, `"status":"fault"`, "doctor", "--json", "--config", write(t, filepath.Join(dir, "bad.yaml"), []byte("rutes: []")))
	none.fails(t, 2, "the choices are console", "doctor", "--send-test", "nowhere")
	none.fails(t, 1, "with --server", append([]string{"backup", saved}, installation...)...)

	p.as("").run(t, "backup", saved)
	p.as("").fails(t, 1, "overwrites nothing", "backup", saved)
	p.signal(t, syscall.SIGTERM)
	if err := p.Wait(); err != nil {
		t.Error(err)
	}
	p.as("").fails(t, 1, "cannot reach the service", "healthcheck")
	none.run(t, append([]string{"backup", saved + ".stopped"}, installation...)...)
	none.fails(t, 1, "overwrites nothing", append([]string{"restore", saved}, installation...)...)
	none.run(t, "restore", saved, "--data", filepath.Join(dir, "new"), "--secret-file", filepath.Join(dir, "secret"))

	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if !strings.Contains(none.run(t, "completion", shell), "__complete") {
			t.Errorf("there is no completion for %s", shell)
		}
	}
	if got := none.run(t, "__complete", "doctor", "--send-test", ""); !strings.HasPrefix(got, "console\n") {
		t.Errorf("doctor completes to %q", got)
	}
}
