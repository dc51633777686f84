package service

import (
	"context"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ParseWait reads how long an agent asks to wait, up to a limit: a time such as
// 30s, a number of seconds, true for as long as it may, or nothing.
func ParseWait(text string, limit time.Duration) (wait time.Duration, ok bool) {
	switch {
	case text == "true":
		return limit, true
	case text == "false" || text == "null":
		return 0, true
	case strings.Trim(text, "0123456789.") == "":
		text = "0" + text + "s"
	}
	wait, err := time.ParseDuration(text)
	return min(wait, limit), err == nil && wait >= 0
}

// Wait returns a card once a revision of it will change no more: the card is
// closed, or has a later revision. Revision zero is whichever is the latest. When
// until is closed, it returns the card as it stands.
func (s *Service) Wait(ctx context.Context, p access.Principal, id string, revision int, until <-chan struct{}) (*state.Case, error) {
	return s.waitUntil(ctx, p, id, until, func(c *state.Case) bool {
		superseded := 0 < revision && revision < c.Revision
		return superseded || c.State.Closed() && revision <= c.Revision
	})
}

// WaitForChange returns once a case's [state.Case.Progress] is past seen, or until is closed.
func (s *Service) WaitForChange(ctx context.Context, p access.Principal, id string, seen uint64, until <-chan struct{}) error {
	_, err := s.waitUntil(ctx, p, id, until, func(c *state.Case) bool { return c.Progress() > seen })
	return err
}

func (s *Service) waitUntil(ctx context.Context, p access.Principal, id string, until <-chan struct{}, done func(*state.Case) bool) (*state.Case, error) {
	changes, stop := s.index.Watch(id)
	defer stop()
	for {
		c, err := s.index.Case(ctx, id)
		if err == nil {
			err = s.Authorize(p, access.Read, c)
		}
		if err != nil || done(c) {
			return c, err
		}
		select {
		case <-changes:
		case <-until:
			return c, nil
		}
	}
}

// Position returns the sequence of the log's last record, once lists and counts include it.
func (s *Service) Position(ctx context.Context, p access.Principal) (uint64, error) {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return 0, err
	}
	err := s.index.Sync(ctx)
	return s.index.Applied(), err
}

// WaitForPosition returns once the log has a record after seen, or until is closed.
func (s *Service) WaitForPosition(p access.Principal, seen uint64, until <-chan struct{}) error {
	if _, err := s.admit(p, access.Oversee); err != nil {
		return err
	}
	changes, stop := s.index.Watch("")
	defer stop()
	if s.index.Applied() <= seen {
		select {
		case <-changes:
		case <-until:
		}
	}
	return nil
}
