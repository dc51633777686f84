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

// Storms is the configuration's storms key.
type Storms struct {
	Enabled bool `yaml:"enabled"`
	// After is how many unclaimed cards of one cause go out alone within Window.
	// A storm takes no more cards once it has been quiet for that long.
	After  int           `yaml:"after"`
	Window time.Duration `yaml:"window"`
	// DigestEvery paces news of a storm where its message cannot be edited.
	DigestEvery time.Duration `yaml:"digest_every"`
}

// maxStormAge makes a cause that never lets up alert again from time to time.
const maxStormAge = time.Hour

// gathering names the storm that an order is left to. Its zero value is none.
type gathering struct{ id, cause string }

// stormWatch decides, for one destination, which orders go out alone. It belongs
// to the worker's goroutine.
type stormWatch struct {
	config      Storms
	destination string
	current     func(id string) *state.Case
	causes      map[string]*cause
	forgotAt    time.Time
}

// cause is the recent past of one cause.
type cause struct {
	alone map[string]time.Time
	storm string
	// began and seen are the times of the storm's first card and the cause's last.
	began, seen time.Time
}

// watchStorms begins with the storms that the log shows to be gathering still.
func watchStorms(ctx context.Context, x *index.Index, destination string, config Storms) *stormWatch {
	s := &stormWatch{config: config, destination: destination, causes: map[string]*cause{}}
	s.current = func(id string) *state.Case {
		if c, err := x.Case(ctx, id); err == nil {
			return c
		}
		return &state.Case{}
	}
	// Without them a few more cards go out alone, which is no harm.
	storms, _ := x.List(ctx, index.Query{Kinds: []state.Kind{state.KindStorm}, Limit: 1000})
	for _, c := range slices.Backward(storms) {
		if c.Storm.To == destination {
			s.causes[c.Storm.Cause] = &cause{alone: map[string]time.Time{}, storm: c.ID, began: c.OpenedAt, seen: later(c.OpenedAt, c.Storm.GrownAt)}
		}
	}
	return s
}

// assign returns the storm that an order joins, if it is not to go out alone.
// Escalations and reminders gather among themselves, so that each is a new message.
func (s *stormWatch) assign(c *state.Case, o state.Notification, now time.Time) gathering {
	if !s.config.Enabled || c.Summary.Fingerprint == "" || len(o.Sent) > 0 || len(o.Failures) > 0 {
		return gathering{}
	}
	key := digest(fmt.Sprint(c.Summary.Fingerprint, o.Purpose, o.Step, o.For, o.Mention))
	k := s.causes[key]
	if k == nil || k.storm != "" && s.over(k, now) {
		k = &cause{alone: map[string]time.Time{}}
		s.causes[key] = k
	}
	k.seen = now
	if _, ok := k.alone[c.ID]; ok || slices.Contains(c.Storms(), k.storm) {
		return gathering{}
	}
	if k.storm == "" {
		maps.DeleteFunc(k.alone, func(id string, at time.Time) bool {
			return now.Sub(at) > s.config.Window || o.Purpose != notify.Reminder && dealtWith(s.current(id))
		})
		if len(k.alone) < s.config.After {
			k.alone[c.ID] = now
			return gathering{}
		}
		k.storm, k.began = "s"+digest(fmt.Sprint(s.destination, key, c.ID, o.Seq, now.UnixNano()))[1:], now
	}
	return gathering{k.storm, key}
}

// dealtWith reports whether a person has taken up a card. One that its agent
// withdrew was noise all the same.
func dealtWith(c *state.Case) bool {
	return c.State == card.StateClaimed || c.State == card.StateResolved
}

func (s *stormWatch) over(k *cause, now time.Time) bool {
	if now.Sub(k.seen) > s.config.Window || now.Sub(k.began) > maxStormAge {
		return true
	}
	return s.closed(k.storm)
}

// closed reports whether people have dealt with a storm, as a whole or card by card.
func (s *stormWatch) closed(id string) bool {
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

func (s *stormWatch) forget(now time.Time) {
	if now.Sub(s.forgotAt) > 10*time.Second {
		s.forgotAt = now
		maps.DeleteFunc(s.causes, func(_ string, k *cause) bool { return now.Sub(k.seen) > s.config.Window })
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:7])
}

// gather leaves an order to a storm, which it begins if need be.
func (a *attempt) gather(ctx context.Context) error {
	_, err := a.Service.Update(ctx, access.System, a.storm.id, func(storm *state.Case) (*state.Record, error) {
		if storm.Storm != nil {
			return nil, nil
		}
		return &state.Record{Head: state.Head{Type: state.Stormed}, Body: &state.Body{
			Cause: a.storm.cause, Refusals: a.c.Kind == state.KindRefusal, Notifications: []state.Notification{{To: a.order.To, Purpose: a.order.Purpose, Mention: a.order.Mention, For: a.order.For}},
		}}, nil
	})
	if err != nil {
		return err
	}
	_, err = a.Service.Update(ctx, access.System, a.c.ID, func(c *state.Case) (*state.Record, error) {
		if !a.stillOrdered(c) {
			return nil, nil
		}
		return &state.Record{
			Head: state.Head{Type: state.Gathered, Revision: c.Revision, Agent: c.Agent},
			Body: &state.Body{Storm: a.storm.id, Delivery: &state.Delivery{To: a.dest.Name, Notification: a.order.Seq}},
		}, nil
	})
	return err
}
