package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
)

// awkward is text that could be taken for a record's own syntax.
const awkward = "a\",\"data\":{}\n}<ё\u2028"

func sealed(t *testing.T) (*Record, []byte) {
	t.Helper()
	r := &Record{
		Head: Head{Type: Resolved, Subject: "abcd", Previous: 1 << 40, Actor: ParseActor(awkward)},
		Body: &Body{Note: awkward, Card: &card.Card{Actions: []card.Action{}, NextSteps: []string{}, Extra: map[string]json.RawMessage{"n": []byte("12345678901234567890123")}}},
	}
	stored, err := r.Encode("id", "salt", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return r, stored
}

func TestALineIsACloudEventAndReadsBack(t *testing.T) {
	want, stored := sealed(t)
	r, err := Decode(7, "abcd", time.Time{}, stored)
	if err != nil {
		t.Fatal(err)
	}
	line := r.AppendLine(nil)
	var event cloudevents.Event
	if err := errors.Join(json.Unmarshal(line, &event), event.Validate()); err != nil || event.Subject() != "abcd" || bytes.ContainsRune(line, '\n') {
		t.Fatalf("%s: %v", line, err)
	}
	if r, err = ParseLine(line); err != nil || r.DecodeBody() != nil || !r.Intact() || r.Seq != 7 {
		t.Fatalf("%s: %v", line, err)
	}
	if diff := cmp.Diff(want.Head, r.Head) + cmp.Diff(want.Body, r.Body); diff != "" {
		t.Error(diff)
	}
	erased, err := KeptHead{7, string(r.head)}.Record()
	if err != nil || erased.HasBody() || !bytes.Equal(erased.AppendLine(nil), r.AppendLeaf(nil)) {
		t.Errorf("an erased record's line is not the leaf (error %v)", err)
	}
}

func TestWhatOthersWroteIsForeignAndNotShown(t *testing.T) {
	_, stored := sealed(t)
	for name, message := range map[string][]byte{
		"empty": nil, "an ack": []byte(`{"stream":"hunter2","seq":1}`), "text": []byte("hunter2"), "a brace": []byte("{"), "another card's record": stored,
	} {
		r, err := Decode(3, "wxyz", time.Now(), message)
		if err != nil || r.Type != Foreign || r.Subject != "wxyz" || bytes.Contains(r.AppendLine(nil), []byte("hunter2")) || !json.Valid(r.AppendLine(nil)) {
			t.Errorf("%s: got %+v, %v", name, r, err)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, stored := sealed(t)
	if _, err := Decode(1, "abcd", time.Now(), bytes.Replace(stored, []byte(`"format":1`), []byte(`"format":2`), 1)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}
