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

// Modal is a view that was opened for a person.
type Modal struct {
	User  string
	Title string
	Content

	view   node
	inputs []node
}

type trigger struct {
	user   string
	issued time.Time
	used   bool
}

func (s *Server) openModal(c Call) reply {
	id, raw := c.Args.Get("trigger_id"), c.Args.Get("view")
	t, known := s.triggers[id]
	switch {
	case !known:
		return reply{Error: "invalid_trigger_id"}
	case t.used:
		return reply{Error: "exchanged_trigger_id"}
	case time.Since(t.issued) > ackTimeout:
		return reply{Error: "expired_trigger_id"}
	case len(raw) > 250_000:
		return s.reject(c, &violation{"view_too_large", "the view is over 250 kB"})
	}
	var view node
	if err := json.Unmarshal([]byte(raw), &view); err != nil {
		return s.reject(c, &violation{"invalid_arguments", err.Error()})
	}
	in := inspector{}
	in.need(view.Type == "modal", "the view is not a modal")
	in.plainText("modal title", view.Title, 24)
	for _, button := range []*node{view.Submit, view.Close} {
		if button != nil {
			in.plainText("modal button", button, 24)
		}
	}
	in.length("private_metadata", view.PrivateMetadata, 0, 3000)
	in.length("callback_id", view.CallbackID, 0, 255)
	in.blocks(view.Blocks, 100)
	in.need(len(in.inputs) == 0 || view.Submit != nil, "a modal with inputs needs a submit button")
	if in.broken != nil {
		return s.reject(c, &violation{"invalid_arguments", in.broken.detail})
	}
	t.used = true
	s.triggers[id] = t
	s.modals = append(s.modals, Modal{User: t.user, Title: view.Title.Text.literal, Content: in.Content, view: view, inputs: in.inputs})
	return reply{OK: true}
}

// Person is someone in the workspace who presses buttons.
type Person struct {
	// Name is what Slack gives as their user name. It starts as their id in lower case.
	Name string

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
	return &Person{Name: strings.ToLower(userID), id: userID, server: s, deliver: deliver}
}

// OverSocket returns a person whose acts reach the app over one of its Socket Mode
// connections, each in turn. An act waits for there to be one.
func (s *Server) OverSocket(userID string) *Person {
	return &Person{Name: strings.ToLower(userID), id: userID, server: s}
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
	Type      string     `json:"type"`
	Team      fields     `json:"team"`
	User      fields     `json:"user"`
	TriggerID string     `json:"trigger_id"`
	Channel   fields     `json:"channel,omitzero"`
	Container fields     `json:"container,omitzero"`
	Message   *stored    `json:"message,omitzero"`
	Actions   []fields   `json:"actions,omitzero"`
	View      *submitted `json:"view,omitzero"`
}

type submitted struct {
	Type            string `json:"type"`
	CallbackID      string `json:"callback_id"`
	PrivateMetadata string `json:"private_metadata"`
	State           struct {
		Values map[string]map[string]entered `json:"values"`
	} `json:"state"`
}

type entered struct {
	Type     string `json:"type"`
	Value    string `json:"value,omitzero"`
	Selected fields `json:"selected_option,omitzero"`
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

// Submit fills in a modal and submits it. values holds a text or an option's value
// for each input's block id; a choice left out keeps its initial option. It returns
// the errors that the modal then shows, by block id, and none if it closed.
func (p *Person) Submit(ctx context.Context, m Modal, values map[string]string) (map[string]string, error) {
	view := &submitted{Type: "modal", CallbackID: m.view.CallbackID, PrivateMetadata: m.view.PrivateMetadata}
	view.State.Values = map[string]map[string]entered{}
	for _, input := range m.inputs {
		element, value := input.Element, values[input.BlockID]
		if value == "" && element.InitialOption != nil {
			value = element.InitialOption.Value
		}
		e := entered{Type: element.Type}
		switch {
		case value == "" && !input.Optional:
			return map[string]string{input.BlockID: "Please complete this required field."}, nil
		case element.Options == nil:
			e.Value = value
		case value != "":
			e.Selected = fields{"value": value}
		}
		view.State.Values[input.BlockID] = map[string]entered{element.ActionID: e}
	}
	ack, err := p.act(ctx, interaction{Type: "view_submission", View: view})
	if err != nil || len(ack) == 0 {
		return nil, err
	}
	var response struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
	}
	if err := json.Unmarshal(ack, &response); err != nil {
		return nil, fmt.Errorf("reading the ack: %w", err)
	}
	for block := range response.Errors {
		if _, ok := view.State.Values[block]; !ok || response.Action != "errors" {
			return nil, fmt.Errorf("the ack's error for block %q would not be shown", block)
		}
	}
	return response.Errors, nil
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
	in.User = fields{"id": p.id, "username": p.Name, "team_id": TeamID}
	s.change(func() { s.triggers[in.TriggerID] = trigger{user: p.id, issued: time.Now()} })
	payload, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	return deliver(ctx, payload)
}
