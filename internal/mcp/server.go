// Package mcp lets any MCP client hand a task to a person.
//
// The server keeps no state: a ticket holds all that is needed to wait, so a
// client may restart it at any time.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/redact"
)

// Server offers the tools hand_off, check_card, get_answer and withdraw.
type Server struct {
	Client *client.Client
	// Redactor is the one that Client masks with, so that warnings tell of the same values.
	Redactor *redact.Redactor
	Version  string
	// MaxWait bounds every tool call. Many clients give up after a minute.
	MaxWait time.Duration
}

const instructions = `Hand your task to a person with hand_off when permission is denied, an approval or an input
is missing, or the same call has failed three times. Then call get_answer until it gives a decision.
Only the decision "continue" lets you go on. Silence is not approval.`

const handOffDescription = `Hand your task to a person. Use it when permission is denied (reason.code permission_denied), you need
an approval (approval_required) or an input (required_input_missing), or a call has failed three times (retry_exhausted).
The person has not seen this conversation, and must know from one reading what has happened and what to do:
- goal, done_when: the original task and how to tell that it is done, not the error.
- current_state: what is true now. Name every change that was applied, from tool results and not from memory.
- actions: your tool calls in order, each with result and changed_state (null if you cannot know, as after a timeout).
- reason: what you observed in evidence, what you suppose in hypothesis.
- next_steps: checkable steps, a safe read first. do_not_repeat: whatever was applied or may have been.
Leave out secrets, personal data and raw logs. Set handoff_id, so that sending again revises the card.
Returns a ticket for get_answer.`

const checkDescription = `Check a card without sending it or telling anyone. It takes the same arguments as hand_off,
and returns what would be refused, repaired or warned about.`

const answerDescription = `Wait a while for the person's answer to a card. On status "not_yet", call it again or end your turn:
that is not approval. On "answered", the decision is "continue" (go on, following the note),
"done" (the person finished the task; do no more) or "reject" (do not go on).`

const withdrawDescription = `Take a card back because you need no answer any more. This approves nothing.`

// Serve speaks MCP on in and out until in or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(
		&sdk.Implementation{Name: "handoff", Version: cmp.Or(s.Version, "devel")},
		&sdk.ServerOptions{Instructions: instructions},
	)
	reads := &sdk.ToolAnnotations{ReadOnlyHint: true}
	writes := &sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}

	// Cards bypass the SDK's validation, which would refuse what can be repaired.
	schema := json.RawMessage(card.Schema())
	server.AddTool(&sdk.Tool{Name: "hand_off", Description: handOffDescription, InputSchema: schema, Annotations: writes}, s.handOff)
	server.AddTool(&sdk.Tool{Name: "check_card", Description: checkDescription, InputSchema: schema, Annotations: reads}, s.checkCard)
	sdk.AddTool(server, &sdk.Tool{Name: "get_answer", Description: answerDescription, Annotations: reads}, s.getAnswer)
	sdk.AddTool(server, &sdk.Tool{Name: "withdraw", Description: withdrawDescription, Annotations: writes}, s.withdraw)

	err := server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
