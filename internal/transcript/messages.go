package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// reader folds messages into a run.
type reader struct {
	run Run
	// waiting holds the unanswered calls of each id, latest last. Models reuse ids.
	waiting map[text][]int
	// lines holds the log lines already read, which a resumed session repeats.
	lines                      map[text]bool
	messages, understood, runs int
}

func newReader() *reader {
	return &reader{waiting: map[text][]int{}, lines: map[text]bool{}}
}

var errForeign = errors.New("it is in a format whose tool calls cannot be read; convert it to " + formats)

func (r *reader) message(value json.RawMessage) error {
	r.messages++
	err := r.line(value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a content block"), kind)
	}
	if err != nil {
		return fmt.Errorf("message %d: %w", r.messages, err)
	}
	return nil
}

// line reads a message, taking it out of its log line if it is in one.
func (r *reader) line(value json.RawMessage) error {
	var m item
	if err := json.Unmarshal(value, &m); err != nil {
		return err
	}
	if m.UUID != "" && r.lines[m.UUID] {
		return nil
	}
	r.lines[m.UUID] = true
	r.run.Session = cmp.Or(string(m.SessionID), r.run.Session)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, strings.Replace(string(m.Timestamp), " ", "T", 1)); err == nil && at.After(r.run.EndedAt) && at.Year() < 9999 {
			r.run.EndedAt = at.UTC()
		}
	}
	if m.IsCompactSummary.isSet() && len(r.run.Calls) == 0 {
		r.run.Incomplete = true
	}
	for _, inner := range []json.RawMessage{m.Message, m.Payload} {
		if isObject(inner) {
			m = item{IsSidechain: m.IsSidechain, IsMeta: m.IsMeta, IsCompactSummary: m.IsCompactSummary, IsAPIError: m.IsAPIError}
			if err := json.Unmarshal(inner, &m); err != nil {
				return err
			}
			break
		}
	}
	switch {
	case m.foreign():
		return errForeign
	case m.Role == "" && (len(m.ToolCalls) > 0 || m.Type == "tool_use" || isArray(m.Content) && bytes.Contains(m.Content, []byte(`"tool_use"`))):
		return errors.New("it has tool calls and no role")
	case m.Role == "":
		r.responsesItem(&m)
		return nil
	}
	return r.chatMessage(&m)
}

func (r *reader) chatMessage(m *item) error {
	switch m.Role = text(strings.ToLower(string(m.Role))); m.Role {
	case "system", "developer":
		return nil
	case "tool", "function":
		r.toolMessage(m)
		for i := range m.ToolMessages {
			r.toolMessage(&m.ToolMessages[i])
		}
		return nil
	case "user", "assistant":
	default:
		return errors.New("its role is none of system, developer, user, assistant, tool and function")
	}
	r.understood++
	if err := r.content(m); err != nil {
		return err
	}
	if m.FunctionCall != nil {
		m.ToolCalls = append(m.ToolCalls, item{Function: m.FunctionCall})
	}
	withoutID := len(r.waiting[""])
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		body := cmp.Or(call.Function, call.Custom, call)
		r.call(m, call.ID, body.Name, cmp.Or(body.Arguments, body.Input))
	}
	// Parallel calls with no ids can be answered only in order.
	slices.Reverse(r.waiting[""][withoutID:])
	return nil
}

func (r *reader) content(m *item) error {
	if !isArray(m.Content) {
		r.say(m, string(cmp.Or(asText(m.Content), m.Refusal)))
		return nil
	}
	var blocks []item
	if err := json.Unmarshal(m.Content, &blocks); err != nil {
		return err
	}
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.foreign():
			return errForeign
		case b.isProse():
			r.say(m, string(b.Text+b.Refusal))
		case strings.HasSuffix(string(b.Type), "tool_use"):
			r.call(m, b.ID, b.Name, b.Input)
		case strings.HasSuffix(string(b.Type), "tool_result"):
			output := prose(b.Content)
			r.settle(b.ToolUseID, flaggedEnding(b.IsError, output), output)
		}
	}
	return nil
}

func (r *reader) toolMessage(m *item) {
	if len(m.ToolMessages) > 0 {
		return
	}
	output := prose(m.Content)
	ending := unflaggedEnding(output)
	if m.Error.isSet() || m.IsError.isSet() || m.Status == "error" {
		ending, output = Failed, cmp.Or(output, string(m.Error))
	}
	id := cmp.Or(m.ToolCallID, m.ID)
	if len(r.waiting[id]) == 0 && m.ToolCallID == "" {
		id = "" // the id is the message's own
	}
	r.settle(id, ending, output)
}

