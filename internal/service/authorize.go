package service

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/access"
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

// ErrLinkRevoked means that a mail's link is for an address that was removed since.
var ErrLinkRevoked = state.Errorf(state.Forbidden, "link_revoked",
	"its address is no longer among those who get these cards", "её адреса больше нет среди получателей этих карточек")

var (
	errReadOnly = state.Errorf(state.Forbidden, "forbidden",
		"you may read this, but not answer it", "вам разрешено читать, но не отвечать")
	errNotResponder = state.Errorf(state.Forbidden, "forbidden",
		"you are not among those who may answer cards in this channel", "вас нет среди тех, кто может отвечать на карточки в этом канале")
)

// Authorize returns nil if a principal has a right on a case. A case that they may
// not read is not found.
func (s *Service) Authorize(p access.Principal, right access.Right, c *state.Case) error {
	if err := s.checkRight(p, access.Read); err != nil {
		return err
	}
	switch {
	case !visible(p, c):
		return state.ErrNotFound
	case right == access.Answer:
		return s.checkResponder(p, c)
	}
	return p.Check(right)
}

// checkRight returns nil if a principal has a right, whatever the case.
func (s *Service) checkRight(p access.Principal, right access.Right) error {
	if link := p.Link; link != nil && !containsFold(s.settings().Audiences[link.Destination].Addresses, link.Recipient) {
		return ErrLinkRevoked
	}
	return p.Check(right)
}

// visible reports whether a case is within a principal's reach.
func visible(p access.Principal, c *state.Case) bool {
	switch {
	case p.Link != nil:
		return c.ID == p.Link.Case || slices.Contains(c.Storms(), p.Link.Case)
	case p.Role == access.Agent:
		return c.Agent == p.Actor.Name
	}
	return true
}

func (s *Service) checkResponder(p access.Principal, c *state.Case) error {
	audiences := s.settings().Audiences
	switch {
	case !p.May(access.Answer), p.Link != nil && !audiences[p.Link.Destination].hasResponder(p.Link.Recipient):
		return errReadOnly
	case p.Via == state.ViaSlack && !mayClick(audiences, p, c):
		return errNotResponder
	}
	return nil
}

// mayClick asks the destinations that posted the case in the channel of a click.
// Until a post's receipt is stored, all that post to that channel must agree.
func mayClick(audiences map[string]Audience, p access.Principal, c *state.Case) bool {
	var posted, configured []bool
	for name, a := range audiences {
		allowed := a.hasResponder(p.Actor.SlackID)
		if slices.ContainsFunc(c.Messages, func(m state.Message) bool { return m.To == name && m.Ref.Channel == p.Channel }) {
			posted = append(posted, allowed)
		} else if a.Channel != "" && a.Channel == p.Channel {
			configured = append(configured, allowed)
		}
	}
	if len(posted) > 0 {
		return slices.Contains(posted, true)
	}
	return len(configured) > 0 && !slices.Contains(configured, false)
}
