package card_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
)

func TestEventsFromTheSDK(t *testing.T) {
	want := card.Event{
		ID: "50% done", Source: "/agents/a", Type: card.TypeRequested, Subject: "s", Time: time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC),
		TraceParent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", SendKey: "k1", Extensions: map[string]string{"attempt": "2"},
	}
	e := event.New()
	e.SetID(want.ID)
	e.SetSource(want.Source)
	e.SetType(want.Type)
	e.SetSubject(want.Subject)
	e.SetTime(want.Time)
	e.SetExtension("traceparent", want.TraceParent)
	e.SetExtension("sendkey", want.SendKey)
	e.SetExtension("attempt", 2)
	for name, mode := range map[string]func(context.Context) context.Context{"binary": binding.WithForceBinary, "structured": binding.WithForceStructured} {
		for form, data := range map[string]any{"object": json.RawMessage(minimal + "}"), "bytes": []byte(minimal + "}")} {
			t.Run(name+" "+form, func(t *testing.T) {
				if err := e.SetData(event.ApplicationJSON, data); err != nil {
					t.Fatal(err)
				}
				request := &http.Request{Header: http.Header{}}
				if err := cehttp.WriteRequest(mode(t.Context()), binding.ToMessage(&e), request); err != nil {
					t.Fatal(err)
				}
				body, err := io.ReadAll(request.Body)
				if err != nil {
					t.Fatal(err)
				}
				got := card.ReadMessage(request.Header, body)
				if diff := cmp.Diff(want, got.Event); diff != "" || got.Card == nil || len(got.Repairs) > 0 {
					t.Errorf("errors %v, repairs %v, event (-want +got):\n%s", got.Errors, got.Repairs, diff)
				}
				if !strings.HasSuffix(string(got.Content), "\nk1") {
					t.Errorf("content %q lacks the send key", got.Content)
				}
			})
		}
	}
}

func TestHeaders(t *testing.T) {
	binary := func(pairs ...string) map[string][]string {
		header := map[string][]string{"CE-SpecVersion": {"1.0"}, "ce-source": {"/a"}, "Ce-Type": {"t"}}
		for i := 0; i < len(pairs); i += 2 {
			header[pairs[i]] = append(header[pairs[i]], pairs[i+1])
		}
		return header
	}
	inCodePage := cardWith("\"goal\":\"\xd6\xe5\xeb\xfc\"")
	for name, test := range map[string]struct {
		header                 map[string][]string
		body, id, goal, errors string
	}{
		"percent-decoded once":  {header: binary("ce-id", "a%20%2541+%D1%8F"), id: "a %41+я"},
		"quoted":                {header: binary("ce-id", `"a \"b\""`), id: `a "b"`},
		"not UTF-8":             {header: binary("ce-id", "%C0%A0"), id: "\ufffd", errors: "encoding@event.id"},
		"a sloppy version":      {header: map[string][]string{"ce-specversion": {"1.0.2"}, "ce-id": {"a"}, "ce-source": {"/a"}, "ce-type": {"t"}}, id: "a"},
		"an older version":      {header: map[string][]string{"ce-specversion": {"0.3"}, "ce-id": {"a"}, "ce-source": {"/a"}, "ce-type": {"t"}}, id: "a", errors: "envelope@event.specversion"},
		"two ids":               {header: binary("ce-id", "a", "ce-id", "b"), id: "a", errors: "conflicting_key@event.id"},
		"every cause":           {header: binary(), body: cardWith(`"goal":""`), errors: "required@event.id required@goal"},
		"broken body":           {header: binary("ce-id", "a"), body: minimal, id: "a", errors: "cut_off@"},
		"charset over NATS":     {header: binary("ce-id", "a", "ce-datacontenttype", "application/json;charset=windows-1251"), body: inCodePage, id: "a", goal: "Цель"},
		"charset":               {header: map[string][]string{"content-type": {"application/json; charset=cp1251"}}, body: inCodePage, goal: "Цель"},
		"unknown charset":       {header: map[string][]string{"Content-Type": {"text/plain; charset=x-odd"}}, body: inCodePage, errors: "encoding@"},
		"structured wins":       {header: binary("ce-id", "a", "Content-Type", "Application/CloudEvents+json"), body: eventOf(minimal + "}"), id: "e1"},
		"key of a bare card":    {header: map[string][]string{"Idempotency-Key": {`"k"`}}, id: "k"},
		"key beside an event":   {header: map[string][]string{"Idempotency-Key": {"k"}}, body: eventOf(minimal + "}"), id: "e1"},
		"key of a refused card": {header: map[string][]string{"idempotency-key": {"k"}}, body: minimal, id: "k", errors: "cut_off@"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.body == "" {
				test.body = minimal + "}"
			}
			r := card.ReadMessage(test.header, []byte(test.body))
			if got := strings.Join(places(r.Errors), " "); got != test.errors || r.Event.ID != test.id {
				t.Fatalf("id %q and errors %q, want %q and %q", r.Event.ID, got, test.id, test.errors)
			}
			if test.goal != "" && r.Card.Goal != test.goal {
				t.Errorf("goal = %q, want %q", r.Card.Goal, test.goal)
			}
		})
	}
}

