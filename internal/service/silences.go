package service

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/match"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// The limits of silences. Every notification is tested against each that is in force.
const (
	maxSilences, maxSilenceDays = 200, 90
	maxPatterns, maxPattern     = 50, 200
)

var errNoSilence = state.Errorf(state.NotFound, "not_found", "no silence with that id is in force", "действующей тишины с таким идентификатором нет")

// Silences returns those in force, oldest first.
func (s *Service) Silences(ctx context.Context, p access.Principal) ([]state.Silence, error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return nil, err
	}
	all, err := s.index.Latest(ctx, state.SilencesSubject)
	if err != nil {
		return nil, err
	}
	return all.ActiveSilences(time.Now()), nil
}

// Silence holds, for a time, the matching cards that the principal may answer.
func (s *Service) Silence(ctx context.Context, p access.Principal, m match.Conditions, length time.Duration, reason string) (state.Silence, error) {
	p, err := s.admitSilencer(p)
	if err != nil {
		return state.Silence{}, err
	}
	reason = strings.TrimSpace(strings.ToValidUTF8(reason, "\uFFFD"))
	if err := s.checkSilence(m, length, reason); err != nil {
		return state.Silence{}, err
	}
	reason, _ = s.settings().Redactor.Text(reason)
	now := time.Now().UTC().Truncate(time.Millisecond)
	silence := state.Silence{ID: strings.ToLower(rand.Text()[:12]), Match: m, Reason: reason, By: p.Actor, Teams: p.Teams(), Since: now, Until: now.Add(length)}
	_, err = s.update(ctx, state.SilencesSubject, func(all *state.Case) (*state.Record, error) {
		if len(all.ActiveSilences(now)) >= maxSilences {
			return nil, state.Errorf(state.Conflict, "too_many_silences", "%d silences are in force already; end one first",
				"уже действует %d правил тишины; сначала снимите одно", maxSilences)
		}
		return silenceRecord(state.Silenced, p, silence), nil
	})
	return silence, err
}

// EndSilence ends one before its time, and returns it.
func (s *Service) EndSilence(ctx context.Context, p access.Principal, id string) (ended state.Silence, err error) {
	p, err = s.admitSilencer(p)
	if err == nil {
		_, err = s.index.Latest(ctx, state.SilencesSubject) // It may have begun on another replica.
	}
	if err != nil {
		return ended, err
	}
	_, err = s.update(ctx, state.SilencesSubject, func(all *state.Case) (*state.Record, error) {
		now := time.Now().UTC().Truncate(time.Millisecond)
		active := all.ActiveSilences(now)
		i := slices.IndexFunc(active, func(silence state.Silence) bool { return silence.ID == id })
		if i < 0 {
			return nil, errNoSilence
		}
		ended = active[i]
		ended.Until = now
		return silenceRecord(state.Unsilenced, p, state.Silence{ID: id, Since: ended.Since, Until: now}), s.MayEndSilence(p, ended)
	})
	return ended, err
}

// MayEndSilence returns nil for a silence's author, their teams and admins. If the
// author was in no team, anyone who may answer cards may end it.
func (s *Service) MayEndSilence(p access.Principal, silence state.Silence) error {
	p, err := s.admitSilencer(p)
	if err != nil || p.Actor.Is(silence.By) || mayRead(p, silence.Teams) {
		return err
	}
	return forbidden("only its author's team, or an admin, may end this silence", "снять эту тишину может только команда её автора или администратор")
}

// SilenceReaches reports whether a silence's author may answer a card, under the
// configuration in force. So a silence stops with its author's access.
func (s *Service) SilenceReaches(silence state.Silence, c *state.Case) bool {
	directory := s.settings().Directory
	author, known := directory.Lookup(silence.By)
	switch {
	case !directory.Required():
		author, known = directory.Authenticate("", time.Now())
	case directory.MayBeSignedIn(silence.By): // Only the identity provider knows their teams of today.
		person := access.Person{Name: silence.By.Name, Grant: access.Grant{Role: access.Responder, Teams: silence.Teams}}
		author, known = person.Principal(), true
	}
	return known && s.Authorize(author, access.Answer, c) == nil
}

// admitSilencer keeps out those who may answer only the card of a link or a message.
func (s *Service) admitSilencer(p access.Principal) (access.Principal, error) {
	if err := p.Check(access.Oversee); err != nil {
		return p, err
	}
	return s.admit(p, access.Answer)
}

func silenceRecord(t state.Type, p access.Principal, silence state.Silence) *state.Record {
	return &state.Record{Head: state.Head{Type: t, Actor: p.Actor, Via: p.Via}, Body: &state.Body{Silence: &silence}}
}

func (s *Service) checkSilence(m match.Conditions, length time.Duration, reason string) error {
	patterns := slices.Concat(m.Reason, m.Agent, slices.Collect(maps.Keys(m.Labels)), slices.Collect(maps.Values(m.Labels)))
	badLength := func(pattern string) bool {
		return strings.TrimSpace(pattern) == "" || utf8.RuneCountInString(pattern) > maxPattern
	}
	sensitive := func(pattern string) bool {
		masked, _ := s.settings().Redactor.Text(pattern)
		return masked != pattern
	}
	switch {
	case m.IsZero():
		return state.Errorf(state.Invalid, "match_required", "give at least one condition; the agent * matches every card",
			"укажите хотя бы одно условие; агент * подходит ко всем карточкам").At("match")
	case !slices.Contains([]string{"", "true", "false", "unknown"}, m.Changed):
		return state.Errorf(state.Invalid, "bad_match", "changed must be true, false or unknown", "changed может быть только true, false или unknown").At("match.changed")
	case len(patterns) > maxPatterns || slices.ContainsFunc(patterns, badLength):
		return state.Errorf(state.Invalid, "bad_match", "a silence may have up to %d names and patterns, each of 1 to %d characters",
			"в условиях может быть до %d имён и шаблонов, каждый длиной от 1 до %d знаков", maxPatterns, maxPattern).At("match")
	case slices.ContainsFunc(patterns, sensitive):
		return state.Errorf(state.Invalid, "match_sensitive", "a pattern holds a value that is masked on cards, so it would match none",
			"в шаблоне есть значение, которое в карточках скрыто, поэтому он ни к одной не подойдёт").At("match")
	case length < time.Second || length > maxSilenceDays*24*time.Hour:
		return state.Errorf(state.Invalid, "bad_duration", "say how long the silence lasts, such as 30m, 2h or 7d, up to %d days",
			"укажите длительность тишины, например 30m, 2h или 7d, не больше %d дней", maxSilenceDays).At("for")
	case utf8.RuneCountInString(reason) > maxReason:
		return state.Errorf(state.Invalid, "reason_too_long", "a reason may have %d characters at most",
			"в причине может быть не больше %d знаков", maxReason).At("reason")
	}
	return nil
}
