package view

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/truncate"
)

// maxSpaces is enough to indent a stack trace, and too little to push text to the
// start of a terminal's next row.
const maxSpaces = 4

// Sanitize makes untrusted text one line that is safe to print. Line breaks become
// "↵", and characters that control a terminal, reorder text or hide in it are
// spelled out, as in `\x1b` and `\u202e`.
func Sanitize(s string) string { return strings.ReplaceAll(clean(s), "\n", " ↵ ") }

// clean is like Sanitize but keeps line breaks, with no empty lines among them.
func clean(s string) string {
	s = strings.TrimSpace(s)
	if isClean(s) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	spaces, broken := 0, false
	for _, r := range s {
		switch {
		case r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			spaces, broken = 0, true
			continue
		case r == '\t':
			spaces += 2
			continue
		case r == ' ' || isBlank(r):
			spaces++
			continue
		}
		if broken && b.Len() > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(strings.Repeat(" ", min(spaces, maxSpaces)))
		spaces, broken = 0, false
		switch {
		case !isHidden(r):
			b.WriteRune(r) // A byte that is not UTF-8 becomes U+FFFD.
		case r <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return strings.TrimLeft(b.String(), " ")
}

// isClean reports whether clean has nothing to do, as is nearly always so.
func isClean(s string) bool {
	spaces := 0
	for _, r := range s {
		switch {
		case r == ' ':
			if spaces++; spaces > maxSpaces {
				return false
			}
			continue
		case r > ' ' && r < 0x7f, r >= 'Ё' && r <= 'ё':
		case r == utf8.RuneError, isHidden(r), isBlank(r), unicode.IsSpace(r):
			return false
		}
		spaces = 0
	}
	return true
}

// isBlank reports whether a character takes room and shows nothing. Besides the
// spaces, those are the empty Braille cell and the Hangul fillers.
func isBlank(r rune) bool {
	return unicode.Is(unicode.Zs, r) || r == '\u2800' || r == '\u3164' || r == '\uffa0' || r == '\u115f' || r == '\u1160'
}

// isHidden reports whether a character acts without being seen. The two joiners
// stay, because emoji and Persian need them.
func isHidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) && r != '\u200c' && r != '\u200d'
}

// abridge is like [truncate.Runes] but keeps the end of a long text as well, since that is
// where a trace names its error.
func abridge(s string, limit int) string {
	if limit < 200 || len(s) <= limit {
		return truncate.Runes(s, limit)
	}
	if truncate.Runes(s, limit) == s {
		return s
	}
	tail, start := limit/3, len(s)
	for range tail {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return truncate.Runes(s, limit-tail-1) + " " + strings.TrimLeft(s[start:], " \n")
}
