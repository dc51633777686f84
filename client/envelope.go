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

func (enc encoder) encode(original *card.Card) (envelope, error) {
	plain, err := json.Marshal(original)
	if err != nil {
		return envelope{}, fmt.Errorf("encode the card: %w", err)
	}
	var c card.Card
	if err := json.Unmarshal(plain, &c); err != nil {
		return envelope{}, fmt.Errorf("copy the card: %w", err)
	}
	// The service compares content, so two cards that differ only in what was
	// taken out of them need a sendkey to stay two.
	fingerprint, sendkey := digest(enc.contentKey, plain), ""
	if len(c.Mask(enc.redactor)) > 0 {
		sendkey = fingerprint
	}
	c.HandoffID = enc.maskName(original.HandoffID)
	source := enc.maskName(enc.source)

	e, err := wrap(card.TypeRequested, source, sendkey, &c)
	if err == nil && len(e.body) > card.MaxEventSize {
		c.Shorten()
		e, err = wrap(card.TypeRequested, source, fingerprint, &c)
	}
	if err == nil && len(e.body) > card.MaxEventSize {
		err = tooLarge(len(e.body), card.MaxEventSize)
	}
	return e, err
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

func wrap[Data *card.Card | card.Withdrawal](eventType, source, sendkey string, data Data) (envelope, error) {
	e := event.New()
	e.SetID(rand.Text())
	e.SetType(eventType)
	e.SetSource(source)
	e.SetTime(time.Now())
	if sendkey != "" {
		e.SetExtension("sendkey", sendkey)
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
