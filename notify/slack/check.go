package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/notify"
)

// Check asks Slack, without posting, whether the tokens, their scopes and the
// channels work. With an app token it opens a Socket Mode connection and waits for
// Slack's hello. It returns an error for each fault, saying how to fix it.
// A signing secret cannot be checked, as only a click shows whether it is right.
func (c *Client) Check(ctx context.Context, channels []string) []error {
	faults := c.checkBot(ctx, channels)
	if c.config.AppToken == "" {
		return faults
	}
	s, failure := c.connect(ctx)
	switch {
	case failure == nil:
		s.conn.Close() // At once, as Slack may send a click to any open connection.
	case failure.Class == notify.BadCredentials:
		faults = append(faults, fmt.Errorf("app_token: %w; it must be an app-level token with the scope connections:write", failure))
	default:
		faults = append(faults, fmt.Errorf("app_token: %w; until Socket Mode connects, buttons do nothing", failure))
	}
	return faults
}

func (c *Client) checkBot(ctx context.Context, channels []string) []error {
	if c.config.Token == "" {
		return []error{errors.New("token: not set; copy the bot token from the app's OAuth & Permissions page")}
	}
	identity, err := c.api.AuthTestContext(ctx)
	if err == nil && identity.UserID == "" {
		err = errNoResult
	}
	if err != nil {
		failure := classify("auth.test", err)
		if !failure.Class.Permanent() || codeOf(failure) == "" {
			return []error{fmt.Errorf("%w; check api_url, and that this machine can reach it", failure)}
		}
		return []error{fmt.Errorf("token: %w", failure)}
	}

	var faults []error
	if identity.BotID == "" {
		faults = append(faults, errors.New("token: it is a person's; use the bot token, which starts with xoxb-"))
	}
	// A proxy may drop the header, and then nothing is known to be missing.
	scopes := strings.FieldsFunc(identity.Header.Get("X-Oauth-Scopes"), func(r rune) bool { return r == ',' || r == ' ' })
	require := func(scope, otherwise string) {
		if len(scopes) > 0 && !slices.Contains(scopes, scope) {
			faults = append(faults, fmt.Errorf("token: without the scope %s %s; add it to the app and reinstall it", scope, otherwise))
			scopes = append(scopes, scope) // Report each scope once.
		}
	}
	require("chat:write", "nothing can be posted")
	for _, id := range channels {
		const duplicates = "a post is sent twice if a crash or a timeout hides its outcome"
		if isUser(id) {
			if _, err := c.openDirect(ctx, id); err != nil {
				faults = append(faults, fmt.Errorf("user %s: %w", id, classify("conversations.open", err)))
			}
			require("im:history", duplicates)
			continue
		}
		history := "channels:history"
		info, err := c.api.GetConversationInfoContext(ctx, &slackgo.GetConversationInfoInput{ChannelID: id})
		switch {
		case err != nil:
			faults = append(faults, fmt.Errorf("channel %s: %w", id, classify("conversations.info", err)))
			continue
		case info.IsArchived:
			faults = append(faults, fmt.Errorf("channel %s: %w", id, codeError{code: "is_archived"}))
		case info.IsIM:
			history = "im:history"
		case !info.IsMember:
			faults = append(faults, fmt.Errorf("channel %s: %w", id, codeError{code: "not_in_channel"}))
		case info.IsPrivate:
			history = "groups:history"
		}
		require(history, duplicates)
	}
	return faults
}
