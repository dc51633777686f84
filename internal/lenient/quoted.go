package lenient

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func (p *jsonParser) atQuote() bool {
	rest := p.text[p.pos:]
	return rest != "" && (rest[0] == '"' || rest[0] == '\'' || strings.HasPrefix(rest, "“") || strings.HasPrefix(rest, "”"))
}

// quoted reads the string that starts at pos.
func (p *jsonParser) quoted() (string, bool) {
	closer := `"`
	if p.text[p.pos] != '"' {
		p.note("quotes", "Single or typographic quotes were read as double quotes.")
		closer = "”"
		if p.text[p.pos] == '\'' {
			closer = "'"
		}
	}
	text, start := p.text, p.pos+len(closer)
	escaped, first := false, closer[0]
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c != first && c != '\\' && c >= ' ':
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			p.note("escape", "Line breaks or control characters inside a text were kept, though JSON wants them escaped.")
		case strings.HasPrefix(text[i:], closer):
			p.pos = i + len(closer)
			if escaped {
				return p.unescape(text[start:i]), true
			}
			return text[start:i], true
		}
	}
	return "", p.cutOff()
}

// unescape decodes a string's escapes. One escape that JSON lacks shows that the
// writer escaped nothing, so the \n and \t of C:\Users\new\temp stay as they are.
func (p *jsonParser) unescape(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for rest := s; ; {
		plain, after, found := strings.Cut(rest, `\`)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		r, size := p.escape(after)
		if size == 0 {
			p.note("escape", `A text with a backslash that is no JSON escape was kept as written; write a backslash as \\.`)
			return strings.ReplaceAll(s, `\"`, `"`)
		}
		out.WriteRune(r)
		rest = after[size:]
	}
}

// escape decodes what follows a backslash. The size is 0 if that is no escape.
func (p *jsonParser) escape(s string) (r rune, size int) {
	if i := strings.IndexByte(`"\/bfnrt`, s[0]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 1
	}
	if s[0] == '\'' {
		p.note("escape", "An escaped single quote was read as a plain one.")
		return '\'', 1
	}
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 5
	}
	if next, found := strings.CutPrefix(s[5:], `\`); found {
		low, _ := codeUnit(next)
		r = utf16.DecodeRune(r, low)
		if r != utf8.RuneError {
			return r, 11
		}
	}
	p.note("escape", "Half of a surrogate pair was replaced with U+FFFD.")
	return utf8.RuneError, 5
}

// codeUnit reads the uXXXX at the start of s.
func codeUnit(s string) (rune, bool) {
	if len(s) < 5 || s[0] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:5], 16, 16)
	return rune(n), err == nil
}
