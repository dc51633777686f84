package access

import (
	"slices"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Role is a set of rights.
type Role string

// The roles that a token can have.
const (
	Agent     Role = "agent"
	Responder Role = "responder"
	Auditor   Role = "auditor"
	Admin     Role = "admin"
)

// The roles that no token has.
const (
	recipient Role = "recipient" // of a message in Slack, or of a mail
	system    Role = "system"
)

// Roles lists those that a token can have.
func Roles() []string {
	return []string{string(Agent), string(Responder), string(Auditor), string(Admin)}
}

// Right is something that a role may be allowed.
type Right int

// The rights. An agent's Read and Withdraw reach its own cards alone.
const (
	Read Right = iota
	Send       // send cards, and consume and report on their answers
	Withdraw
	Oversee // read what spans agents: storms, statistics, the inbox
	Answer  // claim, release, resolve and redrive
	Audit   // read the log itself
	Erase
	Backup
	Maintain // write any record, as dispatch and timers do
)

var rights = map[Role][]Right{
	Agent:     {Read, Send, Withdraw},
	Responder: {Read, Oversee, Answer},
	Auditor:   {Read, Oversee, Audit},
	Admin:     {Read, Send, Withdraw, Oversee, Answer, Audit, Erase, Backup},
	recipient: {Read, Answer},
	system:    {Read, Oversee, Withdraw, Maintain},
}

// Principal is whoever made a request. The zero Principal has no rights.
type Principal struct {
	// Actor is whom their acts are recorded under. If they are unauthenticated,
	// it is empty until they name themselves.
	Actor state.Actor
	Role  Role
	// Via is the surface that they came through, such as [state.ViaSlack].
	Via string
	// Link is the mail's link that they came by, which opens one case.
	Link *Link
	// Click is set for a Slack user.
	Click Click
	// Person is nil for a token that is nobody's, and for anyone who is not known.
	Person *Person
	// Unauthenticated is set where the configuration knows nobody, and anyone may do all.
	Unauthenticated bool
}

// Click says who pressed a button in Slack, and where.
type Click struct {
	User, Channel string
	// Workspace is the user's, if that is another than the app's.
	Workspace string
}

// System is the service itself.
var System = Principal{Role: system}

// SlackUser is someone who clicked on a message in a channel.
func SlackUser(name string, click Click) Principal {
	return Principal{Actor: state.Actor{Name: name, SlackID: click.User}, Role: recipient, Via: state.ViaSlack, Click: click}
}

// LinkHolder is whoever opened a mail's link.
func LinkHolder(link Link) Principal {
	return Principal{Actor: state.Actor{Name: link.Recipient}, Role: recipient, Via: state.ViaEmail, Link: &link}
}

// NATSAgent is the agent whose subject a request came on.
func NATSAgent(name string) Principal {
	return Principal{Actor: state.Actor{Name: name}, Role: Agent, Via: state.ViaNATS}
}

// Teams returns those that the principal is in.
func (p Principal) Teams() []string {
	if p.Person == nil {
		return nil
	}
	return p.Person.Teams
}

// InTeam reports whether the principal is in any of some teams.
func (p Principal) InTeam(teams ...string) bool {
	return slices.ContainsFunc(p.Teams(), func(team string) bool { return slices.Contains(teams, team) })
}

// ReadsAllTeams reports whether teams do not limit what the principal may read. An
// agent is limited to its own cards instead.
func (p Principal) ReadsAllTeams() bool {
	role := p.Role
	if p.Person != nil {
		role = p.Person.Role
	}
	return role == Admin || role == Auditor || role == Agent || role == system
}

// Aliases returns all the identities of a person.
func (p Principal) Aliases() []state.Actor {
	if p.Person == nil {
		return nil
	}
	return p.Person.Identities()
}

// May reports whether the principal's role has a right.
func (p Principal) May(r Right) bool { return slices.Contains(rights[p.Role], r) }

// Check returns an error unless the principal's role has a right.
func (p Principal) Check(r Right) error {
	if p.May(r) {
		return nil
	}
	return state.Errorf(state.Forbidden, "forbidden", "a token with the role %s may not do this", "с ролью %s это делать нельзя", p.Role)
}
