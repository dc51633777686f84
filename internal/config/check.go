package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/internal/hours"
	"github.com/handoff-pipeline/handoff/redact"
	"github.com/handoff-pipeline/handoff/stages"
)

// subjectToken matches what is allowed in a NATS subject and a stream's name.
var subjectToken = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (c *Config) check(d *decoder) {
	c.checkServices(d)
	for _, name := range c.DestinationNames() {
		c.checkDestination(d, name)
	}
	c.checkRoutes(d)
	for i, e := range c.Enrich {
		checkMatch(d, index("enrich", i)+".when", e.When)
	}
	c.checkTokens(d)
	c.checkAccess(d)
	for path, value := range map[string]float64{
		"storms.window": c.Storms.Window.Seconds(), "storms.digest_every": c.Storms.DigestEvery.Seconds(), "links_last": c.LinksLast.Seconds(),
		"audit.checkpoint_every": c.Audit.CheckpointEvery.Seconds(), "limits.burst": float64(c.Limits.Burst),
	} {
		if value == 0 {
			d.report(path, "this cannot be zero")
		}
	}
}

func (c *Config) checkServices(d *decoder) {
	d.under("").CheckURL("public_url", c.PublicURL)
	d.under("slack.").CheckURL("api_url", c.Slack.APIURL)
	if c.SMTP != nil {
		for key, problem := range c.SMTP.Validate() {
			d.report("smtp."+key, "%s", problem)
		}
	}
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		d.report("tls", "give both cert_file and key_file")
	}
	if (c.NATS.CertFile == "") != (c.NATS.KeyFile == "") {
		d.report("nats", "give both cert_file and key_file")
	}
	if c.NATS.Prefix != "" && !subjectToken.MatchString(c.NATS.Prefix) {
		d.report("nats.prefix", "use only letters, digits, - and _")
	}
	if c.NATS.Domain != "" && !subjectToken.MatchString(c.NATS.Domain) {
		d.report("nats.domain", "use only letters, digits, - and _")
	}
	if c.NATS.MaxBytes != 0 && c.NATS.MaxBytes < broker.MinMaxBytes {
		d.report("nats.max_bytes", "give a number of bytes, at least %d", broker.MinMaxBytes)
	}
	if c.NATS.Replicas > 5 {
		d.report("nats.replicas", "JetStream keeps 5 copies at most")
	}
	if c.Storage.Sync != "always" && c.Storage.SyncEvery() <= 0 {
		d.report("storage.sync", "expected always, or a time such as 2m")
	}
}

func checkChoice(d *decoder, path, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		d.report(path, "unknown value; %s", suggest(value, choices))
	}
}

func (c *Config) checkDestination(d *decoder, name string) {
	dest, path := c.Destinations[name], "destinations."+name
	var keys []string
	given := 0
	for _, kind := range destination.Kinds() {
		keys = append(keys, kind.Key)
		if kind.Is(dest) {
			given++
			kind.Validate(dest, c.Servers, d.under(path+"."))
			d.secrets = append(d.secrets, kind.Secrets(dest)...)
		}
	}
	if given != 1 {
		d.report(path, "give exactly one of %s", strings.Join(slices.Compact(keys), ", "))
	}
	if dest.Format != "" && dest.Webhook.IsZero() {
		d.report(path+".format", "only a webhook has a format")
	} else if dest.Format != "" {
		checkChoice(d, path+".format", dest.Format, "slack", "markdown")
	}
	if dest.Language != "" {
		checkChoice(d, path+".language", dest.Language, "en", "ru")
	}
	if dest.Fallback == name {
		d.report(path+".fallback", "a destination cannot be its own fallback")
	} else if dest.Fallback != "" {
		c.checkName(d, path+".fallback", dest.Fallback)
	}
}

func (c *Config) checkName(d *decoder, path, name string) {
	if _, ok := c.Destinations[name]; !ok {
		d.report(path, "there is no destination %q; %s", name, suggest(name, c.DestinationNames()))
	}
}

func (c *Config) checkTo(d *decoder, path string, to []string) {
	if len(to) == 0 {
		d.report(path, "name at least one destination")
	}
	for i, name := range to {
		c.checkName(d, index(path, i), name)
		if slices.Index(to, name) < i {
			d.report(index(path, i), "this destination is listed twice")
		}
	}
}

func (c *Config) checkRoutes(d *decoder) {
	for i, r := range c.Routes {
		path := index("routes", i)
		checkMatch(d, path, r.Match)
		c.checkTo(d, path+".to", r.To)
		if r.Refused && (len(r.Reason) > 0 || len(r.Labels) > 0 || r.Changed != "") {
			d.report(path+".refused", "a refused event has no reason, labels or changes, so this route would never match")
		}
		if r.Hours != nil {
			problems := hours.Week(*r.Hours).Validate()
			for _, key := range slices.Sorted(maps.Keys(problems)) {
				d.report(path+".hours."+key, "%s", problems[key])
			}
		}
		for j, step := range r.Escalate {
			at := index(path+".escalate", j)
			c.checkTo(d, at+".to", step.To)
			if step.After == 0 {
				d.report(at+".after", "say how long to wait, such as 15m")
			} else if r.ExpireAfter > 0 && step.After >= r.ExpireAfter {
				d.report(at+".after", "the card expires before this step")
			}
		}
		if last := i == len(c.Routes)-1; last && !r.Default() {
			d.report(path, "the last route must be the default, so that no card is left unrouted; add one with no conditions, such as `- {to: [%s]}`", c.DestinationNames()[0])
		} else if !last && r.Default() {
			d.report(path, "this route has no conditions, so those after it would never be reached; move it to the end, or add `continue: true`")
		}
	}
}

func checkMatch(d *decoder, path string, m stages.Match) {
	if m.Changed != "" {
		checkChoice(d, path+".changed", m.Changed, "true", "false", "unknown")
	}
	for key, patterns := range map[string][]string{"reason": m.Reason, "agent": m.Agent} {
		if d.lines[path+"."+key] != 0 && (len(patterns) == 0 || slices.Contains(patterns, "")) {
			d.report(path+"."+key, "this condition is empty; give it a pattern, or remove it")
		}
	}
}

func (c *Config) checkTokens(d *decoder) {
	for i, t := range c.Tokens {
		path := index("tokens", i)
		checkChoice(d, path+".role", string(t.Role), access.Roles()...)
		switch masked, _ := redact.Default().Text(t.Name); {
		case t.Name == "":
			d.report(path+".name", "name the token's holder; the log records acts under this name")
		case t.Role == access.Agent && (!subjectToken.MatchString(t.Name) || masked != t.Name):
			d.report(path+".name", "an agent's name is part of a NATS subject and of every card; use only letters, digits, - and _, and nothing secret")
		}
		if t.Token.IsZero() {
			d.report(path+".token", "give the token; `handoff token` makes one")
		} else if first := slices.IndexFunc(c.Tokens, func(other access.Token) bool { return other.Token == t.Token }); first < i {
			d.report(path+".token", "this is the token of tokens[%d] too", first)
		}
	}
}
