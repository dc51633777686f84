package slack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/handoff-pipeline/handoff/internal/outbound"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// errNoResult stands for a 200 that slack-go takes for success, such as "{}".
var errNoResult = errors.New("the reply reports neither success nor failure")

// attempt runs one request and classifies its failure. After a network error the
// outcome is unknown, unless there never was a connection.
func attempt(ctx context.Context, method string, request func(context.Context) error) *notify.Error {
	ctx, connected := outbound.Trace(ctx)
	err := request(ctx)
	if err == nil {
		return nil
	}
	failure := classify(method, err)
	if !connected() {
		failure.Class = notify.Unavailable
	}
	return failure
}

// classify classifies an error of slack-go. After an unknown error, the message may
// have been sent.
func classify(method string, err error) *notify.Error {
	failure := &notify.Error{Class: notify.Doubtful}
	if refusal, ok := errors.AsType[slackgo.SlackErrorResponse](err); ok {
		failure.Class, err = classOfCode(refusal.Err), codeError{code: refusal.Err, needed: refusal.Needed}
	} else if limited, ok := errors.AsType[*slackgo.RateLimitedError](err); ok {
		failure.Class, failure.RetryAfter = notify.Unavailable, limited.RetryAfter
	} else if _, ok := errors.AsType[*strconv.NumError](err); ok {
		// This is how slack-go reports a 429 whose Retry-After is not whole seconds.
		failure.Class, err = notify.Unavailable, codeError{code: "ratelimited"}
	} else if status, ok := errors.AsType[slackgo.StatusCodeError](err); ok {
		failure.Class, err = outbound.ClassOfStatus(status.Code), fmt.Errorf("HTTP %d", status.Code)
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // The URL of a webhook or of a socket is a secret.
	}
	failure.Err = fmt.Errorf("slack %s: %w", method, err)
	return failure
}

// codeError is one of Slack's error codes.
type codeError struct {
	code string
	// needed is the missing scope, if that is the fault.
	needed string
}

func (e codeError) Error() string {
	// The server may not be Slack, and may echo the request with its token.
	if e.code == "" || len(e.code) > 60 || strings.Trim(e.code, "abcdefghijklmnopqrstuvwxyz_0123456789") != "" {
		return "an error that is not one of Slack's codes"
	}
	if advice := e.advice(); advice != "" {
		return e.code + ": " + advice
	}
	return e.code
}

func (e codeError) advice() string {
	switch e.code {
	case "not_in_channel":
		return "invite the app to the channel with /invite"
	case "channel_not_found":
		return "give the channel's id, such as C0123ABCD, and invite the app if the channel is private"
	case "user_not_found":
		return "give the member id from the person's profile, such as U0123ABCD"
	case "messages_tab_disabled":
		return "turn on the Messages tab under App Home in the app's settings"
	case "link_disabled":
		return "turn on Socket Mode in the app's settings"
	case "too_many_websockets":
		return "an app may have ten connections and each replica takes two; give other services an app of their own"
	case "is_archived", "channel_is_archived":
		return "unarchive the channel or choose another"
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		return "copy a current token from the app's settings, reinstalling the app if it was removed"
	case "not_allowed_token_type":
		return "slack.token takes the bot token (xoxb-), and slack.app_token the app-level token (xapp-)"
	case "missing_scope":
		return "add the scope " + truncate.Runes(view.Sanitize(e.needed), 80) + " to the app and reinstall it"
	case "no_service", "no_service_id", "no_active_hooks", "invalid_token":
		return "the webhook is wrong or was removed; make a new one in the app's settings"
	}
	return ""
}

// codeOf returns the Slack error code of a failure, if it has one.
func codeOf(failure *notify.Error) string {
	refusal, _ := errors.AsType[codeError](failure)
	return refusal.code
}

func classOfCode(code string) notify.Class {
	switch code {
	case "ratelimited", "rate_limited", "request_timeout", "team_added_to_org", "org_login_required",
		"external_channel_migrating":
		return notify.Unavailable
	case "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text",
		"block_mismatch", "metadata_too_large", "invalid_metadata_format", "invalid_metadata_schema",
		"invalid_arguments", "invalid_payload", "too_many_attachments":
		return notify.BadContent
	case "channel_not_found", "not_in_channel", "is_archived", "is_inactive", "no_permission", "access_denied",
		"ekm_access_denied", "messages_tab_disabled", "team_not_found", "message_limit_exceeded",
		"channel_is_archived", "action_prohibited", "user_not_found", "posting_to_general_channel_denied",
		"user_disabled", "cannot_dm_bot":
		return notify.BadDestination
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope",
		"not_allowed_token_type", "accesslimited",
		"no_service", "no_service_id", "no_active_hooks", "no_team", "team_disabled", "invalid_token":
		return notify.BadCredentials
	case "message_not_found", "cant_update_message", "edit_window_closed", "cannot_reply_to_message", "thread_not_found":
		return notify.Gone
	}
	if strings.HasPrefix(code, "restricted_action") {
		return notify.BadDestination
	}
	return notify.Doubtful
}
