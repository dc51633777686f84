package transcript

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
	"github.com/handoff-pipeline/handoff/internal/transcript/shell"
)

// Claude Code's session logs and its stream-json output: a line for each
// Anthropic message, among lines of bookkeeping.

const gapCompacted = "it begins with a summary of earlier work"

func isClaudeCode(record object) bool {
	// Other formats' records may carry a session id too.
	isOther := record.has("role", "messages", "payload") || isResponsesItem(record) || record.is("type", "human", "ai", "tool")
	if isOther || !record.get("type").isString() {
		return false
	}
	return record.has("session_id", "uuid", "leaf_uuid") ||
		record.is("type", "user", "assistant") && record.get("message").isObject() ||
		record.is("type", "summary", "file-history-snapshot", "queue-operation")
}

// ReadSubagents returns the logs that Claude Code keeps for a session's subagents,
// in a folder beside the session's log. It returns none for any other path.
func ReadSubagents(sessionPath string) ([][]byte, error) {
	session, ok := strings.CutSuffix(sessionPath, ".jsonl")
	if !ok {
		return nil, nil
	}
	dir := filepath.Join(session, "subagents")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var logs [][]byte
	var size int64
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		size += info.Size()
		if size > MaxSize {
			return nil, errTooLarge
		}
		log, err := os.ReadFile(filepath.Join(dir, entry.Name())) //nolint:gosec // The folder is the caller's own.
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return logs, nil
}

// claudeSession is the state that reading a session needs beyond the reader's.
type claudeSession struct {
	*reader
	// lines holds the lines already read, which a resumed session repeats.
	lines map[string]bool
	// subagentLines holds the lines of each subagent, until its result is reached.
	subagentLines map[string][]object
	// subagentCalls counts the calls read for each subagent, by its id and by that of the call that started it.
	subagentCalls map[string]int
	// started holds the calls that have reported progress of their own.
	started map[string]bool
}

func readClaudeCode(r *reader, lines []object) error {
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	s := &claudeSession{
		reader: r, lines: map[string]bool{}, started: map[string]bool{},
		subagentLines: map[string][]object{}, subagentCalls: map[string]int{},
	}
	finished := map[string]bool{}
	for _, line := range lines {
		if !line.flag("is_sidechain") {
			finished[subagentOf(line)] = true
		}
	}
	var inOrder []object
	for _, line := range lines {
		if agent := line.text("agent_id"); agent != "" && line.flag("is_sidechain") && finished[agent] {
			s.subagentLines[agent] = append(s.subagentLines[agent], line)
		} else {
			inOrder = append(inOrder, line)
		}
	}
	for _, line := range inOrder {
		for _, next := range append(s.subagentLines[subagentOf(line)], line) {
			if err := s.line(next); err != nil {
				return err
			}
		}
		delete(s.subagentLines, subagentOf(line))
	}
	r.actor = draft.ActorAgent
	// A call that the user stops gets the same result as one that they reject.
	for i, id := range r.ids {
		if c := &r.run.Calls[i]; c.Outcome == draft.Rejected && (s.started[id] || isSubagent(c)) {
			c.Outcome, c.Class, c.Output = draft.FailedMidway, "", "The user interrupted the call."
		}
	}
	return nil
}

// subagentOf returns the id of the subagent whose result a line holds, if any.
func subagentOf(line object) string { return line.object("tool_use_result").text("agent_id") }

func (s *claudeSession) line(line object) error {
	if id := line.text("uuid"); id != "" {
		if s.lines[id] {
			return nil
		}
		s.lines[id] = true
	}
	s.run.Session, s.dir = cmp.Or(line.text("session_id"), s.run.Session), cmp.Or(s.dir, line.text("cwd"))
	s.noteTime(line.text("timestamp"))
	message := line.object("message")
	if line.is("type", "progress") {
		// Only a subagent's progress has a message. Its normalizedMessages repeat earlier lines.
		data := line.object("data")
		message = data.object("message").object("message")
		if data.is("type", "bash_progress", "mcp_progress") {
			s.started[line.text("parent_tool_use_id")] = true
		}
	}
	if message != nil && !message.has("role") {
		message["role"] = line.get("type")
	}
	parent := line.text("parent_tool_use_id")
	switch {
	case message == nil:
		if line.has("tool_calls", "tool_call") || line.is("type", "tool_use", "tool_result") || isAnthropic(line) {
			s.notUnderstood()
		}
	case line.flag("is_compact_summary"):
		s.messages++
		if len(s.run.Calls) == 0 {
			s.gap(gapCompacted)
		}
	case line.flag("is_sidechain") || parent != "":
		s.actor = draft.ActorSubagent
		before := len(s.run.Calls)
		err := s.read([]object{message})
		if subagent := cmp.Or(parent, line.text("agent_id")); subagent != "" {
			s.subagentCalls[subagent] += len(s.run.Calls) - before
		}
		return err
	case line.flag("is_api_error_message"):
		s.run.ModelError = resultText(message.get("content"))
	case line.flag("is_meta") && (len(s.run.Requests) > 0 || strings.HasPrefix(message.text("content"), "Caveat:")):
	default:
		s.actor = draft.ActorAgent
		s.readUserCommand(message.get("content"))
		s.closeSubagent(line, message)
		return s.read([]object{message})
	}
	return nil
}

// closeSubagent marks the call that started a subagent. If all the subagent's
// calls are steps of their own, the call itself changed nothing.
func (s *claudeSession) closeSubagent(line, message object) {
	for _, block := range message.objects("content") {
		id := block.text("tool_use_id")
		c := s.open(id)
		if c == nil || !isSubagent(c) {
			continue
		}
		result := line.object("tool_use_result")
		read := s.subagentCalls[id] + s.subagentCalls[result.text("agent_id")]
		total, err := strconv.Atoi(result.text("total_tool_use_count"))
		countMatches := err == nil && read >= total
		// Some logs have no count. A subagent that ended cleanly has then reported all its calls.
		reportedAll := result == nil && read > 0 && !block.flag("is_error")
		if countMatches || reportedAll {
			c.Work = &draft.Work{}
		}
	}
}

var userCommandTag = regexp.MustCompile(`(?s)\A<bash-(input|stdout)>(.*)</bash-\w+>\s*\z`)

// readUserCommand adds a command that the user ran with "!", unless it only reads.
func (s *claudeSession) readUserCommand(content value) {
	if !content.isString() {
		return
	}
	const id = "\x00user"
	switch match := userCommandTag.FindStringSubmatch(content.text()); {
	case match == nil:
	case match[1] == "input" && len(shell.Analyze(match[2], "", "", shell.Unfinished).Changes) > 0:
		s.actor = draft.ActorUser
		delete(s.seen, id)
		s.call(id, "Bash", match[2])
	case match[1] == "stdout" && s.open(id) != nil:
		// The log has no exit code for it.
		stdout, stderr, _ := strings.Cut(match[2], "</bash-stdout><bash-stderr>")
		s.result(id, draft.NoResult, strings.TrimSpace(stderr+"\n"+stdout))
	}
}
