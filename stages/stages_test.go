package stages

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/redact"
)

var received = time.Date(2030, 3, 4, 5, 6, 7, 0, time.UTC)

func sample() *card.Card {
	return &card.Card{
		HandoffID: "h1", Goal: "Rotate the signing key", CurrentState: "The old key is in use",
		Reason:    card.Reason{Code: "permission_denied", Evidence: "PUT /keys returned HTTP 403"},
		Actions:   []card.Action{{Step: 1, Action: "Store the new key", Result: card.ResultFailed, ChangedState: new(false), Error: "HTTP 403"}},
		NextSteps: []string{"Check that the role may write keys"},
	}
}

func event(t testing.TB, id string, c *card.Card) pipeline.Message {
	t.Helper()
	body, err := json.Marshal(map[string]any{"specversion": "1.0", "id": id, "source": "/keys", "type": card.TypeRequested, "data": c})
	if err != nil {
		t.Fatal(err)
	}
	return pipeline.Message{Body: body, Agent: "keeper", ReceivedAt: received}
}

func try(t testing.TB, c Config, m pipeline.Message) *pipeline.Item {
	t.Helper()
	c.Redactor = redact.Default()
	it, err := New(c, nil).Try(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	return it
}

func TestIdentity(t *testing.T) {
	id := func(key, agent string, change func(*card.Card)) string {
		c := sample()
		change(c)
		m := event(t, "e1", c)
		m.Agent = agent
		return try(t, Config{Key: []byte(key)}, m).ID
	}
	same := func(*card.Card) {}
	unnamed := func(password string) func(*card.Card) {
		return func(c *card.Card) { c.HandoffID, c.CurrentState = "", "Login failed with password="+password }
	}
	base := id("k", "a", same)
	if id("k", "a", func(c *card.Card) { c.Goal = "Another" }) != base {
		t.Error("a revision has another id")
	}
	if first, again := id("k", "a", unnamed("one-Secret1")), id("k", "a", unnamed("one-Secret1")); first != again {
		t.Error("the same unnamed card has two ids")
	}
	seen := map[string]string{base: "the base"}
	for name, other := range map[string]string{
		"another agent":        id("k", "b", same),
		"another installation": id("l", "a", same),
		"another handoff_id":   id("k", "a", func(c *card.Card) { c.HandoffID = "h2" }),
		"one masked value":     id("k", "a", unnamed("one-Secret1")),
		"another masked value": id("k", "a", unnamed("two-Secret2")),
	} {
		if twin, ok := seen[other]; ok {
			t.Errorf("%s has the id of %s", name, twin)
		}
		seen[other] = name
	}
}

func TestDedupe(t *testing.T) {
	const content = "same"
	type verdict struct {
		Outcome               card.Outcome
		Revision              int
		Superseded, Overtaken bool
	}
	for name, tt := range map[string]struct {
		withdrawal bool
		history    pipeline.History
		want       verdict
	}{
		"new":                            {want: verdict{"opened", 1, false, false}},
		"same content, open":             {history: pipeline.History{Revision: 2, Content: content}, want: verdict{"duplicate", 2, false, false}},
		"same content, closed":           {history: pipeline.History{Revision: 2, Content: content, Closed: true}, want: verdict{"revised", 3, false, false}},
		"other content":                  {history: pipeline.History{Revision: 2}, want: verdict{"revised", 3, false, false}},
		"retry of an old revision":       {history: pipeline.History{Revision: 2, Closed: true, Seen: true, SeenRevision: 1}, want: verdict{"duplicate", 1, false, false}},
		"erased content":                 {history: pipeline.History{Revision: 1, Closed: true, Erased: true, SeenRevision: 1}, want: verdict{"duplicate", 1, false, false}},
		"older than the latest":          {history: pipeline.History{Revision: 1, Position: "9"}, want: verdict{"duplicate", 0, true, false}},
		"overtaken":                      {history: pipeline.History{Position: "9", WithdrawnAt: received.Add(-time.Hour)}, want: verdict{"opened", 1, false, true}},
		"just after a withdrawal":        {history: pipeline.History{Position: "1", WithdrawnAt: received.Add(-time.Second)}, want: verdict{"opened", 1, false, true}},
		"long after a withdrawal":        {history: pipeline.History{Position: "1", WithdrawnAt: received.Add(-time.Hour)}, want: verdict{"opened", 1, false, false}},
		"withdrawal":                     {true, pipeline.History{Revision: 1}, verdict{"withdrawn", 1, false, false}},
		"withdrawal before its card":     {true, pipeline.History{Closed: true}, verdict{"withdrawn", 0, false, false}},
		"withdrawal of a closed card":    {true, pipeline.History{Revision: 1, Closed: true}, verdict{"duplicate", 1, false, false}},
		"withdrawal before its revision": {true, pipeline.History{Revision: 2, Position: "9"}, verdict{"duplicate", 2, true, false}},
	} {
		it := &pipeline.Item{ID: "id", Keys: pipeline.Keys{Content: content}, History: tt.history, Message: pipeline.Message{Position: "5", ReceivedAt: received}}
		if tt.withdrawal {
			it.Withdrawal = &card.Withdrawal{}
		}
		if err := (dedupe{}).Process(t.Context(), it); err != nil {
			t.Fatal(err)
		}
		if got := (verdict{it.Outcome, it.Revision, it.Superseded, it.Overtaken}); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tt.want)
		}
	}
}

