package client

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// maxKeyName is the length of the longest idempotency key that names its card as it is.
const maxKeyName = 200

// envelope is an encoded CloudEvent. Every retry sends the same bytes.
type envelope struct {
	source, id string
	body       []byte
}

// encoder turns cards into events that hold nothing unmasked.
type encoder struct {
	redactor *redact.Redactor
	source   string
	// nameKey keys the digests in masked names, which must outlive the process.
	nameKey string
	// contentKey keys sendkeys. It is random and never leaves the process, so a
	// sendkey tells nobody anything about what was masked.
	contentKey string
}

// encode returns the event for a card. The idempotency key may be empty.
func (enc encoder) encode(original *card.Card, key string) (envelope, error) {
	plain, err := json.Marshal(original)
	if err != nil {
		return envelope{}, fmt.Errorf("encode the card: %w", err)
	}
	var c card.Card
	if err := json.Unmarshal(plain, &c); err != nil {
		return envelope{}, fmt.Errorf("copy the card: %w", err)
	}
	// The service compares content, so two cards that differ only in what was
	// masked or cut out of them need a digest of the original to stay two.
	fingerprint := extension{"sendkey", digest(enc.contentKey, plain)}
	if key != "" {
		fingerprint = stepFingerprint(&c, key, plain)
	}
	var extensions []extension
	if enc.mask(&c) || key != "" {
		extensions = append(extensions, fingerprint)
	}
	c.HandoffID = enc.maskName(original.HandoffID)
	if c.HandoffID == "" && key != "" {
		c.HandoffID = enc.keyName(key)
	}
	source := enc.maskName(enc.source)

	e, err := wrap(card.TypeRequested, source, &c, extensions...)
	if err == nil && len(e.body) > card.MaxEventSize {
		c.Shorten()
		e, err = wrap(card.TypeRequested, source, &c, fingerprint)
	}
	if err == nil && len(e.body) > card.MaxEventSize {
		err = tooLarge(len(e.body), card.MaxEventSize)
	}
	return e, err
}

// stepFingerprint digests the key with the unmasked content that the service would
// compare. It is the same in every process, and the service never stores it.
func stepFingerprint(unmasked *card.Card, key string, plain []byte) extension {
	const name = "idempotencykey"
	e, _ := wrap(card.TypeRequested, "fingerprint", unmasked, extension{name, "any"}) // It has been encoded once already.
	content := card.Read(e.body).Content
	if content == nil { // It is too large to read before it is shortened, or will be refused.
		content = plain
	}
	return extension{name, digest(key, content)}
}

// mask masks a card in place, and reports whether that found anything. An address
// in requested_by is left for the service to mask, which needs it to keep that
// person from approving their own request.
func (enc encoder) mask(c *card.Card) bool {
	if c.Ask != nil {
		requester := c.Ask.RequestedBy
		_, found := enc.redactor.Text(requester)
		if len(found) == 1 && found[0].Kind == "email" {
			defer func() { c.Ask.RequestedBy = requester }()
		}
	}
	return len(c.Mask(enc.redactor)) > 0
}

// keyName is the HandoffID for an idempotency key. Unlike a masked name it does not
// depend on the token, so a step finds its card after the token has been replaced.
func (enc encoder) keyName(key string) string {
	if _, found := enc.redactor.Text(key); len(found) == 0 && len(key) <= maxKeyName {
		return key
	}
	return "step-" + digest("", []byte(key))[:20]
}

// maskName masks an identifier and keeps it distinct. Otherwise the tasks of two
// customers, named by their e-mail addresses, would be revisions of one card.
func (enc encoder) maskName(name string) string {
	masked, found := enc.redactor.Text(name)
	if len(found) == 0 {
		return name
	}
	return masked + "-" + digest(enc.nameKey, []byte(name))[:12]
}

func digest(key string, data []byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// extension is a CloudEvents extension attribute.
type extension struct{ name, value string }

func wrap[Data *card.Card | card.Withdrawal | card.ReportEvent](eventType, source string, data Data, extensions ...extension) (envelope, error) {
	e := event.New()
	e.SetID(rand.Text())
	e.SetType(eventType)
	e.SetSource(source)
	e.SetTime(time.Now())
	for _, ext := range extensions {
		e.SetExtension(ext.name, ext.value)
	}
	if err := e.SetData(event.ApplicationJSON, data); err != nil {
		return envelope{}, fmt.Errorf("encode the event's data: %w", err)
	}
	if err := e.Validate(); err != nil {
		return envelope{}, fmt.Errorf("build the event: %w", err)
	}
	body, err := e.MarshalJSON()
	if err != nil {
		return envelope{}, fmt.Errorf("encode the event: %w", err)
	}
	return envelope{source: e.Source(), id: e.ID(), body: body}, nil
}

func tooLarge(size, limit int) error {
	return &RefusedError{Problems: []card.Problem{{
		Rule:    "too_large",
		Message: fmt.Sprintf("the event is %d bytes and the limit is %d; attach long logs as artifacts", size, limit),
	}}}
}
