package lenient

import (
	"errors"
	"testing"
	"time"
)

func TestTime(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2026-03-14T09:26:53Z": {
			"2026-03-14T09:26:53", "2026-03-14 09:26:53", " 2026-03-14t09:26:53z", "2026-03-14T12:26:53+0300", "2026-03-14 04:26:53 -05",
			"2026-03-14 09:26:53 UTC", "2026-03-14 12:26:53 +0300 MSK m=+0.01", "2026-03-14T10:26:53+01:00[Europe/Paris]", "2026/03/14 9:26:53",
			"20260314T092653Z", "20260314092653", "Sat, 14 Mar 2026 09:26:53 GMT", "Sat Mar 14 09:26:53 UTC 2026", "Sat Mar 14 09:26:53 2026",
			"Sat Mar 14 2026 12:26:53 GMT+0300 (Moscow Standard Time)", "March 14th, 2026 at 9:26:53 AM", "3/14/2026, 2:26:53\u202fAM PDT",
			"14/03/2026 09:26:53", "14.03.2026 12:26:53 МСК", "14 марта 2026 г. в 09:26:53", "2026-03-14 12:26:53 (MSK)",
			"1773480413", "1773480413000", "1773480413000000", "1773480413.0", "1.773480413e9", "/Date(1773480413000+0300)/",
		},
		"2026-03-14T09:26:53.25Z": {"2026-03-14 09:26:53,250", "1773480413.25", "1773480413250"},
		"2026-04-03T00:00:00Z":    {"2026-04-03", "03.04.2026", "3 Apr 2026", "20260403", "2026-04-03 12:00 am"},
		"2026-05-05T12:00:00Z":    {"05/05/2026 12:00 PM", "5 мая 2026 12:00"},
	} {
		for _, s := range spellings {
			if got, err := Time(s); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("Time(%q) = %v, %v; want %s", s, got, err, want)
			}
		}
	}
}

func TestTimeRefusesToGuess(t *testing.T) {
	for want, spellings := range map[error][]string{
		ErrAmbiguousDate: {"03/04/2026", "3-4-2026 10:00", "03-04-2026 10:00:00.5", "14.03.26", "Apr. 3 26"},
		ErrAmbiguousZone: {"2026-03-14 09:26 CST", "2026-03-14 09:26 Europe/Paris", "2026-03-14T09:26[Europe/Paris]"},
		ErrNotATime:      {"", "yesterday", "09:26", "2026", "46095", "2026-02-30", "2026-03-14 25:00", "2026-13-01", "-1773480413", "0001-01-01T00:00:00+01:00", "14 Mar"},
	} {
		for _, s := range spellings {
			if got, err := Time(s); !errors.Is(err, want) {
				t.Errorf("Time(%q) = %v, %v; want %v", s, got, err, want)
			}
		}
	}
}
