package draft

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	irregularPast = map[string]string{
		"buy": "bought", "find": "searched for", "freeze": "froze", "get": "read", "make": "made", "pay": "paid", "put": "put",
		"read": "read", "reset": "reset", "rollback": "rolled back", "run": "ran", "sell": "sold", "send": "sent", "set": "set",
		"undo": "undid", "unfreeze": "unfroze", "withdraw": "withdrew", "write": "wrote", "lookup": "looked up",
	}
	doublesLastLetter = setOf(`ban cancel commit drop ship stop submit transfer`)
	// unixNames are tools that read, and whose names are not English verbs.
	unixNames = setOf(`grep glob ls stat`)
)

// past puts a verb, or the first word of one such as "comment on", in the past tense.
func past(verb string) string {
	if first, rest, ok := strings.Cut(verb, " "); ok {
		return past(first) + " " + rest
	}
	switch {
	case irregularPast[verb] != "":
		return irregularPast[verb]
	case doublesLastLetter[verb]:
		return verb + verb[len(verb)-1:] + "ed"
	case strings.HasSuffix(verb, "e"):
		return verb + "d"
	case strings.HasSuffix(verb, "y") && !strings.HasSuffix(verb, "oy"):
		return strings.TrimSuffix(verb, "y") + "ied"
	}
	return verb + "ed"
}

func plural(noun string, count int) string {
	switch {
	case count < 2 || noun == "" || strings.HasSuffix(noun, "s"):
		return noun
	case strings.HasSuffix(noun, "ry") || strings.HasSuffix(noun, "cy") || strings.HasSuffix(noun, "ty"):
		return strings.TrimSuffix(noun, "y") + "ies"
	}
	return noun + "s"
}

// maxListed is how many things a sentence names before it counts the rest.
const maxListed = 10

// list joins items as "a, b and c".
func list(items []string) string { return listUpTo(items, maxListed) }

// listUpTo names no more than limit items, and counts the rest.
func listUpTo(items []string, limit int) string {
	if len(items) > limit {
		items = append(slices.Clone(items[:limit]), fmt.Sprintf("%d more", len(items)-limit))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// numbers names steps as "step 4" or "steps 2 and 5 to 9".
func numbers(steps []*step) string {
	var spans []string
	for i := 0; i < len(steps); i++ {
		end := i
		for end+1 < len(steps) && steps[end+1].number == steps[end].number+1 {
			end++
		}
		span := strconv.Itoa(steps[i].number)
		if end-i >= 2 {
			span, i = span+" to "+strconv.Itoa(steps[end].number), end
		}
		spans = append(spans, span)
	}
	return plural("step", len(steps)) + " " + list(spans)
}

// phrase joins the parts that are not empty.
func phrase(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

func quoted(s string) string { return "“" + s + "”" }

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// distinct drops empty and repeated items and keeps the order.
func distinct(items []string) []string {
	seen := wordSet{"": true}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
