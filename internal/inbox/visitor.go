package inbox

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/desk"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

// visitor is who has come, and what they may do.
type visitor struct {
	// Actor has no name until a visitor who names themselves has done so.
	Actor desk.Actor
	// SelfNamed is set where there are no tokens.
	SelfNamed bool
	// Oversees lets them see every page, and Answers act on those that they see.
	Oversees, Answers bool

	// link is the mail's link by which they came, if they did, and pass its text.
	link access.Link
	pass string
}

// Links returns the function that gives the address of a case's page, or nothing
// if there is no public URL. For a recipient of mail, that is a signed link.
func Links(conf *config.Config, signer access.Signer) func(c *journal.Case, destination, recipient string) string {
	return func(c *journal.Case, destination, recipient string) string {
		if conf.PublicURL == "" {
			return ""
		}
		var pass string
		if slices.Contains(conf.Destinations[destination].Email, recipient) {
			pass = signer.SignLink(access.Link{Case: c.ID, Destination: destination, Recipient: recipient}, time.Now().Add(conf.LinksLast))
		}
		return strings.TrimSuffix(conf.PublicURL, "/") + "/" + casePath(c, pass)
	}
}

func casePath(c *journal.Case, pass string) string {
	path := "cards/" + c.ID
	if c.Kind == journal.KindStorm {
		path = "storms/" + c.ID
	}
	if pass != "" {
		path += "?pass=" + pass
	}
	return path
}

// errSignIn means that the visitor is unknown.
var errSignIn = errors.New("not signed in")

func (in *inbox) admitAnyone(r *request) error {
	r.visitor = visitor{}
	if !r.settings.Tokens.Required() {
		r.visitor = visitor{Actor: desk.Actor{Via: journal.ViaInbox}, SelfNamed: true, Oversees: true, Answers: true}
		if name := r.cookie(nameCookie); fitName(name) {
			r.Actor.Name = name
		}
	} else if p, err := in.Signer.OpenSession(r.cookie(sessionCookie), r.settings.Tokens, r.now); err == nil && p.May(access.Oversee) {
		r.visitor = visitor{Actor: desk.Actor{Name: p.Name, Via: journal.ViaInbox}, Oversees: true, Answers: p.May(access.Answer)}
	}
	return nil
}

func (in *inbox) admitOverseer(r *request) error {
	if err := in.admitAnyone(r); err != nil || r.Oversees {
		return err
	}
	return errSignIn
}

// admitToCase also finds the request's subject.
func (in *inbox) admitToCase(r *request) (err error) {
	if r.URL.Query().Has("pass") {
		return in.admitByLink(r)
	}
	if err := in.admitOverseer(r); err != nil {
		return err
	}
	r.subject, err = in.Desk.Find(r.Context(), r.PathValue("id"), "")
	return err
}

func (in *inbox) admitByLink(r *request) error {
	denied := func(title, text string) error {
		r.visitor = visitor{}
		return &problem{Status: http.StatusForbidden, Title: title, Text: text, Instead: r.root() + r.here("pass", "")}
	}
	pass := r.URL.Query().Get("pass")
	link, err := in.Signer.OpenLink(pass, r.now)
	destination := r.settings.Config.Destinations[link.Destination]
	listed := func(address string) bool { return strings.EqualFold(address, link.Recipient) }
	switch {
	case errors.Is(err, access.ErrExpired):
		return denied(r.Say("This link has expired", "Срок действия ссылки истёк"), r.Say(
			"Use the link in a later mail about the same card, or sign in.", "Откройте ссылку из более позднего письма об этой карточке или войдите."))
	case err != nil:
		return denied(r.Say("This link has been altered", "Ссылка повреждена"), r.Say(
			"It is not as it was sent. Copy all of it from the mail, or sign in.", "Она не совпадает с отправленной. Скопируйте её из письма целиком или войдите."))
	case !slices.ContainsFunc(destination.Email, listed):
		return denied(r.Say("This link no longer works", "Ссылка больше не действует"), r.Say(
			"Its address is no longer among those who get these cards.", "Её адреса больше нет среди получателей этих карточек."))
	}

	// A refusal by the desk could name other cards, so all of them read alike.
	c, err := in.Desk.Find(r.Context(), r.PathValue("id"), "")
	if _, refused := errors.AsType[*desk.Refusal](err); err != nil && !refused {
		return err
	}
	if err != nil || c.ID != link.Case && !slices.Contains(c.Storms(), link.Case) {
		return denied(r.Say("This link does not open that page", "Эта ссылка не открывает эту страницу"), r.Say(
			"A link opens one card, or one storm and its cards. A card leaves its storm when the agent revises it.",
			"Ссылка открывает одну карточку либо один шторм и его карточки. Новая редакция карточки в шторм уже не входит."))
	}
	r.subject, r.visitor = c, visitor{
		Actor: desk.Actor{Name: link.Recipient, Via: journal.ViaEmail}, link: link, pass: pass,
		Answers: len(destination.Responders) == 0 || slices.ContainsFunc(destination.Responders, listed),
	}
	return nil
}
