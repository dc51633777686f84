// Package transcript drafts a card from an agent's transcript, with no model and
// no network.
//
// [Draft] is the entry point. It reads the records with the table in formats.go,
// works out what shell commands and edits did, and leaves the wording of the card
// to package draft.
package transcript

import (
	"errors"
	"fmt"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/redact"
)

// MaxSize is the most bytes that a transcript may take, with its subagents' logs.
const MaxSize = 64 << 20

// Options holds what a transcript cannot tell. Every field may be left zero.
type Options struct {
	draft.Options
	// Tools is the result of MCP's tools/list, whose annotations say what tools do.
	Tools []byte
	// Subagents are the logs that Claude Code keeps apart from the session's. See [ReadSubagents].
	Subagents [][]byte
}

// Validate reports options that are malformed. [Draft] calls it too.
func (o *Options) Validate() error {
	redactor := o.Redactor
	if redactor == nil {
		redactor = redact.Default()
	}
	if _, found := redactor.Text(o.Given.HandoffID); len(found) > 0 {
		return fmt.Errorf("the id holds something that must be masked (%s); choose another id", found[0].Kind)
	}
	return o.Options.Validate()
}

// Draft returns the masked card for one run, in any format that it knows. Every
// error is the input's fault, and quotes nothing of the transcript.
//
// A caller that knows which call waits for approval, as a hook does, passes it as
// opts.Given.Ask. The call then counts as not run, whether the transcript has it or not.
func Draft(data []byte, opts Options) (*card.Card, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	r := newReader()
	if err := r.readFiles(append([][]byte{data}, opts.Subagents...)); err != nil {
		return nil, err
	}
	if opts.Tools != nil {
		if err := r.readToolList(opts.Tools); err != nil {
			return nil, fmt.Errorf("the tool list: %w", err)
		}
	}
	if ask := opts.Given.Ask; ask != nil && ask.Tool != "" && r.lastCall(ask.Tool, string(ask.Arguments), draft.Pending) == nil {
		r.holdByName(ask.Tool, string(ask.Arguments))
	}
	if len(r.run.Calls) == 0 {
		r.gap("no tool call was found in it")
	}
	r.addWork()
	return draft.Card(&r.run, opts.Options), nil
}

var errTooLarge = fmt.Errorf("the transcript is over the limit of %d MiB", MaxSize>>20)

func (r *reader) readFiles(files [][]byte) error {
	size := 0
	for _, data := range files {
		size += len(data)
	}
	if size > MaxSize {
		return errTooLarge
	}
	var records []object
	for i, data := range files {
		more, cutOff, err := parse(data)
		switch {
		case err != nil && i == 0:
			return err
		case err != nil:
			r.gap("a subagent's log could not be read")
		case cutOff:
			r.gap("its last line is cut off")
		}
		records = append(records, more...)
	}
	if err := r.read(records); err != nil {
		return err
	}
	switch {
	case r.runs > 1:
		return fmt.Errorf("the file holds %d runs and a card is about one; pick it first, as in: jq '.[0]'", r.runs)
	case r.messages == 0:
		return errors.New("no messages found; " + supported())
	}
	return nil
}
