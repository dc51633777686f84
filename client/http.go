package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/retry"
)

const (
	// httpPollTime is the length of one long poll, short enough for common proxies.
	httpPollTime = 25 * time.Second
	// replyTimeout is how long a reply may take, beyond the wait of a long poll.
	replyTimeout = 10 * time.Second
	maxReplySize = 8 * card.MaxEventSize
)

type httpTransport struct {
	client   *http.Client
	handoffs string
	token    string
	pollTime time.Duration
}

func newHTTPTransport(cfg Config) (*httpTransport, error) {
	base, err := url.Parse(cfg.Server)
	if err != nil || base.Host == "" {
		// The parser's error would quote the URL, password and all.
		return nil, errors.New("the server's URL is malformed; write it like http://127.0.0.1:8080")
	}
	base.RawQuery, base.Fragment = "", ""
	h := &httpTransport{
		client:   cmp.Or(cfg.HTTPClient, http.DefaultClient),
		handoffs: base.JoinPath("v1", "handoffs").String(),
		token:    strings.TrimSpace(cfg.Token),
		pollTime: httpPollTime,
	}
	if h.client.Timeout > 0 {
		h.pollTime = min(h.pollTime, h.client.Timeout/2)
	}
	return h, nil
}

func (h *httpTransport) send(ctx context.Context, e envelope) (*card.Verdict, error) {
	r, err := h.do(ctx, http.MethodPost, h.handoffs, event.ApplicationCloudEventsJSON, e.body)
	if err != nil {
		return nil, err
	}
	var v card.Verdict
	if json.Unmarshal(r.body, &v) != nil || v.Outcome == "" {
		return nil, r.failure()
	}
	return &v, nil
}

func (h *httpTransport) poll(ctx context.Context, t Ticket) (*card.Answer, error) {
	address, err := h.address(t)
	if err != nil {
		return nil, err
	}
	revision := t.Verdict.Revision
	query := url.Values{"wait": {h.pollTime.String()}}
	if revision > 0 {
		query.Set("revision", strconv.Itoa(revision))
	}
	r, err := h.do(ctx, http.MethodGet, address+"?"+query.Encode(), "", nil)
	if err != nil {
		return nil, err
	}
	got, err := r.handoff()
	if err != nil {
		return nil, err
	}
	revision = cmp.Or(revision, got.Revision)
	switch answered := got.Answer != nil && got.Answer.Revision == revision; {
	case answered && got.Erased && got.Answer.Approvers != "":
		return nil, fmt.Errorf("%w: it was erased, and with it what was approved", ErrClosed)
	case answered:
		return got.Answer, nil
	case got.State.Closed() || got.Revision > revision:
		return nil, closed(got.State, got.Errors)
	}
	return nil, nil
}

func (h *httpTransport) withdraw(ctx context.Context, t Ticket) error {
	_, err := h.act(ctx, t, "withdraw", actBody{})
	return err
}

func (h *httpTransport) consume(ctx context.Context, t Ticket, key string) (card.Answer, error) {
	got, err := h.act(ctx, t, "consume", actBody{Key: key})
	if err != nil {
		return card.Answer{}, err
	}
	if got.Answer == nil || got.ConsumedAt.IsZero() {
		return card.Answer{}, errors.New("the reply does not show the answer as consumed; check the server's URL")
	}
	return *got.Answer, nil
}

func (h *httpTransport) report(ctx context.Context, t Ticket, result card.Result, summary string) error {
	_, err := h.act(ctx, t, "report", actBody{Result: result, Summary: summary})
	return err
}

type actBody struct {
	Revision int         `json:"revision,omitzero"`
	Key      string      `json:"key,omitzero"`
	Result   card.Result `json:"result,omitzero"`
	Summary  string      `json:"summary,omitzero"`
}

// act posts an act on the ticket's revision, and returns the card.
func (h *httpTransport) act(ctx context.Context, t Ticket, verb string, body actBody) (card.Handoff, error) {
	address, err := h.address(t)
	if err != nil {
		return card.Handoff{}, err
	}
	body.Revision = t.Verdict.Revision
	encoded, err := json.Marshal(body)
	if err != nil {
		return card.Handoff{}, err
	}
	r, err := h.do(ctx, http.MethodPost, address+"/"+verb, event.ApplicationJSON, encoded)
	if err != nil {
		return card.Handoff{}, err
	}
	return r.handoff()
}

func (h *httpTransport) close() {}

func (h *httpTransport) address(t Ticket) (string, error) {
	if t.Verdict == nil || t.Verdict.ID == "" {
		return "", errors.New("the ticket has no card id; one that was issued over NATS with no verdict works only over NATS")
	}
	if t.Verdict.Outcome == card.OutcomeDuplicate && t.Verdict.Revision == 0 {
		// The event made no revision, so the latest revision's answer is not its own.
		return "", closed(card.StateOpen, nil)
	}
	return h.handoffs + "/" + url.PathEscape(t.Verdict.ID), nil
}

// do makes one request. A reply whose status calls for a retry becomes an error.
func (h *httpTransport) do(ctx context.Context, method, address, contentType string, body []byte) (httpReply, error) {
	timeout := replyTimeout
	if method == http.MethodGet {
		timeout += h.pollTime
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return httpReply{}, err
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	if h.token != "" {
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
	resp, err := h.client.Do(req)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return httpReply{}, err
	}
	if err != nil {
		return httpReply{}, retry.TemporaryError{Err: err}
	}
	defer resp.Body.Close()
	r := httpReply{status: resp.StatusCode}
	if r.body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplySize)); err != nil {
		return httpReply{}, retry.TemporaryError{Err: err}
	}
	if r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout {
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return httpReply{}, retry.TemporaryError{Err: r.failure(), After: time.Duration(seconds) * time.Second}
	}
	return r, nil
}

type httpReply struct {
	status int
	body   []byte
}

func (r httpReply) handoff() (card.Handoff, error) {
	var h card.Handoff
	if r.status != http.StatusOK || json.Unmarshal(r.body, &h) != nil || h.State == "" {
		return h, r.failure()
	}
	return h, nil
}

func (r httpReply) failure() error {
	var reply struct {
		Errors []card.Problem `json:"errors"`
	}
	if json.Unmarshal(r.body, &reply) != nil || len(reply.Errors) == 0 {
		return fmt.Errorf("HTTP %d with a reply that is not the handoff service's; check the server's URL", r.status)
	}
	return fmt.Errorf("HTTP %d: %w", r.status, problemError(reply.Errors))
}
