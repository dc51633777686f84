package email

import (
	"cmp"
	"net"
	netmail "net/mail"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Config says how to reach an SMTP server.
type Config struct {
	Host string `yaml:"host" json:"host"`
	// Port defaults to 587 for starttls, 465 for implicit and 25 for none.
	Port int `yaml:"port" json:"port"`
	// TLS is "starttls", the default, which never falls back to plain text;
	// "implicit", which is TLS from the first byte; or "none".
	TLS string `yaml:"tls" json:"tls"`
	// From is an address, with or without a name: "Handoff <handoff@example.com>".
	From string `yaml:"from" json:"from"`
	// Username and Password are both empty for a server that needs no login.
	Username string `yaml:"username" json:"username"`
	Password string `yaml:"password" json:"password"`
	// OAuth, if set, logs in as Username by XOAUTH2, in place of a Password.
	OAuth *OAuth `yaml:"oauth,omitempty" json:"oauth,omitzero"`
	// HELO is the name that we give in EHLO. It defaults to this machine's name if
	// that is fully qualified, and else to the connection's address, as in [192.0.2.1].
	HELO string `yaml:"helo,omitempty" json:"helo,omitzero"`
	// CAFile names a PEM file of authorities to trust in place of the system's.
	CAFile string `yaml:"ca_file" json:"ca_file"`
}

// OAuth says how to get an access token with the client credentials grant.
type OAuth struct {
	TokenURL     string `yaml:"token_url" json:"token_url"`
	ClientID     string `yaml:"client_id" json:"client_id"`
	ClientSecret string `yaml:"client_secret" json:"client_secret"`
	// Scope is one scope, or several with spaces between.
	Scope string `yaml:"scope" json:"scope"`
}

var heloName = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9.-]*|\[[A-Za-z0-9.:]+\])$`)

const (
	tlsStart    = "starttls"
	tlsImplicit = "implicit"
	tlsNone     = "none"
)

// Validate returns what is wrong with each key, and nothing if all are valid.
// It reads no file and makes no connection.
func (c Config) Validate() map[string]string {
	wrong := map[string]string{}
	switch {
	case c.Host == "":
		wrong["host"] = "is required"
	case strings.ContainsAny(c.Host, ":/ \t\r\n") && net.ParseIP(c.Host) == nil:
		wrong["host"] = "must be a host name or an IP address, without a scheme or a port"
	}
	if c.Port < 0 || c.Port > 65535 {
		wrong["port"] = "must be between 1 and 65535"
	}
	switch c.TLS {
	case "", tlsStart, tlsImplicit:
	case tlsNone:
		if c.Username != "" && !isLoopback(c.Host) {
			wrong["tls"] = "none would send the password in the clear; use starttls or implicit"
		}
		if c.CAFile != "" {
			wrong["ca_file"] = "has no use when tls is none"
		}
	default:
		wrong["tls"] = "must be starttls, implicit or none"
	}
	if c.From == "" {
		wrong["from"] = "is required"
	} else if _, err := netmail.ParseAddress(c.From); err != nil {
		wrong["from"] = "must be one address, such as handoff@example.com"
	}
	if c.HELO != "" && !heloName.MatchString(c.HELO) {
		wrong["helo"] = "must be a host name, such as handoff.example.com"
	}
	switch {
	case c.OAuth != nil:
		c.validateOAuth(wrong)
	case c.Username != "" && c.Password == "":
		wrong["password"] = "is required with a username"
	case c.Username == "" && c.Password != "":
		wrong["username"] = "is required with a password"
	}
	return wrong
}

func (c Config) validateOAuth(wrong map[string]string) {
	if c.Username == "" {
		wrong["username"] = "is required with oauth; give the address of the mailbox that sends"
	}
	if c.Password != "" {
		wrong["password"] = "has no use with oauth"
	}
	if !isSafeForSecrets(c.OAuth.TokenURL) {
		wrong["oauth.token_url"] = "must be a URL that begins with https:// and has no login in it"
	}
	if c.OAuth.ClientID == "" {
		wrong["oauth.client_id"] = "is required"
	}
	if c.OAuth.ClientSecret == "" {
		wrong["oauth.client_secret"] = "is required"
	}
}

// isSafeForSecrets reports whether a request to a URL is encrypted or stays on this machine.
func isSafeForSecrets(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && isLoopback(u.Hostname())
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (c Config) address() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.port())) }

func (c Config) port() int {
	switch c.TLS {
	case tlsImplicit:
		return cmp.Or(c.Port, 465)
	case tlsNone:
		return cmp.Or(c.Port, 25)
	}
	return cmp.Or(c.Port, 587)
}
