// Package approval holds the configuration's approval rules, which say how many
// people of which team must approve a card.
package approval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/match"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Rule is an entry of the configuration's approvals key.
type Rule struct {
	// Name is how the log calls the rule. It defaults to its place, as in approvals[0].
	Name             string `yaml:"name,omitempty"`
	match.Conditions `yaml:",inline"`
	// Tool holds if any of its patterns matches the ask's tool.
	Tool []string `yaml:"tool,omitempty"`
	// Arguments gives a pattern or a comparison for each dotted path.
	Arguments map[string]string `yaml:"arguments,omitempty"`

	// Count different people of Team must approve. With no Team, any people may.
	Count int    `yaml:"count"`
	Team  string `yaml:"team,omitempty"`
	// To names destinations that get the card too.
	To []string `yaml:"to,omitempty"`
}

// Rules only tighten: every one that matches applies.
type Rules []Rule

// Matching returns the rules that apply to an agent's card, once a person's values
// are laid over its arguments.
func (rules Rules) Matching(agent string, c *card.Card, s *card.Snapshot, values card.Values) (matching Rules) {
	if len(rules) == 0 || c == nil {
		return nil
	}
	ask := cmp.Or(c.Ask, &card.Ask{})
	arguments := form.Overlay(ask.Arguments, values.Map())
	for i, r := range rules {
		if r.Hold(agent, c, s) && r.matchesCall(ask.Tool, arguments) {
			r.Name = cmp.Or(r.Name, "approvals["+strconv.Itoa(i)+"]")
			matching = append(matching, r)
		}
	}
	return matching
}

func (r Rule) matchesCall(tool string, arguments json.RawMessage) bool {
	masked := strings.Contains(tool, maskStart)
	if len(r.Tool) > 0 && !masked && (tool == "" || !match.AnyGlob(r.Tool, tool)) {
		return false
	}
	for path, condition := range r.Arguments {
		if !satisfies(lookUp(arguments, path), condition) {
			return false
		}
	}
	return true
}

// Requirements returns the rules in the form that the log keeps.
func (rules Rules) Requirements() (all []state.Requirement) {
	for _, r := range rules {
		all = append(all, state.Requirement{Rule: r.Name, Team: r.Team, Count: r.Count})
	}
	return all
}

// Destinations returns where the rules send a card, less those that it goes to already.
func (rules Rules) Destinations(already []string) (more []string) {
	for _, r := range rules {
		for _, to := range r.To {
			if !slices.Contains(already, to) && !slices.Contains(more, to) {
				more = append(more, to)
			}
		}
	}
	return more
}

// Explain says why a rule applies to a card that it matches.
func (r Rule) Explain(c *card.Card) string {
	parts := slices.DeleteFunc([]string{r.String()}, func(s string) bool { return s == "" })
	if len(r.Tool) > 0 {
		parts = append(parts, "tool is "+strings.Join(r.Tool, " or "))
	}
	for _, path := range slices.Sorted(maps.Keys(r.Arguments)) {
		part := fmt.Sprintf("%s is %s", path, r.Arguments[path])
		if value := lookUp(cmp.Or(c.Ask, &card.Ask{}).Arguments, path); !judgeable(value, r.Arguments[path]) {
			part = fmt.Sprintf("%s cannot be held to %s, as it is missing, masked or of another type", path, r.Arguments[path])
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", and "), "it has no conditions")
}
