package draft

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// target is what a call worked on, masked.
type target struct {
	// noun is the kind of thing, such as "order" for an order_id, if the call says.
	noun, value string
	// object is set when value names a thing that a person can look up, as
	// opposed to a command or the terms of a search.
	object bool
}

func (t target) String() string { return phrase(t.noun, t.value) }

// masked reports whether the value was masked or cut, and so identifies nothing.
func (t target) masked() bool {
	return strings.Contains(t.value, "[masked:") || strings.HasSuffix(t.value, "…")
}

const maxTarget = 120

var (
	idWords = setOf(`id ids number key ref uuid arn`)
	// owners and incidentals have ids too, but are seldom what a call is about.
	owners      = setOf(`user customer account owner tenant org`)
	incidentals = setOf(`payment method session request idempotency api call`)
	placeKeys   = []string{"file_path", "absolute_path", "notebook_path", "filename", "file", "path", "url", "uri", "table", "bucket", "channel", "repo", "to", "name"}
	termKeys    = []string{"pattern", "query", "sql"}
	// payloads are arguments that hold content or reasoning, which a card leaves out.
	payloads = setOf(`content contents body text message summary thought thoughts reasoning rationale explanation prompt code data value string input`)
	amounts  = setOf(`amount quantity total`)
)

// findTarget picks the argument that best names what a call worked on.
func findTarget(name []string, args map[string]text, m *masker) target {
	show := func(key string) string { return truncate.Runes(oneLine(m.field(key, string(args[key]))), maxTarget) }
	for key, value := range args {
		if strings.HasSuffix(strings.ToLower(key), "ids") {
			args[key] = joined(value)
		}
	}
	keys := slices.DeleteFunc(sortedKeys(args), func(key string) bool { return !isScalar(args[key]) })
	if key, noun := bestID(name, keys); key != "" {
		return target{noun: m.quote(noun, maxTarget), value: show(key), object: true}
	}
	for _, key := range slices.Concat(termKeys, placeKeys) {
		if slices.Contains(keys, key) {
			return target{value: show(key), object: slices.Contains(placeKeys, key)}
		}
	}
	var terms []string
	for _, key := range keys {
		if len(terms) < 3 && len(args[key]) <= 60 && !payloads.anyOf(words(key)) {
			terms = append(terms, m.quote(key, maxTarget)+"="+show(key))
		}
	}
	return target{value: strings.Join(terms, ", ")}
}

// joined writes a JSON array's items with commas between, and leaves other values as they are.
func joined(value text) text {
	var items []text
	if json.Unmarshal([]byte(value), &items) != nil {
		return value
	}
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = string(item)
	}
	return text(strings.Join(parts, ", "))
}

func isScalar(value text) bool {
	return strings.TrimSpace(string(value)) != "" && value[0] != '{' && value[0] != '['
}

// bestID returns the key of the id that the tool is named after, else of the most specific one.
func bestID(name, keys []string) (best, noun string) {
	bestRank := 0
	for _, key := range keys {
		parts := words(key)
		if len(parts) == 0 || !idWords[parts[len(parts)-1]] {
			continue
		}
		parts = parts[:len(parts)-1]
		rank := 2
		switch {
		case len(parts) > 0 && slices.Contains(name, parts[len(parts)-1]) && (!incidentals.anyOf(parts) || name[len(name)-1] == parts[0]):
			rank = 3
		case incidentals.anyOf(parts):
			continue
		case owners.anyOf(parts):
			rank = 1
		}
		if rank > bestRank {
			best, noun, bestRank = key, strings.Join(parts, " "), rank
		}
	}
	return best, noun
}

// created returns what a write made, where its result has a new id that the
// tool is named after, as book_reservation returns a reservation_id.
func created(name []string, args, result map[string]text, m *masker) target {
	if len(name) < 2 {
		return target{}
	}
	noun := name[len(name)-1]
	for _, key := range []string{noun + "_id", noun + "Id", "id"} {
		if id := result[key]; isScalar(id) && !slices.Contains(slices.Collect(maps.Values(args)), id) {
			return target{noun: noun, value: truncate.Runes(oneLine(m.field(key, string(id))), maxTarget), object: true}
		}
	}
	return target{}
}

// amount returns how much a write was for, such as "amount 50", if it says.
func amount(args map[string]text, m *masker) string {
	for _, key := range sortedKeys(args) {
		parts, value := words(key), string(args[key])
		if len(parts) > 0 && amounts[parts[len(parts)-1]] && value != "" && len(value) < 12 && strings.Trim(value, "0123456789.") == "" {
			return phrase(m.quote(strings.Join(parts, " "), maxTarget), m.field(key, value))
		}
	}
	return ""
}

func sortedKeys(args map[string]text) []string { return slices.Sorted(maps.Keys(args)) }
