package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Message is a message as Slack holds it.
type Message struct {
	Channel, TS string
	// ThreadTS is the parent's TS for a reply. Broadcast shows it in the channel too.
	ThreadTS  string
	Broadcast bool
	// User is the one who sees an ephemeral message.
	User string
	// Webhook is set if the message came through one.
	Webhook bool
	// Text is the fallback, or the whole message if there are no blocks.
	Text   string
	Blocks json.RawMessage
	// Metadata is nil if there was none, or if Slack would have dropped it.
	Metadata json.RawMessage
	// Unfurls is set unless unfurling was turned off for both links and media.
	Unfurls bool
	Content
	// At is when the server took the post or the update.
	At time.Time
}

// Rejection is a call that Slack would have refused, and why.
type Rejection struct {
	Method, Code, Detail string
}

// reply is a response of the Web API. Each method fills in its own fields.
type reply struct {
	OK       bool     `json:"ok"`
	Error    string   `json:"error,omitzero"`
	Errors   []string `json:"errors,omitempty"`
	Needed   string   `json:"needed,omitzero"`
	TS       string   `json:"ts,omitzero"`
	URL      string   `json:"url,omitzero"`
	TeamID   string   `json:"team_id,omitzero"`
	UserID   string   `json:"user_id,omitzero"`
	BotID    string   `json:"bot_id,omitzero"`
	Messages []stored `json:"messages,omitzero"`
	HasMore  bool     `json:"has_more,omitzero"`
	// Channel is an id or an object, depending on the method.
	Channel json.RawMessage   `json:"channel,omitzero"`
	User    json.RawMessage   `json:"user,omitzero"`
	Paging  map[string]string `json:"response_metadata,omitzero"`
}

// stored is a message as history and clicks give it.
type stored struct {
	Type     string          `json:"type"`
	TS       string          `json:"ts"`
	ThreadTS string          `json:"thread_ts,omitzero"`
	BotID    string          `json:"bot_id"`
	Text     string          `json:"text"`
	Blocks   json.RawMessage `json:"blocks,omitzero"`
	Metadata json.RawMessage `json:"metadata,omitzero"`
}

func (m Message) stored() stored {
	return stored{Type: "message", TS: m.TS, ThreadTS: m.ThreadTS, BotID: BotID, Text: m.Text, Blocks: m.Blocks}
}

// answer carries out a call, under the lock.
func (s *Server) answer(c Call) reply {
	token := c.Args.Get("token")
	want, other := s.Token, s.AppToken
	if c.Method == "apps.connections.open" {
		want, other = other, want
	}
	switch token {
	case want:
	case "":
		return reply{Error: "not_authed"}
	case other:
		return reply{Error: "not_allowed_token_type"}
	default:
		return reply{Error: "invalid_auth"}
	}

	var scope string
	var method func(Call) reply
	switch c.Method {
	case "auth.test":
		return reply{OK: true, TeamID: TeamID, UserID: UserID, BotID: BotID}
	case "apps.connections.open":
		return s.openSocket()
	case "views.open":
		return s.openModal(c)
	case "users.info":
		return s.user(c)
	case "chat.postMessage":
		scope, method = "chat:write", s.post
	case "chat.update":
		scope, method = "chat:write", s.update
	case "chat.postEphemeral":
		scope, method = "chat:write", s.postEphemeral
	case "conversations.history", "conversations.replies":
		scope, method = "channels:history", s.history
	case "conversations.info":
		scope, method = "channels:read", s.info
	case "conversations.open":
		scope, method = "im:write", openDirect
	default:
		return reply{Error: "unknown_method"}
	}
	channel := c.Args.Get("channel")
	if c.Method == "conversations.open" {
		channel = c.Args.Get("users")
	}
	if strings.HasPrefix(channel, "D") {
		scope = strings.Replace(scope, "channels:", "im:", 1)
	}
	if !slices.Contains(s.scopes, scope) {
		return reply{Error: "missing_scope", Needed: scope}
	}
	state := s.channels[channel]
	if isUser(channel) && c.Method != "chat.postMessage" && c.Method != "conversations.open" {
		state = Missing // The other methods need the direct conversation's id.
	}
	if channel == "" || strings.ToUpper(channel) != channel || channel[0] == '#' {
		state = Missing // A name does not do for an id.
	}
	if state == Missing || state != Joined && c.Method != "conversations.info" {
		return reply{Error: string(state)}
	}
	return method(c)
}

