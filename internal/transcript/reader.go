package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// reader collects a run from the records of any format.
type reader struct {
	run draft.Run
	// actor makes the calls that are being read. Only the main agent's words are kept.
	actor string
	// dir is the agent's working directory, if the format gives it.
	dir string
	// ids holds the id of each call, and known is the set of them.
	ids   []string
	known map[string]bool
	// unanswered holds the calls of each id that have no result, latest last. Models reuse ids.
	unanswered map[string][]int
	// approvals maps the id of a request for approval to the id of its call.
	approvals map[string]string
	// seen is set for a format that repeats its records, and holds the call ids read so far.
	seen map[string]bool
	// suggested is the fenced command in the agent's last message, and runsFences
	// is set once the harness is seen to run such commands.
	suggested  string
	runsFences bool

	messages, runs, depth int
}

func newReader() *reader {
	return &reader{actor: draft.ActorAgent, known: map[string]bool{}, unanswered: map[string][]int{}, approvals: map[string]string{}}
}

const gapElsewhere = "it refers to history that is kept elsewhere"

// gap notes why calls may be missing. The reason must quote nothing of the transcript.
func (r *reader) gap(reason string) {
	if !slices.Contains(r.run.Gaps, reason) {
		r.run.Gaps = append(r.run.Gaps, reason)
	}
}

func (r *reader) notUnderstood() { r.gap("part of it is in a form that is not understood") }

// call adds a call that has no result yet.
func (r *reader) call(id, name, arguments string) {
	if r.seen != nil && id != "" {
		if r.seen[id] {
			return
		}
		r.seen[id] = true
	}
	r.messages++
	r.ids, r.known[id] = append(r.ids, id), true
	r.unanswered[id] = append(r.unanswered[id], len(r.run.Calls))
	if r.actor != draft.ActorSubagent {
		r.run.FinalMessage, r.run.ModelError = "", ""
	}
	r.run.Calls = append(r.run.Calls, draft.Call{Name: cmp.Or(name, "unnamed"), Actor: r.actor, Turn: len(r.run.Requests), Arguments: arguments})
}

// parallel adds the calls of one message. Those that share an id, or have none,
// are answered in order.
func (r *reader) parallel(addCalls func()) {
	first := len(r.run.Calls)
	addCalls()
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.ids[first:]))) {
		calls := r.unanswered[id]
		earlier := len(calls)
		for earlier > 0 && calls[earlier-1] >= first {
			earlier--
		}
		slices.Reverse(calls[earlier:])
	}
}

// open returns the latest unanswered call of an id, or nil. The pointer is valid until the next call is added.
func (r *reader) open(id string) *draft.Call {
	calls := r.unanswered[id]
	if len(calls) == 0 {
		return nil
	}
	return &r.run.Calls[calls[len(calls)-1]]
}

// result answers the latest unanswered call of an id. An outcome of
// [draft.NoResult] means that the format has no flag for errors.
func (r *reader) result(id string, outcome draft.Outcome, output string) {
	c := r.open(id)
	if c == nil {
		if !r.seen[id] {
			r.gap("a result answers no call")
		}
		return
	}
	c.Class = ""
	setOutcome(c, outcome, output)
	r.unanswered[id] = r.unanswered[id][:len(r.unanswered[id])-1]
	if len(r.unanswered[id]) == 0 {
		delete(r.unanswered, id)
	}
}

// failedIf is the outcome for a format that flags some errors, but not all.
func failedIf(flagged bool) draft.Outcome {
	if flagged {
		return draft.Failed
	}
	return draft.NoResult
}

// hold marks an unanswered call as waiting for approval.
func (r *reader) hold(id string) {
	if c := r.open(id); c != nil {
		c.Outcome = draft.Pending
	}
}

// holdByName marks the call that waits for approval where the framework gives no
// id. It adds the call if the history lacks it.
func (r *reader) holdByName(name, arguments string) {
	if c := r.lastCall(name, arguments, draft.NoResult); c != nil {
		c.Outcome = draft.Pending
		return
	}
	r.call("", name, arguments)
	r.hold("")
}

// lastCall finds a call among those that the run ends on, or returns nil. An
// earlier call that looks the same may have run.
func (r *reader) lastCall(name, arguments string, outcome draft.Outcome) *draft.Call {
	for i := range slices.Backward(r.run.Calls) {
		c := &r.run.Calls[i]
		if c.Turn < len(r.run.Requests) {
			break
		}
		if c.Name == name && c.Outcome == outcome && sameJSON(cmp.Or(c.Arguments, "{}"), cmp.Or(arguments, "{}")) {
			return c
		}
	}
	return nil
}

