package card

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// card reads the fields of a card from an object.
func (r *reader) card(object *lenient.Value) *Card {
	if !isCard(object) && !slices.ContainsFunc(object.Items, isAsk) {
		object = r.unwrap(object)
		if object == nil {
			return nil
		}
	}
	var in struct {
		handoffID, createdAt, status, goal, doneWhen, constraints, currentState, reason, actions,
		artifacts, assumptions, nextSteps, verification, doNotRepeat, objects, labels, extra *lenient.Value
	}
	top := path{}
	rest := r.members(object, top, []field{
		{"handoff_id", &in.handoffID}, {"created_at", &in.createdAt}, {"status", &in.status},
		{"goal", &in.goal}, {"done_when", &in.doneWhen}, {"constraints", &in.constraints},
		{"current_state", &in.currentState}, {"reason", &in.reason}, {"actions", &in.actions},
		{"artifacts", &in.artifacts}, {"assumptions", &in.assumptions}, {"next_steps", &in.nextSteps},
		{"verification", &in.verification}, {"do_not_repeat", &in.doNotRepeat},
		{"objects", &in.objects}, {"labels", &in.labels}, {"extra", &in.extra},
	})
	rest = r.alias(rest, top, field{"actions", &in.actions}, "action", "actions_taken")
	rest = r.alias(rest, top, field{"next_steps", &in.nextSteps}, "next_step", "next_actions")
	rest = r.alias(rest, top, field{"do_not_repeat", &in.doNotRepeat}, "dont_repeat", "don't_repeat", "do_not_retry")
	rest = r.alias(rest, top, field{"constraints", &in.constraints}, "constraint")
	rest = r.alias(rest, top, field{"assumptions", &in.assumptions}, "assumption")
	rest = r.alias(rest, top, field{"artifacts", &in.artifacts}, "artifact", "artefacts")
	ask, rest := r.takeAsk(rest)
	r.hasAsk = !isAbsent(ask)

	c := &Card{
		HandoffID:    r.identifier(in.handoffID, path{name: "handoff_id"}),
		CreatedAt:    r.time(in.createdAt, path{name: "created_at"}),
		Status:       r.code(in.status, path{name: "status"}),
		Goal:         r.sentence(in.goal, path{name: "goal"}),
		DoneWhen:     r.text(in.doneWhen, path{name: "done_when"}),
		CurrentState: r.sentence(in.currentState, path{name: "current_state"}),
		Verification: r.text(in.verification, path{name: "verification"}),
	}
	if isPlaceholder(c.Goal) {
		r.refuse("required", path{name: "goal"}, "goal is missing or blank. Say what the task was meant to achieve.")
	}
	if isPlaceholder(c.CurrentState) {
		r.missing("current_state", missingState)
	}
	c.Reason, rest = r.reason(in.reason, rest)
	c.Actions = r.actions(in.actions)
	r.noteUnlistedSteps(rest, c.Actions)
	var readable bool
	c.NextSteps, readable = r.texts(in.nextSteps, "next_steps")
	if readable && len(c.NextSteps) == 0 {
		r.missing("next_steps", missingNextSteps)
		c.NextSteps = []string{}
	}
	c.Constraints, _ = r.texts(in.constraints, "constraints")
	c.Assumptions, _ = r.texts(in.assumptions, "assumptions")
	c.DoNotRepeat, _ = r.texts(in.doNotRepeat, "do_not_repeat")
	c.Ask = r.ask(ask)
	c.Artifacts = r.artifacts(in.artifacts)
	c.Objects = r.objects(in.objects)
	c.Labels = r.labels(in.labels)
	c.Extra = r.extras(in.extra, rest)
	return c
}

const (
	missingState     = "current_state is missing or blank. Say how things stand now: what has been applied and what has not."
	missingActions   = "actions is missing. List what was done and tried, in order, or give [] if nothing was."
	missingNextSteps = "next_steps is missing or empty. List at least one thing for the person to do, with what they should see."
)

// missing refuses a card that lacks a required field. One with an ask may lack it.
func (r *reader) missing(name, message string) {
	if !r.hasAsk {
		r.refuse("required", path{name: name}, message)
	}
}

func isPlaceholder(text string) bool { return strings.Trim(text, " .…-–—_?") == "" }

