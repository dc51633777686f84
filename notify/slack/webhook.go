package slack

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// Webhook returns the channel behind an incoming webhook. Slack does not say which
// message a webhook made, so there are no buttons, threads or edits, every Ref is
// zero, and each follow-up names its card. Any 2xx reply that names no error is a
// success. No error contains the address.
func Webhook(address string) notify.Channel {
	return webhook{outbound.NewEndpoint("slack webhook", address)}
}

type webhook struct{ endpoint outbound.Endpoint }

func (w webhook) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	v := view.Message(n)
	failure := w.post(ctx, compose(v, n, false))
	if failure != nil && failure.Class == notify.BadContent {
		failure = w.post(ctx, minimal(v, n))
	}
	if failure != nil {
		return notify.Ref{}, failure
	}
	return notify.Ref{}, nil
}

// bareMention matches an @ that begins a word, but not that of our own <@U0123ABCD>.
var bareMention = regexp.MustCompile(`(^|[^<[:alnum:]])(@+)`)

// post does not use slack-go's PostWebhook, which drops the error code.
func (w webhook) post(ctx context.Context, m message) *notify.Error {
	// Servers that imitate Slack ping on a bare @channel. A zero-width space stops that.
	m.Text = bareMention.ReplaceAllString(m.Text, "${1}${2}\u200b")
	body, err := json.Marshal(m.payload())
	if err != nil {
		return w.endpoint.Failure(notify.BadContent, err)
	}
	reply, failure := w.endpoint.Post(ctx, nil, body)
	if failure != nil && !failure.Class.Permanent() {
		return failure
	}

	// Slack gives its error code as plain text, and other servers in JSON.
	code, reported := outbound.ReportedError(reply)
	if !reported {
		code = strings.TrimSpace(string(reply))
	}
	class := classOfCode(code)
	knownCode := class != notify.Doubtful
	if knownCode || reported && failure == nil {
		return w.endpoint.Failure(class, codeError{code: code})
	}
	return failure
}
