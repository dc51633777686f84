package dispatch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/notify"
)

// Storms says when cards of one cause are gathered under one message.
type Storms struct {
	Enabled bool `yaml:"enabled"`
	// After is how many unclaimed cards of one cause go out alone within Window.
	// A storm takes no more cards once it has been quiet for that long.
	After  int           `yaml:"after"`
	Window time.Duration `yaml:"window"`
	// DigestEvery is the time between a storm's follow-ups where its message cannot be edited.
	DigestEvery time.Duration `yaml:"digest_every"`
}

// maxStormAge makes a cause that never lets up alert again from time to time.
const maxStormAge = time.Hour

// stormRef names the storm that a notification joins. Its zero value is none.
type stormRef struct {
	id, cause string
	// sentAlone are the cause's cards that went out before the storm began.
	sentAlone []string
}

// stormDetector decides, for one destination, which notifications go out alone
// and which join a storm. It belongs to the worker's goroutine.
type stormDetector struct {
	config      Storms
	destination string
	current     func(id string) *state.Case
	causes      map[string]*cause
	prunedAt    time.Time
}

// cause is the recent cards of one cause.
type cause struct {
	// alone holds when each card that joined no storm was sent.
	alone map[string]time.Time
	storm string
	// beforeStorm lists those cards as they were when the storm began.
	beforeStorm []string
	// began and seen are the times of the storm's first card and the cause's last.
	began, seen time.Time
}

// newStormDetector begins with the storms that are in the log.
func newStormDetector(ctx context.Context, x *index.Index, dest Destination, config Storms) *stormDetector {
	config.Enabled = config.Enabled && !dest.NoStorms
	s := &stormDetector{config: config, destination: dest.Name, causes: map[string]*cause{}}
	s.current = func(id string) *state.Case {
		if c, err := x.Case(ctx, id); err == nil {
			return c
		}
		return &state.Case{}
	}
	// Without them a few more cards go out alone, which is no harm.
	storms, _ := x.List(ctx, index.Query{Kinds: []state.Kind{state.KindStorm}, Limit: 1000})
	for _, c := range slices.Backward(storms) {
		if c.Storm.To == dest.Name {
			s.causes[c.Storm.Cause] = &cause{alone: map[string]time.Time{}, storm: c.ID, began: c.OpenedAt, seen: later(c.OpenedAt, c.Storm.GrownAt)}
		}
	}
	return s
}

// assign returns the storm that a notification joins, or none if it goes out alone.
// Escalations and reminders form storms of their own, so that each is a new message.
// The alert about an approved call that failed always goes out alone.
func (s *stormDetector) assign(c *state.Case, n state.Notification, now time.Time) stormRef {
	tried := len(n.Sent) > 0 || len(n.Failures) > 0
	if !s.config.Enabled || c.Summary.Fingerprint == "" || n.Purpose == notify.Outcome || tried {
		return stormRef{}
	}
	key := digest(fmt.Sprint(c.Summary.Fingerprint, n.Purpose, n.Step, n.For, n.Mention))
	recent := s.causes[key]
	if recent == nil || recent.storm != "" && s.over(recent, now) {
		recent = &cause{alone: map[string]time.Time{}}
		s.causes[key] = recent
	}
	recent.seen = now
	if _, ok := recent.alone[c.ID]; ok || slices.Contains(c.Storms(), recent.storm) {
		return stormRef{}
	}
	if recent.storm == "" {
		maps.DeleteFunc(recent.alone, func(id string, at time.Time) bool {
			return now.Sub(at) > s.config.Window || n.Purpose != notify.Reminder && handled(s.current(id))
		})
		if len(recent.alone) < s.config.After {
			recent.alone[c.ID] = now
			return stormRef{}
		}
		recent.storm, recent.began = "s"+digest(fmt.Sprint(s.destination, key, c.ID, n.Seq, now.UnixNano()))[1:], now
		recent.beforeStorm = slices.Sorted(maps.Keys(recent.alone))
	}
	return stormRef{recent.storm, key, recent.beforeStorm}
}

// handled reports whether a person has claimed or answered a card. One that its
// agent withdrew still counts towards a storm.
func handled(c *state.Case) bool {
	return c.State == card.StateClaimed || c.State == card.StateResolved
}

// over reports whether a cause's storm takes no more cards.
func (s *stormDetector) over(recent *cause, now time.Time) bool {
	return now.Sub(recent.seen) > s.config.Window || now.Sub(recent.began) > maxStormAge || s.closed(recent.storm)
}

// closed reports whether people have dealt with a storm, as a whole or card by card.
func (s *stormDetector) closed(id string) bool {
	c := s.current(id)
	switch storm := c.Storm; {
	case storm == nil || storm.Refusals:
		return false
	case storm.Sealed || len(c.Messages) == 0:
		return storm.Sealed
	case storm.Purpose == notify.Reminder:
		return storm.Tally.Waiting == 0
	}
	return c.Storm.Tally.Unclaimed == 0
}

func (s *stormDetector) prune(now time.Time) {
	if now.Sub(s.prunedAt) > 10*time.Second {
		s.prunedAt = now
		maps.DeleteFunc(s.causes, func(_ string, recent *cause) bool { return now.Sub(recent.seen) > s.config.Window })
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:7])
}

// joinStorm adds the case to its storm, and begins the storm if need be.
func (a *attempt) joinStorm(ctx context.Context) error {
	_, err := a.Service.Update(ctx, access.System, a.storm.id, func(storm *state.Case) (*state.Record, error) {
		if storm.Storm != nil {
			return nil, nil
		}
		return storm.NewRecord(state.Stormed, &state.Body{
			Cause: a.storm.cause, Refusals: a.c.Kind == state.KindRefusal, SentAlone: a.storm.sentAlone,
			Notifications: []state.Notification{a.notification.CopyTo(a.dest.Name)},
		}), nil
	})
	if err != nil {
		return err
	}
	_, err = a.Service.Update(ctx, access.System, a.c.ID, func(c *state.Case) (*state.Record, error) {
		if !a.stillUnsent(c) {
			return nil, nil
		}
		return c.NewRecord(state.Gathered, &state.Body{Storm: a.storm.id, Delivery: &state.Delivery{To: a.dest.Name, Notification: a.notification.Seq}}), nil
	})
	return err
}
