package lenient

import (
	"math/big"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// jsonParser reads JSON. Every leniency sits on a branch that strict JSON never
// takes, and strings without escapes share the input's memory.
type jsonParser struct {
	Document
	text string
	pos  int
	// stack holds the items of the containers that are still open.
	stack []Value

	// A failure is kept as a cause, since a search through chat meets many and
	// working out a line number for each would take quadratic time.
	failure, expected string
}

// stacks spares a document of ordinary size the cost of growing a stack.
var stacks = sync.Pool{New: func() any { return new([64]Value) }}

// JSON reads a text that is one JSON value, sloppy or not, and nothing else.
func JSON(text string) (Document, *Error) {
	p := jsonParser{text: text}
	if p.document() && !p.atEnd() {
		p.fail("the end of the text")
	}
	return p.Document, p.err()
}

// document reads one value and leaves pos just after it, or at the failure.
func (p *jsonParser) document() bool {
	stack := stacks.Get().(*[64]Value)
	p.stack = stack[:0]
	var ok bool
	p.Value, ok = p.value(1)
	p.stack = nil
	clear(stack[:])
	stacks.Put(stack)
	return ok
}

func (p *jsonParser) atEnd() bool {
	p.peek()
	return p.pos == len(p.text)
}

func (p *jsonParser) fail(expected string) bool {
	p.failure, p.expected = Syntax, expected
	if rest := p.text[p.pos:]; strings.Trim(rest, "` \t\r\n") == "" {
		p.failure = CutOff
	}
	return false
}

func (p *jsonParser) cutOff() bool {
	p.pos = len(p.text)
	return p.fail("")
}

func (p *jsonParser) err() *Error {
	switch p.failure {
	case "":
		return nil
	case CutOff:
		return errCutOff("JSON")
	case TooDeep:
		return errTooDeep()
	}
	return &Error{Syntax, "The JSON is broken at " + position(p.text[:p.pos]) + ": expected " + p.expected + "."}
}

// peek steps over space and comments and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for p.pos < len(p.text) {
		switch c := p.text[p.pos]; {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			p.pos++
		case c != '/' && c != '#' && c > ' ' && c < utf8.RuneSelf, !p.skipFiller():
			return c
		}
	}
	return 0
}

// skipFiller steps over one comment, or one space that JSON does not allow.
func (p *jsonParser) skipFiller() bool {
	rest := p.text[p.pos:]
	length := len(rest)
	switch r, size := utf8.DecodeRuneInString(rest); {
	case r == '#' || strings.HasPrefix(rest, "//"):
		if i := strings.IndexAny(rest, "\r\n"); i >= 0 {
			length = i
		}
	case strings.HasPrefix(rest, "/*"):
		if i := strings.Index(rest[2:], "*/"); i >= 0 {
			length = i + 4
		}
	case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == 0 || r == '\x1a':
		p.note("spacing", "Invisible characters between JSON values were skipped.")
		p.pos += size
		return true
	default:
		return false
	}
	p.note("comment", "Comments were dropped: JSON has none.")
	p.pos += length
	return true
}

func (p *jsonParser) value(depth int) (v Value, ok bool) {
	switch c := p.peek(); {
	case c == '{':
		v.Kind = Map
		v.Items, ok = p.items('}', depth)
	case c == '[':
		v.Kind = List
		v.Items, ok = p.items(']', depth)
	case p.atQuote():
		v.Kind = String
		v.Text, ok = p.quoted()
	default:
		ok = p.literal(&v)
	}
	return v, ok
}

func (p *jsonParser) items(closer byte, depth int) ([]Value, bool) {
	if depth > MaxDepth {
		p.failure = TooDeep
		return nil, false
	}
	p.pos++
	base := len(p.stack)
	for p.peek() != closer {
		var key string
		if closer == '}' && !p.key(&key) {
			return nil, false
		}
		item, ok := p.value(depth + 1)
		item.Key = key
		if !ok || !p.separator(closer) {
			return nil, false
		}
		if len(p.stack) == cap(p.stack) {
			p.stack = slices.Grow(p.stack, len(p.stack))
		}
		p.stack = append(p.stack, item)
	}
	p.pos++
	items := slices.Clone(p.stack[base:])
	p.stack = p.stack[:base]
	return items, true
}

