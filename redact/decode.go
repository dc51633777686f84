package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// maxDepth is how many layers of encoding are taken off.
const maxDepth = 4

// dropped is what an escape decodes to when it has no visible character, such as a colour code.
const dropped rune = -1

// escapeAt decodes the escape at i and returns its length, which is 0 if there is none.
// A percent escape yields a byte, and any other a rune.
func escapeAt(text string, i int) (rune, int) {
	switch c, next := text[i], byteAt(text, i+1); c {
	case '%':
		// A byte outside ASCII never comes alone, so %DB_HOST% holds no escape.
		if r, n := hexEscape(text, i, 1, 2); r < utf8.RuneSelf || byteAt(text, i+3) == '%' || byteAt(text, i-3) == '%' {
			return r, n
		}
	case '\\':
		if n := strings.IndexByte(`"'\/nrt`, next); n >= 0 {
			return rune("\"'\\/\n\r\t"[n]), 2
		}
		switch next {
		case 'u':
			return hexEscape(text, i, 2, 4)
		case 'x':
			return hexEscape(text, i, 2, 2)
		}
	case '&':
		for _, entity := range entities {
			if n := len(entity) - 1; strings.HasPrefix(text[i:], entity[:n]) {
				return rune(entity[n]), n
			}
		}
	case 0x1b:
		if end := skip(text, i+2, colourBytes); next == '[' && letters[byteAt(text, end)] {
			return dropped, end + 1 - i
		}
	case 0:
		return dropped, 1 // what UTF-16 leaves between ASCII letters
	case 0xc2, 0xe2, 0xef:
		r, size := utf8.DecodeRuneInString(text[i:])
		if plain, ok := lookalikes[r]; ok {
			return plain, size
		}
	}
	return 0, 0
}

var (
	colourBytes = setOf(digitChars + ";")
	// Each HTML entity is followed by the byte that it stands for.
	entities = [...]string{`&quot;"`, `&#34;"`, "&#39;'", "&#x27;'", "&apos;'", "&amp;&", "&lt;<", "&gt;>", "&#64;@", "&#x3D;=", "&nbsp; "}
)

func hexEscape(text string, i, prefix, size int) (rune, int) {
	end := i + prefix + size
	if end > len(text) || !allIn(text[i+prefix:end], hex) {
		return 0, 0
	}
	n, _ := strconv.ParseUint(text[i+prefix:end], 16, 16) // the digits were checked above
	return rune(n), prefix + size
}

// lookalikes maps typographic spaces and hyphens to ASCII, and invisible characters to nothing.
var lookalikes = map[rune]rune{
	'\u00a0': ' ', '\u2009': ' ', '\u202f': ' ', '\u2010': '-', '\u2011': '-',
	'\u00ad': dropped, '\u200b': dropped, '\u200c': dropped, '\u200d': dropped, '\u2060': dropped, '\ufeff': dropped,
}

// appendDecoded appends what the escape or the byte at i stands for, and returns its length.
func appendDecoded(buf []byte, text string, i int) ([]byte, int) {
	r, n := escapeAt(text, i)
	switch {
	case n == 0:
		return append(buf, text[i]), 1
	case r == dropped:
		return buf, n
	case text[i] == '%':
		return append(buf, byte(r)), n
	}
	return utf8.AppendRune(buf, r), n
}

var escapeStarts = setOf("%\\&\x1b\x00\xc2\xe2\xef")

// unescaped scans the text with one layer of escapes taken off, and masks the source of what it finds.
func (s *scanner) unescaped() {
	text := s.text
	buf := s.buffers.Get().(*[]byte)
	defer s.buffers.Put(buf)
	decoded := (*buf)[:0]
	for i, n := 0, 0; i < len(text); i += n {
		plain := i
		for i < len(text) && !escapeStarts[text[i]] {
			i++
		}
		decoded = append(decoded, text[plain:i]...)
		if i == len(text) {
			break
		}
		decoded, n = appendDecoded(decoded, text, i)
	}
	*buf = decoded

	// A second pass over the text avoids a table of offsets when nothing is found.
	var source, target int
	var scratch [utf8.UTFMax]byte
	advance := func(to int, skipDropped bool) int {
		for source < len(text) {
			piece, n := appendDecoded(scratch[:0], text, source)
			if target >= to && (len(piece) > 0 || !skipDropped) {
				break
			}
			source, target = source+n, target+len(piece)
		}
		return source
	}
	for _, sp := range s.scanDecoded(decoded) {
		start, end := advance(sp.start, true), advance(sp.end, false)
		s.add(start, end, sp.kind)
	}
}

// inPlace reads a pooled buffer as a string, without a copy. That is safe because spans
// hold offsets and constant kinds, so no part of the string outlives the scan.
func inPlace(buf []byte) string { return unsafe.String(unsafe.SliceData(buf), len(buf)) }

func (s *scanner) scanDecoded(decoded []byte) []span {
	inner := scanner{Redactor: s.Redactor, text: inPlace(decoded), depth: s.depth + 1}
	return inner.scan()
}

const minBase64 = 16

// base64 masks the whole of a base64 string that starts at i, if its text holds anything to mask.
func (s *scanner) base64(i int) {
	text := s.text
	if i < s.base64End || i < s.tokenEnd || s.depth >= maxDepth {
		return
	}
	var head [minBase64]byte
	if !allIn(text[i:i+minBase64], base64Any) || !isText(appendBase64(head[:0], text[i:i+minBase64])) {
		return
	}
	end := skipAll(text, i, base64Any)
	// Tools wrap base64 at 64 or 76 columns.
	for line := i; (end-line == 64 || end-line == 76) && byteAt(text, end) == '\n' && base64Any[byteAt(text, end+1)]; {
		line = end + 1
		end = skipAll(text, line, base64Any)
	}
	s.base64End = end
	buf := s.buffers.Get().(*[]byte)
	defer s.buffers.Put(buf)
	*buf = appendBase64((*buf)[:0], text[i:end])
	end = skip(text, end, padding)
	if spans := s.scanDecoded(*buf); len(spans) > 0 {
		s.add(i, end, spans[0].kind)
		return
	}
	user, password, _ := strings.Cut(inPlace(*buf), ":")
	account := allIn(user, accountBytes) && !allIn(user, digits) && !strings.Contains(password, ":") && isText(*buf)
	if account && len(password) < window && possiblePassword(password) && count(password, letters) > 0 && !isUUID(password) && !s.labelledAsID(i) && !s.inLastSpan(i) {
		s.add(i, end, kindPassword)
	}
}

var padding = setOf("=")

// appendBase64 decodes either alphabet, skips line breaks and tolerates a cut-off end.
func appendBase64(buf []byte, encoded string) []byte {
	var pending, bits uint
	for i := range len(encoded) {
		n := strings.IndexByte(upperChars+lowerChars+digitChars+"+/-_", encoded[i])
		if n < 0 {
			continue
		}
		if n >= 64 {
			n -= 2 // the URL alphabet
		}
		pending, bits = pending<<6|uint(n), bits+6
		if bits >= 8 {
			bits -= 8
			buf = append(buf, byte(pending>>bits))
		}
	}
	return buf
}

// isText reports whether the bytes read as the start of a text in ASCII or Cyrillic.
func isText(b []byte) bool {
	for i := 0; i < len(b); i++ {
		if c := b[i]; c == 0xd0 || c == 0xd1 {
			i++
		} else if c >= 0x7f || c < ' ' && !spaces[c] {
			return false
		}
	}
	return true
}
