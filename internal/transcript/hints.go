package transcript

import (
	"errors"

	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// readToolList reads a tools/list result, with or without its JSON-RPC envelope, or its array of tools.
func (r *reader) readToolList(data []byte) error {
	records, _, err := parse(data)
	added := r.addHints(records)
	for _, record := range records {
		added += r.addHints(record.objects("tools")) + r.addHints(record.object("result").objects("tools"))
	}
	if err != nil || added == 0 {
		return errors.New("no tool has a readOnlyHint or destructiveHint; give the result of MCP's tools/list")
	}
	return nil
}

// addHints takes the effects of tools from their MCP annotations, and returns how many had one.
func (r *reader) addHints(tools []object) (added int) {
	for _, tool := range tools {
		hints := tool.object("annotations")
		if !hints.has("readOnlyHint", "read_only") && !hints.flag("destructiveHint") {
			continue
		}
		if r.run.Hints == nil {
			r.run.Hints = map[string]draft.Effect{}
		}
		r.run.Hints[tool.text("name")] = draft.EffectWrite
		if hints.flag("readOnlyHint", "read_only") {
			r.run.Hints[tool.text("name")] = draft.EffectRead
		}
		added++
	}
	return added
}
