package stages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// Match is a set of conditions, all of which must hold. In a pattern, * stands
// for any text and ? for one character, and letter case does not count.
type Match struct {
	// Reason and Agent hold if any of their patterns does.
	Reason []string `yaml:"reason,omitempty"`
	Agent  []string `yaml:"agent,omitempty"`
	// Labels gives a pattern for each label. One that the configuration added
	// hides the card's own of that name.
	Labels map[string]string `yaml:"labels,omitempty"`
	// Changed is "true" for cards that changed something or may have, "false" for
	// those known to have changed nothing, and "unknown" for those with a step of
	// unknown effect.
	Changed string `yaml:"changed,omitempty"`
}

func (m Match) unconditional() bool {
	return len(m.Reason) == 0 && len(m.Agent) == 0 && len(m.Labels) == 0 && m.Changed == ""
}

// String tells the conditions in words. It is empty if there are none.
func (m Match) String() string {
	var parts []string
	if len(m.Reason) > 0 {
		parts = append(parts, "reason is "+strings.Join(m.Reason, " or "))
	}
	if len(m.Agent) > 0 {
		parts = append(parts, "agent is "+strings.Join(m.Agent, " or "))
	}
	for _, name := range sortedKeys(m.Labels) {
		parts = append(parts, fmt.Sprintf("label %s is %s", name, m.Labels[name]))
	}
	if m.Changed != "" {
		parts = append(parts, "changed is "+m.Changed)
	}
	return strings.Join(parts, ", and ")
}

func (m Match) matches(it *pipeline.Item) bool {
	if !anyGlob(m.Agent, it.Agent) {
		return false
	}
	if it.Card == nil {
		return len(m.Reason) == 0 && len(m.Labels) == 0 && m.Changed == ""
	}
	for name, pattern := range m.Labels {
		value, ok := it.Snapshot.Labels[name]
		if !ok {
			value, ok = it.Card.Labels[name]
		}
		if !ok || !glob(pattern, value) {
			return false
		}
	}
	return anyGlob(m.Reason, it.Card.Reason.Code) && changedMatches(m.Changed, it.Snapshot.Impact())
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

func anyGlob(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(p string) bool { return glob(p, text) })
}

// glob differs from [path.Match] in that * crosses a slash and no pattern is malformed.
func glob(pattern, text string) bool {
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

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }
