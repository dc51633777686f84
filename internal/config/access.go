package config

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/stages"
)

// Directory returns everyone whom the configuration knows.
func (c *Config) Directory() access.Directory {
	return access.NewDirectory(c.Tokens, c.People, c.OIDC)
}

func (c *Config) groups() map[string]access.Grant {
	if c.OIDC == nil {
		return nil
	}
	return c.OIDC.Groups
}

// Teams returns the teams that some person or group is in, sorted.
func (c *Config) Teams() (teams []string) {
	for _, person := range c.People {
		teams = append(teams, person.Teams...)
	}
	for _, grant := range c.groups() {
		teams = append(teams, grant.Teams...)
	}
	slices.Sort(teams)
	return slices.Compact(teams)
}

func (c *Config) fillAccessDefaults() {
	for i := range c.People {
		c.People[i].Role = cmp.Or(c.People[i].Role, access.Responder)
	}
	for name, grant := range c.groups() {
		grant.Role = cmp.Or(grant.Role, access.Responder)
		c.OIDC.Groups[name] = grant
	}
	for i := range c.Approvals {
		c.Approvals[i].Changed = normalizeChanged(c.Approvals[i].Changed)
	}
}

var (
	// plainName leaves out the marks by which the log tells addresses, Slack users and lists.
	plainName = regexp.MustCompile(`^[\pL\pN]([\pL\pN ._'-]{0,58}[\pL\pN.])?$`)
	slackUser = regexp.MustCompile(`^[UW][A-Z0-9]{2,23}$`)
)

func (c *Config) checkAccess(d *decoder) {
	c.checkPeople(d)
	if c.OIDC != nil {
		for key, value := range map[string]string{"oidc.issuer": c.OIDC.Issuer, "oidc.client_id": c.OIDC.ClientID, "public_url": c.PublicURL} {
			if value == "" {
				d.report(key, "signing in with OIDC needs this")
			}
		}
		d.under("oidc.").CheckURL("issuer", c.OIDC.Issuer)
	}
	for name, grant := range c.groups() {
		checkGrant(d, "oidc.groups."+name, grant)
	}
	for i, r := range c.Routes {
		c.checkTeam(d, index("routes", i)+".team", r.Team)
	}
	for i, r := range c.Approvals {
		c.checkApproval(d, index("approvals", i), r)
	}
}

func (c *Config) checkPeople(d *decoder) {
	// No two entries may share anything by which a person is recognised.
	owners, tokens := map[string]string{}, map[secret.Value]string{}
	for i, t := range c.Tokens {
		owners[strings.ToLower(t.Name)], tokens[t.Token] = index("tokens", i), index("tokens", i)
	}
	for i, person := range c.People {
		path := index("people", i)
		checkGrant(d, path, person.Grant)
		if !plainName.MatchString(person.Name) {
			d.report(path+".name", "give a name of up to 60 letters, digits, spaces and . _ ' -; the log records acts under it")
		}
		if address, err := mail.ParseAddress(person.Email); person.Email != "" && (err != nil || address.Address != person.Email) {
			d.report(path+".email", "expected one bare address, such as alice@example.com")
		}
		if person.Slack != "" && !slackUser.MatchString(person.Slack) {
			d.report(path+".slack", "expected a member ID such as U0123ABCD, from the person's profile in Slack")
		}
		for key, identity := range map[string]string{"name": person.Name, "email": person.Email, "slack": person.Slack} {
			if owner := owners[strings.ToLower(identity)]; identity != "" && owner != "" && owner != path {
				d.report(path+"."+key, "%s has this too; a person has one entry, with their token in it", owner)
			}
			owners[strings.ToLower(identity)] = path
		}
		if owner := tokens[person.Token]; !person.Token.IsZero() && owner != "" {
			d.report(path+".token", "this is the token of %s too", owner)
		}
		tokens[person.Token] = path
	}
}

func checkGrant(d *decoder, path string, grant access.Grant) {
	checkChoice(d, path+".role", string(grant.Role), string(access.Responder), string(access.Auditor), string(access.Admin))
	for i, team := range grant.Teams {
		if !plainName.MatchString(team) {
			d.report(index(path+".teams", i), "a team's name has up to 60 letters, digits, spaces and . _ ' -")
		}
	}
}

// answerers counts the people who may answer for a team, or for any if it is empty.
// A group may have any number of them.
func (c *Config) answerers(team string) (n int) {
	answers := func(g access.Grant) bool {
		return access.Principal{Role: g.Role}.May(access.Answer) && (team == "" || slices.Contains(g.Teams, team))
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(c.groups())), answers) {
		return math.MaxInt
	}
	for _, person := range c.People {
		if answers(person.Grant) {
			n++
		}
	}
	return n
}

func (c *Config) checkTeam(d *decoder, path, team string) bool {
	switch teams := c.Teams(); {
	case team == "" || c.answerers(team) > 0:
		return true
	case len(teams) == 0 || slices.Contains(teams, team):
		d.report(path, "nobody who may answer is in this team; name it under teams in people or in oidc.groups")
	default:
		d.report(path, "nobody is in this team; %s", suggest(team, teams))
	}
	return false
}

func (c *Config) checkApproval(d *decoder, path string, r approval.Rule) {
	checkMatch(d, path, stages.Match(r.Conditions))
	if d.lines[path+".tool"] != 0 && (len(r.Tool) == 0 || slices.Contains(r.Tool, "")) {
		d.report(path+".tool", "this condition is empty; give it a pattern, or remove it")
	}
	for name, condition := range r.Arguments {
		if err := approval.CheckCondition(condition); err != nil {
			d.report(path+".arguments."+name, "%s", err)
		}
	}
	if len(r.To) > 0 {
		c.checkTo(d, path+".to", r.To)
	}
	switch n := c.answerers(r.Team); {
	case !c.checkTeam(d, path+".team", r.Team):
	case r.Count < 1:
		d.report(path+".count", "say how many people must approve, such as 2")
	case r.Count > n:
		d.report(path+".count", "nobody could satisfy this rule: it needs %d people, and %d who may approve are configured", r.Count, n)
	}
}

// Warnings lists what is valid but probably a mistake: a label's pattern that looks
// like a comparison, and so never matches.
func (c *Config) Warnings() (warnings []string) {
	check := func(path string, labels map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			if approval.IsComparison(labels[name]) {
				warnings = append(warnings, fmt.Sprintf("%s.labels.%s: %q is matched as text, and compares nothing; only the arguments of an approval rule take comparisons", path, name, labels[name]))
			}
		}
	}
	for i, r := range c.Routes {
		check(index("routes", i), r.Labels)
	}
	for i, e := range c.Enrich {
		check(index("enrich", i)+".when", e.When.Labels)
	}
	for i, r := range c.Approvals {
		check(index("approvals", i), r.Labels)
	}
	return warnings
}
