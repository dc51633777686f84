// Package hooktest is an HTTP server on loopback that records what is posted to it.
package hooktest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Request is a request that the server received.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
}

// Server records requests. Its methods are safe for concurrent use.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// Start runs a server until the test ends. It calls answer for one request at a time.
func Start(t testing.TB, answer func(Request) (status int, body string)) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		request := Request{r.URL.Path, r.Header, body}
		status, reply := answer(request)
		s.requests = append(s.requests, request)
		w.Header().Set("Connection", "close") // An idle connection would stop a test's virtual clock.
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply) // The client may have disconnected.
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Always answers every request alike.
func Always(status int, body string) func(Request) (int, string) {
	return func(Request) (int, string) { return status, body }
}

// Requests returns all that were received, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
