// Package claudehook answers Claude Code's hooks: it asks a person about a tool
// call, and reports how an approved call ended.
//
// Claude Code makes the call when a hook fails or times out, so every failure
// here, and silence, is printed as a denial.
package claudehook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/redact"
)

const (
	// maxInput bounds a hook's JSON, which after a call holds the tool's whole output.
	maxInput = 64 << 20
	// inputTimeout bounds the wait for that JSON, which Claude Code writes at once.
	inputTimeout = 5 * time.Second
	// requestTimeout bounds the retries of one request to the service.
	requestTimeout = 20 * time.Second
	// cleanupTimeout is the time left to withdraw a card after the wait has ended.
	cleanupTimeout = 2 * time.Second
)

// Hook is what answering a hook needs.
type Hook struct {
	Client *client.Client
	// Redactor is the one that Client masks with.
	Redactor *redact.Redactor
}

// Run reads one hook's JSON from in, and writes any decision to out. It ends soon
// after ctx does or maxWait has passed. It calls setUp itself, so that a failure
// there is a denial too, and closes the hook's client.
func Run(ctx context.Context, in io.Reader, out, log io.Writer, maxWait time.Duration, setUp func() (Hook, error)) {
	reading, cancel := context.WithTimeoutCause(ctx, inputTimeout, errors.New("no hook's JSON came on standard input"))
	defer cancel()
	e, err := guard(reading, func() (event, error) { return readEvent(in) })

	var d decision
	if err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, maxWait, fmt.Errorf("nobody answered within %s", maxWait))
		defer cancel()
		d, err = guard(ctx, func() (decision, error) {
			h, err := setUp()
			if err != nil {
				return decision{}, err
			}
			defer h.Client.Close()
			if e.isAfterCall() {
				return h.report(ctx, e)
			}
			return h.decide(ctx, e, maxWait, log)
		})
	}
	if err != nil {
		cause, _ := redact.Default().Text(err.Error())
		defer func() { _, _ = fmt.Fprintln(log, "handoff:", cause) }() // after the denial, which matters more
		d = decision{reason: "This call was not approved: " + strings.TrimSuffix(cause, ".") + ". Do not try another way to do the same. Tell the user."}
	}
	if !e.isAfterCall() || d.context != "" {
		_ = json.NewEncoder(out).Encode(d.output(e.Name)) // If this fails, nobody is reading.
	}
}

// guard runs work, and turns a panic into an error. If work has not returned soon
// after ctx ends, as when a file blocks, it is left behind.
func guard[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var (
		value, none T
		done        = make(chan error, 1)
	)
	go func() {
		err := errors.New("the hook failed")
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("the hook panicked: %v", r)
			}
			done <- err
		}()
		value, err = work()
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return value, err
	case <-time.After(cleanupTimeout + time.Second):
		return none, context.Cause(ctx)
	}
}