// user describes a user as far as [Server.SetOrganization] has.
func (s *Server) user(c Call) reply {
	if !slices.Contains(s.scopes, "users:read") {
		return reply{Error: "missing_scope", Needed: "users:read"}
	}
	id := c.Args.Get("user")
	return reply{OK: true, User: fmt.Appendf(nil, `{"id":%q,"enterprise_user":{"enterprise_id":%q}}`, id, s.organizations[id])}
}

func isUser(id string) bool { return strings.HasPrefix(id, "U") || strings.HasPrefix(id, "W") }

// Direct returns the id of the bot's direct conversation with a user.
func Direct(user string) string { return "D" + user }

func openDirect(c Call) reply {
	return reply{OK: true, Channel: fmt.Appendf(nil, `{"id":%q}`, Direct(c.Args.Get("users")))}
}

func (s *Server) answerWebhook(c Call) *Fault {
	switch s.channels[c.Args.Get("channel")] {
	case Missing:
		return Status(http.StatusNotFound, "channel_not_found")
	case Archived:
		return Status(http.StatusGone, "channel_is_archived")
	case NotJoined:
		return Status(http.StatusForbidden, "action_prohibited")
	}
	if r := s.post(c); !r.OK {
		return Status(http.StatusBadRequest, r.Error)
	}
	return Status(http.StatusOK, "ok")
}

func (s *Server) reject(c Call, v *violation) reply {
	s.rejected = append(s.rejected, Rejection{Method: c.Method, Code: v.code, Detail: v.detail})
	return reply{Error: v.code, Errors: []string{v.detail}}
}

var eventType = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func flag(value string) bool { return value == "true" || value == "1" }

// read makes a message of a call's arguments.
func (s *Server) read(c Call) (Message, *violation) {
	arg := c.Args.Get
	m := Message{
		Channel: arg("channel"), Text: arg("text"), At: s.now(), Webhook: c.Method == MethodWebhook,
		Unfurls: arg("unfurl_links") != "false" || arg("unfurl_media") != "false",
	}
	if blocks := arg("blocks"); blocks != "" && blocks != "[]" {
		m.Blocks = json.RawMessage(blocks)
	}
	if raw := arg("metadata"); raw != "" {
		var metadata struct {
			Type    string                     `json:"event_type"`
			Payload map[string]json.RawMessage `json:"event_payload"`
		}
		if err := json.Unmarshal([]byte(raw), &metadata); err != nil || metadata.Payload == nil {
			return m, &violation{"invalid_metadata_format", "metadata needs an event_type and an event_payload"}
		}
		if eventType.MatchString(metadata.Type) {
			m.Metadata = json.RawMessage(raw)
		}
	}
	var v *violation
	m.Content, v = inspectMessage(m.Text, m.Blocks, c.Method == "chat.update", flag(arg("link_names")))
	return m, v
}

func (s *Server) post(c Call) reply {
	m, v := s.read(c)
	if v != nil {
		return s.reject(c, v)
	}
	if isUser(m.Channel) {
		m.Channel = Direct(m.Channel)
	}
	if now := m.At.Truncate(time.Microsecond); now.After(s.clock) {
		s.clock = now
	} else {
		s.clock = s.clock.Add(time.Microsecond)
	}
	m.TS = fmt.Sprintf("%d.%06d", s.clock.Unix(), s.clock.Nanosecond()/1000)
	// A reply to an unknown parent lands in the channel.
	if parent, ok := s.current[c.Args.Get("thread_ts")]; ok && parent.Channel == m.Channel {
		m.ThreadTS, m.Broadcast = cmp.Or(parent.ThreadTS, parent.TS), flag(c.Args.Get("reply_broadcast"))
	}
	s.posts, s.current[m.TS] = append(s.posts, m), m
	return reply{OK: true, TS: m.TS, Channel: json.RawMessage(strconv.Quote(m.Channel))}
}

