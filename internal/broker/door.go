package broker

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// Agents says who may connect to an embedded server.
type Agents struct {
	// Anyone lets in every client, under any name.
	Anyone bool
	// Names gives the agent of each token.
	Names map[string]string
}

const (
	serviceAccount = "HANDOFF"
	// anyone stands for the agent's name where any will do.
	anyone = ">"
)

// door lets clients into an embedded server. Each agent gets an account of its
// own that imports two subjects and nothing else. Permissions alone would not do:
// a publish whose reply subject lay in the log would have its ack written there.
type door struct {
	names    Names
	password string // the service's own, new at each start

	mu       sync.Mutex
	server   *server.Server
	service  *server.Account
	agents   Agents
	accounts map[string]*server.Account
	guests   map[uint64]guest
}

type guest struct{ user, token, agent string }

func (d *door) open(s *server.Server, agents Agents) error {
	service, err := s.LookupAccount(serviceAccount)
	if err != nil {
		return err
	}
	err = errors.Join(
		service.EnableJetStream(nil, nil),
		service.AddServiceExport(d.names.Events(anyone), nil),
		service.AddServiceExport(d.names.Answers(anyone), nil),
	)
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.server, d.service, d.accounts = s, service, map[string]*server.Account{}
	d.mu.Unlock()
	return d.admit(agents)
}

func (d *door) admit(agents Agents) error {
	names := slices.Collect(maps.Values(agents.Names))
	if agents.Anyone {
		names = []string{anyone}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range names {
		if d.accounts[name] != nil {
			continue
		}
		account, _ := d.server.LookupOrRegisterAccount("agent:" + name)
		for _, subject := range []string{d.names.Events(name), d.names.Answers(name)} {
			if err := account.AddServiceImport(d.service, subject, subject); err != nil {
				return err
			}
		}
		d.accounts[name] = account
	}
	d.agents = agents
	for id, g := range d.guests {
		if d.agent(g.user, g.token) != g.agent {
			_ = d.server.DisconnectClientByID(id) // It may have left by itself.
			delete(d.guests, id)
		}
	}
	return nil
}

// agent returns whom a login stands for, or nothing.
func (d *door) agent(user, token string) string {
	if d.agents.Anyone {
		return anyone
	}
	agent := ""
	for known, name := range d.agents.Names {
		if equal(known, token) && cmp.Or(user, name) == name {
			agent = name
		}
	}
	return agent
}

// Check implements [server.Authentication].
func (d *door) Check(c server.ClientAuthentication) bool {
	opts := c.GetOpts()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.service == nil || c.Kind() != server.CLIENT {
		return false
	}
	if opts.Username == serviceAccount && equal(opts.Password, d.password) {
		c.RegisterUser(&server.User{Username: serviceAccount, Account: d.service})
		return true
	}
	g := guest{user: opts.Username, token: cmp.Or(opts.Token, opts.Password)}
	if g.agent = d.agent(g.user, g.token); g.agent == "" {
		return false
	}
	c.RegisterUser(&server.User{Username: g.agent, Account: d.accounts[g.agent], Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{d.names.Events(g.agent), d.names.Answers(g.agent)}},
		// Events are unmasked on the wire, so not even their own account may listen in.
		Subscribe: &server.SubjectPermission{Deny: []string{d.names.prefix + ".>"}},
	}})
	d.forgetLeavers()
	d.guests[c.GetID()] = g
	return true
}

// forgetLeavers keeps the list of guests in proportion to the connections.
func (d *door) forgetLeavers() {
	if len(d.guests) > 2*d.server.NumClients()+1000 {
		maps.DeleteFunc(d.guests, func(id uint64, _ guest) bool { return d.server.GetClient(id) == nil })
	}
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
