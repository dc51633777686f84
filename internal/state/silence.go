package state

import (
	"slices"
	"time"

	"github.com/handoff-pipeline/handoff/internal/match"
)

// Silence holds the notifications of the cards that it matches. All are folded into
// the case of [SilencesSubject].
type Silence struct {
	ID     string           `json:"id"`
	Match  match.Conditions `json:"match"`
	Reason string           `json:"reason,omitzero"`
	By     Actor            `json:"by"`
	// Teams were the author's when it began.
	Teams []string  `json:"teams,omitempty"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

func (s Silence) matches(c *Case) bool {
	return c.Kind == KindCard && s.Match.HoldFor(c.Agent, c.Summary.Code, c.Impact, c.Summary.Labels)
}

// ActiveSilences returns those that have not ended by a time, oldest first.
func (c *Case) ActiveSilences(now time.Time) []Silence {
	return without(c.Silences, func(s Silence) bool { return !s.Until.After(now) })
}

func (c *Case) silenceBegan(r *Record) {
	if s := r.Data().Silence; s != nil {
		c.Silences = append(c.ActiveSilences(r.Time), *s)
	}
}

func (c *Case) silenceEnded(r *Record) {
	if ended := r.Data().Silence; ended != nil {
		c.Silences = slices.DeleteFunc(c.ActiveSilences(r.Time), func(s Silence) bool { return s.ID == ended.ID })
	}
}

func (d *description) silenceBegan() {
	s := d.b.Silence
	if s == nil {
		d.unknown()
		return
	}
	d.add("%s%s began the silence %s, until %s, for cards where %s.", "%s%s: включена тишина %s до %s для карточек с условием %s.",
		d.Actor, d.via(), s.ID, formatTime(s.Until), quote(s.Match.String()))
	if s.Reason != "" {
		d.add("Why: %s.", "Причина: %s.", quote(s.Reason))
	}
}

func (d *description) silenceEnded() {
	if d.b.Silence == nil {
		d.unknown()
		return
	}
	d.add("%s%s ended the silence %s.", "%s%s: снята тишина %s.", d.Actor, d.via(), d.b.Silence.ID)
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
