// Package httpevent posts notices to a program, as structured CloudEvents that are
// signed as the Standard Webhooks specification says.
package httpevent

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/net/http/httpguts"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/notify"
)

// Config is a destination's http key.
type Config struct {
	URL secret.Value `yaml:"url"`
	// Secret is the signing key in Base64, with or without the prefix whsec_.
	Secret  secret.Value             `yaml:"secret"`
	Headers map[string]secret.Header `yaml:"headers,omitempty"`
}

var (
	reservedHeader   = regexp.MustCompile(`(?i)^(webhook-(id|timestamp|signature)|content-(type|length)|transfer-encoding|host)$`)
	credentialHeader = regexp.MustCompile(`(?i)auth|token|key|secret|signature|password|cookie`)
)

// Validate reports each key that has a problem.
func (c *Config) Validate(report func(key, problem string)) {
	if !outbound.ValidURL(c.URL.Reveal()) {
		report("url", "expected a URL that begins with https:// or http://")
	}
	if _, err := standardwebhooks.NewWebhook(c.Secret.Reveal()); err != nil {
		report("secret", "expected a signing key in Base64, with or without whsec_ before it; `openssl rand -base64 32` makes one")
	}
	seen := map[string]bool{}
	for name, value := range c.Headers {
		canonical := http.CanonicalHeaderKey(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value.Reveal()):
			report("headers."+name, "a header's name cannot have spaces, and its value must be one line")
		case reservedHeader.MatchString(name):
			report("headers."+name, "handoff sets this header itself")
		case seen[canonical]:
			report("headers."+name, "this header is given twice")
		}
		seen[canonical] = true
	}
}

// Secrets returns the signing key without its prefix, and the credentials in headers.
func (c *Config) Secrets() []string {
	secrets := []string{strings.TrimPrefix(c.Secret.Reveal(), "whsec_")}
	for name, value := range c.Headers {
		if text := value.Reveal(); credentialHeader.MatchString(name) {
			secrets = append(secrets, text[strings.LastIndexByte(text, ' ')+1:]) // Without a scheme such as Bearer.
		}
	}
	return secrets
}

// New returns the channel of a valid configuration. Every Ref is zero.
func New(c *Config) (notify.Channel, error) {
	signer, err := standardwebhooks.NewWebhook(c.Secret.Reveal())
	if err != nil {
		return nil, errors.New("http.secret is not a key in Base64")
	}
	header := http.Header{"Content-Type": {event.ApplicationCloudEventsJSON}}
	for name, value := range c.Headers {
		header.Set(name, value.Reveal())
	}
	return channel{outbound.NewEndpoint("http", c.URL.Reveal()), signer, header}, nil
}

type channel struct {
	endpoint outbound.Endpoint
	signer   *standardwebhooks.Webhook
	header   http.Header
}

func (c channel) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	id, body, err := encode(n)
	if err != nil {
		return notify.Ref{}, c.endpoint.Failure(notify.BadContent, err)
	}
	now := time.Now()
	signature, err := c.signer.Sign(id, now, body)
	if err != nil {
		return notify.Ref{}, c.endpoint.Failure(notify.BadCredentials, err)
	}
	header := c.header.Clone()
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	if _, failure := c.endpoint.Post(ctx, header, body); failure != nil {
		return notify.Ref{}, failure
	}
	return notify.Ref{}, nil
}

// Preview returns the event that would be posted.
func Preview(n notify.Notice) (string, error) {
	_, body, err := encode(n)
	return string(body), err
}

// encode returns a notice's event and its id.
//
// The retry of a timer's or a storm's event shows the state of things by then. Its id
// changes with that, so that a receiver which drops repeated ids misses no change.
func encode(n notify.Notice) (id string, body []byte, err error) {
	e := event.New()
	e.SetSource("handoff")
	var version string
	switch h := n.Handoff; {
	case n.Storm != nil:
		e.SetType("handoff.storm.updated.v1")
		e.SetSubject(n.Storm.ID)
		version, err = strconv.FormatUint(n.Storm.Version, 10), e.SetData(event.ApplicationJSON, n.Storm)
	case h != nil:
		e.SetType("handoff.card." + change(n) + ".v1")
		e.SetSubject(h.ID)
		e.SetTime(h.UpdatedAt)
		version, err = fmt.Sprintln(h.Revision, h.State, h.Owner), e.SetData(event.ApplicationJSON, h)
	}
	if n.Link != "" {
		e.SetExtension("link", n.Link)
	}
	sum := sha256.Sum256([]byte(n.Key + "\n" + version))
	e.SetID(fmt.Sprintf("msg_%x", sum[:16]))
	if err := errors.Join(err, e.Validate()); err != nil {
		return "", nil, fmt.Errorf("build the event: %w", err)
	}
	body, err = e.MarshalJSON()
	return e.ID(), body, err
}

// change names what happened to a card, for the event's type.
func change(n notify.Notice) string {
	switch h, purpose := n.Handoff, n.Purpose; {
	case n.Moved:
		return "moved"
	case purpose == notify.Outcome:
		return "unconfirmed"
	case purpose == notify.Escalation:
		return "escalated"
	case purpose == notify.Reminder:
		return "reminded"
	case h.State != card.StateOpen:
		return string(h.State)
	case purpose == notify.FollowUp:
		return "updated"
	case h.Revision > 1:
		return "revised"
	}
	return "opened"
}
