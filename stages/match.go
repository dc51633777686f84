package stages

import (
	"github.com/handoff-pipeline/handoff/internal/match"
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

// String tells the conditions in words. It is empty if there are none.
func (m Match) String() string { return match.Conditions(m).String() }

func (m Match) matches(it *pipeline.Item) bool {
	return match.Conditions(m).Hold(it.Agent, it.Card, it.Snapshot)
}
