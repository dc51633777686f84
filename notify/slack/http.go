package slack

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rs/zerolog"
	slackgo "github.com/slack-go/slack"
)

// maxBody is many times what a click on our largest message comes to.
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
		body, err := c.verified(w, r)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, "the request is over 1 MiB", http.StatusRequestEntityTooLarge)
			return
		} else if err != nil {
			log.Warn().Err(err).Msg("refused a request that claims to come from Slack")
			http.Error(w, "the request is not signed by Slack, or is too old", http.StatusUnauthorized)
			return
		}
		form, _ := url.ParseQuery(string(body)) // A broken form has no payload, which is refused below.
		if form.Has("ssl_check") {
			return
		}
		err = receiver.receive(r.Context(), []byte(form.Get("payload")), func(ack json.RawMessage) {
			if len(ack) > 0 {
				w.Header().Set("Content-Type", "application/json")
			}
			// With its length given and flushed, the ack is whole while the handler goes on.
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

// verified returns the body of a request that bears Slack's signature.
func (c *Client) verified(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if c.config.SigningSecret == "" {
		return nil, errors.New("slack.signing_secret is not set")
	}
	verifier, err := slackgo.NewSecretsVerifier(r.Header, c.config.SigningSecret)
	if errors.Is(err, slackgo.ErrExpiredTimestamp) {
		return nil, errors.New("its timestamp is over five minutes from this machine's clock")
	} else if err != nil {
		return nil, errors.New("its signature or timestamp is missing or malformed")
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxBody), &verifier))
	if err != nil {
		return nil, err
	}
	if verifier.Ensure() != nil {
		return nil, errors.New("its signature does not match slack.signing_secret")
	}
	return body, nil
}
