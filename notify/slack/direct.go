package slack

import (
	"context"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/notify"
)

// isUser reports whether an id is a person's. Slack takes one in a post, but every
// other method needs the id of the direct conversation, which begins with D.
func isUser(id string) bool { return strings.HasPrefix(id, "U") || strings.HasPrefix(id, "W") }

// conversation returns the id under which Slack stores the channel's messages.
func (c *channel) conversation(ctx context.Context) (string, error) {
	if !isUser(c.id) {
		return c.id, nil
	}
	if id := c.direct.Load(); id != nil {
		return *id, nil
	}
	id, err := c.client.openDirect(ctx, c.id)
	if err == nil {
		c.direct.Store(&id)
	}
	return id, err
}

// openDirect returns the id of the direct conversation with a user. It shows the user nothing.
func (c *Client) openDirect(ctx context.Context, user string) (string, error) {
	opened, _, _, err := c.api.OpenConversationContext(ctx, &slackgo.OpenConversationParameters{Users: []string{user}})
	if err != nil {
		return "", err
	}
	if opened == nil || opened.ID == "" {
		return "", errNoResult
	}
	return opened.ID, nil
}

// belongsElsewhere reports whether a thread is known to be outside the conversation
// with the channel's user, as after the destination was changed to another person.
func (c *channel) belongsElsewhere(ctx context.Context, thread notify.Ref) bool {
	if !isUser(c.id) || thread.Channel == "" || thread.Channel == c.id {
		return false
	}
	id, err := c.conversation(ctx)
	return err == nil && id != thread.Channel
}
