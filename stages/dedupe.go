package stages

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"regexp"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
)

const (
	idLength  = 14 // 70 bits
	keyLength = 20 // 100 bits
	// withdrawalTTL is how long a withdrawal waits for a card that was sent
	// after it. Past that, the agent has begun the task anew.
	withdrawalTTL = 5 * time.Minute
)

// alphabet leaves out the letters that are misread on a phone.
var alphabet = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// EventKey is the hash by which the log knows an agent's event.
func EventKey(key []byte, agent, source, eventID string) string {
	if eventID == "" {
		return ""
	}
	return digest(key, keyLength, "event", agent, source, eventID)
}

func digest(key []byte, length int, parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(text)
	return alphabet.EncodeToString(mac.Sum(nil))[:length]
}

// dedupe names the card that an event belongs to, and tells from the card's
// history what the event is to it.
type dedupe struct{ key []byte }

func (dedupe) Name() string { return "dedupe" }

func (d dedupe) Process(_ context.Context, it *pipeline.Item) error {
	if it.ID == "" {
		d.identify(it)
	}
	h := it.History
	it.ID, it.Revision, it.Superseded, it.Overtaken = cmp.Or(h.ID, it.ID), h.Revision, false, false
	older := it.Message.Position != "" && it.Message.Position < h.Position
	switch {
	case it.Refused():
		it.Outcome = card.OutcomeRefused
	case it.Report != nil: // The log judges it, by the card's answer.
		it.Outcome = card.OutcomeReported
	case h.Seen || h.Erased:
		it.Outcome, it.Revision = card.OutcomeDuplicate, h.SeenRevision
	case it.Withdrawal != nil:
		it.Outcome = card.OutcomeWithdrawn
		it.Superseded = h.Revision > 0 && (older || it.Keys.Target != "" && h.TargetRevision != h.Revision)
		if it.Superseded || h.Revision > 0 && h.Closed {
			it.Outcome = card.OutcomeDuplicate
		}
	case h.Revision == 0:
		it.Outcome, it.Revision, it.Overtaken = card.OutcomeOpened, 1, overtaken(it, older)
	case h.Content == it.Keys.Content && older, !h.Closed && d.repeatsLatest(it):
		it.Outcome = card.OutcomeDuplicate
	case older:
		// It made no revision, so no answer can ever be its own.
		it.Outcome, it.Revision, it.Superseded = card.OutcomeDuplicate, 0, true
	default:
		it.Outcome, it.Revision = card.OutcomeRevised, h.Revision+1
	}
	return nil
}

// repeatsLatest reports whether a card differs from the latest revision in no more than
// its created_at. The log has only a hash of that revision, so the card is hashed again
// with the revision's time in place of its own.
func (d dedupe) repeatsLatest(it *pipeline.Item) bool {
	h, parts := it.History, createdAtInContent.FindSubmatchIndex(it.Content)
	if h.Content == it.Keys.Content || parts == nil {
		return h.Content == it.Keys.Content
	}
	member := ""
	if !h.CreatedAt.IsZero() {
		member = `"created_at":"` + h.CreatedAt.Format(time.RFC3339Nano) + `",`
	}
	return h.Content == digest(d.key, keyLength, "content", string(it.Content[:parts[2]])+member+string(it.Content[parts[3]:]))
}

// createdAtInContent captures that member of a named card's content, or its place.
var createdAtInContent = regexp.MustCompile(`^\{"handoff_id":"(?:[^"\\]|\\.)*",((?:"created_at":"[^"]*",)?)`)

func (d dedupe) identify(it *pipeline.Item) {
	agent, names := it.Message.Agent, it.Names
	it.Keys.Event = EventKey(d.key, agent, names.Source, names.EventID)
	switch {
	case it.Refused():
		it.Keys.Content = digest(d.key, keyLength, "refused", string(it.Message.Body))
		it.ID = digest(d.key, idLength, "refusal", agent, cmp.Or(it.Message.Position, it.Keys.Content))
		return
	case it.Withdrawal != nil:
		it.Keys.Content = digest(d.key, keyLength, "withdrawal", names.HandoffID, names.TargetID)
	case it.Report != nil:
		it.Keys.Content = digest(d.key, keyLength, "report", string(it.Content))
	default:
		it.Keys.Content = digest(d.key, keyLength, "content", string(it.Content))
	}
	switch {
	case names.HandoffID != "":
		it.ID = digest(d.key, idLength, "card", agent, names.Source, names.HandoffID)
	case names.TargetID != "": // A withdrawal waits under this id, if its event has not come.
		it.Keys.Target = EventKey(d.key, agent, names.Source, names.TargetID)
		it.ID = digest(d.key, idLength, "withdrawal", it.Keys.Target)
	default:
		it.ID = digest(d.key, idLength, "unnamed card", agent, names.Source, it.Keys.Content)
	}
}

// overtaken reports whether a withdrawal that came first was meant for this card.
func overtaken(it *pipeline.Item, older bool) bool {
	h := it.History
	switch {
	case h.WithdrawnAt.IsZero():
		return false
	case older:
		return true
	case !h.WithdrawalTime.IsZero() && it.Event.Time.After(h.WithdrawalTime):
		return false
	}
	return it.Message.ReceivedAt.Sub(h.WithdrawnAt) < withdrawalTTL
}
