package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

const full = `slack: {token: "${TEST_BOT}", signing_secret: sign-me-4711, posts_per_second: 0.5}
smtp: {host: mail.example.com, from: handoff@example.com, username: robot, password: mail-pass-4712}
nats: {url: "nats://robot:nats-pass-4713@one:4222,nats://two:4222"}
destinations:
  oncall: &base {slack: C0123ABCD, fallback: owners}
  night: {<<: *base, language: RU}
  hook: {webhook: "https://hooks.example.com/services/T1/B1/hook-part-4714"}
  owners: {email: owners@example.com}
routes:
  - {reason: approval_required, changed: No, to: owners, expire_after: 2d12h}
  - to: [oncall]
    escalate: [{after: 15m, to: night}]
tokens:
  - {name: bot, role: agent, token: agent-token-4715}
`

func TestParse(t *testing.T) {
	t.Setenv("TEST_BOT", "bot-token-4716\n")
	c, err := Parse("c.yaml", []byte(full), Options{})
	if err != nil {
		t.Fatal(err)
	}
	night := c.Destinations["night"]
	if c.Slack.Token.Reveal() != "bot-token-4716" || *c.Slack.PostsPerSecond != 0.5 || night.Slack != "C0123ABCD" || night.Language != "ru" ||
		night.FallbackAfter != time.Minute || c.Routes[0].Changed != "false" || c.Routes[0].ExpireAfter != 60*time.Hour || !c.Storms.Enabled {
		t.Errorf("read as\n%s", c.Public)
	}
	if strings.Contains(c.Public, "-471") || !strings.Contains(c.Public, "nats://one:4222,nats://two:4222") {
		t.Errorf("the public form has a secret, or lacks a host:\n%s", c.Public)
	}
	for _, secret := range []string{"sign-me-4711", "mail-pass-4712", "/services/T1/B1/hook-part-4714", "agent-token-4715", "bot-token-4716"} {
		if masked, _ := c.Redactor.Text("saw " + secret + " there"); strings.Contains(masked, "-471") {
			t.Errorf("our own credential is not masked: %s", masked)
		}
	}

	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(full, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	t.Setenv("TEST_BOT", "rotated-token")
	if again, err := Parse("c.yaml", wide, Options{}); err != nil || again.Version != c.Version {
		t.Errorf("saved on Windows, with a new token, it is another configuration (error %v)", err)
	}
	if other, err := Parse("c.yaml", []byte(strings.Replace(full, "15m", "16m", 1)), Options{}); err != nil || other.Version == c.Version {
		t.Errorf("a changed route has the same version (error %v)", err)
	}
}

func TestCredentialsOfOtherKindsAreHidden(t *testing.T) {
	c, err := Parse("c.yaml", []byte(`
smtp: {host: h, from: a@example.com, username: a, oauth: {token_url: "https://id.example.com", client_id: app, client_secret: client-4711}}
destinations:
  hook: {http: {url: "https://example.com/path-4712", secret: whsec_c2lnbi00NzEz, headers: {X-Api-Key: key-4714, X-Env: production}}}
  pager: {pagerduty: {routing_key: route-4715}}
  chat: {webhook: "https://example.com/hooks/part-4716", format: Markdown}`), Options{})
	if err != nil {
		t.Fatal(err)
	}
	masked, _ := c.Redactor.Text("saw client-4711 https://example.com/path-4712 c2lnbi00NzEz key-4714 route-4715 /hooks/part-4716 in production")
	for _, text := range []string{c.Public, masked, fmt.Sprintf("%+v", c.Destinations["hook"].HTTP)} {
		if strings.Contains(text, "-471") || strings.Contains(text, "c2ln") {
			t.Errorf("a credential is in %s", text)
		}
	}
	if !strings.HasSuffix(masked, "in production") || c.Destinations["chat"].Kind().Format != "markdown" {
		t.Errorf("masked as %s, with\n%s", masked, c.Public)
	}
}

func TestProblemsOfDestinations(t *testing.T) {
	const hook = "http: {url: 'https://example.com', secret: a2V5, "
	for text, want := range map[string]string{
		"http: {secret: a2V5}":                                        "a.http.url: expected a URL",
		"http: {url: 'https://example.com'}":                          "a.http.secret: expected a signing key",
		"http: {url: 'https://example.com', secret: hunter2}":         "a.http.secret: expected a signing key",
		hook + "headers: {Webhook-ID: hunter2}}":                      "a.http.headers.Webhook-ID: handoff sets this header",
		hook + "headers: {X Key: hunter2}}":                           "a header's name cannot have spaces",
		hook + "headers: {X-Key: hunter2, x-key: b}}":                 "this header is given twice",
		"pagerduty: {}":                                               "a.pagerduty.routing_key: give the integration key",
		"pagerduty: {routing_key: hunter2, severity: high}":           "a.pagerduty.severity: expected critical",
		"pagerduty: {routing_key: k, api_url: 'https://a:hunter2@h'}": "a.pagerduty.api_url: expected a URL without a login",
		"pagerduty: {routing_key: hunter2}, console: true":            "give exactly one of slack, webhook, email, console, http, pagerduty",
		"webhook: 'https://example.com', format: markdwn":             `a.format: unknown value; did you mean "markdown"?`,
		"console: true, format: markdown":                             "a.format: only a webhook has a format",
	} {
		_, err := Parse("c.yaml", []byte("destinations: {a: {"+text+"}}"), Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n"} {
		c, err := Parse("c.yaml", []byte(text), Options{})
		if err != nil || !slices.Equal(c.DefaultRoute().To, []string{"console"}) || c.Storage.SyncEvery() != 0 || !c.Storage.Encrypt {
			t.Errorf("%q gives %+v, %v", text, c, err)
		}
	}
}

func TestAnEmptyFileIsNotTheDefaults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path, Options{}); err == nil || !strings.Contains(err.Error(), "is empty") {
		t.Errorf("got %v", err)
	}
}

