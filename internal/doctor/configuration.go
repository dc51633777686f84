package doctor

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
)

// expiryNotice is how long before its end a certificate or a token draws a warning.
const expiryNotice = 14 * 24 * time.Hour

// configuration warns of settings that are valid but probably mistakes.
func (in Installation) configuration(ctx context.Context) Report {
	c := in.Config
	r := Report{{"config", OK, fmt.Sprintf("version %s is valid (destinations: %d, routes: %d, tokens: %d)", c.Version, len(c.Destinations), len(c.Routes), len(c.Tokens))}}

	used := map[string]bool{}
	use := func(names ...string) {
		for _, name := range names {
			used[name] = true
		}
	}
	for _, route := range c.Routes {
		use(route.To...)
		for _, step := range route.Escalate {
			use(step.To...)
		}
	}
	for _, rule := range c.Approvals {
		use(rule.To...)
	}
	people, links := false, false
	for _, d := range c.Destinations {
		use(d.Fallback)
		people, links = people || !d.Console, links || d.Kind().NeedsLink
	}
	for _, name := range c.DestinationNames() {
		r.warn(!used[name], "config", "nothing leads to the destination "+name+"; name it in a route, an escalation or a fallback")
	}
	r.warn(!people, "config", "cards go only to the console; add a destination in Slack or by mail")
	r.warn(links && c.PublicURL == "", "config", "mail, webhook and pager messages have no link by which to answer; set public_url")
	for _, warning := range c.Warnings() {
		r.warn(true, "config", warning)
	}
	for _, t := range c.Tokens {
		ends := map[bool]string{true: " ran out on ", false: " runs out on "}[time.Now().After(t.Expires)]
		r.warn(!t.Expires.IsZero() && time.Until(t.Expires) < expiryNotice, "config", "the token of "+t.Name+ends+t.Expires.Format(time.DateOnly)+"; `handoff token` makes a new one")
	}
	if c.OIDC != nil {
		r = append(r, Faults("oidc", access.NewProvider(*c.OIDC, "").Check(ctx))...)
	}

	if c.TLS.CertFile == "" {
		return r
	}
	pair, err := tls.LoadX509KeyPair(c.TLS.CertFile, c.TLS.KeyFile)
	if err != nil {
		return append(r, Faults("config", fmt.Errorf("tls: %w; check tls.cert_file and tls.key_file", err))...)
	}
	end := pair.Leaf.NotAfter
	const renew = "; renew it, and restart the service"
	if time.Now().After(end) {
		r = append(r, Check{"config", Fault, "the TLS certificate ran out on " + end.Format(time.DateOnly) + renew})
	} else {
		r.warn(time.Until(end) < expiryNotice, "config", "the TLS certificate runs out on "+end.Format(time.DateOnly)+renew)
	}
	return r
}
