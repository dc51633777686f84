package slacktest

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

// Call is a request to the Web API or to a webhook.
type Call struct {
	// Method is a name such as chat.postMessage, or MethodWebhook.
	Method string
	Args   url.Values
}

// Hook decides whether a call fails: it returns nil to leave the call alone. It
// runs outside the server's lock, and for several calls at once.
type Hook func(Call) *Fault

func (h Hook) run(c Call) *Fault {
	if h == nil {
		return nil
	}
	return h(c)
}

// Before sets the hook that runs before a call is taken, so that a call which it
// fails has no effect. A nil hook removes it.
func (s *Server) Before(h Hook) { s.change(func() { s.before = h }) }

// After sets the hook that runs once a call has had its effect, so that a fault
// hides a success from the caller. A nil hook removes it.
func (s *Server) After(h Hook) { s.change(func() { s.after = h }) }

// Always is a hook that fails every call.
func Always(f *Fault) Hook { return func(Call) *Fault { return f } }

// Times is a hook that fails the next n calls of a method.
func Times(n int, method string, f *Fault) Hook {
	var seen atomic.Int64
	return func(c Call) *Fault {
		if c.Method == method && seen.Add(1) <= int64(n) {
			return f
		}
		return nil
	}
}

// Fault is a response in place of Slack's usual one.
type Fault struct {
	// Status defaults to 200.
	Status int
	Body   string
	// RetryAfter is the header of that name, if it is not empty.
	RetryAfter string

	reset, hang bool
}

// Code is an error of the Web API, which comes with status 200.
func Code(code string) *Fault {
	return &Fault{Body: `{"ok":false,"error":` + strconv.Quote(code) + `}`}
}

// Status is an HTTP failure, as from a webhook or a load balancer.
func Status(status int, body string) *Fault { return &Fault{Status: status, Body: body} }

// RateLimited is a 429 that asks for a wait of whole seconds.
func RateLimited(wait time.Duration) *Fault {
	f := Code("ratelimited")
	f.Status, f.RetryAfter = http.StatusTooManyRequests, strconv.Itoa(int(wait/time.Second))
	return f
}

// Unreadable is a 200 whose body breaks off.
func Unreadable() *Fault { return &Fault{Body: `{"ok":true,"chan`} }

// Empty is a 200 that tells of neither success nor failure.
func Empty() *Fault { return &Fault{Body: `{}`} }

// Reset closes the connection without a response.
func Reset() *Fault { return &Fault{reset: true} }

// Hang says nothing until the caller gives up.
func Hang() *Fault { return &Fault{reset: true, hang: true} }

func (f *Fault) write(s *Server, w http.ResponseWriter, r *http.Request) {
	if f.hang {
		select {
		case <-r.Context().Done():
		case <-s.closed:
		}
	}
	if f.reset {
		panic(http.ErrAbortHandler) // The way to have net/http drop a connection quietly.
	}
	if f.RetryAfter != "" {
		w.Header().Set("Retry-After", f.RetryAfter)
	}
	if len(f.Body) > 0 && f.Body[0] == '{' {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	_, _ = io.WriteString(w, f.Body) // The caller may have disconnected.
}
