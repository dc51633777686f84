package apptest

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Source is that of the events which [Event] makes.
const Source = "/agents/test"

// Event wraps JSON data in a structured CloudEvent.
func Event(eventType, id string, data []byte) []byte {
	text, _ := json.Marshal(map[string]string{"specversion": "1.0", "type": eventType, "id": id, "source": Source})
	return append(append(append(text[:len(text)-1], `,"data":`...), data...), '}')
}

// Agent is a client of the embedded NATS, as any agent could be.
type Agent struct {
	*nats.Conn
	service *Service
	name    string
}

// Agent connects one, until the test ends.
func (s *Service) Agent(name string, opts ...nats.Option) *Agent {
	s.t.Helper()
	conn, err := nats.Connect(s.NATSURL, opts...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return &Agent{conn, s, name}
}

// Send publishes a message and waits for JetStream's ack.
func (a *Agent) Send(header nats.Header, body []byte) {
	a.service.t.Helper()
	ack, err := a.RequestMsg(&nats.Msg{Subject: "handoff.events." + a.name, Header: header, Data: body}, Patience)
	if err != nil || strings.Contains(string(ack.Data), `"error"`) {
		a.service.t.Fatalf("publish: %v %v", ack, err)
	}
}

// Ask makes an inquiry about an event of [Source].
func (a *Agent) Ask(q card.Inquiry) (reply card.Reply) {
	a.service.t.Helper()
	q.Source = Source
	m, err := a.Request("handoff.answers."+a.name, JSON(a.service.t, q), 2*Patience)
	if err == nil {
		err = json.Unmarshal(m.Data, &reply)
	}
	if err != nil {
		a.service.t.Fatalf("ask: %v", err)
	}
	return reply
}

// Verdict publishes an event and returns what became of it.
func (a *Agent) Verdict(eventType, id string, data []byte) card.Verdict {
	a.service.t.Helper()
	a.Send(nil, Event(eventType, id, data))
	reply := a.Ask(card.Inquiry{EventID: id, Wait: Patience.String(), Until: "verdict"})
	if reply.Verdict == nil {
		a.service.t.Fatalf("event %s got no verdict", id)
	}
	return *reply.Verdict
}

// Records returns the log of a service that has no tokens, or its records of one type.
func (s *Service) Records(only state.Type) []*state.Record {
	s.t.Helper()
	status, text := s.Call("", http.MethodGet, "/v1/log", nil)
	var records []*state.Record
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' }) {
		r, err := state.ParseLine([]byte(line))
		if err != nil || r.DecodeBody() != nil {
			s.t.Fatalf("the log, with status %d, has the line %s", status, line)
		}
		if only == "" || r.Type == only {
			records = append(records, r)
		}
	}
	return records
}
