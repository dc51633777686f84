package audit

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Query selects records. All its conditions must hold, and the zero Query
// selects the whole log.
type Query struct {
	// From and To are sequences, both included.
	From, To uint64
	// Since is included and Until is not.
	Since, Until time.Time
	// Card is the id of a card, a refusal or a storm, or the start of one.
	Card string
	// Agent, Reason and Object select a revision with all that followed it, up to
	// the card's next revision. Object is an object's ref or a step's target.
	Agent, Reason, Object string
	// Person selects what one person did, and claims taken from them.
	Person string
	// Aliases are their other identities. They come from the configuration, and are no parameter.
	Aliases []state.Actor
	// Follow goes on with new records until the context ends.
	Follow bool
}

// ParseQuery reads a query from parameters with the names of its fields, in
// lower case. Times that are given as an age count back from now.
func ParseQuery(values url.Values, now time.Time) (Query, error) {
	var q Query
	for name := range values {
		text := strings.TrimSpace(values.Get(name))
		var err error
		switch name {
		case "from":
			q.From, err = parseSequence(text)
		case "to":
			q.To, err = parseSequence(text)
		case "since":
			q.Since, err = ParseTime(text, now)
		case "until":
			q.Until, err = ParseTime(text, now)
		case "card":
			if q.Card = strings.ToLower(text); strings.Trim(q.Card, "_0123456789abcdefghijklmnopqrstuvwxyz") != "" {
				err = errors.New("must be a card's id or the start of one")
			}
		case "agent":
			q.Agent = text
		case "reason":
			q.Reason = text
		case "object":
			q.Object = text
		case "person":
			q.Person = text
		case "follow":
			if q.Follow, err = strconv.ParseBool(cmp.Or(text, "false")); err != nil {
				err = errors.New("must be true or false")
			}
		default:
			err = errors.New("is not a filter")
		}
		if err != nil {
			return q, fmt.Errorf("%.40s %w", name, err)
		}
	}
	switch {
	case q.Follow && (q.To != 0 || !q.Until.IsZero()):
		return q, errors.New("follow has no end, so it goes with neither to nor until")
	case q.To != 0 && q.To < q.From:
		return q, errors.New("to must not be less than from")
	case !q.Until.IsZero() && !q.Until.After(q.Since):
		return q, errors.New("until must be later than since")
	}
	return q, nil
}

// Values is the reverse of [ParseQuery].
func (q Query) Values() url.Values {
	values := url.Values{}
	set := func(name, text string, given bool) {
		if given {
			values.Set(name, text)
		}
	}
	set("from", strconv.FormatUint(q.From, 10), q.From != 0)
	set("to", strconv.FormatUint(q.To, 10), q.To != 0)
	set("since", q.Since.Format(time.RFC3339Nano), !q.Since.IsZero())
	set("until", q.Until.Format(time.RFC3339Nano), !q.Until.IsZero())
	set("follow", "true", q.Follow)
	for name, text := range map[string]string{"card": q.Card, "agent": q.Agent, "reason": q.Reason, "object": q.Object, "person": q.Person} {
		set(name, text, text != "")
	}
	return values
}

func parseSequence(text string) (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 62)
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return n, nil
}

// ParseTime reads a time in RFC 3339, a date or a date and time in UTC, or an
// age as [ParseSpan] does. Empty text is the zero time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), nil
		}
	}
	age, err := ParseSpan(text)
	if err != nil {
		return time.Time{}, errors.New("must be a time such as 2026-03-01 or 2026-03-01T14:30:00Z, or an age such as 90m or 7d")
	}
	return now.Add(-age).UTC(), nil
}

// ParseSpan reads a positive duration, which may also be in days, as in 7d.
func ParseSpan(text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		span = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || span <= 0 {
		return 0, errors.New("must be a length of time such as 90m or 7d")
	}
	return span, nil
}

func (q Query) byRevision() bool { return q.Agent != "" || q.Reason != "" || q.Object != "" }

// span is the stretch of the log that has to be read.
func (q Query) span() journal.Range {
	span := journal.Range{From: q.From, To: q.To, Follow: q.Follow, HeadsOnly: true}
	if q.byRevision() { // The revision may lie before the records that are asked for.
		span.From = 0
	}
	return span
}

// sift returns a visitor that passes on the records which the query selects.
func (q Query) sift(visit Visit) Visit {
	// Each record names the one before it on its card, so a bit for each selected
	// record is all that has to be remembered.
	selected := map[uint64]uint64{}
	return func(r *state.Record) error {
		if !strings.HasPrefix(r.Subject, q.Card) {
			return nil
		}
		if q.byRevision() {
			if !q.continues(r, selected[r.Previous/64]>>(r.Previous%64)&1 == 1) {
				return nil
			}
			selected[r.Seq/64] |= 1 << (r.Seq % 64)
		}
		if r.Seq < q.From || q.To != 0 && r.Seq > q.To || r.Time.Before(q.Since) || !q.Until.IsZero() && !r.Time.Before(q.Until) {
			return nil
		}
		if q.Person != "" && !q.involves(r) {
			return nil
		}
		return visit(r)
	}
}

// continues reports whether a record belongs to a selected revision, given
// whether its card's previous record does.
func (q Query) continues(r *state.Record, previous bool) bool {
	if r.Previous != 0 && r.Type != state.Opened && r.Type != state.Revised {
		return previous
	}
	if q.Agent != "" && !strings.EqualFold(r.Agent, q.Agent) {
		return false
	}
	if q.Reason == "" && q.Object == "" {
		return true
	}
	c := r.Data().Card
	return c != nil && (q.Reason == "" || strings.EqualFold(c.Reason.Code, q.Reason)) && (q.Object == "" || touches(c, q.Object))
}

func touches(c *card.Card, object string) bool {
	return slices.ContainsFunc(c.Objects, func(o card.Object) bool { return strings.EqualFold(o.Ref, object) }) ||
		slices.ContainsFunc(c.Actions, func(a card.Action) bool { return strings.EqualFold(a.Target, object) })
}

func (q Query) involves(r *state.Record) bool {
	is := func(a state.Actor) bool { return names(a, q.Person) || slices.ContainsFunc(q.Aliases, a.Is) }
	return !r.Actor.IsZero() && (is(r.Actor) || is(r.Data().From))
}

// names reports whether an actor is a person. A Slack user is known by the id and by the name.
func names(actor state.Actor, person string) bool {
	known := []string{actor.String(), actor.Name, actor.SlackID, state.Actor{SlackID: actor.SlackID}.String()}
	return slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, person) })
}
