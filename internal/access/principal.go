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
	Send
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
	// Actor is whom their acts are recorded under. Where no tokens are configured,
	// it is empty until they name themselves.
	Actor state.Actor
	Role  Role
	// Via is the surface that they came through, such as [state.ViaSlack].
	Via string
	// Link is the mail's link that they came by, which opens one case.
	Link *Link
	// Channel is the Slack channel that they clicked in.
	Channel string
}

// System is the service itself.
var System = Principal{Role: system}

// SlackUser is someone who clicked on a message in a channel.
func SlackUser(id, name, channel string) Principal {
	return Principal{Actor: state.Actor{Name: name, SlackID: id}, Role: recipient, Via: state.ViaSlack, Channel: channel}
}

// LinkHolder is whoever opened a mail's link.
func LinkHolder(link Link) Principal {
	return Principal{Actor: state.Actor{Name: link.Recipient}, Role: recipient, Via: state.ViaEmail, Link: &link}
}

// NATSAgent is the agent whose subject a request came on.
func NATSAgent(name string) Principal {
	return Principal{Actor: state.Actor{Name: name}, Role: Agent, Via: state.ViaNATS}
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
