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
	// These select a revision with all that followed it, up to the card's next
	// revision. Object is an object's ref or a step's target. Team is that of the
	// route or of an approval rule.
	Agent, Reason, Object, Tool, Team string
	// Outcome selects the records of each revision that had that result, decision or end.
	Outcome string
	// Person selects what one person did, and claims taken from them.
	Person string
	// Aliases are their other identities. They come from the configuration, not from the request.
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
			q.Card = strings.ToLower(text)
			if strings.Trim(q.Card, "_0123456789abcdefghijklmnopqrstuvwxyz") != "" {
				err = errors.New("must be a card's id or the start of one")
			}
		case "agent":
			q.Agent = text
		case "reason":
			q.Reason = text
		case "object":
			q.Object = text
		case "tool":
			q.Tool = text
		case "team":
			q.Team = text
		case "outcome":
			q.Outcome = strings.ToLower(text)
			if text != "" && !slices.Contains(outcomes, q.Outcome) {
				err = errors.New("must be one of " + strings.Join(outcomes, ", "))
			}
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
	case q.Follow && q.Outcome != "":
		return q, errors.New("follow does not go with outcome, which a new revision has yet to get")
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
	for name, text := range map[string]string{
		"card": q.Card, "agent": q.Agent, "reason": q.Reason, "object": q.Object, "tool": q.Tool, "team": q.Team, "outcome": q.Outcome, "person": q.Person,
	} {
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
