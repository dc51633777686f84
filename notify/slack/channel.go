package slack

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// eventType marks our metadata. Slack drops metadata whose type has a dot.
	eventType = "handoff_notice"
	keyField  = "key"
	// skew is how far Slack's clock may lag behind ours without Find missing a message.
	skew = time.Minute
)

// Channel returns the channel with an id such as C0123ABCD, or the direct messages
// with a user such as U0123ABCD. Its messages have buttons
// if the client has a signing secret or an app token.
//
// A notice with a Thread becomes a reply that holds no text from the card or from
// a note, and is shown in the channel too unless it is a follow-up or a reminder.
// Find needs the scope channels:history, groups:history, or im:history with im:write,
// and may return messages from up to a minute before the time that it is given.
func (c *Client) Channel(id string) notify.Editor {
	return &channel{client: c, id: id, buttons: c.config.SigningSecret != "" || c.config.AppToken != ""}
}

type channel struct {
	client  *Client
	id      string
	buttons bool
	// direct is the id of the direct conversation, if id is a user's and it is known.
	direct atomic.Pointer[string]
}

func (c *channel) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	if c.belongsElsewhere(ctx, n.Thread) {
		return notify.Ref{}, &notify.Error{Class: notify.Gone, Err: errors.New("slack: the thread is in another conversation")}
	}
	var v view.View
	reply := n.Thread.ID != ""
	options := []slackgo.MsgOption{slackgo.MsgOptionPost(), slackgo.MsgOptionDisableLinkUnfurl(), slackgo.MsgOptionDisableMediaUnfurl()}
	if reply {
		v, options = view.Reply(n), append(options, slackgo.MsgOptionTS(n.Thread.ID))
		if n.Purpose != notify.FollowUp && n.Purpose != notify.Reminder && !n.Moved {
			options = append(options, slackgo.MsgOptionBroadcast())
		}
	} else {
		v = view.Message(n)
	}
	metadata := slackgo.MsgOptionMetadata(slackgo.SlackMetadata{EventType: eventType, EventPayload: map[string]any{keyField: n.Key}})
	where, target := slackgo.MsgOptionCompose(options...), cmp.Or(n.Thread.Channel, c.id)

	ref, failure := c.write(ctx, "chat.postMessage", target, compose(v, n, c.buttons && !reply), where, metadata)
	if failure != nil && failure.Class == notify.BadContent {
		if strings.Contains(codeOf(failure), "metadata") {
			metadata = slackgo.MsgOptionCompose()
		}
		ref, failure = c.write(ctx, "chat.postMessage", target, minimal(v, n), where, metadata, slackgo.MsgOptionDisableMarkdown())
	}
	if failure != nil {
		return notify.Ref{}, failure
	}
	if isUser(target) && !isUser(ref.Channel) {
		c.direct.Store(new(ref.Channel))
	}
	return ref, nil
}

func (c *channel) Edit(ctx context.Context, message notify.Ref, n notify.Notice) error {
	var v view.View
	reply := n.Thread.ID != "" && n.Thread.ID != message.ID
	if reply {
		v = view.Reply(n)
	} else {
		// Whatever prompted the edit, the message goes on showing the whole card.
		if view.IsNote(n) {
			n.Purpose = notify.Routed
		}
		v = view.Message(n)
	}
	where, target := slackgo.MsgOptionUpdate(message.ID), cmp.Or(message.Channel, c.id)
	_, failure := c.write(ctx, "chat.update", target, compose(v, n, c.buttons && !reply), where)
	if failure != nil && failure.Class == notify.BadContent {
		_, failure = c.write(ctx, "chat.update", target, minimal(v, n), where, slackgo.MsgOptionBlocks())
	}
	if failure != nil {
		return failure
	}
	return nil
}

// write makes one call that posts or updates a message.
func (c *channel) write(ctx context.Context, method, target string, m message, options ...slackgo.MsgOption) (notify.Ref, *notify.Error) {
	options = append(options, slackgo.MsgOptionText(m.Text, false), slackgo.MsgOptionParse(false))
	if len(m.Blocks) > 0 {
		options = append(options, slackgo.MsgOptionBlocks(m.Blocks...))
	}
	var ref notify.Ref
	failure := attempt(ctx, method, func(ctx context.Context) (err error) {
		ref.Channel, ref.ID, _, err = c.client.api.SendMessageContext(ctx, target, options...)
		if err == nil && ref.ID == "" {
			return errNoResult
		}
		return err
	})
	ref.Channel = cmp.Or(ref.Channel, target)
	return ref, failure
}

func (c *channel) Find(ctx context.Context, thread notify.Ref, since time.Time) (map[string]notify.Ref, error) {
	found, err := c.find(ctx, thread, since)
	if err != nil {
		failure := classify("history", err)
		if failure.Class == notify.Doubtful {
			failure.Class = notify.Unavailable // Reading sends nothing.
		}
		return nil, failure
	}
	return found, nil
}

func (c *channel) find(ctx context.Context, thread notify.Ref, since time.Time) (map[string]notify.Ref, error) {
	bot, err := c.client.bot(ctx)
	if err != nil {
		return nil, err
	}
	if thread.Channel == "" {
		if thread.Channel, err = c.conversation(ctx); err != nil {
			return nil, err
		}
	}
	oldest := strconv.FormatInt(max(since.Add(-skew).Unix(), 0), 10)
	found := map[string]notify.Ref{}
	for cursor := ""; ; {
		messages, next, err := c.page(ctx, thread, oldest, cursor)
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			// Any app can post metadata, but only our own message counts as a delivery.
			key, _ := m.Metadata.EventPayload[keyField].(string)
			if key == "" || m.Metadata.EventType != eventType || m.BotID != bot {
				continue
			}
			if other, duplicate := found[key]; !duplicate || m.Timestamp < other.ID {
				found[key] = notify.Ref{Channel: thread.Channel, ID: m.Timestamp}
			}
		}
		if next == "" || next == cursor {
			return found, nil
		}
		cursor = next
	}
}

// page reads from a thread, or from the channel if the thread has no ID.
func (c *channel) page(ctx context.Context, thread notify.Ref, oldest, cursor string) (_ []slackgo.Message, next string, _ error) {
	const limit = 999
	if thread.ID != "" {
		messages, _, next, err := c.client.api.GetConversationRepliesContext(ctx, &slackgo.GetConversationRepliesParameters{
			ChannelID: thread.Channel, Timestamp: thread.ID, Oldest: oldest, Cursor: cursor, Limit: limit, IncludeAllMetadata: true,
		})
		if err == nil && messages == nil {
			err = errNoResult
		}
		return messages, next, err
	}
	history, err := c.client.api.GetConversationHistoryContext(ctx, &slackgo.GetConversationHistoryParameters{
		ChannelID: thread.Channel, Oldest: oldest, Cursor: cursor, Limit: limit, IncludeAllMetadata: true,
	})
	if err != nil {
		return nil, "", err
	}
	if !history.Ok {
		return nil, "", errNoResult
	}
	return history.Messages, history.ResponseMetaData.NextCursor, nil
}
