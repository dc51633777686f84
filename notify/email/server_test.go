package email_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/email"
)

func TestXOAUTH2(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "starttls", Username: "handoff@example.com", ClientID: "app", ClientSecret: "made-up-secret"})
	expect := func(err error, class notify.Class, want string) {
		t.Helper()
		if classOf(err) != class || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up") || strings.Contains(err.Error(), "token-") {
			t.Errorf("got %s: %v", classOf(err), err)
		}
	}
	config.Password = "made-up-password"
	expect(sender(t, config).Check(t.Context()), notify.BadCredentials, "needs oauth")

	config.Password, config.OAuth = "", &email.OAuth{TokenURL: server.TokenURL, ClientID: "app", ClientSecret: "made-up-secret", Scope: "mail"}
	s := sender(t, config)
	send(t, s, viewtest.Refund())
	send(t, s, viewtest.Russian())
	if granted := server.Counts().TokensGranted; granted != 1 {
		t.Errorf("two mails took %d tokens", granted)
	}

	server.RevokeTokens()
	expect(s.Check(t.Context()), notify.BadCredentials, "5.7.3")
	send(t, s, viewtest.Refund()) // With a new token.

	config.OAuth.ClientSecret = "made-up-and-wrong"
	s = sender(t, config)
	expect(s.Check(t.Context()), notify.BadCredentials, "invalid_client")
	server.Close()
	expect(s.Check(t.Context()), notify.Unavailable, "no OAuth token")
}

func TestEnhancedStatusCodes(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "none"})
	s := sender(t, config)
	for _, tt := range []struct {
		stage      mailtest.Stage
		fault      mailtest.Fault
		want       notify.Class
		serverWide bool
	}{
		{mailtest.AtRecipient, mailtest.Enhanced(550, 7, 30), notify.BadCredentials, true},
		{mailtest.AtRecipient, mailtest.Enhanced(550, 4, 5), notify.Unavailable, true},
		{mailtest.AtData, mailtest.Enhanced(550, 4, 5), notify.Unavailable, true},
		{mailtest.AtData, mailtest.Enhanced(554, 2, 252), notify.BadCredentials, true},
		{mailtest.AtData, mailtest.Enhanced(432, 3, 2), notify.Unavailable, true},
		{mailtest.AtRecipient, 421, notify.Unavailable, true},
		{mailtest.AtData, mailtest.Enhanced(550, 1, 1), notify.BadDestination, false},
		{mailtest.AtSender, mailtest.Enhanced(552, 3, 4), notify.BadContent, false},
		{mailtest.AtRecipient, mailtest.Enhanced(550, 7, 1), notify.BadDestination, false},
		{mailtest.AtData, mailtest.Enhanced(550, 7, 1), notify.BadContent, false},
		{mailtest.AtRecipient, mailtest.Enhanced(452, 2, 2), notify.Unavailable, false},
	} {
		server.Fail(mailtest.At(tt.stage, tt.fault))
		_, err := s.Send(t.Context(), viewtest.Refund())
		var wide interface{ ServerWide() }
		if classOf(err) != tt.want || errors.As(err, &wide) != tt.serverWide {
			t.Errorf("at %s: got %s (%v), want %s, server-wide: %t", tt.stage, classOf(err), err, tt.want, tt.serverWide)
		}
	}
}

func TestHELO(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "none"})
	config.HELO = "3f9c1a7be204"
	if err := sender(t, config).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "set helo") {
		t.Errorf("with a container's name: %v", err)
	}
	config.HELO = "handoff.example.com"
	send(t, sender(t, config), viewtest.Refund())
	if got := server.Mails()[0].HELO; got != config.HELO {
		t.Errorf("said %s", got)
	}
}

func TestSMTPUTF8IsUsedOnlyWhereNeeded(t *testing.T) {
	for _, offered := range []bool{true, false} {
		server, config := start(t, mailtest.Options{TLS: "none", SMTPUTF8: offered})
		config.From = "Дежурный <handoff@пример.рф>"
		for recipient, want := range map[string]string{
			"anna@example.com": "anna@example.com", "anna@пример.рф": "anna@xn--e1afmkfd.xn--p1ai", "анна@example.com": "анна@example.com",
		} {
			n, needed := viewtest.Russian(), strings.HasPrefix(recipient, "анна")
			n.Recipient = recipient
			_, err := sender(t, config).Send(t.Context(), n)
			if needed && !offered {
				if classOf(err) != notify.BadDestination || !strings.Contains(err.Error(), "lacks SMTPUTF8") {
					t.Errorf("%s: %v", recipient, err)
				}
			} else if mails := server.To(want); len(mails) != 1 || mails[0].SMTPUTF8 != needed {
				t.Errorf("%s: %v, with %d mails", recipient, err, len(mails))
			}
		}
	}
}
