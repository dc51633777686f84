package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Audience is who gets a destination's messages, and who of them may answer.
type Audience struct {
	// Channel is a Slack destination's, and Addresses are a mail destination's.
	Channel   string
	Addresses []string
	// Responders are Slack ids or addresses. With none, all may answer.
	Responders []string
}

func (a Audience) hasResponder(who string) bool {
	return len(a.Responders) == 0 || containsFold(a.Responders, who)
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}

func forbidden(en, ru string) *state.Error {
	return &state.Error{Code: state.Forbidden, Rule: "forbidden", Message: i18n.Message{English: en, Russian: ru}}
}

// ErrLinkRevoked means that a mail's link is for an address that was removed since.
var ErrLinkRevoked = forbidden("its address is no longer among those who get these cards", "её адреса больше нет среди получателей этих карточек")

var (
	errReadOnly     = forbidden("you may read this, but not answer it", "вам разрешено читать, но не отвечать")
	errNotResponder = forbidden("you are not among those who may answer cards in this channel", "вас нет среди тех, кто может отвечать на карточки в этом канале")
	errUnlisted     = forbidden("you are not among the people whom handoff knows; ask its operator to add you",
		"вас нет в списке людей, известных handoff; попросите оператора добавить вас")
	errGuest      = forbidden("you belong to another Slack workspace, so you may not answer", "вы из другого пространства Slack, поэтому отвечать не можете")
	errMoved      = forbidden("the card's latest revision went to others, so only they may answer it", "последняя редакция карточки ушла другим, и ответить могут только они")
	errOtherTeam  = forbidden("only the card's team may answer it", "ответить может только команда этой карточки")
	errOtherAgent = forbidden("only the card's own agent may do this", "это может сделать только агент этой карточки")
)

// admit returns the principal as the person that they are, if they have a right at all.
func (s *Service) admit(p access.Principal, right access.Right) (access.Principal, error) {
	settings := s.settings()
	if link := p.Link; link != nil && !containsFold(settings.Audiences[link.Destination].Addresses, link.Recipient) {
		return p, ErrLinkRevoked
	}
	return settings.Directory.Identify(p), p.Check(right)
}

// Authorize returns nil if a principal has a right on a case. A case that they may
// not read is not found.
func (s *Service) Authorize(p access.Principal, right access.Right, c *state.Case) error {
	p, err := s.admit(p, access.Read)
	switch {
	case err != nil:
		return err
	case !visible(p, c):
		return state.ErrNotFound
	case right == access.Answer:
		return s.checkAnswerer(p, c)
	case right == access.Send && p.May(right) && !isAgentOf(p, c):
		return errOtherAgent
	}
	return p.Check(right)
}

// visible reports whether a principal may read a case.
func visible(p access.Principal, c *state.Case) bool {
	if p.Role == access.Agent {
		return c.Agent == p.Actor.Name
	}
	linked := p.Link == nil || c.ID == p.Link.Case || slices.Contains(c.Storms(), p.Link.Case)
	return linked && mayRead(p, c.Readers)
}

// mayRead reports whether a principal may read text that is for some teams.
func mayRead(p access.Principal, readers state.Names) bool {
	return len(readers) == 0 || p.ReadsAllTeams() || p.InTeam(readers...)
}

// scope is [visible] for the index's queries.
func scope(p access.Principal) index.Scope {
	return index.Scope{All: p.ReadsAllTeams(), Teams: p.Teams()}
}

// mayShow reports whether a case, as a principal gets it, may include text that is
// for some teams. What the service itself gets, it shows to all the case's readers.
func mayShow(p access.Principal, c *state.Case, readers state.Names) bool {
	if !p.May(access.Maintain) {
		return mayRead(p, readers)
	}
	outsider := func(team string) bool { return !slices.Contains(readers, team) }
	return len(readers) == 0 || len(c.Readers) > 0 && !slices.ContainsFunc(c.Readers, outsider)
}

// isAgentOf reports whether a principal speaks for a card's agent. Where nobody is
// authenticated, any caller of the API does.
func isAgentOf(p access.Principal, c *state.Case) bool {
	if p.Unauthenticated {
		return p.Via == state.ViaHTTP
	}
	return p.May(access.Send) && p.Actor.Name == c.Agent
}

func (s *Service) checkAnswerer(p access.Principal, c *state.Case) error {
	settings := s.settings()
	recipient := p.Link != nil || p.Via == state.ViaSlack
	switch {
	case !p.May(access.Answer), p.Person != nil && !p.Person.Principal().May(access.Answer):
		return errReadOnly
	case recipient && p.Person == nil && settings.Directory.PeopleOnly():
		return errUnlisted
	case len(c.Readers) > 0 && !p.InTeam(c.Readers...):
		return errOtherTeam
	case p.Link != nil:
		return checkLink(settings.Audiences, *p.Link, c)
	case recipient:
		return checkClick(settings.Audiences, p, c)
	}
	return nil
}

// movedFrom reports whether a case's latest revision did not go to a destination.
// An erased card no longer says where it went.
func movedFrom(c *state.Case, destination string) bool {
	return !c.Erased && !slices.Contains(c.Destinations(), destination)
}

// checkLink lets a link answer only while its address is a responder at a
// destination of the latest revision.
func checkLink(audiences map[string]Audience, link access.Link, c *state.Case) error {
	if !audiences[link.Destination].hasResponder(link.Recipient) {
		return errReadOnly
	}
	for name, a := range audiences {
		if !movedFrom(c, name) && containsFold(a.Addresses, link.Recipient) && a.hasResponder(link.Recipient) {
			return nil
		}
	}
	return errMoved
}

// checkClick asks the destinations that posted the case in the channel of a click.
// Until a post's receipt is stored, all that post to that channel must agree.
func checkClick(audiences map[string]Audience, p access.Principal, c *state.Case) error {
	var posted, configured []error
	for name, a := range audiences {
		var refusal error
		switch {
		case !a.hasResponder(p.Click.User):
			refusal = errNotResponder
		case p.Click.Workspace != "" && p.Person == nil && len(a.Responders) == 0:
			refusal = errGuest
		}
		if slices.ContainsFunc(c.Messages, func(m state.Message) bool { return m.To == name && m.Ref.Channel == p.Click.Channel }) {
			if movedFrom(c, name) {
				refusal = errMoved
			}
			posted = append(posted, refusal)
		} else if a.Channel != "" && a.Channel == p.Click.Channel && !movedFrom(c, name) {
			configured = append(configured, refusal)
		}
	}
	switch {
	case slices.Contains(posted, nil):
		return nil
	case len(posted)+len(configured) == 0:
		return errNotResponder
	}
	return cmp.Or(slices.Concat(posted, configured)...)
}