func TestStructuredEvents(t *testing.T) {
	const start, data = `{"specversion":"1.0","id":"e1","source":"/a","type":"t"`, `,"data":` + minimal + "}"
	encoded := `,"data_base64":"` + base64.StdEncoding.EncodeToString([]byte(cleanYAML)) + `"`
	for name, test := range map[string]struct{ text, errors string }{
		"null attributes":   {start + `,"subject":null,"datacontenttype":null,"time":null,"x":null` + data, ""},
		"a JSON subtype":    {start + `,"datacontenttype":"Application/vnd.x+JSON"` + data, ""},
		"odd extensions":    {start + `,"trace_id":1.7,"meta":{"a":1}` + data, ""},
		"odd source":        {strings.Replace(start, "/a", "my bot: 1", 1) + data, ""},
		"Base64":            {start + encoded, ""},
		"both kinds":        {start + encoded + data, "envelope@event.data"},
		"not Base64":        {start + `,"data_base64":"no, not at all"`, "envelope@event.data_base64"},
		"no data":           {start + `,"data":null`, "required@event.data"},
		"XML":               {start + `,"datacontenttype":"text/xml","data":"<a b=\"c\"/>"`, "not_a_card@event.data"},
		"an older version":  {strings.Replace(start, "1.0", "0.3", 1) + data, "envelope@event.specversion"},
		"no version":        {`{"id":"e1","source":"/a","type":"t"` + data, "envelope@event.specversion"},
		"no source or type": {`{"specversion":"1.0","id":"e1","type":" "` + data, "required@event.source required@event.type"},
		"a line break":      {start + `,"subject":"a\nb"` + data, "envelope@event.subject"},
		"two ids":           {start + `,"id":"e2"` + data, "conflicting_key@event.id"},
	} {
		t.Run(name, func(t *testing.T) {
			r := card.Read([]byte(test.text + "}"))
			if got := strings.Join(places(r.Errors), " "); got != test.errors || r.Event.ID != "e1" {
				t.Errorf("id %q and errors %+v, want e1 and %q", r.Event.ID, r.Errors, test.errors)
			}
		})
	}
}

func TestWithdrawals(t *testing.T) {
	for data, want := range map[string]*card.Withdrawal{
		`{"handoff_id":"007"}`:        {HandoffID: "007"},
		`{"eventId":12,"why":"done"}`: {EventID: "12"},
		`"{\"handoff_id\":\"a\"}"`:    {HandoffID: "a"},
		`{"handoff_id":" "}`:          nil,
	} {
		r := card.Read([]byte(strings.Replace(eventOf(data), card.TypeRequested, card.TypeWithdrawn, 1)))
		if !cmp.Equal(r.Withdrawal, want) || r.Card != nil || (want == nil) != (len(r.Errors) > 0) {
			t.Errorf("%s: withdrawal %+v and errors %v, want %+v", data, r.Withdrawal, r.Errors, want)
		}
	}
}

func TestSplitBatch(t *testing.T) {
	header := map[string][]string{"Content-Type": {"application/cloudevents-batch+json; charset=utf-8"}}
	one := eventOf(minimal + "}")
	events, isBatch, err := card.SplitBatch(header, []byte("\ufeff["+one+", 7]"))
	if err != nil || !isBatch || len(events) != 2 || string(events[0]) != one {
		t.Errorf("got %q, %v, %v", events, isBatch, err)
	}
	if events, isBatch, err := card.SplitBatch(header, []byte("[]")); err != nil || !isBatch || len(events) != 0 {
		t.Errorf("empty batch: got %q, %v, %v", events, isBatch, err)
	}
	if _, isBatch, err := card.SplitBatch(nil, []byte("[]")); isBatch || err != nil {
		t.Errorf("no content type: got %v, %v", isBatch, err)
	}
	for body, want := range map[string]string{one: "array", "null": "array", "[" + one: "cut off", "[secret]": "byte 2"} {
		if _, isBatch, err := card.SplitBatch(header, []byte(body)); !isBatch || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", body, err, want)
		}
	}
}
