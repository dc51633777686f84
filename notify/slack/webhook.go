package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// Webhook returns the channel behind an incoming webhook. Slack does not say which
// message a webhook made, so there are no buttons, threads or edits, every Ref is
// zero, and each follow-up names its card. No error holds the address.
func Webhook(address string) notify.Channel {
	return &webhook{address: address, http: newHTTPClient()}
}

type webhook struct {
	address string
	http    *http.Client
}

func (w *webhook) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	if u, err := url.Parse(w.address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return notify.Ref{}, &notify.Error{Class: notify.BadDestination, Err: errors.New("slack webhook: the address is not an https URL")}
	}
	v := view.Of(n)
	failure := attempt(ctx, "webhook", func(ctx context.Context) error { return w.post(ctx, compose(v, n, false)) })
	if failure != nil && failure.Class == notify.BadContent {
		failure = attempt(ctx, "webhook", func(ctx context.Context) error { return w.post(ctx, minimal(v, n)) })
	}
	if failure != nil {
		return notify.Ref{}, failure
	}
	return notify.Ref{}, nil
}

// post fails with slack-go's errors. It does without slack-go's PostWebhook, which
// drops the error code and takes any 200 for success.
func (w *webhook) post(ctx context.Context, m message) error {
	body, err := json.Marshal(m.payload())
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := w.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	if err != nil {
		return err
	}

	// Slack replies in plain text, and relays that imitate it often as the Web API does.
	code := strings.TrimSpace(string(reply))
	var api slackgo.SlackResponse
	if json.Unmarshal(reply, &api) == nil {
		code = api.Error
	}
	switch {
	case resp.StatusCode == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return &slackgo.RateLimitedError{RetryAfter: time.Duration(max(seconds, 0)) * time.Second}
	case resp.StatusCode/100 == 2 && (code == "ok" || api.Ok || len(reply) == 0):
		return nil
	case resp.StatusCode < 500 && classOfCode(code) != notify.Doubtful:
		return slackgo.SlackErrorResponse{Err: code}
	case resp.StatusCode/100 == 2:
		return errNoResult
	}
	return slackgo.StatusCodeError{Code: resp.StatusCode}
}