func TestRoute(t *testing.T) {
	config := Config{
		Enrich: []Enrichment{{When: Match{Agent: []string{"pay-*"}}, Labels: map[string]string{"team": "money"}}},
		Routes: []Route{
			{Match: Match{Changed: "true"}, To: []string{"audit"}, Continue: true},
			{Refused: true, To: []string{"authors"}},
			{Match: Match{Labels: map[string]string{"team": "money"}}, To: []string{"money", "audit"}},
			{Match: Match{Reason: []string{"db_*", "disk_ful?"}}, To: []string{"storage"}},
			{To: []string{"oncall"}},
		},
	}
	for name, tt := range map[string]struct {
		agent  string
		change func(*card.Card)
		want   []string
	}{
		"default":               {"a", func(*card.Card) {}, []string{"oncall"}},
		"star":                  {"a", func(c *card.Card) { c.Reason.Code = "db_locked" }, []string{"storage"}},
		"question mark":         {"a", func(c *card.Card) { c.Reason.Code = "disk_full" }, []string{"storage"}},
		"a glob takes it all":   {"a", func(c *card.Card) { c.Reason.Code = "disk_fuller" }, []string{"oncall"}},
		"the card's label":      {"a", func(c *card.Card) { c.Labels = map[string]string{"team": "Money"} }, []string{"money", "audit"}},
		"our label hides its":   {"pay-1", func(c *card.Card) { c.Labels = map[string]string{"team": "other"} }, []string{"money", "audit"}},
		"unknown is not false":  {"a", func(c *card.Card) { c.Actions[0].ChangedState = nil }, []string{"audit", "oncall"}},
		"no destination twice":  {"pay-1", func(c *card.Card) { c.Actions[0].ChangedState = new(true) }, []string{"audit", "money"}},
		"a route for a refusal": {"pay-1", func(c *card.Card) { c.Goal = "" }, []string{"authors"}},
	} {
		c := sample()
		tt.change(c)
		m := event(t, "e1", c)
		m.Agent, m.Position = tt.agent, "1"
		if diff := cmp.Diff(tt.want, try(t, config, m).Routing.To); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if it := try(t, config, pipeline.Message{Body: []byte("{}")}); it.Routing != nil {
		t.Error("a refusal was routed although its sender gets the causes")
	}
}

func TestSnapshotTime(t *testing.T) {
	hour := func(n time.Duration) time.Time { return received.Add(n * time.Hour) }
	for source, tt := range map[string]struct {
		change func(*card.Card)
		want   time.Time
	}{
		"observed_at": {func(c *card.Card) {
			c.CreatedAt, c.Objects = hour(-1), []card.Object{{Ref: "a", ObservedAt: hour(-2)}, {Ref: "b", ObservedAt: hour(-3)}, {Ref: "c"}}
		}, hour(-3)},
		"created_at":  {func(c *card.Card) { c.CreatedAt = hour(-1) }, hour(-1)},
		"received_at": {func(c *card.Card) { c.CreatedAt = hour(3) }, received},
	} {
		c := sample()
		tt.change(c)
		if s := try(t, Config{}, event(t, "e1", c)).Snapshot; s.TimeSource != source || !s.TakenAt.Equal(tt.want) {
			t.Errorf("got %s from %s, want %s from %s", s.TakenAt, s.TimeSource, tt.want, source)
		}
	}
}

func TestCause(t *testing.T) {
	fingerprint := func(evidence string) string {
		_, sum := cause(&card.Card{Reason: card.Reason{Code: "c", Evidence: evidence}})
		return sum
	}
	for _, tt := range []struct {
		a, b string
		same bool
	}{
		{"HTTP 401 for order 7001 at 03:01:11", "HTTP 401 for order 404 at 2030-01-02T13:59:00Z", true},
		{"request 550e8400-e29b-41d4-a716-446655440000 got 503", "request 9f1c2d3e-0000-4abc-8def-123456789abc got 503", true},
		{"GET https://crm.example.com/users/17 timed out after 30s", "GET https://crm.example.com/users/20413 timed out after 31.5s", true},
		{"lock held since Mon, 4 Mar 2030 05:06:07 GMT by pid 7", "lock held since Tue, 5 Mar 2030 09:00:00 GMT by pid 811", true},
		{"заказ ORD-1001: сервис вернул 502", "заказ ORD-77: сервис вернул 502", true},
		{"HTTP 401 for order 1", "HTTP 503 for order 1", false},
		{"HTTP/1.1 401", "HTTP/1.1 403", false},
		{"the call ended in 429 Too Many Requests", "the call ended in 500 Too Many Requests", false},
		{"HTTP 401 from crm.example.com", "HTTP 401 from billing.example.com", false},
		{"s3 refused the key", "ec2 refused the key", false},
		{"psql failed with SQLSTATE 40001", "psql failed with SQLSTATE 28P01", false},
		{"exit status 1", "exit status 137", false},
	} {
		if same := fingerprint(tt.a) == fingerprint(tt.b); same != tt.same {
			t.Errorf("%q and %q: one cause is %t", generalise(tt.a), generalise(tt.b), same)
		}
	}
	_, crm := cause(&card.Card{Reason: card.Reason{Summary: "The CRM refused", Evidence: "HTTP 401"}})
	if _, bank := cause(&card.Card{Reason: card.Reason{Summary: "The bank refused", Evidence: "HTTP 401"}}); crm == bank {
		t.Error("a bare status hid which system gave it")
	}
}

func TestExcerptIsMaskedBeforeItIsCut(t *testing.T) {
	secret := strings.Repeat("q7Zp", 12)
	text := strings.Repeat("x ", (maxExcerpt-40)/2) + "Authorization: Bearer " + secret
	wide := []byte{0xff, 0xfe}
	for _, r := range text {
		wide = append(wide, byte(r), 0)
	}
	for _, body := range [][]byte{[]byte(text), wide, append([]byte{0, 0xc3, 0}, text...)} {
		it := try(t, Config{}, pipeline.Message{Body: body})
		if !it.Refused() || it.Excerpt == "" || strings.Contains(strings.ReplaceAll(it.Excerpt, "\x00", ""), secret[:8]) {
			t.Errorf("refused %t, excerpt %q", it.Refused(), it.Excerpt)
		}
	}
}
