package lenient

import (
	"strings"
	"unicode"
)

// entry is a line of block YAML: its indentation and dashes, its key with the
// colon and the space after it, and its value.
type entry struct{ lead, key, value string }

func splitEntry(line string) entry {
	rest := strings.TrimLeft(line, " \u00a0")
	for strings.HasPrefix(rest, "- ") || strings.HasPrefix(rest, "-\u00a0") {
		rest = strings.TrimLeft(rest[1:], " \u00a0")
	}
	e := entry{lead: line[:len(line)-len(rest)], value: rest}
	name, after, found := strings.Cut(rest, ":")
	value := strings.TrimLeft(after, " \u00a0")
	if found && name != "" && strings.TrimFunc(name, isKeyRune) == "" && (after == "" || value != after) {
		e.key, e.value = rest[:len(rest)-len(value)], value
	}
	return e
}

func isKeyRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }

// repairLines rewrites every line of a YAML text but those of its block scalars.
func repairLines(text string, repair func(entry) entry) string {
	var out strings.Builder
	out.Grow(len(text))
	blockIndent := -1
	for line := range strings.Lines(text) {
		body := strings.TrimSuffix(line, "\n")
		content := strings.TrimLeft(body, " ")
		if blockIndent >= 0 && (content == "" || len(body)-len(content) > blockIndent) {
			out.WriteString(line)
			continue
		}
		e := repair(splitEntry(body))
		blockIndent = -1
		if opensBlock(e.value) {
			blockIndent = len(e.lead)
			if e.key == "" {
				blockIndent = len(body) - len(content)
			}
		}
		for _, part := range [...]string{e.lead, e.key, e.value, line[len(body):]} {
			out.WriteString(part)
		}
	}
	return out.String()
}

func opensBlock(value string) bool {
	if value == "" || value[0] != '|' && value[0] != '>' {
		return false
	}
	rest := strings.TrimLeft(value[1:], "+-123456789 ")
	return rest == "" || rest[0] == '#'
}

// plainSpaces undoes what copying from a web page does to a line's layout.
func plainSpaces(e entry) entry {
	e.lead, e.key = strings.ReplaceAll(e.lead, "\u00a0", " "), strings.ReplaceAll(e.key, "\u00a0", " ")
	return e
}

// quoteValue quotes a value that is plainly meant as text and that YAML rejects
// bare, such as "HTTP 403: Forbidden" or "`make deploy` failed".
func quoteValue(e entry) entry {
	value := strings.TrimRight(e.value, " \t")
	if value == "" || e.key == "" && !strings.Contains(e.lead, "-") || opensBlock(value) {
		return e
	}
	var needsQuotes bool
	switch first := value[:1]; first {
	case "#", "{", "&":
	case "`", "@", "%", ">", "|":
		needsQuotes = true
	case "*":
		needsQuotes = strings.Contains(value[1:], "*")
	case `"`, "'", "[":
		// The quotes or brackets hold only the start of the text.
		closer := strings.Replace(first, "[", "]", 1)
		end := strings.LastIndex(value, closer)
		rest := strings.TrimSpace(value[end+1:])
		needsQuotes = end > 0 && rest != "" && !strings.ContainsAny(rest[:1], "#:,") && !strings.Contains(rest, "[")
	default:
		value, _, _ = strings.Cut(value, " # ")
		needsQuotes = strings.Contains(value, ": ") || e.key != "" && strings.HasSuffix(value, ":")
	}
	if needsQuotes {
		e.value = "'" + strings.ReplaceAll(strings.TrimRight(value, " "), "'", "''") + "'"
	}
	return e
}

// endsMidEntry reports whether the text stops right after a key or a dash, not
// even ending the line. YAML has no closing bracket, so this is one of the few
// signs that it was cut off.
func endsMidEntry(text string) bool {
	last := text[strings.LastIndexByte(text, '\n')+1:]
	e := splitEntry(last)
	return e.key != "" && e.value == "" || strings.TrimSpace(last) == "-"
}

// withoutChat returns the bounds of the YAML in a text with sentences around it:
// from the first key at the margin to the paragraph after the last entry.
func withoutChat(text string) (start, end int) {
	start, end = -1, len(text)
	pos, afterBlank := 0, false
	for line := range strings.Lines(text) {
		body := strings.TrimRight(line, " \t\r\n")
		switch e := splitEntry(body); {
		case body == "":
		case e.lead == "" && e.key != "":
			end = len(text)
			if start < 0 {
				start = pos
			}
		case e.lead != "":
			end = len(text)
		case afterBlank && start >= 0 && end == len(text) && !strings.Contains(body, ":"):
			end = pos
		}
		pos, afterBlank = pos+len(line), body == ""
	}
	return max(start, 0), end
}
