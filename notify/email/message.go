package email

import (
	"crypto/sha256"
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// compose writes the mail. Its errors are classified.
func (s *Sender) compose(n notify.Notice) (*mail.Msg, error) {
	to, err := netmail.ParseAddress(n.Recipient)
	if err != nil {
		return nil, &notify.Error{Class: notify.BadDestination, Err: fmt.Errorf("smtp: recipient %q is not one address", n.Recipient)}
	}
	v := fitted(n)
	html, err := page(v)
	if err != nil {
		return nil, &notify.Error{Class: notify.BadContent, Err: errors.Join(errors.New("smtp: writing the mail"), err)}
	}

	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	m.FromMailAddress(s.from)
	m.ToMailAddress(to)
	m.Subject(subject(v, n))
	m.SetMessageIDWithValue(s.messageID(n.Key, to.Address))
	if parent := strings.Trim(n.Thread.ID, "<>"); parent != "" {
		m.SetGenHeader(mail.HeaderInReplyTo, "<"+parent+">")
		m.SetGenHeader(mail.HeaderReferences, "<"+parent+">")
	}
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.SetGenHeader(mail.HeaderXAutoResponseSuppress, "All")
	m.SetGenHeader(mail.HeaderContentLang, string(v.Language))
	m.SetBodyString(mail.TypeTextPlain, v.Text())
	m.AddAlternativeString(mail.TypeTextHTML, html)
	return m, nil
}

// messageID is the same on every attempt, and differs between recipients.
func (s *Sender) messageID(key, recipient string) string {
	sum := sha256.Sum256([]byte(key + "\n" + strings.ToLower(recipient)))
	domain := s.from.Address[strings.LastIndexByte(s.from.Address, '@')+1:]
	if strings.ContainsFunc(domain, func(r rune) bool { return r > '~' }) {
		domain = "handoff.invalid" // An id must be ASCII.
	}
	return fmt.Sprintf("handoff.%x@%s", sum[:16], domain)
}

// subject leaves out whatever changes during the life of a card or a storm, since
// some mailboxes thread only mails of one subject. The preheader has the news. The
// exceptions are an alert and a move, which "Agent needs you" would misdescribe.
func subject(v view.View, n notify.Notice) string {
	say := v.Language.Say
	isNews := n.Purpose == notify.Outcome || n.Moved
	kind, id := say("Agent needs you", "Агенту нужна помощь"), ""
	switch {
	case n.Storm != nil && n.Storm.Refusals:
		kind, id = say("Many cards refused", "Не принято много карточек"), n.Storm.ID
	case n.Storm != nil:
		kind, id = say("Many agents stopped", "Остановилось много агентов"), n.Storm.ID
	case n.Handoff == nil:
	case n.Handoff.Card == nil || isNews:
		kind, id = v.Title, n.Handoff.ID
	case n.ReadOnly:
		kind, id = say("For your information", "Для сведения"), n.Handoff.ID
	case n.Handoff.Card.Ask != nil && n.Handoff.Card.Ask.Tool != "":
		kind, id = say("Agent asks for approval", "Агент просит одобрения"), n.Handoff.ID
	default:
		id = n.Handoff.ID
	}
	if n.Thread.ID != "" && !isNews {
		kind = "Re: " + kind
	}
	if v.Topic != "" {
		// A mail client would decode "=?…?=" into text that nobody has checked.
		kind += ": " + strings.ReplaceAll(v.Topic, "=?", "= ?")
	}
	return kind + " [" + truncate.Runes(view.Sanitize(id), 40) + "]"
}
