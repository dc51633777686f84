// Package pagerduty keeps a PagerDuty alert in step with a card or a storm, through
// the Events API v2. The alert's dedup_key is the card's or storm's id, so an event
// that is sent twice does no harm.
package pagerduty

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// PagerDuty takes 1,024 characters of summary, and 512 KB in an event.
	maxSummary = 1000
	maxDetails = 30_000

	trigger, acknowledge, resolve = "trigger", "acknowledge", "resolve"
)

// Config is a destination's pagerduty key.
type Config struct {
	RoutingKey secret.Value `yaml:"routing_key"`
	// APIURL defaults to PagerDuty's US region. One without a path gets /v2/enqueue.
	APIURL string `yaml:"api_url,omitempty"`
	// Severity defaults to error.
	Severity string `yaml:"severity,omitempty"`
}

// Validate reports each key that has a problem.
func (c *Config) Validate(report func(key, problem string)) {
	if c.RoutingKey.IsZero() {
		report("routing_key", "give the integration key of an Events API v2 integration")
	}
	if u, err := url.Parse(c.url()); err != nil || u.User != nil || !outbound.ValidURL(c.url()) {
		report("api_url", "expected a URL without a login, such as https://events.eu.pagerduty.com")
	}
	if !slices.Contains([]string{"critical", "error", "warning", "info"}, c.severity()) {
		report("severity", "expected critical, error, warning or info")
	}
}

func (c *Config) severity() string { return strings.ToLower(cmp.Or(c.Severity, "error")) }

func (c *Config) url() string {
	address := cmp.Or(c.APIURL, "https://events.pagerduty.com")
	if u, err := url.Parse(address); err == nil && strings.Trim(u.Path, "/") == "" {
		return u.JoinPath("v2", "enqueue").String()
	}
	return address
}

// New returns the channel of a valid configuration. It is a [notify.Editor] so that
// it hears of every change, such as the last card of a storm being answered.
func New(c *Config) notify.Editor { return channel{c, outbound.NewEndpoint("pagerduty", c.url())} }

type channel struct {
	config   *Config
	endpoint outbound.Endpoint
}

// Send triggers the alert. An alert has no thread, so a follow-up or a reminder is
// sent only if the card needs a person again.
func (c channel) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	var actions []string
	switch state := alertOf(n).state; {
	case state == card.StateOpen:
		actions = []string{trigger}
	case n.Purpose == notify.FollowUp || n.Purpose == notify.Reminder:
	case state == card.StateRefused: // The agent may be stuck too.
		actions = []string{trigger}
	case state == card.StateClaimed: // PagerDuty drops the acknowledgement of an alert that it lacks.
		actions = []string{trigger, acknowledge}
	default: // Closed before its turn, so nobody is paged.
		actions = []string{resolve}
	}
	for _, action := range actions {
		if err := c.post(ctx, action, n); err != nil {
			return notify.Ref{}, err
		}
	}
	return notify.Ref{ID: n.Key}, nil
}

// Edit acknowledges or resolves the alert.
func (c channel) Edit(ctx context.Context, _ notify.Ref, n notify.Notice) error {
	switch alertOf(n).state {
	case card.StateOpen, card.StateRefused:
		return nil
	case card.StateClaimed:
		return c.post(ctx, acknowledge, n)
	}
	if err := c.post(ctx, resolve, n); err != nil {
		return err
	}
	if h := n.Handoff; h == nil || h.Report == nil || h.Report.Result != card.ResultSuccess {
		return nil
	}
	n.Purpose = notify.Outcome // A late report of success ends the alert about its absence.
	return c.post(ctx, resolve, n)
}

// Find finds nothing, as sending an event again is harmless.
func (channel) Find(context.Context, notify.Ref, time.Time) (map[string]notify.Ref, error) {
	return nil, nil
}

func (c channel) post(ctx context.Context, action string, n notify.Notice) error {
	body, err := json.Marshal(c.config.event(action, n))
	if err != nil {
		return c.endpoint.Failure(notify.BadContent, err)
	}
	reply, failure := c.endpoint.Post(ctx, nil, body)
	if failure == nil {
		return nil
	}
	// A wrong key gets status 400, like a malformed event.
	if failure.Class == notify.BadContent && bytes.Contains(bytes.ToLower(reply), []byte("routing")) {
		return c.endpoint.Failure(notify.BadCredentials, errors.New("the routing key is refused; check routing_key, and api_url for an account in the EU"))
	}
	return failure
}

// Preview returns the trigger that would be posted, without a routing key.
func Preview(n notify.Notice) (string, error) {
	text, err := json.MarshalIndent(new(Config).event(trigger, n), "", "  ")
	return string(text), err
}

type event struct {
	RoutingKey string `json:"routing_key,omitzero"`
	Action     string `json:"event_action"`
	DedupKey   string `json:"dedup_key"`
	// The rest is for a trigger.
	Payload payload `json:"payload,omitzero"`
	Links   []link  `json:"links,omitempty"`
}

type payload struct {
	Summary  string            `json:"summary"`
	Source   string            `json:"source"`
	Severity string            `json:"severity"`
	Details  map[string]string `json:"custom_details"`
}

type link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

// alert is a card or a storm, as PagerDuty needs to know it.
type alert struct {
	id, agent string
	state     card.State
}

func alertOf(n notify.Notice) alert {
	s := n.Storm
	switch {
	case s == nil && n.Purpose == notify.Outcome:
		// The card is closed, and its next edit must not resolve this alert.
		return alert{n.Handoff.ID + "-outcome", n.Handoff.Agent, card.StateOpen}
	case s == nil && n.Moved: // It is someone else's to answer.
		return alert{n.Handoff.ID, n.Handoff.Agent, card.StateResolved}
	case s == nil:
		return alert{n.Handoff.ID, n.Handoff.Agent, n.Handoff.State}
	case s.Refusals:
		return alert{id: s.ID, state: card.StateRefused}
	case s.Tally.Waiting == 0:
		return alert{id: s.ID, state: card.StateResolved}
	case s.Tally.Unclaimed == 0:
		return alert{id: s.ID, state: card.StateClaimed}
	}
	return alert{id: s.ID, state: card.StateOpen}
}

func (c *Config) event(action string, n notify.Notice) event {
	a := alertOf(n)
	e := event{RoutingKey: c.RoutingKey.Reveal(), Action: action, DedupKey: a.id}
	if action != trigger {
		return e
	}
	if n.Purpose == notify.FollowUp { // A trigger may open a new alert, which a short note would not explain.
		n.Purpose = notify.Routed
	}
	v := view.Of(n)
	summary := v.Headline()
	if v.Glance != "" {
		summary += " — " + v.Summary()
	}
	text := v.Fit(view.Room{Size: maxDetails, Line: func(l view.Line) int { return len(l.String()) }}).Text()
	e.Payload = payload{
		Summary: truncate.Bytes(summary, maxSummary), Source: cmp.Or(truncate.Runes(view.Sanitize(a.agent), 200), "handoff"),
		Severity: c.severity(), Details: map[string]string{"card": text},
	}
	if n.Link != "" {
		e.Links = []link{{n.Link, v.Language.Say("Open in handoff", "Открыть в handoff")}}
	}
	return e
}
