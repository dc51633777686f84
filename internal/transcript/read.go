package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/handoff-pipeline/handoff/internal/charset"
)

const formats = "OpenAI chat or Responses, Anthropic messages, tau2, or Claude Code's JSONL"

// Read reads one run: a JSON array of messages, an object that holds one, or a
// message a line. Each message is told apart by its own shape. Errors quote
// nothing of the transcript.
func Read(data []byte) (*Run, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the transcript is over the limit of %d MiB", MaxSize>>20)
	}
	data, _, err := charset.Decode(data)
	if err != nil {
		return nil, err
	}
	values, cutOff, err := split(data)
	if err != nil {
		values, cutOff, err = split(withoutNaN(data))
	}
	if err != nil {
		return nil, err
	}
	r := newReader()
	r.run.Incomplete = cutOff
	for _, value := range values {
		if err := r.open(value, 0); err != nil {
			return nil, err
		}
	}
	switch {
	case r.runs > 1:
		return nil, fmt.Errorf("the file holds %d runs and a card is about one; pick it first, as in: jq '.[0]'", r.runs)
	case r.understood == 0:
		return nil, errors.New("no messages found; a transcript is " + formats)
	}
	return &r.run, nil
}

// split returns the top-level values. It forgives a last line that was cut off,
// as in the log of an agent that was killed.
func split(data []byte) (values []json.RawMessage, cutOff bool, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if err == nil {
			values = append(values, value)
			continue
		}
		rest := bytes.TrimSpace(data[decoder.InputOffset():])
		switch {
		case errors.Is(err, io.EOF) && len(values) == 0:
			return nil, false, errors.New("the transcript is empty")
		case errors.Is(err, io.EOF):
			return values, false, nil
		case len(values) > 0 && !bytes.Contains(rest, []byte("\n")) && endsEarly(rest):
			return values, true, nil
		case endsEarly(rest):
			return nil, false, errors.New("the transcript is cut off: its JSON ends early")
		}
		at := len(bytes.TrimRight(data, " \t\r\n")) - len(rest)
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, &value)); ok {
			at += int(syntax.Offset) - 1
		}
		line := 1 + bytes.Count(data[:min(max(at, 0), len(data))], []byte("\n"))
		return nil, false, fmt.Errorf("line %d is not valid JSON; a transcript is %s", line, formats)
	}
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|\bNaN\b|-?\bInfinity\b`)

// withoutNaN puts null for the numbers that Python writes and JSON does not have.
func withoutNaN(data []byte) []byte {
	if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	return stringOrNaN.ReplaceAllFunc(data, func(match []byte) []byte {
		if isString(match) {
			return match
		}
		return []byte("null")
	})
}

func endsEarly(data []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// container is an object around messages: a request, a response, a benchmark's
// record of a run, or a line of a session log.
type container struct {
	Role  text            `json:"role"`
	Type  text            `json:"type"`
	Tools json.RawMessage `json:"tools"`

	Messages    json.RawMessage `json:"messages"`
	Traj        json.RawMessage `json:"traj"`
	Simulations json.RawMessage `json:"simulations"`
	Input       json.RawMessage `json:"input"`
	Output      json.RawMessage `json:"output"`
	Choices     json.RawMessage `json:"choices"`
	Data        json.RawMessage `json:"data"`
}

// maxWrapping bounds how deep messages are looked for.
const maxWrapping = 6

// open reads a message, or every message inside a value.
func (r *reader) open(value json.RawMessage, depth int) error {
	if depth > maxWrapping {
		return errors.New("the messages are nested too deeply; a transcript is " + formats)
	}
	if isArray(value) {
		var elements []json.RawMessage
		if err := json.Unmarshal(value, &elements); err != nil {
			return err
		}
		return r.openAll(elements, depth)
	}
	var c container
	if !isObject(value) || json.Unmarshal(value, &c) != nil {
		return errors.New("found a value that is not a message; a transcript is " + formats)
	}
	if c.Role != "" || c.Type != "" {
		return r.message(value)
	}
	r.run.addHints(c.Tools)
	if isArray(c.Messages) || isArray(c.Traj) {
		r.runs++
	}
	if isString(c.Input) {
		r.say(&item{Role: "user"}, string(asText(c.Input)))
	}
	var inner []json.RawMessage
	for _, list := range []json.RawMessage{c.Messages, c.Traj, c.Simulations, c.Input, c.Output, c.Choices, c.Data} {
		if isArray(list) {
			inner = append(inner, list)
		}
	}
	if len(inner) == 0 {
		return r.message(value)
	}
	return r.openAll(inner, depth)
}

func (r *reader) openAll(values []json.RawMessage, depth int) error {
	for _, value := range values {
		if err := r.open(value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// ReadTools takes the effects of tools from their MCP annotations. The data is a
// tools/list result, with or without its JSON-RPC envelope, or its array of tools.
func (run *Run) ReadTools(data []byte) error {
	data, _, err := charset.Decode(data)
	if err != nil {
		return err
	}
	var list struct {
		Tools  json.RawMessage `json:"tools"`
		Result struct {
			Tools json.RawMessage `json:"tools"`
		} `json:"result"`
	}
	if json.Unmarshal(data, &list) != nil {
		list.Tools = data
	}
	if run.addHints(list.Tools)+run.addHints(list.Result.Tools) == 0 {
		return errors.New("no tool has a readOnlyHint or destructiveHint; give the result of MCP's tools/list")
	}
	return nil
}

// addHints returns how many tools said what they do.
func (run *Run) addHints(list json.RawMessage) (added int) {
	var tools []struct {
		Name        string `json:"name"`
		Annotations struct {
			ReadOnly       *bool `json:"readOnlyHint"`
			ReadOnlyOpenAI *bool `json:"read_only"`
			Destructive    bool  `json:"destructiveHint"`
		} `json:"annotations"`
	}
	if json.Unmarshal(list, &tools) != nil {
		return 0
	}
	for _, tool := range tools {
		hints := tool.Annotations
		if hints.ReadOnly == nil {
			hints.ReadOnly = hints.ReadOnlyOpenAI
		}
		if hints.ReadOnly == nil && !hints.Destructive {
			continue
		}
		if run.Hints == nil {
			run.Hints = map[string]Effect{}
		}
		run.Hints[tool.Name] = EffectWrite
		if hints.ReadOnly != nil && *hints.ReadOnly {
			run.Hints[tool.Name] = EffectRead
		}
		added++
	}
	return added
}
