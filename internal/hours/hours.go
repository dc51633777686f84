// Package hours reads a route's working hours, and says when they next begin.
package hours

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The image, like many hosts, has no zone files.
)

// Week is the same span of the day on some days of each week.
type Week struct {
	// Days are names such as "mon", or ranges such as "mon-fri". None is every day.
	Days []string `json:"days,omitempty"`
	// From and To are such as "09:00", and default to the start and the end of the day.
	// If To is the earlier, the span ends on the next day.
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
	// Zone is a name of the IANA database, by default UTC.
	Zone string `json:"zone,omitzero"`
}

// schedule is a parsed [Week]. from and to are minutes from the midnight that begins a day.
type schedule struct {
	days     [7]bool
	from, to int
	zone     *time.Location
}

const minutesPerDay = 24 * 60

// String is such as "mon-fri 09:00-18:00 Europe/Berlin".
func (w Week) String() string {
	days := cmp.Or(strings.Join(w.Days, ","), "mon-sun")
	return days + " " + cmp.Or(w.From, "00:00") + "-" + cmp.Or(w.To, "24:00") + " " + cmp.Or(w.Zone, "UTC")
}

// Validate returns the problem with each key that has one.
func (w Week) Validate() map[string]error {
	_, problems := w.parse()
	return problems
}

// Next returns t if it is within the hours, and else the time when they next begin.
// Hours that are not valid are always open, so that they delay nothing.
func (w Week) Next(t time.Time) time.Time {
	s, problems := w.parse()
	if len(problems) > 0 {
		return t
	}
	year, month, today := t.In(s.zone).Date()
	for day := today - 1; ; day++ { // Yesterday's span may reach into today.
		date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		begins, ends := s.at(date, s.from), s.at(date, s.to)
		switch {
		case !s.days[date.Weekday()] || !ends.After(t) || !ends.After(begins):
		case begins.After(t):
			return begins.UTC()
		default:
			return t
		}
	}
}

// at returns when the zone's clocks show some minutes after the start of a date. If
// daylight saving skips that time, it returns the moment of the change.
func (s schedule) at(date time.Time, minutes int) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, minutes, 0, 0, s.zone)
	_, offset := t.Zone()
	shown, wanted := t.Add(time.Duration(offset)*time.Second), date.Add(time.Duration(minutes)*time.Minute)
	switch start, end := t.ZoneBounds(); {
	case shown.Before(wanted):
		return end
	case shown.After(wanted):
		return start
	}
	return t
}

func (w Week) parse() (s schedule, problems map[string]error) {
	problems = map[string]error{}
	check := func(key string, err error) {
		if err != nil {
			problems[key] = err
		}
	}
	var err error
	s.days, err = parseDays(w.Days)
	check("days", err)
	s.from, err = parseTime(cmp.Or(w.From, "00:00"))
	check("from", err)
	s.to, err = parseTime(cmp.Or(w.To, "24:00"))
	check("to", err)
	if s.from == s.to && len(problems) == 0 {
		check("to", errors.New("this is the same time as from; for the whole day, leave both out"))
	}
	s.zone, err = loadZone(w.Zone)
	check("zone", err)
	if s.to < s.from {
		s.to += minutesPerDay
	}
	return s, problems
}

func parseDays(ranges []string) (days [7]bool, err error) {
	if len(ranges) == 0 {
		ranges = []string{"mon-sun"}
	}
	for _, text := range ranges {
		from, to, isRange := strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
		if !isRange {
			to = from
		}
		first, last := parseDay(from), parseDay(to)
		if first < 0 || last < 0 {
			return days, errors.New("expected a list of days such as sat, or of ranges such as mon-fri")
		}
		for day := first; day != last; day = (day + 1) % 7 {
			days[day] = true
		}
		days[last] = true
	}
	return days, nil
}

// parseDay takes three or more letters of an English name, and returns -1 for anything else.
func parseDay(text string) time.Weekday {
	text = strings.ToLower(strings.TrimSpace(text))
	for day := range time.Weekday(7) {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), text) {
			return day
		}
	}
	return -1
}

func parseTime(text string) (minutes int, err error) {
	if text == "24:00" {
		return minutesPerDay, nil
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, errors.New(`expected a time of day from "00:00" to "24:00"`)
	}
	return t.Hour()*60 + t.Minute(), nil
}

// zones caches what [time.LoadLocation] would read anew for every card.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local { // Replicas may differ in their local zone.
		return nil, errors.New("expected the name of a time zone, such as Europe/Berlin or UTC")
	}
	zones.Store(name, zone)
	return zone, nil
}
