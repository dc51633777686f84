package email_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/email"
)

func start(t *testing.T, options mailtest.Options) (*mailtest.Server, email.Config) {
	t.Helper()
	server, err := mailtest.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	config := email.Config{
		Host: server.Host, Port: server.Port, TLS: options.TLS, From: "Handoff <handoff@example.com>",
		Username: options.Username, Password: options.Password,
	}
	if server.CertificatePEM != nil {
		config.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(config.CAFile, server.CertificatePEM, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return server, config
}

func sender(t *testing.T, config email.Config) *email.Sender {
	t.Helper()
	s, err := email.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func send(t *testing.T, s *email.Sender, n notify.Notice) notify.Ref {
	t.Helper()
	ref, err := s.Send(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func classOf(err error) notify.Class {
	if failure, ok := errors.AsType[*notify.Error](err); ok {
		return failure.Class
	}
	return notify.Class(fmt.Sprint("unclassified: ", err))
}

func TestPreview(t *testing.T) {
	for _, name := range []string{"revised", "russian", "storm", "refusal", "second-approval", "alert"} {
		html, err := email.Preview(viewtest.Examples()[name])
		if err != nil {
			t.Fatal(err)
		}
		viewtest.Golden(t, name+".html", html)
	}
}

func TestEveryKindOfServer(t *testing.T) {
	for _, mode := range []string{"none", "starttls", "implicit"} {
		for _, login := range []string{"", "anna"} {
			t.Run(mode+" "+login, func(t *testing.T) {
				server, config := start(t, mailtest.Options{TLS: mode, Username: login, Password: login})
				s, n := sender(t, config), viewtest.Russian()
				if err := s.Check(t.Context()); err != nil || len(server.Mails()) > 0 {
					t.Fatalf("Check: %v, with %d mails", err, len(server.Mails()))
				}
				send(t, s, n)
				m := server.To(n.Recipient)[0]
				html, _ := email.Preview(n)
				if m.Encrypted != (mode != "none") || m.Text != view.Message(n).Text() || m.HTML != html || m.Header.Get("Auto-Submitted") != "auto-generated" ||
					m.Subject != "Агенту нужна помощь: Оформить доставку заказа 771 [k7q2m9xw4t]" {
					t.Errorf("got %s", m.Raw)
				}
			})
		}
	}
}

func TestMessageIDsAndThreads(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "none"})
	s, n := sender(t, config), viewtest.Refund()
	first, again := send(t, s, n), send(t, s, n)
	n.Recipient = "boris@example.com"
	if other := send(t, s, n); first != again || first == other || first.ID != server.Mails()[0].Header.Get("Message-ID") {
		t.Errorf("ids: %v, again %v, for another recipient %v", first, again, other)
	}

	for name, whole := range map[string]bool{"revised": true, "follow-up": false} {
		reply := viewtest.Examples()[name]
		reply.Key, reply.Thread = name, first
		ref := send(t, s, reply)
		m := server.Mails()[len(server.Mails())-1]
		if ref == first || m.Header.Get("In-Reply-To") != first.ID || m.Header.Get("References") != first.ID ||
			m.Subject != "Re: "+server.Mails()[0].Subject || strings.Contains(m.Text, "NEXT STEPS") != whole {
			t.Errorf("%s: got %s", name, m.Raw)
		}
	}

	digest := viewtest.Storm()
	digest.Purpose = notify.FollowUp
	send(t, s, digest)
	if len(server.Showing("Changed nothing: 480")) != 1 {
		t.Error("the digest lacks the split")
	}
}

func TestFailureClasses(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "none"})
	s := sender(t, config)
	for _, tt := range []struct {
		stage mailtest.Stage
		fault mailtest.Fault
		want  notify.Class
	}{
		{mailtest.AtHello, 421, notify.Unavailable},
		{mailtest.AtHello, 554, notify.BadDestination},
		{mailtest.AtHello, mailtest.Drop, notify.Unavailable},
		{mailtest.AtSender, 451, notify.Unavailable},
		{mailtest.AtSender, 553, notify.BadCredentials},
		{mailtest.AtRecipient, 450, notify.Unavailable},
		{mailtest.AtRecipient, 550, notify.BadDestination},
		{mailtest.AtRecipient, 530, notify.BadCredentials},
		{mailtest.AtRecipient, mailtest.Drop, notify.Unavailable},
		{mailtest.AtData, 451, notify.Unavailable},
		{mailtest.AtData, 554, notify.BadContent},
		{mailtest.AtTaken, mailtest.Drop, notify.Doubtful},
	} {
		server.Fail(mailtest.At(tt.stage, tt.fault))
		if _, err := s.Send(t.Context(), viewtest.Refund()); classOf(err) != tt.want || strings.Contains(err.Error(), "message ID") {
			t.Errorf("%d at %s: got %s (%v), want %s", tt.fault, tt.stage, classOf(err), err, tt.want)
		}
	}

	ctx, giveUp := context.WithCancel(t.Context())
	returned := make(chan struct{})
	server.Fail(func(stage mailtest.Stage, _ string) mailtest.Fault {
		if stage == mailtest.AtTaken {
			giveUp()
			<-returned
		}
		return mailtest.None
	})
	if _, err := s.Send(ctx, viewtest.Refund()); classOf(err) != notify.Doubtful || !errors.Is(err, context.Canceled) {
		t.Errorf("giving up on the final reply: %s: %v", classOf(err), err)
	}
	close(returned)

	n := viewtest.Refund()
	n.Recipient = "a@example.com\r\nBcc: b@example.com"
	if _, err := s.Send(t.Context(), n); classOf(err) != notify.BadDestination {
		t.Errorf("with a broken recipient: %v", err)
	}
	server.Close()
	if _, err := s.Send(t.Context(), viewtest.Refund()); classOf(err) != notify.Unavailable {
		t.Errorf("with no server: %v", err)
	}
}

func TestMismatchedServerSaysWhatToFix(t *testing.T) {
	const password = "made-up-password"
	for name, tt := range map[string]struct {
		server mailtest.Options
		breaks func(*email.Config)
		class  notify.Class
		want   string
	}{
		"wrong password":    {mailtest.Options{TLS: "starttls", Username: "a", Password: "b"}, func(c *email.Config) { c.Password = password }, notify.BadCredentials, "check username and password"},
		"no login offered":  {mailtest.Options{TLS: "starttls"}, func(c *email.Config) { c.Username, c.Password = "a", password }, notify.BadCredentials, "username"},
		"STARTTLS stripped": {mailtest.Options{TLS: "none"}, func(c *email.Config) { c.TLS = "" }, notify.BadCredentials, "STARTTLS"},
		"not implicit":      {mailtest.Options{TLS: "starttls"}, func(c *email.Config) { c.TLS = "implicit" }, notify.BadCredentials, "try tls: starttls"},
		"unknown authority": {mailtest.Options{TLS: "implicit"}, func(c *email.Config) { c.CAFile = "" }, notify.Unavailable, "ca_file"},
	} {
		t.Run(name, func(t *testing.T) {
			_, config := start(t, tt.server)
			tt.breaks(&config)
			err := sender(t, config).Check(t.Context())
			if classOf(err) != tt.class || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), password) {
				t.Errorf("got %s: %v", classOf(err), err)
			}
		})
	}
}

