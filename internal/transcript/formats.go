package transcript

import (
	"fmt"
	"slices"
	"strings"
)

// format is one way of writing a transcript's records.
type format struct {
	name string
	// detect reports whether a record is in this format.
	detect func(record object) bool
	// read takes a series of consecutive records. A format without it is refused by its name.
	read func(r *reader, records []object) error
}

// formats lists every known format. A record goes to the first that detects it,
// so those with the most distinctive keys come first.
func formats() []format {
	return []format{
		{name: "a SWE-agent trajectory", detect: hasAll("trajectory", "history")},
		{name: "an OpenHands event log", detect: isOpenHandsEvent},
		{name: "an Inspect log", detect: hasAll("eval", "samples")},
		{name: "Cline's ui_messages.json", detect: isClineUIMessage},
		{name: "Pydantic AI's own message dump", detect: isPydanticMessage},
		{name: "the output of codex exec --json", detect: isCodexEvent},
		{name: "a GitHub Copilot CLI session", detect: isCopilotEvent},

		{"Claude Code", isClaudeCode, readClaudeCode},
		{"Codex", isCodex, each(readCodex)},
		{"Gemini CLI", isGeminiCLI, each(readGeminiCLI)},
		{"ATIF", isATIF, each(readATIF)},
		{"OpenAI Agents SDK", isRunState, each(readRunState)},
		{"LangGraph", isLangGraph, each(readLangGraph)},
		{"LangChain", isLangChain, each(readLangChain)},
		{"OpenTelemetry GenAI", isSpan, readSpans},
		{"OpenTelemetry GenAI", isGenAIMessage, each(readGenAIMessage)},
		{"Vercel AI SDK", isAISDK, each(readAISDK)},
		{"Gemini and ADK", isGemini, each(readGemini)},
		{"Bedrock Converse", isBedrock, each(readBedrock)},
		{"Anthropic", isAnthropic, each(readAnthropic)},
		{"OpenAI chat", isChat, each(readChat)},
		{"OpenAI Responses", isResponsesItem, each(readResponsesItem)},
		{detect: isEnvelope, read: each(readEnvelope)},
	}
}

// supported ends the errors that say a file is no transcript.
func supported() string {
	var names []string
	for _, f := range formats() {
		if f.read != nil && f.name != "" {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return "the formats that are read: " + strings.Join(slices.Compact(names), ", ")
}

// read gives each series of records to its format. A record in no format is a gap.
func (r *reader) read(records []object) error {
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxDepth {
		return errTooDeep
	}
	table := formats()
	rows := make([]int, len(records))
	for i, record := range records {
		rows[i] = slices.IndexFunc(table, func(f format) bool { return f.detect(record) })
	}
	for start, end := 0, 0; start < len(records); start = end {
		row := rows[start]
		for end < len(records) && rows[end] == row {
			end++
		}
		switch {
		case row < 0:
			r.notUnderstood()
		case table[row].read == nil:
			return fmt.Errorf("this is %s, which is not read; %s", table[row].name, supported())
		default:
			if err := table[row].read(r, records[start:end]); err != nil {
				return err
			}
		}
	}
	return nil
}

// readValue reads the record, or the array of records, that a value holds.
func (r *reader) readValue(v value) error {
	if v == nil {
		return nil
	}
	records, err := flatten([]value{v}, 0)
	if err != nil {
		return err
	}
	return r.read(records)
}

// each adapts the reader of a format whose records stand alone.
func each(read func(*reader, object) error) func(*reader, []object) error {
	return func(r *reader, records []object) error {
		for _, record := range records {
			if err := read(r, record); err != nil {
				return err
			}
		}
		return nil
	}
}

func hasAll(keys ...string) func(object) bool {
	return func(record object) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !record.has(key) })
	}
}

func isOpenHandsEvent(record object) bool {
	return record.has("source") && (record.has("action", "observation") && !record.has("step_id") || strings.HasSuffix(record.text("kind"), "Event"))
}

func isCodexEvent(record object) bool { return record.is("type", "thread.started", "item.completed") }

func isCopilotEvent(record object) bool {
	return record.is("type", "session.start", "tool.execution_start")
}

func isClineUIMessage(record object) bool { return record.has("ts") && record.is("type", "say", "ask") }

func isPydanticMessage(record object) bool {
	return record.has("parts") && record.is("kind", "request", "response")
}