// reason reads the reason, and takes from the card's unknown members those that
// the method's fragments show at the top level. It returns the others.
func (r *reader) reason(v *lenient.Value, top []lenient.Value) (Reason, []lenient.Value) {
	at := path{name: "reason"}
	var code, summary, evidence, hypothesis, confidence *lenient.Value
	var rest []lenient.Value
	v = r.structured(v, at)
	if v != nil && v.Kind == lenient.List && len(v.Items) == 1 {
		r.repair("wrapper", at, "The reason was taken out of a list of one.")
		v = &v.Items[0]
	}
	switch {
	case isAbsent(v):
	case v.Kind == lenient.Map:
		rest = r.members(v, at, []field{
			{"code", &code}, {"summary", &summary}, {"evidence", &evidence}, {"hypothesis", &hypothesis}, {"confidence", &confidence},
		})
		rest = r.alias(rest, at, field{"code", &code}, "reason_code", "error_class")
		rest = r.alias(rest, at, field{"summary", &summary}, "message", "description")
	case v.Kind == lenient.String && isCode(v.Text):
		r.repair("as_object", at, "The reason was one word, and was read as reason.code.")
		code = v
	case v.Kind == lenient.String, v.Kind == lenient.List && !slices.ContainsFunc(v.Items, func(item lenient.Value) bool { return item.Kind != lenient.String }):
		r.repair("as_object", at, "The reason was text, and was read as reason.summary.")
		summary = v
	default:
		r.wrongShape(v, at, "one object with a code and a summary")
		return Reason{}, top
	}
	top = r.alias(top, at, field{"code", &code}, "reason_code")
	top = r.alias(top, at, field{"summary", &summary}, "reason_summary")
	top = r.alias(top, at, field{"evidence", &evidence}, "evidence", "reason_evidence")
	top = r.alias(top, at, field{"hypothesis", &hypothesis}, "hypothesis", "reason_hypothesis")
	top = r.alias(top, at, field{"confidence", &confidence}, "confidence", "reason_confidence")

	reason := Reason{
		Code:       r.code(code, at.dot("code")),
		Summary:    r.text(summary, at.dot("summary")),
		Evidence:   r.text(evidence, at.dot("evidence")),
		Hypothesis: r.text(hypothesis, at.dot("hypothesis")),
	}
	if !isAbsent(confidence) && !meansEmpty(confidence) {
		reason.Confidence = confidenceNamed(foldKey(confidence.Text))
		switch reason.Confidence {
		case "":
			rest = append(rest, *confidence)
		case confidence.Text:
		default:
			r.repair("code_style", at.dot("confidence"), "This was read as "+reason.Confidence+".")
		}
	}
	if reason.Code == "" && reason.Summary == "" {
		r.missing("reason", "reason is missing, or has neither a code nor a summary. Say why the agent stopped, "+
			`as in {"code": "permission_denied", "summary": "The API refused the update"}.`)
	}
	r.keep(at, rest)
	return reason, top
}

// isCode tells a reason such as PermissionDenied from a short sentence.
func isCode(text string) bool {
	text = strings.TrimSpace(text)
	code := snakeCase(text)
	return !strings.Contains(text, " ") && isSnake(code) && strings.Contains(code, "_")
}

func confidenceNamed(word string) string {
	switch word {
	case "low", "низкая", "низкий":
		return "low"
	case "medium", "med", "moderate", "средняя", "средний":
		return "medium"
	case "high", "высокая", "высокий":
		return "high"
	}
	return ""
}

// texts reads a list of texts. Blank items are dropped.
func (r *reader) texts(v *lenient.Value, name string) (texts []string, readable bool) {
	items, readable := r.items(v, path{name: name}, "a list of sentences")
	for i := range items {
		item, at := &items[i], path{name: name}.at(i)
		var text string
		if item.Kind == lenient.Map {
			text = r.instruction(item, at)
		} else {
			text = r.sentence(item, at)
		}
		if isBlank(text) {
			r.repair("blank_item", at, "A blank item was dropped.")
			continue
		}
		texts = append(slices.Grow(texts, len(items)-i), text)
	}
	return texts, readable
}

// instruction reads {action, expected} into one text. The arrow that joins them
// belongs to no language.
func (r *reader) instruction(object *lenient.Value, at path) string {
	r.repair("as_text", at, "This was an object, and was read as one text.")
	var action, expected, step *lenient.Value
	rest := r.members(object, at, []field{{"action", &action}, {"expected", &expected}, {"step", &step}})
	rest = r.alias(rest, at, field{"action", &action}, "description", "text", "instruction")
	rest = r.alias(rest, at, field{"expected", &expected}, "expected_result", "expected_outcome", "expect")
	if !isAbsent(step) {
		if _, numbered := stepNumber(step.Text); isAbsent(action) && !numbered {
			action = step
		} else if !numbered || isAbsent(action) {
			rest = append(rest, *step)
		}
	}
	text := r.text(action, at.dot("action"))
	if outcome := r.text(expected, at.dot("expected")); outcome != "" {
		text = strings.TrimSpace(text + " → " + outcome)
	}
	others := r.flatten(&lenient.Value{Kind: lenient.Map, Items: rest}, at, "; ")
	if text != "" && others != "" {
		return text + " (" + others + ")"
	}
	return text + others
}

// records reads a list of objects. A text in it stands for an object whose only
// member is named main.
func (r *reader) records(items []lenient.Value, name, main string, read func(object *lenient.Value, at path)) {
	kept := 0
	for i := range items {
		at := path{name: name}.at(i)
		item := r.structured(&items[i], at)
		switch {
		case item.Kind == lenient.Map:
		case meansEmpty(item):
			r.repair("blank_item", at, "A blank item was dropped.")
			continue
		case item.Kind == lenient.String:
			r.repair("as_object", at, "This was text, and was read as "+at.dot(main).String()+".")
			item = &lenient.Value{Kind: lenient.Map, Key: item.Key, Items: []lenient.Value{{Kind: lenient.String, Key: main, Text: item.Text}}}
		default:
			r.wrongShape(item, at, "an object with "+main)
			item = &lenient.Value{Kind: lenient.Map}
		}
		read(item, path{name: name}.at(kept))
		kept++
	}
}