func (p *jsonParser) key(key *string) bool {
	if p.peek(); p.atQuote() {
		var ok bool
		if *key, ok = p.quoted(); !ok {
			return false
		}
	} else {
		if *key = p.word(); *key == "" {
			return p.fail("a key in double quotes")
		}
		p.note("quotes", "Keys without quotes were read as if they had them.")
	}
	if p.peek() != ':' {
		return p.fail("a colon after the key")
	}
	p.pos++
	return true
}

// separator reads what follows an item. A comma may be missing only at the end
// of a line: within one, the likelier fault is a stray quote inside a text.
func (p *jsonParser) separator(closer byte) bool {
	itemEnd := p.pos
	switch c := p.peek(); {
	case c == closer:
	case c == ',':
		p.pos++
		if p.peek() == closer {
			p.note("trailing_comma", "A comma after the last item was dropped.")
		}
	case (c == '"' || c == '{') && strings.Contains(p.text[itemEnd:p.pos], "\n"):
		p.note("missing_comma", "A comma was missing at the end of a line.")
	default:
		return p.fail("a comma or " + string(closer) + ` (a double quote inside a text must be written \")`)
	}
	return true
}

// word reads a run of the characters that make up numbers, literals and bare keys.
func (p *jsonParser) word() string {
	start := p.pos
	for p.pos < len(p.text) {
		r, size := utf8.DecodeRuneInString(p.text[p.pos:])
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+.$", r) {
			break
		}
		p.pos += size
	}
	return p.text[start:p.pos]
}

func (p *jsonParser) literal(v *Value) bool {
	start := p.pos
	v.Text = p.word()
	switch v.Text {
	case "true", "false":
		v.Kind = Bool
		return true
	case "null":
		v.Text = ""
		return true
	}
	if IsNumber(v.Text) {
		v.Kind = Number
		return true
	}
	switch word := strings.ToLower(v.Text); {
	case word == "true" || word == "false":
		v.Kind, v.Text = Bool, word
	case word == "null" || word == "none" || word == "nil" || word == "undefined":
		v.Text = ""
	case word == "nan" || strings.TrimLeft(word, "+-") == "infinity",
		strings.ContainsAny(word, "0123456789") && strings.Trim(word, "0123456789+-.") == "":
		// Such as 007, which keeps its zeros.
		v.Kind = String
	case p.pos == len(p.text):
		return p.cutOff()
	default:
		p.pos = start
		return p.fail("a value (text goes in double quotes)")
	}
	p.note("literal", "Values that JSON spells otherwise, such as True, None or 007, were read for what they say.")
	return true
}

// IsNumber reports whether s is a number by JSON's grammar.
func IsNumber(s string) bool {
	digits := func() bool {
		before := len(s)
		for s != "" && '0' <= s[0] && s[0] <= '9' {
			s = s[1:]
		}
		return len(s) < before
	}
	skip := func(one, other byte) bool {
		if s == "" || s[0] != one && s[0] != other {
			return false
		}
		s = s[1:]
		return true
	}
	skip('-', '-')
	if !skip('0', '0') && !digits() || skip('.', '.') && !digits() {
		return false
	}
	if skip('e', 'E') {
		skip('+', '-')
		return digits() && s == ""
	}
	return s == ""
}

// Rational returns the exact value of a JSON number. It reports false for any other
// text, and for a number so long or so large that comparing it would be slow.
func Rational(s string) (*big.Rat, bool) {
	const maxLength, maxExponentDigits = 100, 3
	_, exponent, _ := strings.Cut(strings.ToLower(s), "e")
	if len(s) > maxLength || len(strings.TrimLeft(exponent, "+-")) > maxExponentDigits || !IsNumber(s) {
		return nil, false
	}
	return new(big.Rat).SetString(s)
}