// firstUnanswered returns the id of the earliest unanswered call of a tool, if there is one.
func (r *reader) firstUnanswered(name string) (id string) {
	first := len(r.run.Calls)
	for candidate, calls := range r.unanswered {
		if index := calls[len(calls)-1]; index < first && r.run.Calls[index].Name == name {
			id, first = candidate, index
		}
	}
	return id
}

// decide records a person's answer to a held call. An approved call may have run since.
func (r *reader) decide(id string, approved bool, reason string) {
	c := r.open(id)
	switch {
	case c == nil:
	case approved:
		c.Outcome = draft.NoResult
	default:
		c.Outcome, c.Class, c.Output = draft.Rejected, card.CodeApprovalRequired, rejection(reason)
	}
}

func rejection(reason string) string {
	return strings.TrimSpace("The user rejected the call. " + reason)
}

// notSaid matches what is in a message but was not said to the other side:
// reasoning written inline, and the notes and markers that harnesses add.
var notSaid = func() *regexp.Regexp {
	patterns := []string{
		`###[A-Z_-]+###`, `\[Request interrupted[^\]]*\]`, `\A.*</think>`, `</?(?:command-args|task|user_query)>`,
		`\A# Context from my IDE setup:.*## My request for Codex:`, `\A# AGENTS\.md instructions.*`,
		`\AHere's a running example.*?NEW TASK DESCRIPTION -+|-+ END OF NEW TASK DESCRIPTION.*`, `\A\[\w+(?: for [^\n]*)?\] Result:.*`,
	}
	for tag := range strings.FieldsSeq(`think thinking reasoning scratchpad system-reminder environment_context environment_details
		user_instructions command-message command-name local-command-stdout local-command-stderr local-command-caveat
		bash-input bash-stdout bash-stderr ide_opened_file ide_selection task-notification turn_aborted`) {
		patterns = append(patterns, `<`+tag+`>.*?(?:</`+tag+`>|\z)`)
	}
	return regexp.MustCompile(`(?s)` + strings.Join(patterns, "|"))
}()

// say takes the text of a message from the user, or else from the agent.
func (r *reader) say(fromUser bool, text string) {
	r.messages++
	if r.readTextCall(fromUser, text) || r.actor == draft.ActorSubagent {
		return
	}
	if strings.ContainsAny(text, "<#[") {
		text = notSaid.ReplaceAllString(text, "")
	}
	text = strings.TrimSpace(text)
	switch {
	case text == "":
	case fromUser:
		r.run.Requests, r.run.FinalMessage = append(r.run.Requests, text), ""
	default:
		r.run.FinalMessage, r.run.ModelError = text, ""
	}
}

// noteTime keeps the latest time that has a zone.
func (r *reader) noteTime(stamp string) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		at, err := time.Parse(layout, strings.Replace(stamp, " ", "T", 1))
		if err == nil && at.After(r.run.EndedAt) && at.Year() < 9999 {
			r.run.EndedAt = at.UTC()
		}
	}
}

// contentWithoutCalls are the types of content block that cannot be a call or a result.
var contentWithoutCalls = strings.Fields(`thinking redacted_thinking image image_url input_image file input_file document
	audio input_audio source source-url source-document search_result step-start blob uri`)

// content reads a message's text, and gives each of its other blocks to a format's
// function, which reports whether it knows the block. That function may be nil.
func (r *reader) content(fromUser bool, content value, readBlock func(block object) bool) {
	if !content.isArray() {
		if content.isObject() && !content.object().is("type", "text") {
			r.notUnderstood()
		}
		r.say(fromUser, resultText(content))
		return
	}
	r.messages++
	r.parallel(func() {
		for _, element := range content.list() {
			block := element.object()
			switch {
			case element.isString():
				r.say(fromUser, element.text())
			case readBlock != nil && readBlock(block):
			case block.is("type", "text", "input_text", "output_text", "refusal"), !block.has("type") && block["text"] != nil:
				r.say(fromUser, block.text("text", "content", "refusal"))
			case block.is("type", contentWithoutCalls...), strings.Contains(strings.ToLower(block.text("type")), "reasoning"):
			default:
				r.notUnderstood()
			}
		}
	})
}

// hasBlock reports whether a list has a block that matches.
func hasBlock(list value, match func(block object) bool) bool {
	return slices.ContainsFunc(list.objects(), match)
}
