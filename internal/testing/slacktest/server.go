// Package slacktest is a strict stand-in for Slack on loopback. It enforces the
// limits that Slack documents or has been seen to apply, records what it takes,
// fails on request, and presses buttons over signed HTTP and Socket Mode.
//
// It shares no code with the Slack channel or its library, so that a mistake there
// is not repeated here, and it does not import package testing.
package slacktest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The identity of the bot whose token the server takes.
const (
	TeamID = "T0TEAM"
	BotID  = "B0BOT"
	UserID = "U0BOT"
)

// MethodWebhook is the [Call.Method] of a post to an incoming webhook.
const MethodWebhook = "webhook"

// Server is one workspace. Every channel exists and has the bot in it, until
// [Server.SetChannel] says otherwise. Its methods are safe for concurrent use.
type Server struct {
	// Token, AppToken and SigningSecret are the only credentials that it takes.
	Token, AppToken, SigningSecret string

	http    *httptest.Server
	hookKey string
	closed  chan struct{}
	closing sync.Once

	mu            sync.Mutex
	changed       chan struct{} // made by whoever waits, and closed when anything is recorded
	before, after Hook
	scopes        []string
	bareHistory   bool
	channels      map[string]ChannelState
	shared        []string                 // channels
	organizations map[string]string        // by user
	limiters      map[string]*rate.Limiter // nil unless rates are enforced
	calls         map[string]int
	clock         time.Time
	now           func() time.Time

	posts, updates, ephemerals []Message
	current                    map[string]Message // by timestamp, as last edited
	modals                     []Modal
	rejected                   []Rejection
	triggers                   map[string]trigger
	sockets                    sockets
}

// New starts a server. The caller must close it.
func New() *Server {
	s := &Server{
		Token:         "xoxb-" + rand.Text(),
		AppToken:      "xapp-" + rand.Text(),
		SigningSecret: rand.Text(),
		now:           time.Now,
		hookKey:       rand.Text(),
		closed:        make(chan struct{}),
		scopes:        []string{"chat:write", "channels:history", "groups:history", "channels:read", "groups:read", "users:read", "im:write", "im:history", "im:read"},
		channels:      map[string]ChannelState{},
		organizations: map[string]string{},
		calls:         map[string]int{},
		current:       map[string]Message{},
		triggers:      map[string]trigger{},
		sockets:       sockets{tickets: map[string]bool{}, acks: map[string]chan json.RawMessage{}},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("POST /services/{channel}/{key}", s.serveWebhook)
	mux.HandleFunc("GET /link/{ticket}", s.serveSocket)
	s.http = httptest.NewServer(mux)
	return s
}

// Close stops the server and ends every connection.
func (s *Server) Close() {
	s.closing.Do(func() {
		close(s.closed)
		s.DropSockets()
		s.http.CloseClientConnections()
		s.http.Close()
	})
}

// APIURL is the address of the Web API, with its trailing slash.
func (s *Server) APIURL() string { return s.http.URL + "/api/" }

// WebhookURL is the address of an incoming webhook that posts to a channel.
func (s *Server) WebhookURL(channel string) string {
	return s.http.URL + "/services/" + channel + "/" + s.hookKey
}

// ChannelState is what stands in the way of posting to a channel. It is spelled as
// the error that Slack then gives.
type ChannelState string

// The states of a channel.
const (
	Joined    ChannelState = ""
	NotJoined ChannelState = "not_in_channel"
	Archived  ChannelState = "is_archived"
	Missing   ChannelState = "channel_not_found"
)

// SetChannel changes a channel's state.
func (s *Server) SetChannel(id string, state ChannelState) {
	s.change(func() { s.channels[id] = state })
}

// UseClock makes the server fit for a client in virtual time: it dates messages and
// counts rates by that clock, and closes each connection after its reply.
func (s *Server) UseClock(now func() time.Time) {
	s.http.Config.SetKeepAlivesEnabled(false)
	s.change(func() { s.now = now })
}

// SetOrganization makes a user a member of an Enterprise Grid organization.
func (s *Server) SetOrganization(user, organization string) {
	s.change(func() { s.organizations[user] = organization })
}

// Share connects a channel with another organization.
func (s *Server) Share(id string) { s.change(func() { s.shared = append(s.shared, id) }) }

// SetScopes replaces the token's scopes, which at first are all that handoff uses.
func (s *Server) SetScopes(scopes ...string) { s.change(func() { s.scopes = scopes }) }

// OmitBlocksFromHistory spares a client that searches thousands of messages their decoding.
func (s *Server) OmitBlocksFromHistory() { s.change(func() { s.bareHistory = true }) }

// EnforceRates makes the server answer 429 beyond Slack's rates: a post a second in
// each channel with bursts of three, and 50 calls a minute of each other method.
func (s *Server) EnforceRates() { s.change(func() { s.limiters = map[string]*rate.Limiter{} }) }

// Delete removes a message, as a person might.
func (s *Server) Delete(m Message) { s.change(func() { delete(s.current, m.TS) }) }

// Posts returns every message as it was first posted, oldest first, thread replies
// and posts to webhooks included. Like its siblings it copies nothing, so the
// result must not be modified.
func (s *Server) Posts() []Message { return recorded(s, &s.posts) }

// Updates returns what each chat.update made of its message, oldest first.
func (s *Server) Updates() []Message { return recorded(s, &s.updates) }

// Ephemerals returns the messages that only one person saw.
func (s *Server) Ephemerals() []Message { return recorded(s, &s.ephemerals) }

// Modals returns the modals that were opened.
func (s *Server) Modals() []Modal { return recorded(s, &s.modals) }

// Rejected returns the calls that broke a limit or a rate. Faults are not among them.
func (s *Server) Rejected() []Rejection { return recorded(s, &s.rejected) }

func recorded[T any](s *Server, list *[]T) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(*list)
}

