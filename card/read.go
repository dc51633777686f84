package card

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// Reading is the result of reading one event: a card, a withdrawal, a report or a refusal.
type Reading struct {
	// Event is filled as far as it could be read, even in a refusal. It is not masked.
	Event Event
	// Card is repaired and has its defaults, but is neither masked nor shortened.
	// It is nil for any other event.
	Card       *Card
	Withdrawal *Withdrawal
	Report     *ReportEvent
	// Content is what duplicates are detected by: the repaired card before defaults and
	// masking, with the event's SendKey. One card gives the same bytes in any
	// syntax, key order or envelope. It is unmasked, so only a keyed hash of it
	// may be stored.
	Content []byte
	// The event is refused exactly when Errors is not empty. Both lists are capped,
	// with a last entry that says how many were left out.
	Repairs, Errors []Problem
}

// Read reads a bare card or a structured CloudEvent, in JSON or YAML and as
// sloppily as models and people write them. It refuses only what it could not
// read without guessing, and then names every cause that it can see.
func Read(data []byte) Reading { return ReadMessage(nil, data) }

// ReadMessage is [Read] for an HTTP request or a NATS message, whose header may
// hold a CloudEvent's attributes (binary mode), a charset, or an Idempotency-Key,
// which serves as a bare card's event id. Header names match in any letter case.
func ReadMessage(header map[string][]string, body []byte) Reading {
	var r reader
	r.message(canonical(header), body)
	r.Repairs, r.Errors = r.repairs.list("more_repairs", "repairs"), r.errors.list("more_errors", "errors")
	switch {
	case len(r.Errors) > 0:
		r.Card, r.Withdrawal, r.Report = nil, nil, nil
	case r.Report != nil:
		r.Content = encode(r.Report)
	case r.Withdrawal != nil:
		r.Content = encode(r.Withdrawal)
	default:
		r.Content = r.Card.content()
		if key := r.Event.IdempotencyKey; key != "" {
			r.Content = append(append(r.Card.repeatable().content(), 0), key...)
		}
		if r.Event.SendKey != "" {
			r.Content = append(append(r.Content, '\n'), r.Event.SendKey...)
		}
		r.Card.applyDefaults()
		if r.stepsMissing {
			r.Card.addUnknownStep()
		}
	}
	return r.Reading
}

// reader holds the state of one reading. Its methods go on after an error, so
// that a sender learns of every cause at once.
type reader struct {
	Reading
	repairs, errors problems
	// extra gathers the members of [Card.Extra].
	extra []lenient.Value
	// hasAsk is set once the card is known to have an ask.
	hasAsk bool
	// stepsMissing is set if the agent may have done more than the card's actions show.
	stepsMissing bool
}

func (r *reader) message(h http.Header, body []byte) {
	contentType, binary := h.Get(cehttp.ContentType), modeOf(h) == binding.EncodingBinary
	if binary && contentType == "" {
		contentType = h.Get("Ce-Datacontenttype") // as NATS carries it
	}
	doc := r.document(body, contentType, path{})
	switch {
	case doc != nil && isEnvelope(doc):
		doc = r.eventData(r.envelope(doc))
	case binary:
		r.envelope(r.headerAttributes(h))
	default:
		r.Event.ID = unquoteHeader(h.Get("Idempotency-Key"))
	}
	switch {
	case doc == nil:
	case strings.EqualFold(r.Event.Type, TypeWithdrawn):
		r.Withdrawal = r.withdrawal(doc)
	case strings.EqualFold(r.Event.Type, TypeReported):
		r.Report = r.report(doc)
	default:
		r.Card = r.card(doc)
	}
}

// document decodes data down to an object, or reports why not and returns nil.
func (r *reader) document(data []byte, contentType string, at path) *lenient.Value {
	if len(data) > MaxEventSize {
		r.refuse("too_large", at, "The event is larger than the limit of 1 MiB. Move logs and bulk data to an artifact, and give its location.")
		return nil
	}
	text, encoding, err := charset.DecodeAs(data, charsetOf(contentType))
	if err != nil {
		r.refuse("encoding", at, "The card cannot be decoded: "+err.Error()+".")
		return nil
	}
	if encoding != charset.UTF8 {
		r.repair("encoding", at, "The text was read as "+encoding+".")
	}
	return r.parse(string(text), at, 0)
}

