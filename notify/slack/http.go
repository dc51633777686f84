package slack

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rs/zerolog"
	slackgo "github.com/slack-go/slack"
)

// maxBody is many times the size of a click on our largest message.
const maxBody = 1 << 20

// Interactions returns the handler for the app's request URL. It takes only what
// Slack signed within the last five minutes, so with no signing secret it takes
// nothing. It stores an act and then acks it, within Slack's three seconds.
func (c *Client) Interactions(desk Desk, log zerolog.Logger) http.Handler {
	receiver := receiver{client: c, desk: desk, log: log}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "Slack interactions are POSTed", http.StatusMethodNotAllowed)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, "the request is over 1 MiB", http.StatusRequestEntityTooLarge)
			return
		}
		form, _ := url.ParseQuery(string(body)) // A broken form has no payload, which is refused below.
		if form.Has("ssl_check") {
			return // Slack tests the certificate with an unsigned request, which does nothing.
		}
		if err := cmp.Or(err, c.verify(r.Header, body)); err != nil {
			log.Warn().Err(err).Msg("refused a request that claims to come from Slack")
			http.Error(w, "the request is not signed by Slack, or is too old", http.StatusUnauthorized)
			return
		}
		err = receiver.receive(r.Context(), []byte(form.Get("payload")), func(ack json.RawMessage) {
			if len(ack) > 0 {
				w.Header().Set("Content-Type", "application/json")
			}
			// With a length and a flush, Slack has the whole ack before the handler returns.
			w.Header().Set("Content-Length", strconv.Itoa(len(ack)))
			if _, err := w.Write(ack); err == nil {
				_ = http.NewResponseController(w).Flush() // At worst it leaves when the handler returns.
			}
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
}

// verify checks that Slack signed a request within the last five minutes.
func (c *Client) verify(header http.Header, body []byte) error {
	if c.config.SigningSecret == "" {
		return errors.New("slack.signing_secret is not set")
	}
	verifier, err := slackgo.NewSecretsVerifier(header, c.config.SigningSecret)
	if errors.Is(err, slackgo.ErrExpiredTimestamp) {
		return errors.New("its timestamp is over five minutes from this machine's clock")
	} else if err != nil {
		return errors.New("its signature or timestamp is missing or malformed")
	}
	if _, err := verifier.Write(body); err != nil || verifier.Ensure() != nil {
		return errors.New("its signature does not match slack.signing_secret")
	}
	return nil
}
