package card

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// isEnvelope reports whether an object is meant as a CloudEvent, valid or not.
func isEnvelope(v *lenient.Value) bool {
	if !hasKey(v, "data", "data_base64") {
		return !isCard(v) && hasKey(v, "specversion")
	}
	return hasKey(v, "specversion") || !isCard(v) && hasKey(v, "id") && hasKey(v, "source") && hasKey(v, "type")
}

// payload is an event's data, as its envelope gave it.
type payload struct {
	data, base64 *lenient.Value
	contentType  string
}

// envelope reads an event's attributes, from a structured event or from headers.
//
// The SDK validates the attributes but does not decode them: its decoder takes the
// last of two ids, rewrites a source, and rejects an event over one odd extension.
func (r *reader) envelope(object *lenient.Value) (p payload) {
	at := path{name: "event"}
	var version, id, source, kind, subject, when, contentType, traceParent, traceState, sendKey, idempotencyKey *lenient.Value
	rest := r.members(object, at, []field{
		{"specversion", &version}, {"id", &id}, {"source", &source}, {"type", &kind}, {"data", &p.data},
		{"time", &when}, {"datacontenttype", &contentType}, {"subject", &subject}, {"data_base64", &p.base64},
		{"traceparent", &traceParent}, {"tracestate", &traceState}, {"sendkey", &sendKey}, {"idempotencykey", &idempotencyKey},
	})
	switch v := r.attribute(version, at.dot("specversion")); {
	case v == event.CloudEventsVersionV1:
	case v == "1" || strings.HasPrefix(v, "1.0."):
		r.repair("attribute", at.dot("specversion"), `This was read as "1.0".`)
	default:
		r.refuse("envelope", at.dot("specversion"), `specversion must be "1.0": no other version of CloudEvents is read.`)
	}
	r.Event = Event{
		ID:          r.attribute(id, at.dot("id")),
		Source:      r.attribute(source, at.dot("source")),
		Type:        r.attribute(kind, at.dot("type")),
		Subject:     r.attribute(subject, at.dot("subject")),
		Time:        r.time(when, at.dot("time")),
		TraceParent: r.attribute(traceParent, at.dot("traceparent")),
		TraceState:  r.attribute(traceState, at.dot("tracestate")),
		SendKey:     r.attribute(sendKey, at.dot("sendkey")),
		Extensions:  r.extensions(rest, at),
	}
	r.Event.IdempotencyKey = r.attribute(idempotencyKey, at.dot("idempotencykey"))
	p.contentType = r.attribute(contentType, at.dot("datacontenttype"))
	r.validateEvent(at)
	return p
}

func (r *reader) attribute(v *lenient.Value, at path) string {
	switch {
	case isAbsent(v):
		return ""
	case !v.Scalar():
		r.wrongShape(v, at, "text")
	case strings.ContainsFunc(v.Text, unicode.IsControl):
		r.refuse("envelope", at, at.String()+" holds a control character, which CloudEvents forbids in attributes.")
	case v.Kind != lenient.String && at.field != "specversion":
		r.repair("as_text", at, "This was "+v.Kind.String()+", and was read as text.")
	}
	return v.Text
}

// extensions keeps the other attributes. One that breaks the rules of CloudEvents
// is no reason to lose a card.
func (r *reader) extensions(members []lenient.Value, at path) (extensions map[string]string) {
	for i := range members {
		members[i].Key = strings.ToLower(members[i].Key)
	}
	for _, member := range r.distinct(members, at) {
		if member.Kind == lenient.Null {
			continue
		}
		text := member.Text
		if !member.Scalar() {
			text = string(r.json(&member, at))
		}
		if !member.Scalar() || !event.IsExtensionNameValid(member.Key) {
			r.repairs.addKey("attribute", at, member.Key, "Kept, though a CloudEvents extension has only letters and digits in its name, and no list or object for a value.")
		}
		if extensions == nil {
			extensions = map[string]string{}
		}
		extensions[member.Key] = text
	}
	return extensions
}

// validateEvent has the SDK validate the attributes. Only a missing one refuses the event.
func (r *reader) validateEvent(at path) {
	attributes := event.EventContextV1{ID: r.Event.ID, Type: r.Event.Type}
	_ = attributes.SetSource(strings.TrimSpace(r.Event.Source)) // Validate reports a source that was not set
	faults := attributes.Validate()
	if len(faults) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if name == "source" && !isBlank(r.Event.Source) {
			r.repair("attribute", at.dot(name), "Kept as written, though a source should be a URI reference, such as /agents/billing.")
			continue
		}
		r.refuse("required", at.dot(name), "The event's "+name+" is missing or blank. A CloudEvent needs specversion, id, source and type.")
	}
}

// eventData returns the object that a structured event carries, or nil after
// reporting why there is none.
func (r *reader) eventData(p payload) *lenient.Value {
	at := path{name: "event", field: "data"}
	switch {
	case !isAbsent(p.data) && !isAbsent(p.base64):
		r.refuse("envelope", at, "The event has both data and data_base64. Give only one.")
	case !isAbsent(p.base64):
		at.field = "data_base64"
		data, err := base64.RawStdEncoding.DecodeString(plainBase64.Replace(p.base64.Text))
		if err == nil && p.base64.Kind == lenient.String {
			return r.document(data, p.contentType, at)
		}
		r.refuse("envelope", at, "data_base64 is not Base64. Put the card in data, as an object.")
	case isAbsent(p.data):
		r.refuse("required", at, "The event has no data. Put the card in data, as an object.")
	case p.data.Kind != lenient.String:
		return r.soleObject(p.data, at)
	default:
		object := r.parse(p.data.Text, at, 1)
		if object != nil && (p.contentType == "" || strings.Contains(strings.ToLower(p.contentType), "json")) {
			r.repair("serialised_twice", at, "The data was a string, and the card was read out of it. Put the card in data as an object.")
		}
		return object
	}
	return nil
}

// plainBase64 turns Base64 of either alphabet, padded or not, into the raw standard form.
var plainBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")
