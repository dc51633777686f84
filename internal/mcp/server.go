// Package mcp lets any MCP client hand a task to a person.
//
// The server keeps no state: a ticket holds all that is needed to wait, so a
// client may restart it at any time.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/redact"
)

// Server offers the tools hand_off, check_card, get_answer, consume, report and withdraw.
type Server struct {
	Client *client.Client
	// Redactor is the one that Client masks with, so that warnings tell of the same values.
	Redactor *redact.Redactor
	Version  string
	// MaxWait bounds every tool call. Some clients give up after five seconds.
	MaxWait time.Duration
}

const instructions = `Hand your task to a person with hand_off when permission is denied, an approval or an input
is missing, or the same call has failed three times. Then call get_answer until it gives a decision.
Only the decision "continue" lets you go on. Silence is not approval.
To make a call that was approved: consume, make the call once with the person's values, then report.`

const handOffDescription = `Hand your task to a person. Use it when permission is denied (reason.code permission_denied), you need
an approval (approval_required) or an input (required_input_missing), or a call has failed three times (retry_exhausted).
The person has not seen this conversation, and must know from one reading what has happened and what to do:
- goal, done_when: the original task and how to tell that it is done, not the error.
- current_state: what is true now. Name every change that was applied, from tool results and not from memory.
- actions: your tool calls in order, each with result and changed_state (null if you cannot know, as after a timeout).
- reason: what you observed in evidence, what you suppose in hypothesis.
- next_steps: checkable steps, a safe read first. do_not_repeat: whatever was applied or may have been.
- ask: the exact call to approve (tool, arguments) and the fields that the person may change or must fill in.
  A card with an ask needs only goal and ask. Give the true arguments: they are masked for you. One call to a card.
Leave out secrets, personal data and raw logs elsewhere. Set handoff_id, so that sending again revises the card.
Set idempotency_key, so that repeating this call finds the card and its answer instead of asking again.
Returns a ticket for get_answer.`

const checkDescription = `Check a card without sending it or telling anyone. It takes the same arguments as hand_off,
and returns what would be refused, repaired or warned about.`

const answerDescription = `Wait a while for the person's answer to a card. On status "not_yet", call it again or end your turn:
that is not approval. On "answered", the decision is "continue" (go on, following the note and the values),
"done" (the person finished the task; do no more) or "reject" (do not go on).`

const consumeDescription = `Take an approval just before you make the approved call. It succeeds once. Make the call only on status
"consumed", with each of the returned values in place of your argument of that name, and then call report.`

const reportDescription = `Record what came of an approved call, from the tool's result. Any result but "success" alerts people.`

const withdrawDescription = `Take a card back because you need no answer any more. This approves nothing.`

// Serve speaks MCP on in and out until in or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(
		&sdk.Implementation{Name: "handoff", Version: cmp.Or(s.Version, "devel")},
		&sdk.ServerOptions{Instructions: instructions},
	)
	reads := &sdk.ToolAnnotations{ReadOnlyHint: true}
	writes := &sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}
	writesOnce := &sdk.ToolAnnotations{DestructiveHint: new(false)}
	destroys := &sdk.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true}

	// Cards bypass the SDK's validation, which would refuse what can be repaired.
	schema, err := cardSchema()
	if err != nil {
		return err
	}
	server.AddTool(&sdk.Tool{Name: "hand_off", Description: handOffDescription, InputSchema: schema, Annotations: writes}, s.handOff)
	server.AddTool(&sdk.Tool{Name: "check_card", Description: checkDescription, InputSchema: schema, Annotations: reads}, s.checkCard)
	err = errors.Join(
		addTicketTool(server, &sdk.Tool{Name: "get_answer", Description: answerDescription, Annotations: reads}, s.getAnswer),
		addTicketTool(server, &sdk.Tool{Name: "consume", Description: consumeDescription, Annotations: writesOnce}, s.consume),
		addTicketTool(server, &sdk.Tool{Name: "report", Description: reportDescription, Annotations: writes}, s.report),
		addTicketTool(server, &sdk.Tool{Name: "withdraw", Description: withdrawDescription, Annotations: destroys}, s.withdraw),
	)
	if err != nil {
		return err
	}

	err = server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// addTicketTool adds a tool that returns an [answerResult]. It encodes the result
// itself, since the MCP library would round the numbers in a person's values.
func addTicketTool[In any](server *sdk.Server, tool *sdk.Tool, handle func(context.Context, In) (answerResult, error)) (err error) {
	tool.OutputSchema, err = jsonschema.For[answerResult](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[card.Values](): {Type: "object"}},
	})
	if err != nil {
		return err
	}
	sdk.AddTool(server, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, nil, err
		}
		result, err := toolResult(out, false)
		return result, nil, err
	})
	return nil
}

func toolResult[Out cardResult | answerResult](out Out, isError bool) (*sdk.CallToolResult, error) {
	encoded, err := json.Marshal(out)
	if err != nil {
		return nil, err
	}
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: string(encoded)}},
		StructuredContent: json.RawMessage(encoded),
		IsError:           isError,
	}, nil
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