func (s *Server) update(c Call) reply {
	m, v := s.read(c)
	old, found := s.current[c.Args.Get("ts")]
	switch {
	case !found || old.Channel != m.Channel:
		return reply{Error: "message_not_found"}
	case old.Webhook:
		return reply{Error: "cant_update_message"}
	case v != nil:
		return s.reject(c, v)
	case old.onlyRich && m.Blocks != nil && !m.hasRich:
		return s.reject(c, &violation{"block_mismatch", "rich text cannot be replaced by other blocks"})
	}
	m.TS, m.ThreadTS, m.Broadcast, m.Unfurls = old.TS, old.ThreadTS, old.Broadcast, old.Unfurls
	if m.Metadata == nil {
		m.Metadata = old.Metadata
	}
	s.updates, s.current[m.TS] = append(s.updates, m), m
	return reply{OK: true, TS: m.TS, Channel: json.RawMessage(strconv.Quote(m.Channel))}
}

func (s *Server) postEphemeral(c Call) reply {
	m, v := s.read(c)
	if v != nil {
		return s.reject(c, v)
	}
	if m.User = c.Args.Get("user"); m.User == "" {
		return reply{Error: "user_not_in_channel"}
	}
	s.ephemerals = append(s.ephemerals, m)
	return reply{OK: true}
}

func (s *Server) info(c Call) reply {
	id := c.Args.Get("channel")
	return reply{OK: true, Channel: fmt.Appendf(nil, `{"id":%q,"is_im":%t,"is_member":%t,"is_archived":%t,"is_ext_shared":%t}`,
		id, id[0] == 'D', s.channels[id] != NotJoined, s.channels[id] == Archived, slices.Contains(s.shared, id))}
}

// maxPage is smaller than Slack's 999, since Slack may return less than was asked
// for and callers must page.
const maxPage = 200

// history lists a channel from its newest message, or a thread from its oldest.
func (s *Server) history(c Call) reply {
	arg := c.Args.Get
	thread, order := "", slices.Backward(s.posts)
	if c.Method == "conversations.replies" {
		thread, order = arg("ts"), slices.All(s.posts)
		if _, ok := s.current[thread]; !ok {
			return reply{Error: "thread_not_found"}
		}
	}
	limit, _ := strconv.Atoi(arg("limit"))
	limit = min(cmp.Or(limit, 100), maxPage)
	oldest, _ := strconv.ParseFloat(arg("oldest"), 64)
	latest, _ := strconv.ParseFloat(arg("latest"), 64)

	r, cursor := reply{OK: true, Messages: []stored{}}, arg("cursor")
	for _, post := range order {
		if cursor != "" && cursor != post.TS {
			continue
		}
		cursor = ""
		m, exists := s.current[post.TS]
		at, _ := strconv.ParseFloat(post.TS, 64)
		inRange := at > oldest && (latest == 0 || at < latest) || flag(arg("inclusive")) && (at == oldest || at == latest)
		inPlace := m.ThreadTS == thread || m.TS == thread || thread == "" && m.Broadcast
		if !exists || m.Channel != arg("channel") || !inRange || !inPlace {
			continue
		}
		if len(r.Messages) == limit {
			r.HasMore, r.Paging = true, map[string]string{"next_cursor": m.TS}
			break
		}
		found := m.stored()
		if s.bareHistory {
			found.Blocks = nil
		}
		if flag(arg("include_all_metadata")) {
			found.Metadata = m.Metadata
		}
		r.Messages = append(r.Messages, found)
	}
	if cursor != "" {
		return reply{Error: "invalid_cursor"}
	}
	return r
}
