package hours

import (
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	office := Week{Days: []string{"mon-fri"}, From: "9:00", To: "18:00", Zone: "Europe/Berlin"}
	night := Week{Days: []string{"Friday"}, From: "22:00", To: "06:00", Zone: "Asia/Tokyo"}
	for name, test := range map[string]struct {
		week     Week
		at, want string // with no want, at is within the hours
	}{
		"before work":                {office, "2026-01-05T08:59:59+01:00", "2026-01-05T09:00:00+01:00"},
		"the first moment":           {office, "2026-01-05T09:00:00+01:00", ""},
		"the end is outside":         {office, "2026-01-05T18:00:00+01:00", "2026-01-06T09:00:00+01:00"},
		"a weekend into summer time": {office, "2026-03-27T19:00:00+01:00", "2026-03-30T09:00:00+02:00"},
		"a weekend into winter time": {office, "2026-10-23T19:00:00+02:00", "2026-10-26T09:00:00+01:00"},
		"after midnight":             {night, "2026-01-10T05:59:00+09:00", ""},
		"the night before":           {night, "2026-01-09T05:00:00+09:00", "2026-01-09T22:00:00+09:00"},
		"a whole week away":          {night, "2026-01-10T06:00:00+09:00", "2026-01-16T22:00:00+09:00"},
		"a range over Sunday":        {Week{Days: []string{"sat - mon"}}, "2026-01-05T23:59:00Z", ""},
		"and its end":                {Week{Days: []string{"sat-mon"}}, "2026-01-06T00:00:00Z", "2026-01-10T00:00:00Z"},
		"until midnight":             {Week{From: "20:00", To: "00:00"}, "2026-01-05T23:59:00Z", ""},
		"a skipped start, east":      {Week{From: "02:30", To: "04:00", Zone: "Europe/Berlin"}, "2026-03-29T01:00:00+01:00", "2026-03-29T03:00:00+02:00"},
		"a skipped start, west":      {Week{From: "02:30", To: "04:00", Zone: "America/New_York"}, "2026-03-08T01:00:00-05:00", "2026-03-08T03:00:00-04:00"},
		"a skipped span":             {Week{From: "02:10", To: "02:50", Zone: "Europe/Berlin"}, "2026-03-29T01:00:00+01:00", "2026-03-30T02:10:00+02:00"},
		"a skipped midnight":         {Week{Days: []string{"sun"}, Zone: "America/Santiago"}, "2026-09-05T23:30:00-04:00", "2026-09-06T01:00:00-03:00"},
		"a night of nine hours":      {Week{From: "22:00", To: "06:00", Zone: "Europe/Berlin"}, "2026-10-25T05:30:00+01:00", ""},
	} {
		if test.want == "" {
			test.want = test.at
		}
		at, _ := time.Parse(time.RFC3339, test.at)
		want, err := time.Parse(time.RFC3339, test.want)
		if got := test.week.Next(at); err != nil || len(test.week.Validate()) > 0 || !got.Equal(want) {
			t.Errorf("%s: got %s, want %s", name, got, want.UTC())
		}
	}
}

func TestValidateNamesTheKey(t *testing.T) {
	for key, weeks := range map[string][]Week{
		"days": {{Days: []string{"t"}}, {Days: []string{"mon-"}}, {Days: []string{"mon,tue"}}},
		"from": {{From: "9"}, {From: "9am"}, {From: "25:00"}},
		"to":   {{To: "18:60"}, {From: "09:00", To: "9:00"}},
		"zone": {{Zone: "Berlin"}, {Zone: "Local"}, {Zone: "+02:00"}},
	} {
		for _, week := range weeks {
			if problems := week.Validate(); len(problems) != 1 || problems[key] == nil {
				t.Errorf("%+v: got %v, want a problem with %s", week, problems, key)
			}
		}
	}
}
