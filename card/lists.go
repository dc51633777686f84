package card

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// structured returns the list or object that v holds as JSON in a string, as
// tool calls often deliver them, or else v.
func (r *reader) structured(v *lenient.Value, at path) *lenient.Value {
	if v == nil || v.Kind != lenient.String {
		return v
	}
	text := strings.TrimSpace(v.Text)
	inside := strings.TrimLeft(text, "[{ \t\r\n")
	if inside == text || inside != "" && !strings.ContainsAny(inside[:1], `"']}`) {
		return v
	}
	doc, err := lenient.JSON(text)
	switch {
	case err == nil && depthOf(&doc.Value) < lenient.MaxDepth-4:
		r.addNotes(doc.Notes, at)
		r.repair("serialised_twice", at, "This was JSON inside a string, and was read out of it.")
		return &doc.Value
	case err != nil && err.Rule != lenient.Syntax:
		r.refuse(err.Rule, at, err.Message)
	}
	return v
}

func depthOf(v *lenient.Value) (depth int) {
	for i := range v.Items {
		depth = max(depth, 1+depthOf(&v.Items[i]))
	}
	return depth
}

// items reads a field that should be a list. Of the ways to get one wrong, only a
// number or a boolean cannot be repaired; ok is false then.
func (r *reader) items(v *lenient.Value, at path, want string) (items []lenient.Value, ok bool) {
	v = r.structured(v, at)
	switch {
	case isAbsent(v):
		return nil, true
	case v.Kind == lenient.List:
		return v.Items, true
	case meansEmpty(v), v.Kind == lenient.Map && len(v.Items) == 0:
		r.repair("as_list", at, "This was read as an empty list.")
		return nil, true
	case v.Kind == lenient.Map:
		if items := numberedMembers(v); items != nil {
			r.repair("as_list", at, "An object with numbered keys was read as a list.")
			return items, true
		}
	case v.Kind != lenient.String || !strings.ContainsFunc(v.Text, unicode.IsLetter):
		r.wrongShape(v, at, want)
		return nil, false
	default:
		if parts := splitList(v.Text, at.name == "next_steps"); parts != nil {
			r.repair("as_list", at, "A list written out in one text was split into its items.")
			for _, part := range parts {
				items = append(items, lenient.Value{Kind: lenient.String, Text: part})
			}
			return items, true
		}
	}
	r.repair("as_list", at, "One item stood where a list belongs, and was read as a list of one.")
	return []lenient.Value{*v}, true
}

// numberedMembers returns in order the members of an object whose keys are
// distinct numbers, such as "1" or "step_2", and nil for any other object.
func numberedMembers(v *lenient.Value) []lenient.Value {
	number := func(member lenient.Value) int {
		n, _ := stepNumber(member.Key)
		return n
	}
	if slices.ContainsFunc(v.Items, func(member lenient.Value) bool { _, ok := stepNumber(member.Key); return !ok }) {
		return nil
	}
	items := slices.Clone(v.Items)
	slices.SortStableFunc(items, func(a, b lenient.Value) int { return number(a) - number(b) })
	return items
}

// stepNumber reads 3, "3", 3.0, "#3", "3." or "step 3".
func stepNumber(text string) (int, bool) {
	if n, err := strconv.Atoi(text); err == nil {
		return n, 0 <= n && n <= maxStep
	}
	text = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "step"), "шаг")
	f, err := strconv.ParseFloat(strings.Trim(text, " _#№)"), 64)
	if err != nil || f < 0 || f > maxStep || f != float64(int(f)) {
		return 0, false
	}
	return int(f), true
}

// splitList splits a text that is a numbered or bulleted list from its first
// character on, and returns nil for any other. One with a preamble stays whole,
// since the preamble may be "never do these". "Step 1:" numbers an item only in a
// list of steps; in a ban it is what the item is about.
func splitList(text string, ofSteps bool) []string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	for _, bullet := range []string{"- ", "* ", "• ", "– ", "— "} {
		if strings.HasPrefix(text, bullet) {
			return splitAt(text, true, func(int) string { return bullet })
		}
	}
	before, number, after := listMarker(text, ofSteps)
	switch {
	case number != "1":
		return nil
	case strings.Contains(text, "\n"):
		return splitLines(text, ofSteps)
	case !strings.HasSuffix(after, " "):
		return nil
	}
	return splitAt(text, false, func(n int) string { return before + strconv.Itoa(n) + after })
}

var numbered = regexp.MustCompile(`^(\(|(?i:step|шаг) |)(\d{1,3})(?:([.):] )|([.)])\pL)`)

// listMarker returns the parts of the marker that a text starts with, such as
// "(2) " or "Step 2: ". The number is empty if there is none.
func listMarker(text string, ofSteps bool) (before, number, after string) {
	m := numbered.FindStringSubmatch(text)
	if m == nil {
		return "", "", ""
	}
	if worded := len(m[1]) > len("("); worded && !ofSteps || !worded && m[3] == ": " {
		return "", "", ""
	}
	return m[1], m[2], m[3] + m[4]
}

// splitLines cuts a numbered list at each line that starts with a marker. Writers
// skip and repeat numbers, so any will do at the margin; an indented one must be
// the next, or it belongs to a list inside the item.
func splitLines(text string, ofSteps bool) (parts []string) {
	start, pos := 0, 0
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		before, number, after := listMarker(content, ofSteps)
		if number != "" && (content == line || number == strconv.Itoa(len(parts)+2)) {
			if pos > 0 {
				parts = append(parts, strings.TrimRight(strings.TrimSpace(text[start:pos]), ";,"))
			}
			start = pos + len(line) - len(content) + len(before+number+after)
		}
		pos += len(line)
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

// splitAt cuts text at marker(2), marker(3) and so on: at the start of a line, or
// if not byLine, after a space.
func splitAt(text string, byLine bool, marker func(n int) string) (parts []string) {
	text = text[len(marker(1)):]
	for n := 2; ; n++ {
		next := marker(n)
		at := findMarker(text, next, byLine)
		if at < 0 {
			return append(parts, strings.TrimSpace(text))
		}
		parts = append(parts, strings.TrimRight(strings.TrimSpace(text[:at]), ";,"))
		text = text[at+len(next):]
	}
}

func findMarker(text, marker string, byLine bool) int {
	for from := 0; ; {
		i := strings.Index(text[from:], marker)
		if i < 0 {
			return -1
		}
		at := from + i
		before := strings.TrimRight(text[:at], " \t")
		lastWord := strings.ToLower(before[max(0, len(before)-8):])
		// In "repeat step 2. Then", the number ends a sentence.
		isReference := slices.ContainsFunc([]string{"step", "шаг", "шага", "шаге", "шагу"}, func(word string) bool {
			return strings.HasSuffix(lastWord, word)
		})
		if strings.HasSuffix(before, "\n") || !byLine && len(before) < at && !isReference {
			return at
		}
		from = at + len(marker)
	}
}
