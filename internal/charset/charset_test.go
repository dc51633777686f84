package charset

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestDecode(t *testing.T) {
	const text = "цель: продлить 🚀\r\n"
	for want, encodings := range map[string][]encoding.Encoding{
		UTF8:    {unicode.UTF8},
		UTF8BOM: {unicode.UTF8BOM},
		UTF16LE: {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		UTF16BE: {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
		UTF32LE: {utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		UTF32BE: {utf32.UTF32(utf32.BigEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	} {
		for _, e := range encodings {
			data, err := e.NewEncoder().Bytes([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(NewReader(bytes.NewReader(data))); string(got) != text || err != nil {
				t.Errorf("%v: streamed %q, %v", e, got, err)
			}
			if got, name, err := Decode(data); string(got) != text || name != want || err != nil {
				t.Errorf("%v: got %q as %s, %v", e, got, name, err)
			}
		}
	}
}

func TestDecodeAs(t *testing.T) {
	for _, test := range []struct{ data, label, text, err string }{
		{data: "\xe4\xe0", label: "windows-1251", text: "да"},
		{data: "да", label: "ISO-8859-1", text: "да"},
		{data: "a\n\xe4\xe0 b", err: "unknown encoding: line 2"},
		{data: "\xe4\xe0 b", label: "us-ascii", err: "unknown encoding"},
		{data: "\xe4\xe0 b", label: "utf-8", err: "unknown encoding"},
		{data: "\xe4\xe0 b", label: "x-odd", err: "charset"},
		{data: "\xff\xfea\x00\n", text: "a"},
		{data: "\xff\xfe\xfd\xffa\x00", text: "\ufffda"},
		{data: "\x34\x04\x30\x04", text: "да"},
		{data: "a=1 b=2\x00", text: "a=1 b=2\x00"},
		{data: "д\xd0", err: "cut off"},
		{data: "\xff\xfea\x00b", err: "cut off"},
		{data: "\xff\xfe\x3d\xd8a\x00", err: "not valid UTF-16"},
	} {
		got, _, err := DecodeAs([]byte(test.data), test.label)
		if string(got) != test.text || (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) {
			t.Errorf("%q as %q: got %q, %v", test.data, test.label, got, err)
		}
	}
}
