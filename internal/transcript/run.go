// Package transcript drafts a card from what an agent's tools reported.
//
// Agents leave their own changes out of their summaries, so nothing that a model
// said is taken as fact here. [Read] turns the common transcript formats into a
// [Run], and [Draft] turns a Run into a masked card, with no model and no network.
package transcript

import "time"

// MaxSize is the most bytes that a transcript may take.
const MaxSize = 64 << 20

// Run is what an agent was asked and what it did, whatever the format. It holds
// no hidden reasoning, and it is not masked.
type Run struct {
	// Session is the run's own id, where the format has one.
	Session string
	// Requests are the user's messages, in order.
	Requests []string
	Calls    []Call
	// LastWords is what the agent said after its last call and the last request.
	LastWords string
	// ModelError is the error with which the run ended, if the model's API gave one.
	ModelError string
	// Hints are the effects that MCP annotations give, by tool name.
	Hints map[string]Effect
	// EndedAt is zero unless the transcript has times with a zone.
	EndedAt time.Time
	// Incomplete is set when calls may be missing: the file was cut off, its
	// history was compacted, or a result answers no call.
	Incomplete bool
}

// Call is one use of a tool.
type Call struct {
	Name  string
	Actor string
	// Turn counts the requests that came before the call.
	Turn int
	// Arguments is a JSON object, or any text if the model wrote something else.
	Arguments string
	Ending    Ending
	// Output is the tool's result or error.
	Output string

	// Target, Effect and Class are worked out from the rest when they are zero.
	Target string
	Effect Effect
	Class  string
}

// The actors of a [Call].
const (
	ActorAgent    = "agent"
	ActorSubagent = "subagent"
	ActorUser     = "user"
)

// Ending is how a call ended.
type Ending int

// The endings of a call.
const (
	// NoResult means that the run stopped first.
	NoResult Ending = iota
	Succeeded
	// Failed means that the tool reported an error, whose text says how far it got.
	Failed
	// Rejected means that the call certainly did nothing.
	Rejected
	// BrokeOff means that the call failed and may have done part or all of its work.
	BrokeOff
)

// Effect is what a tool does to the world when it succeeds.
type Effect int

// The effects of a tool.
const (
	EffectUnknown Effect = iota
	EffectRead
	EffectWrite
)