func TestValidate(t *testing.T) {
	const host, from = "mail.example.com", "handoff@example.com"
	for want, config := range map[string]email.Config{
		"":                   {Host: host, From: from},
		"from host":          {},
		"from host port tls": {Host: "smtp://" + host, Port: 70000, TLS: "ssl", From: from + ", " + from},
		"password":           {Host: "::1", From: from, TLS: "none", Username: "anna"},
		"username":           {Host: host, From: from, Password: "p"},
		"helo oauth.client_id oauth.client_secret oauth.token_url password username": {
			Host: host, From: from, HELO: "two words", Password: "p", OAuth: &email.OAuth{TokenURL: "http://id.example.com/token"},
		},
		"ca_file tls": {Host: host, From: from, TLS: "none", Username: "anna", Password: "p", CAFile: "ca.pem"},
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(config.Validate())), " "); got != want {
			t.Errorf("%+v: wrong keys are %q, want %q", config, got, want)
		}
		if _, err := email.New(config); (err == nil) != (want == "") {
			t.Errorf("%+v: New gave %v", config, err)
		}
	}
	if _, err := email.New(email.Config{Host: host, From: from, CAFile: "page.html"}); err == nil {
		t.Error("a CA file with no certificate was taken")
	}
}

func TestAnyNoticeIsWithinLimitsAndInert(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "none"})
	s := sender(t, config)
	address := regexp.MustCompile(`<a href="([^"]*)"`)
	for seed := range uint64(80) {
		n := viewtest.Hostile(seed)
		send(t, s, n) // The server refuses a line of over 1,000 bytes.
		m := server.Mails()[seed]
		if len(m.HTML) > 72_000 || strings.Contains(m.HTML, "<script") || strings.Contains(m.HTML, "<img") {
			t.Errorf("seed %d: the HTML is %d bytes long, or holds a card's markup", seed, len(m.HTML))
		}
		if len(m.To) != 1 || m.Header.Get("Bcc") != "" || strings.ContainsAny(m.Subject, "\r\n\x1b\u202e") {
			t.Errorf("seed %d: the header is %q", seed, m.Header)
		}
		for _, link := range address.FindAllStringSubmatch(m.HTML, -1) {
			if link[1] != n.Link && !strings.HasPrefix(link[1], "https://wiki.example.com/") {
				t.Errorf("seed %d: links to %s", seed, link[1])
			}
		}
	}
}
