package answers

import (
	"testing"
	"time"
)

func TestTheWaysToSpellAWait(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		`"30s"`: 30 * time.Second, `30`: 30 * time.Second, `"30"`: 30 * time.Second, `0.5`: time.Second / 2,
		`"1h"`: maxWait, `true`: maxWait, `false`: 0, `null`: 0, `""`: 0, `0`: 0,
		`-1`: refused, `"-1s"`: refused, `"soon"`: refused, `[30]`: refused,
	} {
		q, got, problem := parse([]byte(`{"event_id": "e1", "wait": ` + text + `}`))
		if problem != nil && problem.Path == "wait" {
			got = refused
		}
		if got != want || q.EventID != "e1" {
			t.Errorf("%s: got %v for %+v, want %v", text, got, q, want)
		}
	}
}
