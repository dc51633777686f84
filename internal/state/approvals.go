package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
)

// Names is a list of teams or people. A head writes it with commas between, as a
// CloudEvents attribute cannot be a list.
type Names []string

// MarshalText implements [encoding.TextMarshaler].
func (n Names) MarshalText() ([]byte, error) { return []byte(strings.Join(n, ",")), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Names) UnmarshalText(text []byte) error {
	*n = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' })
	return nil
}

// Requirement is what one approval rule asks: Count different people of Team, or
// with no Team of any.
type Requirement struct {
	Rule  string `json:"rule"`
	Team  string `json:"team,omitzero"`
	Count int    `json:"count"`
}

// TeamsOf returns the teams that some requirements name.
func TeamsOf(requirements []Requirement) (teams Names) {
	for _, r := range requirements {
		if r.Team != "" {
			teams = appendNew(teams, r.Team)
		}
	}
	return teams
}

// Approval is one person's continue, on a card that waits for more.
type Approval struct {
	card.Approval
	// Seq is its record's.
	Seq uint64 `json:"seq"`
	// Teams are those that the person was in.
	Teams []string `json:"teams,omitempty"`
	// CallKey is the keyed hash of the call as the person approved it.
	CallKey string `json:"call_key"`
}

// Vote is what the rules for several approvers need to know of a continue.
type Vote struct {
	// Requirements are those of the rules that apply to the call as it was edited.
	Requirements []Requirement
	// Approval has the person's teams and the key of the call.
	Approval
	// Person is unset for a token that is nobody's, and Requester is set for the
	// person that the ask names.
	Person, Requester bool
	// Standing are the case's approvals that still count, with each person's teams of today.
	Standing []Approval
}

// Count turns the Resolved record of a continue into an Approved one, unless its
// vote is the last that is needed. It returns the earlier approvals that count with it.
func (v Vote) Count(r *Record) (earlier []Approval, err error) {
	inTeam := func(req Requirement) bool { return req.Team == "" || slices.Contains(v.Teams, req.Team) }
	// Other values start the count again.
	earlier = without(v.Standing, func(a Approval) bool { return a.CallKey != v.CallKey })
	others := without(earlier, func(a Approval) bool { return a.By == r.Actor.String() })
	all := append(slices.Clip(others), v.Approval)
	awaited := awaitedAfter(v.Requirements, all)
	switch {
	case !v.Person:
		return nil, Errorf(Forbidden, "not_a_person", "an approval rule applies, so only a person who is known to handoff may approve",
			"действует правило одобрения, поэтому одобрить может только человек, известный handoff")
	case v.Requester:
		return nil, Errorf(Forbidden, "requester", "you asked for this, so others must approve it", "это ваш запрос, поэтому одобрить его должны другие")
	case !slices.ContainsFunc(v.Requirements, inTeam):
		return nil, Errorf(Forbidden, "not_an_approver", "an approval rule applies, so only people of the team %s may approve",
			"действует правило одобрения, поэтому одобрить могут только люди из команды %s", strings.Join(TeamsOf(v.Requirements), ", "))
	case len(others) < len(earlier) && len(awaited) > 0:
		return nil, Errorf(Conflict, "already_approved", "you have approved this already; it waits for someone else",
			"вы это уже одобрили; нужен ещё другой человек")
	}
	for _, a := range others {
		r.Approvers = append(r.Approvers, a.By)
	}
	r.Approvers, r.ApprovalTeams = append(r.Approvers, r.Actor.String()), TeamsOf(v.Requirements)
	r.Body.Requirements = v.Requirements
	if len(awaited) > 0 {
		r.Type = Approved
		r.Body.Awaited, r.Body.Teams, r.Body.CallKey = awaited, v.Teams, v.CallKey
	}
	return others, nil
}

// awaitedAfter returns who must yet approve. One person counts for each team that they are in.
func awaitedAfter(requirements []Requirement, approvals []Approval) (awaited []card.Awaited) {
	counts := map[string]int{}
	for _, r := range requirements {
		counts[r.Team] = max(counts[r.Team], r.Count)
	}
	anyone := counts[""] - len(approvals)
	delete(counts, "")
	for _, team := range slices.Sorted(maps.Keys(counts)) {
		members := without(approvals, func(a Approval) bool { return !slices.Contains(a.Teams, team) })
		if missing := counts[team] - len(members); missing > 0 {
			awaited, anyone = append(awaited, card.Awaited{Team: team, Count: missing}), anyone-missing
		}
	}
	if anyone > 0 {
		awaited = append(awaited, card.Awaited{Count: anyone})
	}
	return awaited
}

// await notes who must yet approve.
func (c *Case) await(awaited []card.Awaited) {
	c.Awaited, c.Needed = awaited, len(c.Approvals)
	for _, a := range awaited {
		c.Needed += a.Count
	}
}

// approved ends the approver's claim, so that the next one can answer.
func (c *Case) approved(r *Record) {
	b, by := r.Data(), r.Actor.String()
	c.Approvals = append(
		without(c.Approvals, func(a Approval) bool { return a.By == by || !slices.Contains(r.Approvers, a.By) }),
		Approval{Approval: card.Approval{By: by, At: r.Time, Values: b.Values}, Seq: r.Seq, Teams: b.Teams, CallKey: b.CallKey})
	c.await(b.Awaited)
	c.admit(r.ApprovalTeams)
	c.notify(r, b.Notifications)
	c.released(r)
}

// admit lets more teams read a case that is a team's.
func (c *Case) admit(teams []string) {
	if c.Team == "" {
		return
	}
	for _, team := range teams {
		c.Readers = appendNew(c.Readers, team)
	}
}

// Readers returns the teams that may read a revision or a refusal. With none, all may.
func (h *Head) Readers() Names {
	if h.Team == "" {
		return nil
	}
	return slices.Insert(without(h.ApprovalTeams, func(team string) bool { return team == h.Team }), 0, h.Team)
}
