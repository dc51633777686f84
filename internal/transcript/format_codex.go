package transcript

import "cmp"

// Codex's session logs: lines of {type, payload}, around Responses items.

func isCodex(record object) bool {
	// Early logs have bare items, under a header and among state lines.
	isEarlyBookkeeping := record.has("record_type") || record.has("id") && record.has("timestamp") && record.has("git", "instructions") && !record.has("type", "output")
	return isEarlyBookkeeping || record.has("payload") && record.is("type", "session_meta", "turn_context", "response_item", "event_msg", "compacted")
}

func readCodex(r *reader, line object) error {
	r.noteTime(line.text("timestamp"))
	payload := line.object("payload")
	switch line.text("type") {
	case "session_meta":
		r.run.Session, r.dir = cmp.Or(r.run.Session, payload.text("id")), payload.text("cwd")
	case "compacted":
		if len(r.run.Calls) == 0 {
			r.gap(gapCompacted)
		}
	case "event_msg": // Events repeat the items, but for the model's errors.
		if payload.is("type", "error") {
			r.run.ModelError = payload.text("message")
		}
	case "response_item":
		if !payload.is("type", "ghost_snapshot", "compaction") {
			return r.read([]object{payload})
		}
	}
	return nil
}
