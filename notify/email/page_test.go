package email_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/email"
)

func TestTheLayoutNeedsNothingThatOutlookIgnores(t *testing.T) {
	// The button's link has padding to be easy to tap, inside a cell with its own height.
	padded := regexp.MustCompile(`<(?:body|div|p|span|code|h\d|table|tr)\b[^>]*[";]padding`)
	for name, n := range viewtest.Examples() {
		html, err := email.Preview(n)
		if err != nil {
			t.Fatal(err)
		}
		if tag := padded.FindString(html); tag != "" {
			t.Errorf("%s: padding outside a cell: %s", name, tag)
		}
		if !regexp.MustCompile(`<!--\[if mso\]><table [^>]*width="640"`).MatchString(html) {
			t.Errorf("%s: Outlook gets no width", name)
		}
	}
}

func TestTheButtonStandsUnderTheCallAndAboveTheRest(t *testing.T) {
	n := viewtest.Approval()
	html, err := email.Preview(n)
	if err != nil {
		t.Fatal(err)
	}
	above, below, _ := strings.Cut(html, `href="`+n.Link)
	if !strings.Contains(above, "amount: 1500") || !strings.Contains(above, "Broken \u00a0lid") || !strings.Contains(below, n.Handoff.Card.CurrentState) {
		t.Errorf("got %s", html)
	}
}

func TestTheSubjectCallsOnlyThoseWhoAreNeeded(t *testing.T) {
	server, config := start(t, mailtest.Options{TLS: "none"})
	s := sender(t, config)
	readOnly, moved, alert := viewtest.Approval(), viewtest.Approval(), viewtest.Examples()["alert"]
	readOnly.ReadOnly = true
	moved.Moved, moved.Handoff.Card = true, nil
	alert.Thread = notify.Ref{ID: "<first@example.com>"}
	for i, tt := range []struct {
		n             notify.Notice
		subject, text string
	}{
		{viewtest.Approval(), "Agent asks for approval: Refund 1500 EUR on order 1042 [k7q2m9xw4t]", "to approve or reject"},
		{readOnly, "For your information: Refund 1500 EUR on order 1042 [k7q2m9xw4t]", "others answer this card"},
		{moved, "Sent to others [k7q2m9xw4t]", "No answer is needed from you"},
		{alert, "Approved, but it failed: Refund 1500 EUR on order 1042 [k7q2m9xw4t]", "the account is closed"},
	} {
		send(t, s, tt.n)
		if m := server.Mails()[i]; m.Subject != tt.subject || !strings.Contains(m.Text, tt.text) || !strings.Contains(m.HTML, tt.text) {
			t.Errorf("got %q:\n%s", m.Subject, m.Text)
		}
	}
}
