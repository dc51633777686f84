package config

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/handoff-pipeline/handoff/internal/secret"
)

// publish sets Public and Version. Rotating a credential changes neither.
func (c *Config) publish() error {
	p := *c
	p.Redact.Patterns = slices.Clone(c.Redact.Patterns)
	for _, address := range []*string{&p.NATS.URL, &p.NATS.MonitorURL, &p.Slack.APIURL, &p.PublicURL} {
		*address = withoutLogins(*address)
	}
	// A pattern may contain the value that it masks.
	for i, pattern := range p.Redact.Patterns {
		p.Redact.Patterns[i].Regexp = secret.Hidden + " " + digest(pattern.Regexp)[:4]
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
