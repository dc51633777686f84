package inbox

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// visitor is who made a request, and what they may do.
type visitor struct {
	access.Principal
	// SelfNamed is set where there are no tokens.
	SelfNamed bool
	// Answers is set if they may act on the case that the request names.
	Answers bool
	// WhyNotAnswer is the reason, if they may not.
	WhyNotAnswer string
	// pass is the text of the mail's link by which they came, if they did.
	pass string
}

// Oversees reports whether the visitor may open the lists.
func (v visitor) Oversees() bool { return v.May(access.Oversee) }

// Links returns the function that gives the address of a case's page, or nothing
// if there is no public URL. For a recipient of mail, that is a signed link.
func Links(conf *config.Config, signer access.Signer) func(c *state.Case, destination, recipient string) string {
	return func(c *state.Case, destination, recipient string) string {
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

func casePath(c *state.Case, pass string) string {
	path := "cards/" + c.ID
	if c.Kind == state.KindStorm {
		path = "storms/" + c.ID
	}
	if pass != "" {
		path += "?pass=" + pass
	}
	return path
}

// errSignIn means that the visitor is unknown.
var errSignIn = errors.New("not signed in")

func (in *inbox) anyone(r *request) error {
	r.visitor = visitor{}
	if !r.settings.Directory.Required() {
		r.Principal, _ = r.settings.Directory.Authenticate("", r.now)
		r.SelfNamed = true
		if name := r.cookie(nameCookie); r.isValidName(name) {
			r.Actor = state.ParseActor(name)
		}
	} else if p, err := in.Signer.OpenSession(r.cookie(sessionCookie), r.settings.Directory, r.now); err == nil && p.May(access.Oversee) {
		ended, err := in.Service.SessionEnded(r.Context(), p, r.cookie(sessionCookie))
		if ended || err != nil {
			return err
		}
		r.Principal = p
	}
	r.Via = state.ViaInbox
	return nil
}

func (in *inbox) signedIn(r *request) error {
	if err := in.anyone(r); err != nil || r.Oversees() {
		return err
	}
	return errSignIn
}

// withCase takes a session or a mail's link, and finds the case that the request names.
func (in *inbox) withCase(r *request) (err error) {
	if r.URL.Query().Has("pass") {
		err = in.openLink(r)
	} else if err = in.signedIn(r); err == nil {
		r.subject, err = in.Service.Find(r.Context(), r.Principal, r.PathValue("id"))
	}
	if err != nil {
		return err
	}
	err = in.Service.Authorize(r.Principal, access.Answer, r.subject)
	r.Answers = err == nil
	if refusal, refused := errors.AsType[*state.Error](err); refused {
		r.WhyNotAnswer = r.explain(refusal)
	}
	return nil
}

// identities returns the name under which the visitor acts, and then their aliases.
func (r *request) identities() []state.Actor {
	p := r.settings.Directory.Identify(r.Principal)
	return append([]state.Actor{p.Actor}, p.Aliases()...)
}

// is reports whether an actor is the visitor, under any of their identities.
func (r *request) is(a state.Actor) bool {
	return !a.IsZero() && slices.ContainsFunc(r.identities(), a.Is)
}

func (in *inbox) openLink(r *request) error {
	denied := func(title, text string) error {
		r.visitor = visitor{}
		return &errorPage{Status: http.StatusForbidden, Title: title, Text: text, Instead: r.root() + r.here("pass", "")}
	}
	pass := r.URL.Query().Get("pass")
	link, err := in.Signer.OpenLink(pass, r.now)
	if errors.Is(err, access.ErrExpired) {
		return denied(r.Say("This link has expired", "Срок действия ссылки истёк"), r.Say(
			"Use the link in a later mail about the same card, or sign in.", "Откройте ссылку из более позднего письма об этой карточке или войдите."))
	} else if err != nil {
		return denied(r.Say("This link has been altered", "Ссылка повреждена"), r.Say(
			"It is not as it was sent. Copy all of it from the mail, or sign in.", "Она не совпадает с отправленной. Скопируйте её из письма целиком или войдите."))
	}
	r.visitor = visitor{Principal: access.LinkHolder(link), pass: pass}
	r.subject, err = in.Service.Find(r.Context(), r.Principal, r.PathValue("id"))
	_, refused := errors.AsType[*state.Error](err)
	switch {
	case errors.Is(err, service.ErrLinkRevoked):
		return denied(r.Say("This link no longer works", "Ссылка больше не действует"), r.Say(
			"Its address is no longer among those who get these cards.", "Её адреса больше нет среди получателей этих карточек."))
	case refused:
		return denied(r.Say("This link does not open that page", "Эта ссылка не открывает эту страницу"), r.Say(
			"A link opens one card, or one storm and its cards. A card leaves its storm when the agent revises it.",
			"Ссылка открывает одну карточку либо один шторм и его карточки. Новая редакция карточки в шторм уже не входит."))
	}
	return err
}
