package slacktest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets = 10
	// maxAck is the size from which Slack silently drops an ack.
	maxAck = 20 << 10
)

// sockets is the state of Socket Mode, under the server's lock.
type sockets struct {
	disabled bool
	tickets  map[string]bool
	live     []*socket
	turn     int
	acks     map[string]chan json.RawMessage // by envelope id
}

type socket struct {
	mu   sync.Mutex
	conn *websocket.Conn
}

type envelope struct {
	Type    string          `json:"type,omitzero"`
	Reason  string          `json:"reason,omitzero"`
	ID      string          `json:"envelope_id,omitzero"`
	Payload json.RawMessage `json:"payload,omitzero"`
	Accepts bool            `json:"accepts_response_payload,omitzero"`
}

func (c *socket) send(e envelope) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn.WriteJSON(e)
}

// Sockets counts the Socket Mode connections that can be given a click.
func (s *Server) Sockets() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets.live)
}

// Reconnect asks the app to replace every Socket Mode connection, as Slack does
// every few hours. The old ones get no more clicks.
func (s *Server) Reconnect() {
	for _, c := range s.retireSockets() {
		_ = c.send(envelope{Type: "disconnect", Reason: "refresh_requested"}) // The connection may be closed already.
	}
}

// SetSocketMode turns Socket Mode on or off in the app's settings. While it is off,
// apps.connections.open still succeeds, and each connection is sent away without a hello.
func (s *Server) SetSocketMode(on bool) {
	s.change(func() { s.sockets.disabled = !on })
	if on {
		return
	}
	for _, c := range s.retireSockets() {
		_ = c.send(envelope{Type: "disconnect", Reason: "link_disabled"}) // The connection may be closed already.
	}
}

// DropSockets cuts every Socket Mode connection without warning.
func (s *Server) DropSockets() {
	for _, c := range s.retireSockets() {
		c.conn.Close()
	}
}

func (s *Server) retireSockets() (old []*socket) {
	s.change(func() { old, s.sockets.live = s.sockets.live, nil })
	return old
}

func (s *Server) openSocket() reply {
	ticket := rand.Text()
	s.sockets.tickets[ticket] = true
	return reply{OK: true, URL: "ws" + strings.TrimPrefix(s.http.URL, "http") + "/link/" + ticket}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	ticket, valid, disabled := r.PathValue("ticket"), false, false
	s.change(func() {
		valid, disabled = s.sockets.tickets[ticket], s.sockets.disabled
		delete(s.sockets.tickets, ticket)
	})
	if !valid {
		http.Error(w, "the ticket is unknown or spent", http.StatusUnauthorized)
		return
	}
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	c := &socket{conn: conn}
	if disabled {
		_ = c.send(envelope{Type: "disconnect", Reason: "link_disabled"}) // It is closed either way.
		return
	}
	if s.Sockets() >= maxSockets {
		_ = c.send(envelope{Type: "disconnect", Reason: "too_many_websockets"}) // It is closed either way.
		return
	}
	if c.send(envelope{Type: "hello"}) != nil {
		return
	}
	s.change(func() { s.sockets.live = append(s.sockets.live, c) })
	defer s.change(func() {
		s.sockets.live = slices.DeleteFunc(s.sockets.live, func(other *socket) bool { return other == c })
	})
	done := make(chan struct{})
	defer close(done)
	go s.keepAlive(conn, done)
	s.readAcks(conn)
}

// keepAlive pings as Slack does, and ends the connection with the server.
func (s *Server) keepAlive(conn *websocket.Conn, done <-chan struct{}) {
	defer conn.Close()
	ticker := time.NewTicker(5 * time.Second)
	defer ticker.Stop()
	for conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(ackTimeout)) == nil {
		select {
		case <-ticker.C:
		case <-done:
			return
		case <-s.closed:
			return
		}
	}
}

func (s *Server) readAcks(conn *websocket.Conn) {
	for {
		_, data, err := conn.ReadMessage()
		if err != nil {
			return
		}
		var ack envelope
		if len(data) >= maxAck || json.Unmarshal(data, &ack) != nil {
			continue
		}
		s.change(func() {
			if waiting, ok := s.sockets.acks[ack.ID]; ok {
				waiting <- ack.Payload
				delete(s.sockets.acks, ack.ID)
			}
		})
	}
}

func (s *Server) deliverBySocket(ctx context.Context, payload []byte) ([]byte, error) {
	id, acked := rand.Text(), make(chan json.RawMessage, 1)
	var c *socket
	s.change(func() {
		if live := s.sockets.live; len(live) > 0 {
			s.sockets.turn++
			c, s.sockets.acks[id] = live[s.sockets.turn%len(live)], acked
		}
	})
	if c == nil {
		return nil, errors.New("the app has no Socket Mode connection")
	}
	if err := c.send(envelope{Type: "interactive", ID: id, Payload: payload, Accepts: true}); err != nil {
		return nil, err
	}
	select {
	case ack := <-acked:
		return ack, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("no ack: %w", ctx.Err())
	}
}