// maxLayers bounds how often a card may be serialised into a string.
const maxLayers = 4

func (r *reader) parse(text string, at path, layer int) *lenient.Value {
	if isBlank(text) {
		r.refuse("empty", at, "There is no card: the text is empty. "+sendACard)
		return nil
	}
	doc, err := lenient.Find(text, holdsCard)
	if err != nil {
		r.refuse(err.Rule, at, err.Message)
		return nil
	}
	r.addNotes(doc.Notes, at)
	v := &doc.Value
	if v.Kind == lenient.String && v.Text != text && layer < maxLayers {
		r.repair("serialised_twice", at, "The card was serialised twice, and was read out of its string.")
		return r.parse(v.Text, at, layer+1)
	}
	return r.soleObject(v, at)
}

const sendACard = "Send one object, in JSON or YAML, with goal, current_state, reason, actions and next_steps."

// soleObject returns v if it is an object, or the only one that it lists.
func (r *reader) soleObject(v *lenient.Value, at path) *lenient.Value {
	switch {
	case v.Kind == lenient.Map:
		return v
	case v.Kind == lenient.List && len(v.Items) == 1 && v.Items[0].Kind == lenient.Map:
		r.repair("wrapper", at, "The card was taken out of a list of one.")
		return &v.Items[0]
	case v.Kind == lenient.List && len(v.Items) > 1 && holdsCard(&v.Items[0]):
		r.refuse(lenient.Several, at, "This is a list of several cards or events. Send one at a time, or over HTTP as application/cloudevents-batch+json.")
	default:
		r.refuse("not_a_card", at, "This is "+v.Kind.String()+", not a card. "+sendACard)
	}
	return nil
}

func (r *reader) withdrawal(v *lenient.Value) *Withdrawal {
	var handoffID, eventID *lenient.Value
	r.members(v, path{}, []field{{"handoff_id", &handoffID}, {"event_id", &eventID}})
	w := &Withdrawal{
		HandoffID: r.identifier(handoffID, path{name: "handoff_id"}),
		EventID:   r.identifier(eventID, path{name: "event_id"}),
	}
	if *w == (Withdrawal{}) {
		r.refuse("required", path{name: "handoff_id"}, "A withdrawal must name its card: give handoff_id, or the event_id that carried the card.")
	}
	return w
}

func (c *Card) applyDefaults() {
	if c.Status == "" {
		c.Status = StatusNeedsHuman
	}
	if c.Reason.Code == "" {
		c.Reason.Code = c.defaultCode()
	}
}

func (c *Card) defaultCode() string {
	switch {
	case c.Ask != nil && c.Ask.Tool != "":
		return CodeApprovalRequired
	case c.Ask != nil:
		return CodeRequiredInputMissing
	}
	for _, a := range slices.Backward(c.Actions) {
		if a.Result == ResultFailed || a.Result != ResultSuccess && a.ErrorClass != "" {
			return cmp.Or(a.ErrorClass, CodeUnspecified)
		}
	}
	return CodeUnspecified
}

// content returns the card's part of [Reading.Content].
func (c *Card) content() []byte {
	if c.Ask == nil {
		return encode(c)
	}
	sorted := *c
	sorted.Ask = c.Ask.sorted()
	return encode(&sorted)
}

// repeatable returns the part of a card that a repeated step must match: what is
// asked. Without an ask, any text may be what the person answers, so only the time is left out.
func (c *Card) repeatable() *Card {
	if c.Ask != nil {
		return &Card{Goal: c.Goal, Ask: c.Ask}
	}
	timeless := *c
	timeless.CreatedAt = time.Time{}
	return &timeless
}

// encode gives the JSON of what the reader made. That cannot fail: the reader
// admits no year that JSON lacks, and writes Extra itself.
func encode[T *Card | *Ask | *Withdrawal | *ReportEvent](v T) []byte {
	data, _ := json.Marshal(v)
	return data
}