// responsesItem reads the items of the Responses API that are not messages.
// Reasoning, like every other kind that is not named here, is passed over.
func (r *reader) responsesItem(it *item) {
	switch kind := string(it.Type); {
	case kind == "mcp_list_tools":
		r.run.addHints(it.Tools)
	case kind == "mcp_approval_request":
		r.call(it, it.ID, it.Name, it.Arguments)
		c := &r.run.Calls[len(r.run.Calls)-1]
		c.Ending, c.Output = Rejected, "The call is waiting for approval."
	case kind == "mcp_approval_response" && len(r.waiting[it.ApprovalRequestID]) > 0:
		if it.Approve.isSet() {
			c := &r.run.Calls[r.waiting[it.ApprovalRequestID][0]]
			c.Ending, c.Output = NoResult, ""
		} else {
			r.settle(it.ApprovalRequestID, Rejected, strings.TrimSpace("The user rejected the call. "+string(it.Reason)))
		}
	case strings.HasSuffix(kind, "_call_output"):
		output := prose(it.Output)
		ending := unflaggedEnding(output)
		if it.Status == "failed" || it.Status == "incomplete" || it.IsError.isSet() {
			ending = BrokeOff
		}
		r.settle(cmp.Or(it.CallID, it.ID), ending, output)
	case strings.HasSuffix(kind, "_call"):
		r.responsesCall(it)
	}
}

func (r *reader) responsesCall(it *item) {
	id := cmp.Or(it.CallID, it.ID)
	if it.ApprovalRequestID != "" && len(r.waiting[it.ApprovalRequestID]) > 0 {
		id = it.ApprovalRequestID
	} else {
		name := cmp.Or(it.Name, text(strings.TrimSuffix(string(it.Type), "_call")))
		r.call(it, id, name, cmp.Or(it.Arguments, it.Input, it.Action, it.Operation))
	}
	// A tool that the provider runs has its result in the same item.
	switch output := prose(it.Output); {
	case it.CallID != "" || it.Type == "function_call":
	case it.Error.isSet():
		r.settle(id, Failed, string(it.Error))
	case it.Status == "failed" || it.Status == "incomplete":
		r.settle(id, BrokeOff, output)
	case it.Status == "completed" || output != "":
		r.settle(id, unflaggedEnding(output), output)
	}
}

func (r *reader) call(m *item, id, name, arguments text) {
	actor := ActorAgent
	switch {
	case m.IsSidechain.isSet():
		actor = ActorSubagent
	case m.Role == "user":
		actor = ActorUser
	}
	r.understood++
	r.waiting[id] = append(r.waiting[id], len(r.run.Calls))
	r.run.LastWords, r.run.ModelError = "", ""
	r.run.Calls = append(r.run.Calls, Call{
		Name:      string(cmp.Or(name, "unnamed")),
		Actor:     actor,
		Turn:      len(r.run.Requests),
		Arguments: string(arguments),
	})
}

// settle gives a result to the latest unanswered call of its id.
func (r *reader) settle(id text, ending Ending, output string) {
	waiting := r.waiting[id]
	if len(waiting) == 0 {
		r.run.Incomplete = true
		return
	}
	c := &r.run.Calls[waiting[len(waiting)-1]]
	c.Ending, c.Output = ending, output
	r.waiting[id] = waiting[:len(waiting)-1]
}

// unspoken matches what is in a message but was not said to the other side:
// reasoning written inline, and the notes and markers that harnesses add.
var unspoken = func() *regexp.Regexp {
	patterns := []string{`###[A-Z_-]+###`, `\[Request interrupted[^\]]*\]`, `\A.*</think>`, `</?command-args>`}
	for _, tag := range []string{
		"think", "thinking", "reasoning", "scratchpad", "system-reminder", "environment_context", "user_instructions",
		"command-message", "command-name", "local-command-stdout", "local-command-caveat", "bash-stdout", "bash-stderr",
		"ide_opened_file", "ide_selection", "task-notification",
	} {
		patterns = append(patterns, `<`+tag+`>.*?(?:</`+tag+`>|\z)`)
	}
	return regexp.MustCompile(`(?s)` + strings.Join(patterns, "|"))
}()

func (r *reader) say(m *item, words string) {
	if m.IsSidechain.isSet() || m.IsCompactSummary.isSet() || m.IsMeta.isSet() && len(r.run.Requests) > 0 {
		return
	}
	if strings.ContainsAny(words, "<#[") {
		words = unspoken.ReplaceAllString(words, "")
	}
	switch words = strings.TrimSpace(words); {
	case words == "" || m.IsMeta.isSet() && strings.HasPrefix(words, "Caveat:"):
	case m.Role == "user":
		r.run.Requests, r.run.LastWords = append(r.run.Requests, words), ""
	case m.IsAPIError.isSet():
		r.run.ModelError = words
	default:
		r.run.LastWords, r.run.ModelError = words, ""
	}
}
