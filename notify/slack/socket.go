package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/notify"
)

// This file does not use slack-go's Socket Mode client, which gives up for good on
// a 404 and does not tell why Slack closed a connection.

const (
	// socketCount is two so that one connection is open while the other is replaced.
	// Slack does not promise to repeat a click that finds none.
	socketCount = 2
	openMethod  = "apps.connections.open"

	// socketTimeout limits the handshake, the wait for hello, and each write.
	socketTimeout = 15 * time.Second
	// pingTimeout is how long Slack may be silent before a connection counts as dead.
	pingTimeout = 30 * time.Second
	// The delay before a reconnect doubles until a connection has lasted for stableAfter.
	minReconnectDelay, maxReconnectDelay = 100 * time.Millisecond, 15 * time.Second
	stableAfter                          = 10 * time.Second
)

// RunSocket takes clicks over Socket Mode, reconnecting as often as it must. It
// returns nil once ctx has ended and the acts under way are stored, and an error if
// Slack refuses the app token, which a retry would not fix.
func (c *Client) RunSocket(ctx context.Context, desk Desk, log zerolog.Logger) error {
	if c.config.AppToken == "" {
		return &notify.Error{Class: notify.BadCredentials, Err: errors.New("slack: Socket Mode needs slack.app_token")}
	}
	r := receiver{client: c, desk: desk, log: log}
	group, running := errgroup.WithContext(ctx)
	for range socketCount {
		group.Go(func() error { return r.stayConnected(running) })
	}
	return group.Wait()
}

// SocketConnected reports whether [Client.RunSocket] has a connection on which
// Slack has said hello, so that clicks can arrive.
func (c *Client) SocketConnected() bool { return c.sockets.Load() > 0 }

// stayConnected keeps one connection open until ctx ends or the token is refused.
func (r receiver) stayConnected(ctx context.Context) error {
	for delay := minReconnectDelay; ; delay = min(2*delay, maxReconnectDelay) {
		s, failure := r.client.connect(ctx)
		if failure == nil {
			opened := time.Now()
			failure = r.listen(ctx, s)
			if time.Since(opened) > stableAfter {
				delay = minReconnectDelay
			}
		}
		wait := delay
		switch {
		case ctx.Err() != nil:
			return nil
		case failure == nil:
		case failure.Class == notify.BadCredentials:
			return failure
		default:
			wait = max(wait, failure.RetryAfter)
			r.log.Warn().Err(failure).Dur("retry_in", wait).Msg("cannot connect to Slack over Socket Mode")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// socket is a Socket Mode connection on which Slack has said hello.
type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
}

// connect opens a connection and waits for Slack's hello. The caller must close it.
func (c *Client) connect(ctx context.Context) (*socket, *notify.Error) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	_, address, err := c.api.StartSocketModeContext(ctx)
	if err == nil && address == "" {
		err = errNoResult
	}
	if err != nil {
		return nil, classify(openMethod, err)
	}
	// An ack must fit one frame, or Slack drops it.
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, WriteBufferSize: 32 << 10}
	conn, _, err := dialer.DialContext(ctx, address, http.Header{"Origin": {"https://api.slack.com"}})
	if err != nil {
		return nil, classify("Socket Mode", err)
	}
	conn.SetReadLimit(maxBody)
	conn.SetPingHandler(func(data string) error {
		// A failure of either call shows in the next read.
		_ = conn.SetReadDeadline(time.Now().Add(pingTimeout))
		_ = conn.WriteControl(websocket.PongMessage, []byte(data), time.Now().Add(socketTimeout))
		return nil
	})

	s := &socket{conn: conn}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	first, err := s.read()
	switch {
	case err != nil:
		err = fmt.Errorf("no hello from Slack: %w", err)
	case first.Type != socketmode.RequestTypeHello:
		err = codeError{code: first.Reason}
	default:
		return s, nil
	}
	conn.Close()
	return nil, classify("Socket Mode", err)
}

// read returns the next frame. One that cannot be decoded is returned empty.
func (s *socket) read() (frame socketmode.Request, err error) {
	if err := s.conn.SetReadDeadline(time.Now().Add(pingTimeout)); err != nil {
		return frame, err
	}
	_, data, err := s.conn.ReadMessage()
	if err == nil {
		_ = json.Unmarshal(data, &frame)
	}
	return frame, err
}

func (s *socket) ack(envelopeID string, payload json.RawMessage) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.conn.SetWriteDeadline(time.Now().Add(socketTimeout)); err != nil {
		return err
	}
	return s.conn.WriteJSON(struct {
		EnvelopeID string          `json:"envelope_id"`
		Payload    json.RawMessage `json:"payload,omitempty"`
	}{envelopeID, payload})
}

// listen handles a connection's clicks until it ends, and closes it. It returns nil
// if Slack only asked for a new connection, as it does every few hours.
func (r receiver) listen(ctx context.Context, s *socket) *notify.Error {
	defer s.conn.Close()
	defer context.AfterFunc(ctx, func() { s.conn.Close() })()
	var clicks errgroup.Group
	clicks.SetLimit(outbound.MaxIdle)
	defer func() { _ = clicks.Wait() }() // The handlers return no error.

	r.log.Info().Msg("connected to Slack over Socket Mode")
	r.client.sockets.Add(1)
	defer r.client.sockets.Add(-1)
	for {
		frame, err := s.read()
		switch {
		case err != nil:
			return classify("Socket Mode", err)
		case frame.Reason == "warning" || frame.Reason == "refresh_requested":
			return nil
		case frame.Type == socketmode.RequestTypeDisconnect:
			return classify("Socket Mode", codeError{code: frame.Reason})
		case frame.EnvelopeID != "":
			clicks.Go(func() error {
				r.envelope(ctx, s, frame)
				return nil
			})
		}
	}
}

// envelope acks whatever Slack sent, once it has carried out any act in it.
func (r receiver) envelope(ctx context.Context, s *socket, frame socketmode.Request) {
	ack := func(body json.RawMessage) {
		if err := s.ack(frame.EnvelopeID, body); err != nil && ctx.Err() == nil {
			r.log.Warn().Err(err).Msg("could not ack a Slack interaction")
		}
	}
	if frame.Type != socketmode.RequestTypeInteractive {
		ack(nil)
	} else if err := r.receive(ctx, frame.Payload, ack); err != nil {
		r.log.Warn().Err(err).Msg("ignored a Slack interaction")
		ack(nil)
	}
}
