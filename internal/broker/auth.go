package broker

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Agents says who may connect to an embedded server.
type Agents struct {
	// Anyone lets in every client, under any name.
	Anyone bool
	// Names gives the agent of each token.
	Names map[string]string
	// Expires gives the end of each token that has one. Its connections close then.
	Expires map[string]time.Time
}

const (
	serviceAccount = "HANDOFF"
	// anyone is the wildcard that takes the place of an agent's name.
	anyone = ">"
)

// authenticator admits clients to an embedded server. Each agent gets its own
// account, which imports two subjects and nothing else. Permissions alone are not
// enough: a publish with a reply subject in the log would have its ack stored there.
type authenticator struct {
	names    Names
	password string // the service's own, new at each start

	mu       sync.Mutex
	server   *server.Server
	service  *server.Account
	agents   Agents
	accounts map[string]*server.Account
	clients  map[uint64]client
}

type client struct {
	user, token, agent string
	expires            time.Time
}

// attach prepares a server that has just started, which admits nobody until then.
func (a *authenticator) attach(s *server.Server, service *server.Account) error {
	err := errors.Join(
		service.EnableJetStream(nil, nil),
		service.AddServiceExport(a.names.Events(anyone), nil),
		service.AddServiceExport(a.names.Answers(anyone), nil),
	)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.server, a.service, a.accounts, a.clients = s, service, map[string]*server.Account{}, map[uint64]client{}
	return a.apply(a.agents)
}

func (a *authenticator) setAgents(agents Agents) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.apply(agents)
}

func (a *authenticator) detach() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.service = nil
}

// apply makes the agents' accounts, and disconnects every other client. a.mu must be held.
func (a *authenticator) apply(agents Agents) error {
	if a.service == nil {
		a.agents = agents
		return nil
	}
	names := slices.Collect(maps.Values(agents.Names))
	if agents.Anyone {
		names = []string{anyone}
	}
	for _, name := range names {
		if a.accounts[name] != nil {
			continue
		}
		account, _ := a.server.LookupOrRegisterAccount("agent:" + name)
		for _, subject := range []string{a.names.Events(name), a.names.Answers(name)} {
			if err := account.AddServiceImport(a.service, subject, subject); err != nil {
				return err
			}
		}
		a.accounts[name] = account
	}
	a.agents = agents
	for id, login := range a.clients {
		if a.agent(login.user, login.token) != login.agent || !agents.Expires[login.token].Equal(login.expires) {
			_ = a.server.DisconnectClientByID(id) // It may have disconnected already.
			delete(a.clients, id)
		}
	}
	return nil
}

// agent returns the name of the agent with these credentials, or "".
func (a *authenticator) agent(user, token string) string {
	if a.agents.Anyone {
		return anyone
	}
	agent := ""
	for known, name := range a.agents.Names {
		if equal(known, token) && cmp.Or(user, name) == name {
			agent = name
		}
	}
	return agent
}

// Check implements [server.Authentication].
func (a *authenticator) Check(c server.ClientAuthentication) bool {
	opts := c.GetOpts()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.service == nil || c.Kind() != server.CLIENT {
		return false
	}
	if opts.Username == serviceAccount && equal(opts.Password, a.password) {
		c.RegisterUser(&server.User{Username: serviceAccount, Account: a.service})
		return true
	}
	login := client{user: opts.Username, token: cmp.Or(opts.Token, opts.Password)}
	login.agent, login.expires = a.agent(login.user, login.token), a.agents.Expires[login.token]
	if login.agent == "" || !login.expires.IsZero() && time.Now().After(login.expires) {
		return false
	}
	c.RegisterUser(&server.User{Username: login.agent, Account: a.accounts[login.agent], ConnectionDeadline: login.expires, Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{a.names.Events(login.agent), a.names.Answers(login.agent)}},
		// Events are unmasked on the wire, so not even their own account may subscribe to them.
		Subscribe: &server.SubjectPermission{Deny: []string{a.names.prefix + ".>"}},
	}})
	a.pruneClients()
	a.clients[c.GetID()] = login
	return true
}

// pruneClients drops disconnected clients once they outnumber the connected ones.
func (a *authenticator) pruneClients() {
	if len(a.clients) > 2*a.server.NumClients()+1000 {
		maps.DeleteFunc(a.clients, func(id uint64, _ client) bool { return a.server.GetClient(id) == nil })
	}
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
