package card

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

// Mask masks in place every text and key of the card, labels and extra included,
// and reports what was masked where. No path holds unmasked text. Past the first
// hundred entries, the rest are summed by kind under an empty path.
//
// A mask in the ask keeps enough to judge by, as in [masked:iban …3000], and differs
// from the mask of any other value there.
func (c *Card) Mask(r *redact.Redactor) []Masked {
	m, effects := masker{Redactor: r}, c.effects()
	m.code(path{name: "status"}, &c.Status)
	m.code(path{name: "reason", field: "code"}, &c.Reason.Code)
	for i := range c.Actions {
		m.code(path{name: "actions", field: "error_class"}.at(i), &c.Actions[i].ErrorClass)
	}
	c.eachText(m.text)
	if c.Ask != nil {
		m.ask(c.Ask)
	}
	c.Labels = maskMap(&m, "labels", c.Labels, r.Field)
	c.Extra = maskMap(&m, "extra", c.Extra, m.member)
	if len(m.masked) > 0 {
		c.keepUnverified(effects)
	}
	return m.masked
}

// Mask masks the event's attributes in place, and reports what was masked at paths
// such as event.source. As they are kept in every record, it then cuts each to
// 1 KiB and keeps the first 32 extensions by name. Hash identifiers before this.
func (e *Event) Mask(r *redact.Redactor) []Masked {
	const maxAttribute, maxExtensions = 1 << 10, 32
	m := masker{Redactor: r}
	mask := func(name string, text *string) {
		m.text(path{name: "event", field: name}, text)
		*text = cut(*text, maxAttribute)
	}
	mask("id", &e.ID)
	mask("source", &e.Source)
	mask("type", &e.Type)
	mask("subject", &e.Subject)
	mask("tracestate", &e.TraceState)
	// A trace id and a send key are random by design, so neither is reported as a secret.
	if !isTraceParent(e.TraceParent) {
		mask("traceparent", &e.TraceParent)
	}
	if e.SendKey != "" {
		key, _ := r.Text(e.SendKey)
		e.SendKey = cut(key, maxAttribute)
	}
	e.Extensions = cutMap(maskMap(&m, "event", e.Extensions, r.Field), maxExtensions, func(text string) string { return cut(text, maxAttribute) })
	return m.masked
}

func isTraceParent(s string) bool {
	return len(s) == 55 && s[2] == '-' && s[35] == '-' && s[52] == '-' && strings.Trim(s, "0123456789abcdef-") == ""
}

// eachText visits every text of the card but those in its maps and its ask, in the method's order.
func (c *Card) eachText(visit func(at path, text *string)) {
	one := func(at path, text *string) {
		if *text != "" {
			visit(at, text)
		}
	}
	list := func(name string, texts []string) {
		for i := range texts {
			one(path{name: name}.at(i), &texts[i])
		}
	}
	one(path{name: "handoff_id"}, &c.HandoffID)
	one(path{name: "status"}, &c.Status)
	one(path{name: "goal"}, &c.Goal)
	one(path{name: "done_when"}, &c.DoneWhen)
	list("constraints", c.Constraints)
	one(path{name: "current_state"}, &c.CurrentState)
	reason := path{name: "reason"}
	one(reason.dot("code"), &c.Reason.Code)
	one(reason.dot("summary"), &c.Reason.Summary)
	one(reason.dot("evidence"), &c.Reason.Evidence)
	one(reason.dot("hypothesis"), &c.Reason.Hypothesis)
	// The reader admits only known words in these two, but a program may set anything.
	if confidenceNamed(c.Reason.Confidence) == "" {
		one(reason.dot("confidence"), &c.Reason.Confidence)
	}
	for i := range c.Actions {
		a, at := &c.Actions[i], path{name: "actions"}.at(i)
		one(at.dot("action"), &a.Action)
		one(at.dot("operation"), &a.Operation)
		one(at.dot("target"), &a.Target)
		one(at.dot("actor"), &a.Actor)
		if !slices.Contains([]Result{ResultSuccess, ResultFailed, ResultPartial, ResultUnknown}, a.Result) {
			one(at.dot("result"), (*string)(&a.Result))
		}
		one(at.dot("error"), &a.Error)
		one(at.dot("error_class"), &a.ErrorClass)
	}
	for i := range c.Artifacts {
		one(path{name: "artifacts", field: "type"}.at(i), &c.Artifacts[i].Type)
		one(path{name: "artifacts", field: "location"}.at(i), &c.Artifacts[i].Location)
	}
	list("assumptions", c.Assumptions)
	list("next_steps", c.NextSteps)
	one(path{name: "verification"}, &c.Verification)
	list("do_not_repeat", c.DoNotRepeat)
	for i := range c.Objects {
		one(path{name: "objects", field: "ref"}.at(i), &c.Objects[i].Ref)
		one(path{name: "objects", field: "version"}.at(i), &c.Objects[i].Version)
	}
}

