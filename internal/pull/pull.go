// Package pull fetches messages from a JetStream pull consumer.
//
// The client library's own readers take any empty message with a Status header
// for one of the server's, so a stored message like that never reaches them and
// is never acknowledged. Here the two are told apart by the ack subject, which
// only a stored message has and no publisher can remove.
package pull

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// expiry is how long a pull waits at the server.
	expiry = time.Second
	// replyTimeout is how long the server may be silent.
	replyTimeout = expiry + 1500*time.Millisecond
)

// APIPrefix returns the start of the subjects of a JetStream's API, with its last dot.
func APIPrefix(js jetstream.JetStream) string {
	switch opts := js.Options(); {
	case opts.APIPrefix != "":
		return strings.TrimSuffix(opts.APIPrefix, ".") + "."
	case opts.Domain != "":
		return "$JS." + opts.Domain + ".API."
	}
	return jetstream.DefaultAPIPrefix
}

// Puller makes one pull at a time.
type Puller struct {
	conn           *nats.Conn
	subject, inbox string
	request        request
	subscription   *nats.Subscription
	replies        chan *nats.Msg
	pulls          int
}

type request struct {
	Batch    int           `json:"batch"`
	MaxBytes int           `json:"max_bytes"`
	Expires  time.Duration `json:"expires"`
}

// New returns a Puller whose pulls are of up to so many messages and bytes, or
// as much as the consumer allows. The caller must close it.
func New(js jetstream.JetStream, consumer *jetstream.ConsumerInfo, messages, bytes int) (*Puller, error) {
	limits, conn := consumer.Config, js.Conn()
	bytes = max(bytes, 2*int(conn.MaxPayload())) // A message that no pull has room for blocks the rest.
	p := &Puller{
		conn: conn, subject: APIPrefix(js) + "CONSUMER.MSG.NEXT." + consumer.Stream + "." + consumer.Name, inbox: conn.NewInbox(),
		request: request{atMost(messages, limits.MaxRequestBatch), atMost(bytes, limits.MaxRequestMaxBytes), atMost(expiry, limits.MaxRequestExpires)},
	}
	// A channel, as a synchronous subscription also hides some stored messages.
	p.replies = make(chan *nats.Msg, 2*p.request.Batch+2)
	var err error
	p.subscription, err = conn.ChanSubscribe(p.inbox+".*", p.replies)
	return p, err
}

// atMost applies a limit, of which zero is none.
func atMost[T int | time.Duration](value, limit T) T { return min(value, cmp.Or(limit, value)) }

// Pull passes messages to visit as they come, until the pull is full or expires,
// or visit returns an error.
func (p *Puller) Pull(ctx context.Context, visit func(*nats.Msg, *nats.MsgMetadata) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	body, err := json.Marshal(p.request)
	if err != nil {
		return err
	}
	p.pulls++
	reply := p.inbox + "." + strconv.Itoa(p.pulls)
	if err := p.conn.PublishRequest(p.subject, reply, body); err != nil {
		return err
	}
	silence := time.NewTimer(replyTimeout)
	defer silence.Stop()
	for received := 0; received < p.request.Batch; silence.Reset(replyTimeout) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-silence.C:
			if len(p.replies) == 0 { // Otherwise it was this process that stood still.
				return errors.New("the consumer does not answer")
			}
		case msg := <-p.replies:
			if msg.Reply != "" {
				meta, err := msg.Metadata()
				if err == nil {
					err = visit(msg, meta)
				}
				if err != nil {
					return err
				}
				received++
			} else if msg.Subject == reply { // Any other status is that of an earlier pull.
				return statusError(msg.Header.Get("Status"), msg.Header.Get("Description"))
			}
		}
	}
	return nil
}

// statusError returns nil for the statuses with which a pull ends normally.
func statusError(code, description string) error {
	if code == "408" || description == "Batch Completed" || description == "Message Size Exceeds MaxBytes" || description == "Leadership Change" {
		return nil
	}
	return fmt.Errorf("the consumer refuses a pull: %s %s", code, description)
}

// Close ends the subscription, and with it any pull at the server.
func (p *Puller) Close() { _ = p.subscription.Unsubscribe() }
