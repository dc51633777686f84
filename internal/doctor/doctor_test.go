package doctor

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
)

type world struct {
	slack *slacktest.Server
	mail  *mailtest.Server
}

func newWorld(t *testing.T) world {
	mail, err := mailtest.New(mailtest.Options{Username: "handoff", Password: "the-right-one"})
	if err != nil {
		t.Fatal(err)
	}
	w := world{slacktest.New(), mail}
	t.Cleanup(w.slack.Close)
	t.Cleanup(w.mail.Close)
	return w
}

func (w world) yaml(password string) string {
	return fmt.Sprintf(`
public_url: https://handoff.example.com
slack: {token: %q, signing_secret: signs-the-clicks, api_url: %q}
smtp: {host: %s, port: %d, tls: none, from: handoff@example.com, username: handoff, password: %s}
destinations:
  oncall: {slack: C1, mention: [U1]}
  owners: {email: [ann@example.com, bob@example.com]}
`, w.slack.Token, w.slack.APIURL(), w.mail.Host, w.mail.Port, password)
}

func installation(t *testing.T, yaml string) Installation {
	t.Helper()
	c, err := config.Parse("test.yaml", []byte(yaml), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Installation{Config: c, Data: filepath.Join(t.TempDir(), "data"), Secret: keys.Generate()}
}

func want(t *testing.T, r Report, checks ...Check) {
	t.Helper()
	for _, w := range checks {
		if !slices.ContainsFunc(r, func(c Check) bool {
			return c.Part == w.Part && c.Status == w.Status && strings.Contains(c.Message, w.Message)
		}) {
			t.Errorf("%v is not among %v", w, r)
		}
	}
}

func TestASoundInstallationIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	in := installation(t, w.yaml("the-right-one"))
	r := Examine(t.Context(), in)
	if len(r) != 5 || slices.ContainsFunc(r, func(c Check) bool { return c.Status != OK }) {
		t.Errorf("got %v", r)
	}
	if _, err := os.Stat(in.Data); err == nil || len(w.slack.Posts())+len(w.mail.Mails()) > 0 {
		t.Error("something was made or sent")
	}
}

func TestEveryFaultIsReportedWithItsFix(t *testing.T) {
	t.Parallel()
	w, url := newWorld(t), brokertest.Start(t, "").ClientURL()
	js := brokertest.Connect(t, url)
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HANDOFF_LOG", Subjects: []string{"handoff.log.>"}, MaxAge: time.Hour}); err != nil {
		t.Fatal(err)
	}
	w.slack.SetChannel("C1", slacktest.NotJoined)
	w.slack.SetScopes("channels:read")
	cert, key := brokertest.Certificate(t, time.Now().Add(48*time.Hour))

	r := Examine(t.Context(), installation(t, w.yaml("a-wrong-one")+fmt.Sprintf("routes: [{to: oncall}]\nnats: {url: %q}\ntls: {cert_file: %q, key_file: %q}", url, cert, key)))
	want(t, r,
		Check{"config", Warning, "nothing leads to the destination owners"}, Check{"config", Warning, "runs out on"},
		Check{"nats", Fault, "set max_age to 0"}, Check{"nats", Warning, "deny_purge"}, Check{"nats", Warning, "sync_interval: always"},
		Check{"slack", Fault, "chat:write"}, Check{"slack", Fault, "invite"}, Check{"smtp", Fault, "smtp.password"},
	)
	if text := fmt.Sprint(r); r.OK() || strings.Contains(text, "a-wrong-one") || strings.Contains(text, "[masked") {
		t.Errorf("the report is %s", text)
	}
	if account, err := js.AccountInfo(t.Context()); err != nil || account.Streams != 1 {
		t.Errorf("NATS was changed: %+v, %v", account, err)
	}
}

func TestRisksToAccessDrawWarnings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.slack.Share("C1")
	soon := time.Now().Add(72 * time.Hour).Format(time.DateOnly)
	r := Examine(t.Context(), installation(t, w.yaml("the-right-one")+"tokens: [{name: ci, role: agent, token: a-token-of-ci, expires: "+soon+"}]"))
	want(t, r, Check{"slack", Warning, "C1 is shared"}, Check{"config", Warning, "of ci runs out on " + soon})
}

func TestTheSecretIsCheckedAgainstTheFolderAndTheLog(t *testing.T) {
	t.Parallel()
	yaml := fmt.Sprintf("nats: {url: %q}", brokertest.Start(t, "").ClientURL())
	running, in := apptest.Start(t, yaml), installation(t, yaml)
	in.Secret = nil
	want(t, Examine(t.Context(), in), Check{"nats", Fault, "--secret-file"})
	if in.Data = running.Data; !Examine(t.Context(), in).OK() {
		t.Errorf("beside the running service: %v", Examine(t.Context(), in))
	}
	in.Secret = keys.Generate()
	report := Examine(t.Context(), in)
	want(t, report, Check{"data", Fault, "supply the original"})
	if text := fmt.Sprint(report); strings.Contains(text, "[masked") {
		t.Errorf("a fingerprint was taken for a secret: %s", text)
	}
}

func TestSendTest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := installation(t, w.yaml("the-right-one")).Config
	want(t, SendTest(t.Context(), c, []string{"oncall"}, io.Discard), Check{"test", OK, "oncall"})
	posts := w.slack.Showing("do cards reach oncall")
	if len(posts) != 1 || len(posts[0].Pings)+len(posts[0].Buttons)+len(w.mail.Mails()) > 0 {
		t.Errorf("Slack has %+v, and there are %d mails", posts, len(w.mail.Mails()))
	}

	w.mail.Fail(mailtest.Refuse("ann@example.com", 550))
	want(t, SendTest(t.Context(), c, []string{"owners"}, io.Discard), Check{"test", Fault, "owners, recipient 1"}, Check{"test", OK, "owners, recipient 2"})
	if len(w.mail.To("bob@example.com")) != 1 {
		t.Error("one refused recipient kept the card from the next")
	}
}
