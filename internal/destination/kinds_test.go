package destination

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/destination/httpevent"
	"github.com/handoff-pipeline/handoff/internal/destination/pagerduty"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
)

// examples has a valid destination of each kind. Nothing is sent to them.
var examples = []Config{
	{Slack: "W0ANNA"},
	{Webhook: secret.New("http://127.0.0.1/services/T1/B1/key")},
	{Email: []string{"anna@example.com"}},
	{Console: true},
	{Webhook: secret.New("http://127.0.0.1/hooks/key"), Format: "markdown"},
	{HTTP: &httpevent.Config{URL: secret.New("http://127.0.0.1/events"), Secret: secret.New("whsec_a2V5")}},
	{PagerDuty: &pagerduty.Config{RoutingKey: secret.New("key"), APIURL: "http://127.0.0.1"}},
}

func TestEveryKindHasEveryColumn(t *testing.T) {
	var keys []string
	for field := range reflect.TypeFor[Config]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		keys = append(keys, key)
	}
	for _, kind := range Kinds() {
		for column, value := range reflect.ValueOf(kind).Fields() {
			if value.IsZero() && value.Kind() != reflect.Bool {
				t.Errorf("the kind %q has no %s", kind.Key, column.Name)
			}
		}
		if !slices.Contains(keys, kind.Key) {
			t.Errorf("%q is not a key of Config", kind.Key)
		}
	}
}

func TestEveryKindValidatesOpensAndPreviews(t *testing.T) {
	servers := Servers{Slack{Token: secret.New("xoxb-1")}, &SMTP{Host: "127.0.0.1", From: "handoff@example.com"}}
	for _, kind := range Kinds() {
		own := slices.DeleteFunc(slices.Clone(examples), func(d Config) bool { return !kind.Is(d) })
		if len(own) != 1 {
			t.Errorf("%d examples are of the kind %s (%s)", len(own), kind.Key, kind.Format)
			continue
		}
		kind.Validate(own[0], servers, func(key, problem string) { t.Errorf("%s: %s", key, problem) })
		if s, err := kind.Open(NewClients(servers, io.Discard), own[0]); err != nil || s.Channel == nil || s.Senders == 0 {
			t.Errorf("%s opens as %+v, %v", kind.Key, s, err)
		}
		if text, err := kind.Preview(viewtest.Refund()); err != nil || !strings.Contains(text, "Do not request the refund again") {
			t.Errorf("the %s preview lacks the ban: %v\n%s", kind.Format, err, text)
		}
	}
}
