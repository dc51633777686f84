// Package charset is the one place where bytes become text. It never guesses a
// legacy code page: text that would read as different words in different ones is
// an error.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// The encodings that [Decode] recognises. All but UTF8 are worth telling a user of.
const (
	UTF8    = "UTF-8"
	UTF8BOM = "UTF-8 with a byte order mark"
	UTF16LE = "UTF-16LE"
	UTF16BE = "UTF-16BE"
	UTF32LE = "UTF-32LE"
	UTF32BE = "UTF-32BE"
)

const bom = "\uFEFF"

// wide holds the encodings that need converting. Each keeps a byte order mark as text.
var wide = map[string]encoding.Encoding{
	UTF16LE: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	UTF16BE: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	UTF32LE: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	UTF32BE: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

// Decode returns data as UTF-8 without a byte order mark, and the name of the
// encoding that it was in. Plain UTF-8 is returned without a copy. An error
// says where the text went wrong and quotes none of it.
func Decode(data []byte) (text []byte, name string, err error) {
	name = detect(data[:min(len(data), 256)])
	switch e := wide[name]; {
	case e != nil:
		// A shell that appends a newline to UTF-16 leaves a single byte over.
		if len(data)%2 == 1 {
			data = bytes.TrimSuffix(data, []byte("\n"))
		}
		text, err = convert(data, e, name)
	case utf8.Valid(data):
		text = data
	default:
		text, err = convert(data, unicode.UTF8, UTF8)
	}
	return bytes.TrimLeft(text, bom), name, err
}

// DecodeAs is [Decode] for data whose sender named its encoding, as the charset
// parameter of a content type does. A byte order mark outranks the label, and so
// does valid UTF-8, since many clients label everything ISO-8859-1 by default.
func DecodeAs(data []byte, label string) (text []byte, name string, err error) {
	text, name, err = Decode(data)
	// The index reads ASCII as Windows-1252, which would be a guess.
	if err == nil || name != UTF8 || label == "" || strings.Contains(strings.ToLower(label), "ascii") {
		return text, name, err
	}
	e, lookupErr := htmlindex.Get(label)
	if lookupErr != nil {
		return nil, "", errors.New("unknown encoding: the declared charset is not a known one; send UTF-8")
	}
	name, _ = htmlindex.Name(e)
	text, err = convert(data, e, name)
	return text, name, err
}

// NewReader is [Decode] for a stream. It refuses nothing: a stream that is not
// UTF-16 or UTF-32 passes as it is.
func NewReader(in io.Reader) io.Reader {
	buffered := bufio.NewReader(in)
	_, _ = buffered.Peek(len(bom)) // fills the buffer; an error comes back on the next read
	head, _ := buffered.Peek(buffered.Buffered())
	if e := wide[detect(head)]; e != nil {
		buffered = bufio.NewReader(e.NewDecoder().Reader(buffered))
	}
	if start, _ := buffered.Peek(len(bom)); string(start) == bom {
		_, _ = buffered.Discard(len(bom))
	}
	return buffered
}

// convert decodes data, and fails where the decoder had to replace some of it.
func convert(data []byte, e encoding.Encoding, name string) ([]byte, error) {
	text, err := e.NewDecoder().Bytes(data)
	replaced := bytes.IndexRune(text, utf8.RuneError)
	if replaced < 0 {
		return text, err
	}
	if again, _ := e.NewEncoder().Bytes(text); bytes.Equal(again, data) {
		return text, nil // U+FFFD was in the text itself.
	}
	if replaced+utf8.RuneLen(utf8.RuneError) == len(text) {
		return nil, fmt.Errorf("the text is cut off in the middle of a %s character", name)
	}
	line := 1 + bytes.Count(text[:replaced], []byte("\n"))
	return nil, fmt.Errorf("unknown encoding: line %d is not valid %s (a Windows code page, perhaps); save the text as UTF-8", line, name)
}

// detect goes by the byte order mark, or else by where the high bytes of Latin and
// Cyrillic characters, 0 and 4, fall in the start of a text.
func detect(head []byte) string {
	for _, mark := range [][2]string{{"\xFF\xFE\x00\x00", UTF32LE}, {"\x00\x00\xFE\xFF", UTF32BE}, {"\xFF\xFE", UTF16LE}, {"\xFE\xFF", UTF16BE}, {bom, UTF8BOM}} {
		if bytes.HasPrefix(head, []byte(mark[0])) {
			return mark[1]
		}
	}
	var high [4]int
	for i, b := range head {
		if b == 0 || b == 4 {
			high[i%4]++
		}
	}
	even, odd, quads := high[0]+high[2], high[1]+high[3], len(head)/4
	// Most characters are Latin or Cyrillic, or some are and nothing speaks against it.
	prevails := func(side, other int) bool {
		return side > quads && other <= quads || side > 2+quads/4 && side > 8*other
	}
	switch {
	case quads > 0 && high[3] == quads && high[2] > quads/2:
		return UTF32LE
	case quads > 0 && high[0] == quads && high[1] > quads/2:
		return UTF32BE
	case prevails(odd, even):
		return UTF16LE
	case prevails(even, odd):
		return UTF16BE
	}
	return UTF8
}
