// Package draft builds a card from an agent's tool calls and their results.
//
// Agents leave their own changes out of their summaries, so nothing that a model
// said is taken as fact here. The Go client imports this package, so the readers
// of transcripts and the shell parser are kept out of it.
package draft

import "time"

// Run is what an agent was asked and what it did, whatever the format. It holds
// no hidden reasoning, and it is not masked.
type Run struct {
	// Session is the run's own id, where the format has one.
	Session string
	// Requests are the user's messages, in order.
	Requests []string
	Calls    []Call
	// Gaps are the reasons why calls may be missing, each a clause such as "its
	// last line is cut off". Each becomes a step whose effect is unknown.
	Gaps []string
	// FinalMessage is what the agent said after its last call and the last request.
	FinalMessage string
	// Question is what the run paused to ask, if it did so without a tool call.
	Question string
	// ModelError is the error with which the run ended, if the model's API gave one.
	ModelError string
	// Hints are the effects that MCP annotations give, by tool name.
	Hints map[string]Effect
	// EndedAt is zero unless the transcript has times with a zone.
	EndedAt time.Time
}

// Call is one use of a tool.
type Call struct {
	Name  string
	Actor string
	// Turn counts the requests that came before the call.
	Turn int
	// Arguments is a JSON object, or any text if the model wrote something else.
	Arguments string
	Outcome   Outcome
	// Presumed is set if the call counts as a success only because its result shows no error.
	Presumed bool
	// Output is the tool's result or error.
	Output string

	// Target, Effect and Class are worked out from the rest when they are zero.
	Target string
	Effect Effect
	Class  string
	// Work is set for a coding agent's tools, whose names say too little.
	Work *Work
}

// The actors of a [Call].
const (
	ActorAgent    = "agent"
	ActorSubagent = "subagent"
	ActorUser     = "user"
)

// Outcome is how a call ended.
type Outcome int

// The outcomes of a call.
const (
	// NoResult means that the run stopped first.
	NoResult Outcome = iota
	Succeeded
	// Failed means that the tool reported an error, whose text says how far it got.
	Failed
	// Rejected means that the call certainly did nothing.
	Rejected
	// FailedMidway means that the call failed and may have done part or all of its work.
	FailedMidway
	// Pending means that the call waits for approval and has not run.
	Pending
)

// Effect is what a tool does to the world when it succeeds.
type Effect int

// The effects of a tool.
const (
	EffectUnknown Effect = iota
	EffectRead
	EffectWrite
)

// Work is what a shell command, a file edit or a subagent did.
type Work struct {
	// Command is the command line, if the tool is a shell.
	Command string
	// Changes is empty if the call only read.
	Changes []Change
	Tests   TestResult
}

// Change is one thing that a call changed, or set out to change.
type Change struct {
	Kind ChangeKind
	// Verb and Object describe it, as "push" and "main to origin" do.
	Verb, Object string
	Status       ChangeStatus
}

// ChangeKind orders changes by how much they matter to a person, most first.
type ChangeKind int

// The kinds of change.
const (
	// ChangeRemote is made outside the agent's machine: a push, a pull request, a deploy.
	ChangeRemote ChangeKind = iota
	ChangeDeletion
	ChangeCommit
	// ChangeFile has the file's path as its object.
	ChangeFile
	// ChangeUnknown is a program or subagent that could have done anything.
	ChangeUnknown
	// ChangeLocal is any other change on the agent's machine: a branch, a package.
	ChangeLocal
	// ChangeMinor is one that a person need not hear of: a new folder, a temporary file, git add.
	ChangeMinor
	// ChangeBuild is a build, a test run or a formatter. It runs the project's own
	// code, so its effect is unknown, but it is meant to be run again and again.
	ChangeBuild
)

// ChangeStatus is what the evidence shows of a [Change].
type ChangeStatus int

// The statuses of a change.
const (
	MaybeApplied ChangeStatus = iota
	Applied
	NotApplied
)

// TestResult is the result of the tests that a command ran, in the card's words.
// It is empty if the command ran none.
type TestResult string

// The results of a test run.
const (
	TestsPassed TestResult = "passed"
	TestsFailed TestResult = "failed"
	// TestsLookPassed is for output of passing tests whose exit code is lost, as in a pipe.
	TestsLookPassed TestResult = "no failure shown"
	TestsUnclear    TestResult = "result not shown"
)