func TestOfflineNeedsNoCredentials(t *testing.T) {
	text := []byte("slack: {token: '${TEST_UNSET}'}\nsmtp: {host: h, port: '${TEST_UNSET}', from: '${TEST_UNSET}'}\ndestinations: {a: {webhook: '${TEST_UNSET}'}}")
	if _, err := Parse("c.yaml", text, Options{Offline: true}); err != nil {
		t.Error(err)
	}
}

func TestProblems(t *testing.T) {
	const one = "destinations: {oncall: {console: true}}\n"
	for text, want := range map[string]string{
		"\nslak: {}":                                         `c.yaml:2: slak: unknown key; did you mean "slack"?`,
		"slack:\n  Signing-Secret: hunter2":                  `c.yaml:2: slack.Signing-Secret: unknown key; did you mean "signing_secret"?`,
		"slack: {token:hunter2}":                             "c.yaml:1: slack.token: put a plain space after the colon",
		"slack: hunter2":                                     "c.yaml:1: slack: expected keys with values",
		"slack: {token: *hunter2}":                           "put it in quotes",
		"slack: {token: ${A}, app_token: b}":                 `put a variable in quotes`,
		"slack:\n\ttoken: hunter2":                           "c.yaml:2: this line is indented with a tab",
		"slack: {token: '${TEST_UNSET}'}":                    "slack.token: the environment variable TEST_UNSET is empty or not set",
		"slack: {posts_per_second: hunter2}":                 "slack.posts_per_second: expected a number",
		"slack:\u00a0\n  token: hunter2":                     "c.yaml:1: this line has a no-break space",
		"```yaml\nslack: {}\n```":                            "c.yaml:1: this line is a Markdown fence",
		"stale_after: 15":                                    "stale_after: expected a time with its unit",
		"stale_after: 1m\nstale_after: 2m":                   "c.yaml:2: stale_after: this key was already given on line 1",
		"stale_after: 1m\n---\nlinks_last: 2m":               "c.yaml:2: a second YAML document",
		"storage: {sync: sometimes}":                         "storage.sync: expected always, or a time",
		"slack: &a {<<: *a}":                                 "endless",
		"destinations: {a: {}}":                              "destinations.a: give exactly one of",
		"destinations: {a: {slack: C1}}":                     "destinations.a.slack: posting to a channel needs slack.token",
		"destinations: {a: {email: a@example.com}}":          "destinations.a.email: sending mail needs the key smtp",
		"redact: {patterns: [{kind: k, regexp: '('}]}":       "c.yaml:1: redact.patterns[0].regexp: ",
		"tokens: [{name: a, role: agnet, token: hunter2}]":   `tokens[0].role: unknown value; did you mean "agent"?`,
		"tokens: [{name: a.b, role: agent, token: hunter2}]": "tokens[0].name: an agent's name is part of a NATS subject",
		one + "routes:\n- to: [onkall]":                      `c.yaml:3: routes[0].to[0]: there is no destination "onkall"; did you mean "oncall"?`,
		one + "routes:\n- {reason: a, to: oncall}":           "c.yaml:3: routes[0]: the last route must be the default",
		one + "routes: [{to: oncall}, {to: oncall}]":         "routes[0]: this route has no conditions",
		one + "routes: [{reason: [], to: oncall}]":           "routes[0].reason: this condition is empty",
	} {
		_, err := Parse("c.yaml", []byte(text), Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	_, err := Parse("c.yaml", []byte("a: 1\nstorms: {enabled: maybe}\nsmtp: {port: -1}"), Options{})
	if err == nil || strings.Count(err.Error(), "c.yaml:") != 3 {
		t.Errorf("got %v", err)
	}
}

// The version is in stored records, so an upgrade must not change it for the same file.
func TestVersionIsThatOfTheRelease(t *testing.T) {
	t.Setenv("TEST_BOT", "bot-token-4716")
	c, err := Parse("c.yaml", []byte(full), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if c.Version != "009f20819f56" {
		t.Errorf("the version is %s; a new key needs omitempty and no default in:\n%s", c.Version, c.Public)
	}
}

func TestEveryCredentialHasTheSecretType(t *testing.T) {
	credential := regexp.MustCompile(`(token|secret|password|webhook|_key)$`)
	var visit func(path string, typ reflect.Type)
	visit = func(path string, typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(path, typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() && key != "-" {
					visit(path+"."+key, field.Type)
				}
			}
		case reflect.String:
			if credential.MatchString(path) {
				t.Errorf("%s is a string; make it a secret.Value", path)
			}
		}
	}
	visit("", reflect.TypeFor[Config]())
}
