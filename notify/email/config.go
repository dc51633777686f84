package email

import (
	"cmp"
	"net"
	netmail "net/mail"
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
	// CAFile names a PEM file of authorities to trust in place of the system's.
	CAFile string `yaml:"ca_file" json:"ca_file"`
}

const (
	tlsStart    = "starttls"
	tlsImplicit = "implicit"
	tlsNone     = "none"
)

// Validate returns what is wrong with each key, and nothing if all is sound.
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
		if c.Username != "" && !c.local() {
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
	switch {
	case c.Username != "" && c.Password == "":
		wrong["password"] = "is required with a username"
	case c.Username == "" && c.Password != "":
		wrong["username"] = "is required with a password"
	}
	return wrong
}

// local reports whether the server is on this machine.
func (c Config) local() bool { return c.Host == "localhost" || net.ParseIP(c.Host).IsLoopback() }

func (c Config) port() int {
	switch c.TLS {
	case tlsImplicit:
		return cmp.Or(c.Port, 465)
	case tlsNone:
		return cmp.Or(c.Port, 25)
	}
	return cmp.Or(c.Port, 587)
}