// Showing returns the messages outside threads that now show a text.
func (s *Server) Showing(text string) []Message {
	var found []Message
	for _, post := range s.Posts() {
		if m := s.Latest(post); m.TS != "" && m.ThreadTS == "" && strings.Contains(m.Text+"\n"+m.Words, text) {
			found = append(found, m)
		}
	}
	return found
}

// Latest returns a message as it now reads, or the zero Message if it was deleted.
func (s *Server) Latest(m Message) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current[m.TS]
}

// Calls counts the calls of a method, failed ones included.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Wait returns once a condition on the server holds, trying it after every change.
func (s *Server) Wait(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		if holds() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting on Slack, with %d posts, %d updates and the rejections %v: %w",
				len(s.Posts()), len(s.Updates()), s.Rejected(), ctx.Err())
		}
	}
}

// change runs f under the lock and wakes those who wait.
func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	args, err := readArgs(r)
	if err != nil {
		Code("request_timeout").write(s, w, r)
		return
	}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		args.Set("token", token)
	}
	s.serve(w, r, Call{Method: r.PathValue("method"), Args: args}, func(c Call) *Fault {
		w.Header().Set("X-Oauth-Scopes", strings.Join(s.scopes, ","))
		body, _ := json.Marshal(s.answer(c)) // A reply holds nothing that can fail to marshal.
		return &Fault{Body: string(body)}
	})
}

func (s *Server) serveWebhook(w http.ResponseWriter, r *http.Request) {
	args, err := readArgs(r)
	switch {
	case r.PathValue("key") != s.hookKey:
		Status(http.StatusNotFound, "no_service").write(s, w, r)
	case err != nil:
		Status(http.StatusBadRequest, "invalid_payload").write(s, w, r)
	default:
		args.Set("channel", r.PathValue("channel"))
		s.serve(w, r, Call{Method: MethodWebhook, Args: args}, s.answerWebhook)
	}
}

// serve takes a call between the hooks. take runs under the lock.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, c Call, take func(Call) *Fault) {
	var before, after Hook
	s.change(func() {
		s.calls[c.Method]++
		before = s.before
	})
	response := before.run(c)
	if response == nil {
		s.change(func() {
			if response = s.throttle(c); response == nil {
				response, after = take(c), s.after
			}
		})
	}
	if fault := after.run(c); fault != nil {
		response = fault
	}
	response.write(s, w, r)
}

func (s *Server) throttle(c Call) *Fault {
	if s.limiters == nil {
		return nil
	}
	key, limit, burst := c.Method, rate.Every(time.Minute/50), 50
	if c.Method == "chat.postMessage" || c.Method == MethodWebhook {
		key, limit, burst = "post "+c.Args.Get("channel"), 1, 3
	}
	if s.limiters[key] == nil {
		s.limiters[key] = rate.NewLimiter(limit, burst)
	}
	if s.limiters[key].AllowN(s.now(), 1) {
		return nil
	}
	s.rejected = append(s.rejected, Rejection{Method: c.Method, Code: "ratelimited"})
	return RateLimited(2 * time.Second)
}

// readArgs reads a query with a form or a JSON object, whose values other than
// strings it keeps as JSON, which is how a form holds them.
func readArgs(r *http.Request) (url.Values, error) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		err := r.ParseForm()
		return r.Form, err
	}
	args := r.URL.Query()
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		return args, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	for key, raw := range fields {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		args.Set(key, text)
	}
	return args, nil
}
