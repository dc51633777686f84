package destination

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/email"
)

// SMTP is the configuration's smtp key: an [email.Config] with its credentials hidden.
type SMTP struct {
	Host     string       `yaml:"host"`
	Port     int          `yaml:"port"`
	TLS      string       `yaml:"tls"`
	From     string       `yaml:"from"`
	Username string       `yaml:"username"`
	Password secret.Value `yaml:"password"`
	CAFile   string       `yaml:"ca_file"`
	HELO     string       `yaml:"helo,omitempty"`
	OAuth    *OAuth       `yaml:"oauth,omitempty"`
}

// OAuth is an [email.OAuth] with its credential hidden.
type OAuth struct {
	TokenURL     string       `yaml:"token_url"`
	ClientID     string       `yaml:"client_id"`
	ClientSecret secret.Value `yaml:"client_secret"`
	Scope        string       `yaml:"scope"`
}

// Validate returns the problem with each key that has one.
func (s *SMTP) Validate() map[string]string { return s.config().Validate() }

func (s *SMTP) open() (*mailServer, error) {
	sender, err := email.New(s.config())
	return &mailServer{sender: sender, connections: make(chan struct{}, mailConnections)}, err
}

func (s *SMTP) config() email.Config {
	c := email.Config{Host: s.Host, Port: s.Port, TLS: s.TLS, From: s.From, Username: s.Username, Password: s.Password.Reveal(), CAFile: s.CAFile, HELO: s.HELO}
	if o := s.OAuth; o != nil {
		c.OAuth = &email.OAuth{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret.Reveal(), Scope: o.Scope}
	}
	return c
}

func emailKind() Kind {
	return Kind{
		Key: "email", Is: func(d Config) bool { return len(d.Email) > 0 },
		Open: func(c *Clients, d Config) (Sender, error) {
			server, err := c.mail()
			return Sender{Channel: server, Recipients: d.Email, Senders: mailSenders}, err
		},
		Validate: validateEmail, Secrets: noSecrets, Check: checkSMTP, Format: "email", Preview: email.Preview, NeedsLink: true,
	}
}

func validateEmail(d Config, s Servers, report Report) {
	if s.SMTP == nil {
		report("email", "sending mail needs the key smtp")
	}
	for i, address := range d.Email {
		if parsed, err := mail.ParseAddress(address); err != nil || parsed.Address != address {
			report(fmt.Sprintf("email[%d]", i), "expected one address, such as owners@example.com")
		} else if slices.Index(d.Email, address) < i {
			report(fmt.Sprintf("email[%d]", i), "this address is listed twice")
		}
	}
}

func checkSMTP(ctx context.Context, c *Clients, _ []Config) Diagnosis {
	s := c.servers.SMTP
	if s == nil {
		return Diagnosis{}
	}
	sender, err := email.New(s.config())
	if err != nil {
		return Diagnosis{Part: "smtp", Err: err}
	}
	if err := sender.Check(ctx); err != nil {
		fix := "check smtp.host, smtp.port and smtp.tls"
		if failure, ok := errors.AsType[*notify.Error](err); ok && failure.Class == notify.BadCredentials {
			fix = "check smtp.username and smtp.password"
			if s.OAuth != nil {
				fix = "check smtp.username and smtp.oauth"
			}
		}
		return Diagnosis{Part: "smtp", Err: fmt.Errorf("%w; %s", err, fix)}
	}
	if s.Username == "" {
		return Diagnosis{Part: "smtp", OK: "connected to " + s.Host}
	}
	return Diagnosis{Part: "smtp", OK: "logged in at " + s.Host}
}
