package deploy

import (
	"encoding/json"
	"fmt"
	"html"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// getJSON reports whether a URL answered with JSON, which it decodes.
func getJSON[T any](url string, into *T) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(into) == nil
}

func TestAMailGoesThroughMailpit(t *testing.T) {
	program, err := exec.LookPath("mailpit")
	if err != nil && os.Getenv("HANDOFF_REQUIRE_MAILPIT") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("Mailpit is not installed; .ci/run installs it and runs this test")
	}
	smtp, web, dir := freeAddress(), freeAddress(), t.TempDir()
	mailpit := exec.CommandContext(t.Context(), program, "--smtp", smtp, "--listen", web, "--database", filepath.Join(dir, "mail.db"),
		"--smtp-auth-file", write(t, filepath.Join(dir, "logins"), []byte("handoff:made-up-password\n")), "--smtp-auth-allow-insecure",
		"--smtp-disable-rdns", "--disable-version-check")
	if err := mailpit.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mailpit.Wait() }) // The test's context has killed it.

	_, port, _ := net.SplitHostPort(smtp)
	s := apptest.Start(t, fmt.Sprintf(`
public_url: https://handoff.example.com
smtp: {host: 127.0.0.1, port: %s, tls: none, from: handoff@example.com, username: handoff, password: made-up-password}
destinations: {owners: {email: анна@example.com, language: ru}}`, port))
	c := apptest.Card("M1")
	c.DoNotRepeat = []string{"Не выпускать второй сертификат"}
	id := s.Submit(c).ID

	var mail struct {
		Subject, Text, HTML string
		To                  []struct{ Address string }
	}
	apptest.Until(t, "Mailpit has the mail", func() bool { return getJSON("http://"+web+"/api/v1/message/latest", &mail) })
	if len(mail.To) != 1 || mail.To[0].Address != "анна@example.com" || !strings.Contains(mail.Subject, "M1 Renew") ||
		!strings.Contains(mail.Text, c.DoNotRepeat[0]) || !strings.Contains(mail.HTML, c.DoNotRepeat[0]) {
		t.Errorf("Mailpit read %+v", mail)
	}
	link := regexp.MustCompile(`href="https://handoff\.example\.com(/cards/` + id + `\?pass=[^"]+)"`).FindStringSubmatch(mail.HTML)
	if link == nil {
		t.Fatalf("no signed link in %s", mail.HTML)
	}
	if status, page := s.Call("", http.MethodGet, html.UnescapeString(link[1]), nil); status != http.StatusOK || !strings.Contains(string(page), "M1 Renew") {
		t.Errorf("the link gives %d: %s", status, page)
	}
}
