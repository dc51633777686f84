package config

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const hidden = "[hidden]"

// eachSecret visits every credential in the configuration, and may replace it.
func (c *Config) eachSecret(visit func(*string)) {
	all := []*string{&c.Slack.Token, &c.Slack.SigningSecret, &c.Slack.AppToken, &c.NATS.Token, &c.NATS.Password}
	if c.SMTP != nil {
		all = append(all, &c.SMTP.Password)
	}
	for i := range c.Tokens {
		all = append(all, &c.Tokens[i].Token)
	}
	for _, secret := range all {
		visit(secret)
	}
	for name, dest := range c.Destinations {
		visit(&dest.Webhook)
		c.Destinations[name] = dest
	}
}

func (c *Config) secrets() []string {
	var secrets []string
	c.eachSecret(func(s *string) { secrets = append(secrets, *s) })
	for _, dest := range c.Destinations { // Errors may show a webhook's path alone.
		if u, err := url.Parse(dest.Webhook); err == nil && len(u.Path) > len("/services/") {
			secrets = append(secrets, u.Path)
		}
	}
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
}

// publish sets Public and Version. Rotating a credential changes neither.
func (c *Config) publish() error {
	p := *c
	p.Destinations, p.Tokens, p.Redact.Patterns = maps.Clone(c.Destinations), slices.Clone(c.Tokens), slices.Clone(c.Redact.Patterns)
	if c.SMTP != nil {
		p.SMTP = new(*c.SMTP)
	}
	p.eachSecret(func(s *string) {
		if *s != "" {
			*s = hidden
		}
	})
	for _, address := range []*string{&p.NATS.URL, &p.NATS.MonitorURL, &p.Slack.APIURL, &p.PublicURL} {
		*address = withoutLogins(*address)
	}
	// A pattern may spell out the very value that it is there to hide.
	for i, pattern := range p.Redact.Patterns {
		p.Redact.Patterns[i].Regexp = hidden + " " + digest(pattern.Regexp)[:4]
	}
	text, err := yaml.Marshal(&p)
	c.Public, c.Version = string(text), digest(string(text))
	return err
}

func withoutLogins(urls string) string {
	list := strings.Split(urls, ",")
	for i, u := range list {
		if at := strings.LastIndexByte(u, '@'); at >= 0 {
			scheme, _, _ := strings.Cut(u[:at], "://")
			if scheme == u[:at] {
				scheme = "nats"
			}
			list[i] = scheme + "://" + u[at+1:]
		}
	}
	return strings.Join(list, ",")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
