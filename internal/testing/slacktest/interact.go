package slacktest

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// ackTimeout is how long Slack waits for an ack, and how long a trigger lasts.
const ackTimeout = 3 * time.Second

// Person is someone in the workspace who presses buttons.
type Person struct {
	// Name is what Slack gives as their user name. It starts as their id in lower case.
	Name string
	// Workspace is their own, and starts as [TeamID]. Organization is the Enterprise Grid
	// organization of the app's workspace, if it has one.
	Workspace, Organization string

	id      string
	server  *Server
	deliver func(ctx context.Context, payload []byte) (ack []byte, err error)
}

// OverHTTP returns a person whose acts reach the app as signed requests to a URL.
func (s *Server) OverHTTP(userID, requestURL string) *Person {
	deliver := func(ctx context.Context, payload []byte) ([]byte, error) {
		body := url.Values{"payload": {string(payload)}}.Encode()
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, requestURL, strings.NewReader(body))
		if err != nil {
			return nil, err
		}
		req.Header = Sign(s.SigningSecret, time.Now(), body)
		resp, err := s.http.Client().Do(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("the app answered %s", resp.Status)
		}
		return io.ReadAll(resp.Body)
	}
	return &Person{Name: strings.ToLower(userID), Workspace: TeamID, id: userID, server: s, deliver: deliver}
}

// OverSocket returns a person whose acts reach the app over one of its Socket Mode
// connections, each in turn. An act waits for there to be one.
func (s *Server) OverSocket(userID string) *Person {
	return &Person{Name: strings.ToLower(userID), Workspace: TeamID, id: userID, server: s}
}

// Sign returns the headers with which Slack would send a form at a time.
func Sign(secret string, at time.Time, body string) http.Header {
	stamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + stamp + ":" + body))
	return http.Header{
		"Content-Type":              {"application/x-www-form-urlencoded"},
		"X-Slack-Request-Timestamp": {stamp},
		"X-Slack-Signature":         {fmt.Sprintf("v0=%x", mac.Sum(nil))},
	}
}

type fields = map[string]string

// interaction is the payload of a click or of a modal's submission.
type interaction struct {
	Type       string     `json:"type"`
	Team       fields     `json:"team"`
	Enterprise fields     `json:"enterprise"`
	User       fields     `json:"user"`
	TriggerID  string     `json:"trigger_id"`
	Channel    fields     `json:"channel,omitzero"`
	Container  fields     `json:"container,omitzero"`
	Message    *stored    `json:"message,omitzero"`
	Actions    []fields   `json:"actions,omitzero"`
	View       *submitted `json:"view,omitzero"`
}

// Press presses a button of the message just as it is given, which may be out of
// date; [Server.Latest] has the current one. It fails unless the app acks in time.
func (p *Person) Press(ctx context.Context, m Message, actionID string) error {
	b, ok := m.Button(actionID)
	if !ok {
		return fmt.Errorf("the message has no %s button", actionID)
	}
	_, err := p.act(ctx, interaction{
		Type:      "block_actions",
		Channel:   fields{"id": m.Channel},
		Container: fields{"type": "message", "channel_id": m.Channel, "message_ts": m.TS},
		Message:   new(m.stored()),
		Actions:   []fields{{"type": "button", "action_id": b.ActionID, "block_id": cmp.Or(b.BlockID, "auto"), "value": b.Value, "action_ts": m.TS}},
	})
	return err
}

func (p *Person) act(ctx context.Context, in interaction) ([]byte, error) {
	s, deliver := p.server, p.deliver
	if deliver == nil {
		if err := s.Wait(ctx, func() bool { return s.Sockets() > 0 }); err != nil {
			return nil, err
		}
		deliver = s.deliverBySocket
	}
	in.Team, in.TriggerID = fields{"id": TeamID}, rand.Text()
	in.User = fields{"id": p.id, "username": p.Name, "team_id": p.Workspace}
	if p.Organization != "" {
		in.Enterprise, in.Team["enterprise_id"] = fields{"id": p.Organization}, p.Organization
	}
	s.change(func() { s.triggers[in.TriggerID] = trigger{user: p.id, issued: time.Now()} })
	payload, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	return deliver(ctx, payload)
}
