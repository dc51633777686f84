package transcript

import (
	"cmp"
	"errors"
)

// LangGraph's results, state snapshots and checkpoints, and the interrupts in
// them. Only an interrupt tells a call that waits from one that was cut off.

var errOnlyInterrupts = errors.New(`these are LangGraph interrupts without their run; give both, as {"messages": […], "interrupts": […]}`)

func isLangGraph(record object) bool {
	return record.has("__interrupt__", "interrupts", "channel_values") || record.object("values").has("messages") ||
		record.has("value") && record.has("id", "ns") && !record.has("type", "role")
}

func readLangGraph(r *reader, record object) error {
	state := record
	if values := record.object("values", "channel_values"); values != nil {
		state = values
	}
	if state.has("messages") {
		r.runs++
	}
	if err := r.readValue(state.get("messages")); err != nil {
		return err
	}
	interrupts := record.objects("__interrupt__", "interrupts")
	switch {
	case record.has("value"):
		interrupts = []object{record}
	case len(interrupts) == 0:
		for _, task := range record.objects("tasks") {
			interrupts = append(interrupts, task.objects("interrupts")...)
		}
	}
	if len(interrupts) > 0 && r.messages == 0 {
		return errOnlyInterrupts
	}
	for _, interrupt := range interrupts {
		if interrupt == nil {
			r.notUnderstood()
		}
		readInterrupt(r, interrupt.get("value"))
	}
	return nil
}

func readInterrupt(r *reader, v value) {
	details := v.object()
	requests := details.objects("action_requests")
	// Agent Inbox has one request in each of a list of interrupts.
	for _, item := range append(v.objects(), details) {
		if item.has("action_request") {
			requests = append(requests, item.object("action_request"))
		}
	}
	if len(requests) == 0 {
		r.run.Question = cmp.Or(details.text("question", "message", "prompt", "description"), v.text())
	}
	for _, request := range requests {
		r.holdByName(request.text("name", "action"), request.text("args", "arguments"))
	}
}
