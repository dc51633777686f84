// Package charset turns files and messages into UTF-8, however an editor or a
// shell saved them. It never guesses a legacy code page: text that would read
// as different words in different ones is an error.
package charset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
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

// Decode returns data as UTF-8 without a byte order mark, and the name of the
// encoding that it was in. Plain UTF-8 is returned without a copy. An error
// says where the text went wrong and quotes none of it.
func Decode(data []byte) (text []byte, encoding string, err error) {
	switch encoding = detect(data); encoding {
	case UTF16LE:
		text, err = fromUTF16(data, binary.LittleEndian)
	case UTF16BE:
		text, err = fromUTF16(data, binary.BigEndian)
	case UTF32LE:
		text, err = fromUTF32(data, binary.LittleEndian)
	case UTF32BE:
		text, err = fromUTF32(data, binary.BigEndian)
	default:
		text, err = data, checkUTF8(data)
	}
	if err != nil {
		return nil, "", err
	}
	for bytes.HasPrefix(text, []byte(bom)) {
		text = text[len(bom):]
	}
	return text, encoding, nil
}

// DecodeAs is [Decode] for data whose sender named its encoding, as the charset
// parameter of a content type does. A byte order mark outranks the label, and so
// does valid UTF-8, since many clients label everything ISO-8859-1 by default.
func DecodeAs(data []byte, label string) (text []byte, encoding string, err error) {
	text, encoding, err = Decode(data)
	if err == nil || label == "" || detect(data) != UTF8 {
		return text, encoding, err
	}
	named, lookupErr := htmlindex.Get(label)
	if lookupErr != nil {
		return nil, "", errors.New("unknown encoding: the declared charset is not a known one; send UTF-8")
	}
	encoding, _ = htmlindex.Name(named)
	// The index reads ASCII as Windows-1252, which would be a guess.
	if encoding == "utf-8" || strings.Contains(strings.ToLower(label), "ascii") {
		return nil, "", err
	}
	text, err = named.NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return nil, "", fmt.Errorf("wrong encoding: the text is not valid %s, its declared charset; send UTF-8", encoding)
	}
	return text, encoding, nil
}

// detect goes by the byte order mark, or else by where the zero bytes fall near
// the start, where any structured text has some ASCII.
func detect(data []byte) string {
	switch start := string(data[:min(len(data), 4)]); {
	case start == "\xFF\xFE\x00\x00":
		return UTF32LE
	case start == "\x00\x00\xFE\xFF":
		return UTF32BE
	case strings.HasPrefix(start, "\xFF\xFE"):
		return UTF16LE
	case strings.HasPrefix(start, "\xFE\xFF"):
		return UTF16BE
	case strings.HasPrefix(start, bom):
		return UTF8BOM
	}
	head := data[:min(len(data), 256)]
	if bytes.IndexByte(head, 0) < 0 {
		return UTF8
	}
	var zeros [4]int
	for i, b := range head {
		if b == 0 {
			zeros[i%4]++
		}
	}
	even, odd, quads := zeros[0]+zeros[2], zeros[1]+zeros[3], len(head)/4
	switch {
	case quads > 0 && zeros[3] == quads && zeros[2] > quads/2:
		return UTF32LE
	case quads > 0 && zeros[0] == quads && zeros[1] > quads/2:
		return UTF32BE
	case odd > len(head)/16 && odd > 8*even:
		return UTF16LE
	case even > len(head)/16 && even > 8*odd:
		return UTF16BE
	}
	return UTF8
}

func checkUTF8(data []byte) error {
	if utf8.Valid(data) {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r != utf8.RuneError || size > 1 {
			at += size
			continue
		}
		if !utf8.FullRune(data[at:]) {
			return errors.New("the text is cut off in the middle of a UTF-8 character")
		}
		line := 1 + bytes.Count(data[:at], []byte("\n"))
		return fmt.Errorf("unknown encoding: line %d is neither UTF-8 nor UTF-16 (a Windows code page, perhaps); save the text as UTF-8", line)
	}
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data))
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			if len(data) < 2 {
				return nil, errCutOff("UTF-16")
			}
			r, data = utf16.DecodeRune(r, rune(order.Uint16(data))), data[2:]
			if r == utf8.RuneError {
				return nil, errBroken("UTF-16", text)
			}
		}
		text = utf8.AppendRune(text, r)
	}
	// A shell that appends a newline to UTF-16 leaves a single byte over.
	if len(data) > 0 && data[0] != '\n' {
		return nil, errCutOff("UTF-16")
	}
	return text, nil
}

func fromUTF32(data []byte, order binary.ByteOrder) ([]byte, error) {
	if len(data)%4 != 0 {
		return nil, errCutOff("UTF-32")
	}
	text := make([]byte, 0, len(data)/2)
	for ; len(data) > 0; data = data[4:] {
		r := rune(order.Uint32(data))
		if !utf8.ValidRune(r) {
			return nil, errBroken("UTF-32", text)
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}

func errCutOff(encoding string) error {
	return fmt.Errorf("the text is cut off in the middle of a %s character", encoding)
}

func errBroken(encoding string, before []byte) error {
	line := 1 + bytes.Count(before, []byte("\n"))
	return fmt.Errorf("wrong encoding: line %d is not valid %s; save the text as UTF-8", line, encoding)
}
