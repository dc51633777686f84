// Package outbound makes the HTTP requests of channels, and classifies their
// failures. No error contains the URL, which may be a secret.
package outbound

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// MaxIdle is how many requests can be in flight without opening a new connection.
	MaxIdle = 64
	// maxReply is how much of a reply's body is read.
	maxReply = 4 << 10
	// maxRetryAfter keeps a mistaken header from stopping delivery for days.
	maxRetryAfter = time.Hour
)

// NewClient returns a client with timeouts. It follows no redirect, which would
// carry a credential to another host.
func NewClient() *http.Client {
	return &http.Client{
		Timeout:       15 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 5 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
			MaxIdleConnsPerHost: MaxIdle,
			IdleConnTimeout:     45 * time.Second,
			WriteBufferSize:     32 << 10, // A whole message goes out in one write.
		},
	}
}

// ValidURL reports whether a text is an absolute HTTP or HTTPS URL.
func ValidURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// Trace returns a context for one request, and a function that reports whether the
// request got a connection. If it did not, nothing can have been sent.
func Trace(ctx context.Context) (traced context.Context, connected func() bool) {
	var got atomic.Bool
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { got.Store(true) }}), got.Load
}

// Endpoint is a URL that takes JSON.
type Endpoint struct {
	name, url string
	client    *http.Client
}

// NewEndpoint returns an endpoint whose errors begin with name.
func NewEndpoint(name, url string) Endpoint { return Endpoint{name, url, NewClient()} }

// Post makes one request, and returns the beginning of the reply's body. Any status
// but 2xx is a failure. The content type is application/json unless header sets it.
func (e Endpoint) Post(ctx context.Context, header http.Header, body []byte) (reply []byte, failure *notify.Error) {
	ctx, connected := Trace(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil || !ValidURL(e.url) {
		return nil, e.Failure(notify.BadDestination, errors.New("the address is not an https URL"))
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "handoff")
	maps.Copy(request.Header, header)

	response, err := e.client.Do(request)
	if err != nil {
		cause := errors.Unwrap(err) // The wrapper is a url.Error, which quotes the URL.
		if connected() {
			return nil, e.Failure(notify.Doubtful, cause)
		}
		return nil, e.Failure(notify.Unavailable, cause)
	}
	defer response.Body.Close()
	reply, _ = io.ReadAll(io.LimitReader(response.Body, maxReply)) // The status counts even if the body breaks off.
	if response.StatusCode/100 == 2 {
		return reply, nil
	}
	failure = e.Failure(ClassOfStatus(response.StatusCode), fmt.Errorf("HTTP %d", response.StatusCode))
	failure.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	return reply, failure
}

// Failure returns an error that names the endpoint.
func (e Endpoint) Failure(class notify.Class, cause error) *notify.Error {
	return &notify.Error{Class: class, Err: fmt.Errorf("%s: %w", e.name, cause)}
}

// retryAfter reads a number of seconds or a date. Anything else is zero.
func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// ClassOfStatus classifies an HTTP status other than 2xx.
func ClassOfStatus(status int) notify.Class {
	switch status {
	case http.StatusTooManyRequests, http.StatusRequestTimeout:
		return notify.Unavailable
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return notify.BadContent
	case http.StatusUnauthorized, http.StatusProxyAuthRequired:
		return notify.BadCredentials
	}
	if status >= 300 && status < 500 {
		return notify.BadDestination
	}
	return notify.Doubtful
}

// ReportedError reads a chat server's JSON reply, which can report an error under
// status 200. The text is the server's own, and may be empty or hold anything.
func ReportedError(reply []byte) (text string, failed bool) {
	var fields struct {
		OK, Success json.RawMessage
		Error       string
	}
	_ = json.Unmarshal(reply, &fields) // A reply of another shape reports nothing.
	return fields.Error, fields.Error != "" || string(fields.OK) == "false" || string(fields.Success) == "false"
}
