// Package match tests a card against the conditions that routes, approval rules and
// silences share.
package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
)

// Conditions must all hold. In a pattern, * stands
// for any text and ? for one character, and letter case does not count.
type Conditions struct {
	// Reason and Agent hold if any of their patterns does.
	Reason []string `yaml:"reason,omitempty" json:"reason,omitempty"`
	Agent  []string `yaml:"agent,omitempty" json:"agent,omitempty"`
	// Labels gives a pattern for each label. One that the configuration added
	// hides the card's own of that name.
	Labels map[string]string `yaml:"labels,omitempty" json:"labels,omitempty"`
	// Changed is "true" for cards that changed something or may have, "false" for
	// those known to have changed nothing, and "unknown" for those with a step of
	// unknown effect.
	Changed string `yaml:"changed,omitempty" json:"changed,omitempty"`
}

// IsZero reports whether there are no conditions, so that everything matches.
func (m Conditions) IsZero() bool {
	return len(m.Reason) == 0 && len(m.Agent) == 0 && len(m.Labels) == 0 && m.Changed == ""
}

// String tells the conditions in words. It is empty if there are none.
func (m Conditions) String() string {
	var parts []string
	if len(m.Reason) > 0 {
		parts = append(parts, "reason is "+strings.Join(m.Reason, " or "))
	}
	if len(m.Agent) > 0 {
		parts = append(parts, "agent is "+strings.Join(m.Agent, " or "))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Labels)) {
		parts = append(parts, fmt.Sprintf("label %s is %s", name, m.Labels[name]))
	}
	if m.Changed != "" {
		parts = append(parts, "changed is "+m.Changed)
	}
	return strings.Join(parts, ", and ")
}

// Hold reports whether the conditions hold for an agent's card. For a refused event,
// c and s are nil.
func (m Conditions) Hold(agent string, c *card.Card, s *card.Snapshot) bool {
	if c == nil {
		return AnyGlob(m.Agent, agent) && len(m.Reason) == 0 && len(m.Labels) == 0 && m.Changed == ""
	}
	return m.HoldFor(agent, c.Reason.Code, s.Impact(), Labels(c, s))
}

// HoldFor is [Conditions.Hold] for the parts of a card that count.
func (m Conditions) HoldFor(agent, reason string, impact card.Impact, labels map[string]string) bool {
	for name, pattern := range m.Labels {
		if value, ok := labels[name]; !ok || !Glob(pattern, value) {
			return false
		}
	}
	return AnyGlob(m.Agent, agent) && AnyGlob(m.Reason, reason) && changedMatches(m.Changed, impact)
}

// Labels returns a card's labels, with those that the configuration added laid over
// them, or nil. They are copies, since a card's texts share the memory of its whole event.
func Labels(c *card.Card, s *card.Snapshot) map[string]string {
	if len(c.Labels)+len(s.Labels) == 0 {
		return nil
	}
	all := map[string]string{}
	for name, value := range c.Labels {
		all[strings.Clone(name)] = strings.Clone(value)
	}
	maps.Copy(all, s.Labels)
	return all
}

func changedMatches(condition string, impact card.Impact) bool {
	switch condition {
	case "true":
		return impact != card.ImpactNone
	case "false":
		return impact == card.ImpactNone
	case "unknown":
		return impact == card.ImpactUnknown
	}
	return true
}

// AnyGlob reports whether one of the patterns matches, or there are none.
func AnyGlob(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(p string) bool { return Glob(p, text) })
}

// Glob differs from [path.Match] in that * crosses a slash and no pattern is malformed.
func Glob(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return strings.EqualFold(pattern, text)
	}
	p, t := []rune(strings.ToLower(pattern)), []rune(strings.ToLower(text))
	i, star, resume := 0, -1, 0
	for j := 0; j < len(t); {
		switch {
		case i < len(p) && p[i] == '*':
			star, resume = i, j
			i++
		case i < len(p) && (p[i] == '?' || p[i] == t[j]):
			i, j = i+1, j+1
		case star >= 0:
			resume++
			i, j = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(p[i:]), "*") == ""
}