func (r *reader) artifacts(v *lenient.Value) (artifacts []Artifact) {
	items, _ := r.items(v, path{name: "artifacts"}, "a list of objects with type and location")
	r.records(items, "artifacts", "location", func(object *lenient.Value, at path) {
		var kind, location *lenient.Value
		rest := r.members(object, at, []field{{"type", &kind}, {"location", &location}})
		r.keep(at, r.alias(rest, at, field{"location", &location}, "url", "uri", "link", "path"))
		artifacts = append(artifacts, Artifact{Type: r.text(kind, at.dot("type")), Location: r.text(location, at.dot("location"))})
	})
	return artifacts
}

func (r *reader) objects(v *lenient.Value) (objects []Object) {
	items, _ := r.items(v, path{name: "objects"}, "a list of objects with ref, version and observed_at")
	r.records(items, "objects", "ref", func(object *lenient.Value, at path) {
		var ref, version, observedAt *lenient.Value
		rest := r.members(object, at, []field{{"ref", &ref}, {"version", &version}, {"observed_at", &observedAt}})
		r.keep(at, r.alias(rest, at, field{"ref", &ref}, "id"))
		objects = append(objects, Object{
			Ref:        r.identifier(ref, at.dot("ref")),
			Version:    r.text(version, at.dot("version")),
			ObservedAt: r.time(observedAt, at.dot("observed_at")),
		})
	})
	return objects
}

func (r *reader) labels(v *lenient.Value) map[string]string {
	at := path{name: "labels"}
	v = r.structured(v, at)
	if isAbsent(v) || meansEmpty(v) {
		return nil
	}
	members := v.Items
	if v.Kind != lenient.Map {
		var ok bool
		if members, ok = labelPairs(v); !ok {
			r.repair("unknown_field", at, "Labels must be an object of texts, so these were kept under extra and take no part in routing.")
			r.extra = append(r.extra, lenient.Value{Kind: v.Kind, Key: "labels", Text: v.Text, Items: v.Items})
			return nil
		}
		r.repair("as_object", at, "Labels written as key=value were read as an object.")
	}
	var labels map[string]string
	var nested []lenient.Value
	for _, member := range r.distinct(members, at) {
		switch {
		case member.Kind == lenient.Null:
			continue
		case member.Kind == lenient.Map || depthOf(&member) > 1:
			nested = append(nested, member)
			continue
		case member.Kind != lenient.String:
			r.repairs.addKey("as_text", at, member.Key, "This was "+member.Kind.String()+", and was read as text.")
		}
		if labels == nil {
			labels = make(map[string]string, len(members))
		}
		labels[member.Key] = r.flatten(&member, at, ", ")
	}
	r.keep(at, nested)
	return labels
}

// labelPairs reads a list of "key=value" or "key: value", or one such text.
func labelPairs(v *lenient.Value) (members []lenient.Value, ok bool) {
	items := v.Items
	if v.Scalar() {
		for part := range strings.SplitSeq(v.Text, ",") {
			items = append(items, lenient.Value{Text: part})
		}
	}
	seen := map[string]bool{}
	for _, item := range items {
		i := strings.IndexAny(item.Text, "=:")
		if i <= 0 {
			return nil, false
		}
		key := strings.TrimSpace(item.Text[:i])
		if seen[key] {
			return nil, false
		}
		seen[key] = true
		members = append(members, lenient.Value{Kind: lenient.String, Key: key, Text: strings.TrimSpace(item.Text[i+1:])})
	}
	return members, true
}

const keptUnderExtra = "The card format has no such field, or no such value for it, so it was kept under extra."

// keep saves what a part of the card has no place for, in extra under that part's path.
func (r *reader) keep(at path, members []lenient.Value) {
	if len(members) == 0 {
		return
	}
	for _, member := range members {
		r.repairs.addKey("unknown_field", at, member.Key, keptUnderExtra)
	}
	r.extra = append(r.extra, lenient.Value{Kind: lenient.Map, Key: at.String(), Items: members})
}

// extras joins the card's own extra, its unknown members and what its parts kept.
func (r *reader) extras(given *lenient.Value, unknown []lenient.Value) map[string]json.RawMessage {
	switch {
	case isAbsent(given):
	case given.Kind == lenient.Map:
		r.extra = append(r.extra, given.Items...)
	default:
		unknown = append(unknown, *given)
	}
	for _, member := range unknown {
		r.repairs.addKey("unknown_field", path{}, member.Key, keptUnderExtra)
	}
	if len(r.extra)+len(unknown) == 0 {
		return nil
	}
	at := path{name: "extra"}
	members := r.distinct(append(r.extra, unknown...), at)
	extra := make(map[string]json.RawMessage, len(members))
	for i := range members {
		extra[members[i].Key] = r.json(&members[i], at)
	}
	return extra
}
