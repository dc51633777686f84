package claudehook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// The hook events that are handled.
const (
	preToolUse         = "PreToolUse"
	permissionRequest  = "PermissionRequest"
	postToolUse        = "PostToolUse"
	postToolUseFailure = "PostToolUseFailure"
)

// event is the JSON that Claude Code gives a hook.
type event struct {
	Name       string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Transcript string          `json:"transcript_path"`
	Folder     string          `json:"cwd"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	// CallID is empty in a PermissionRequest.
	CallID string `json:"tool_use_id"`

	Response    json.RawMessage `json:"tool_response"`
	Error       string          `json:"error"`
	Interrupted bool            `json:"is_interrupt"`
}

func (e event) isAfterCall() bool { return e.Name == postToolUse || e.Name == postToolUseFailure }

// readEvent returns as much of the event as it could read, even with an error.
func readEvent(in io.Reader) (e event, err error) {
	if err := json.NewDecoder(io.LimitReader(in, maxInput)).Decode(&e); err != nil {
		return e, fmt.Errorf("standard input is not a hook's JSON of at most %d MiB: %w", maxInput>>20, err)
	}
	switch {
	case e.Name != preToolUse && e.Name != permissionRequest && !e.isAfterCall():
		return e, errors.New("hook_event_name must be PreToolUse, PermissionRequest, PostToolUse or PostToolUseFailure")
	case e.Tool == "":
		return e, errors.New("tool_name is missing")
	case !bytes.HasPrefix(e.Input, []byte("{")):
		return e, errors.New("tool_input is not an object")
	}
	return e, nil
}

// decision is the answer to a hook. Its zero value denies.
type decision struct {
	allow bool
	// reason says why. The model reads it in a denial, and the user in an approval.
	reason string
	// input, if not nil, replaces the tool's input.
	input json.RawMessage
	// context is what the model should know about an approval.
	context string
}

type output struct {
	Hook struct {
		Event string `json:"hookEventName"`

		Decision string          `json:"permissionDecision,omitzero"`
		Reason   string          `json:"permissionDecisionReason,omitzero"`
		Input    json.RawMessage `json:"updatedInput,omitzero"`
		Context  string          `json:"additionalContext,omitzero"`

		Permission permissionOutput `json:"decision,omitzero"`
	} `json:"hookSpecificOutput"`
}

type permissionOutput struct {
	Behavior string          `json:"behavior"`
	Input    json.RawMessage `json:"updatedInput,omitzero"`
	Message  string          `json:"message,omitzero"`
}

// output gives the decision in an event's format, which is PreToolUse's if the event is not known.
func (d decision) output(eventName string) (out output) {
	verdict := "deny"
	if d.allow {
		verdict = "allow"
	}
	out.Hook.Event = eventName
	switch eventName {
	case postToolUse, postToolUseFailure:
		out.Hook.Context = d.context
	case permissionRequest:
		out.Hook.Permission = permissionOutput{Behavior: verdict, Input: d.input}
		if !d.allow {
			out.Hook.Permission.Message = d.reason
		}
	default:
		out.Hook.Event, out.Hook.Decision, out.Hook.Reason, out.Hook.Input, out.Hook.Context = preToolUse, verdict, d.reason, d.input, d.context
	}
	return out
}

// Settings returns the JSON for Claude Code's settings.json that runs a command, given as its words, as the hook.
func Settings(words []string, maxWait time.Duration) (string, error) {
	type hook struct {
		Type      string `json:"type"`
		Command   string `json:"command"`
		Timeout   int    `json:"timeout"`
		OnFailure string `json:"onFailure,omitzero"`
	}
	type matcher struct {
		Matcher string `json:"matcher"`
		Hooks   []hook `json:"hooks"`
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", err
		}
	}
	command := strings.Join(quoted, " ")
	// Exit status 2 blocks the call if the program is missing or is killed, in versions that ignore onFailure too.
	ask := []hook{{"command", command + " || exit 2", int((maxWait + time.Minute).Seconds()), "block"}}
	report := []hook{{"command", command, int(time.Minute.Seconds()), ""}}
	settings, err := json.MarshalIndent(map[string]map[string][]matcher{"hooks": {
		preToolUse:         {{"Bash|Edit|Write|NotebookEdit|" + questionTool + "|mcp__.*", ask}},
		permissionRequest:  {{"*", ask}},
		postToolUse:        {{"*", report}},
		postToolUseFailure: {{"*", report}},
	}}, "", "  ")
	return string(settings), err
}