const maxMasked = 100

type masker struct {
	*redact.Redactor
	masked []Masked
}

func (m *masker) text(at path, text *string) {
	if *text == "" {
		return
	}
	var found []redact.Finding
	*text, found = m.Text(*text)
	m.record(at, found)
}

// code masks a code that an operator's pattern would have matched before the reader
// wrote it in snake case, as CASE-12 became case_12. A code of words alone is left,
// or a broad pattern would take the class of error for one of its spellings.
func (m *masker) code(at path, code *string) {
	if !isSnake(*code) || !strings.ContainsAny(*code, "0123456789") {
		return
	}
	for _, spelling := range spellings(*code) {
		masked, found := m.Text(spelling)
		if len(found) == 0 {
			continue
		}
		// The reader rewrites no code that the built-in rules would mask.
		if builtin, _ := redact.Default().Text(spelling); masked != builtin {
			*code = masked
			m.record(at, found)
			return
		}
	}
}

// spellings lists the usual ways to write what is in snake case, that one first.
func spellings(code string) []string {
	words := strings.Split(code, "_")
	for i, word := range words {
		_, size := utf8.DecodeRuneInString(word)
		words[i] = strings.ToUpper(word[:size]) + word[size:]
	}
	var all []string
	for _, separator := range []string{"_", "-", " ", ""} {
		title := strings.Join(words, separator)
		all = append(all, strings.ToLower(title), strings.ToUpper(title), title)
	}
	return all
}

func (m *masker) record(at path, found []redact.Finding) {
	for _, f := range found {
		if len(m.masked) < maxMasked {
			m.masked = append(m.masked, Masked{at.String(), f.Kind, f.Count})
			continue
		}
		sums := m.masked[maxMasked:]
		if i := slices.IndexFunc(sums, func(sum Masked) bool { return sum.Kind == f.Kind }); i >= 0 {
			sums[i].Count += f.Count
		} else {
			m.masked = append(m.masked, Masked{Kind: f.Kind, Count: f.Count})
		}
	}
}

// member masks a value of extra. It goes to the redactor under its key, since
// the key may be what shows it to be a secret.
func (m *masker) member(key string, value json.RawMessage) (json.RawMessage, []redact.Finding) {
	name := lenient.AppendQuoted(nil, key)
	masked, found := m.JSON(slices.Concat([]byte("{"), name, []byte(":"), value, []byte("}")))
	if len(found) == 0 {
		return value, nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(masked, &object) == nil {
		for maskedKey, value := range object {
			if maskedKey != key {
				// The caller counts what is in the key.
				_, inKey := m.Text(key)
				found = without(found, inKey)
			}
			return value, found
		}
	}
	return json.RawMessage("null"), found
}

func without(all, part []redact.Finding) []redact.Finding {
	for i := range all {
		if j := slices.IndexFunc(part, func(f redact.Finding) bool { return f.Kind == all[i].Kind }); j >= 0 {
			all[i].Count -= part[j].Count
		}
	}
	return slices.DeleteFunc(all, func(f redact.Finding) bool { return f.Count <= 0 })
}

// maskMap masks keys and values. Keys that become alike are numbered, so that no
// value is lost.
func maskMap[V any](m *masker, name string, plain map[string]V, maskValue func(key string, value V) (V, []redact.Finding)) map[string]V {
	if len(plain) == 0 {
		return plain
	}
	masked := make(map[string]V, len(plain))
	var alike int
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		value, inValue := maskValue(key, plain[key])
		maskedKey, inKey := m.Text(key)
		for base := maskedKey; maskedKey != key && (hasEntry(masked, maskedKey) || hasEntry(plain, maskedKey)); {
			alike++
			maskedKey = base + " " + strconv.Itoa(alike+1)
		}
		masked[maskedKey] = value
		if len(inKey)+len(inValue) > 0 {
			m.record(path{name: name, field: keyName(maskedKey)}, slices.Concat(inKey, inValue))
		}
	}
	return masked
}

func hasEntry[V any](m map[string]V, key string) bool {
	_, ok := m[key]
	return ok
}
