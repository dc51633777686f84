package transcript

import (
	"cmp"
	"regexp"
	"slices"
)

// An envelope is an object around records: a request, a response, a benchmark's
// result or a session.
var (
	// runKeys hold a whole run, so two of them in a file are two runs.
	runKeys      = []string{"messages", "traj", "events", "contents"}
	envelopeKeys = slices.Concat(runKeys, []string{"simulations", "input", "output", "choices", "candidates", "data"})
)

// wrapped returns the one record that an object holds, as a choice holds its message.
func wrapped(record object) value {
	for _, v := range []value{record.get("message"), record.get("payload"), record.object("output").get("message")} {
		if v.isObject() {
			return v
		}
	}
	return nil
}

// responseIn returns the records of the response that is logged beside a request.
func responseIn(record object) value {
	if list := record.object("response").get("choices", "messages", "output"); list.isArray() {
		return list
	}
	return nil
}

func isEnvelope(record object) bool {
	for _, key := range envelopeKeys {
		if record.get(key).isArray() {
			return true
		}
	}
	return wrapped(record) != nil || responseIn(record) != nil
}

func readEnvelope(r *reader, envelope object) error {
	r.addHints(envelope.objects("tools"))
	r.noteTime(envelope.text("timestamp"))
	r.run.Session = cmp.Or(envelope.text("session_id"), r.run.Session)
	if envelope.has("previous_response_id") || envelope.object("response").has("previous_response_id") {
		r.gap(gapElsewhere)
	}
	if request := envelope.object("request", "responses_create_params"); isEnvelope(request) && !envelope.has("messages") {
		if err := r.read([]object{request}); err != nil {
			return err
		}
	}
	if envelope.get(runKeys...).isArray() {
		r.runs++
	}
	if envelope.get("input").isString() {
		r.say(true, envelope.text("input"))
	}
	for _, key := range envelopeKeys {
		if list := envelope.get(key); list.isArray() {
			if err := r.readValue(list); err != nil {
				return err
			}
		}
	}
	if err := r.readValue(responseIn(envelope)); err != nil {
		return err
	}
	if err := r.readValue(wrapped(envelope)); err != nil {
		return err
	}
	r.noteUnreadCalls(envelope)
	return nil
}

// callID matches the members with which the formats tie a result to its call.
var callID = regexp.MustCompile(`"(?:tool_call_id|call_id|callId|tool_use_id|toolUseId|toolCallId)":\s*(` + jsonString + `)`)

// noteUnreadCalls adds a gap if a member that holds no records of the run names a call that was not read.
func (r *reader) noteUnreadCalls(envelope object) {
	for key, member := range envelope {
		if member.isArray() && slices.Contains(envelopeKeys, key) {
			continue
		}
		for _, match := range callID.FindAllSubmatch(member, -1) {
			if !r.known[value(match[1]).text()] {
				r.gap("it has calls under a key that is not read")
			}
		}
	}
}
