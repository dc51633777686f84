package main

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestRedactCommand(t *testing.T) {
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String("пароль: hunter2\n")
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	long := strings.Repeat("word ", 30_000)
	key := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("aB3d", 16)+"\n", 3)
	jsonl := []string{"--jsonl"}
	for _, c := range []struct {
		name           string
		args           []string
		in, want, fail string
	}{
		{name: "empty"},
		{name: "a key over several lines", in: key + "exit 1\n", want: "[masked:private_key]\nexit 1\n"},
		{name: "invalid UTF-8 passes", in: "\xc0 pwd=hunter2", want: "\xc0 pwd=[masked:password]"},
		{name: "a NUL is not UTF-16", in: "pwd=hunter2 a\x00", want: "pwd=[masked:password] a\x00"},
		{name: "UTF-8 mark", in: "\ufeffpwd=hunter2", want: "pwd=[masked:password]"},
		{name: "UTF-16 with a mark", in: utf16(unicode.LittleEndian, unicode.UseBOM), want: "пароль: [masked:password]\n"},
		{name: "UTF-16LE", in: utf16(unicode.LittleEndian, unicode.IgnoreBOM), want: "пароль: [masked:password]\n"},
		{name: "UTF-16BE", in: utf16(unicode.BigEndian, unicode.IgnoreBOM), want: "пароль: [masked:password]\n"},
		{
			name: "lines keep only their id", args: jsonl,
			in:   `{"id":12345678901234567890,"text":"<pwd=hunter2>","more":"x"}` + "\r\n\n" + `{"text":"` + long + `"}`,
			want: `{"id":12345678901234567890,"text":"<pwd=[masked:password]>"}` + "\n" + `{"text":"` + long + `"}` + "\n",
		},
		{name: "bad JSON", args: jsonl, in: "{\"text\":\"a\"}\npwd=hunter2\n", want: "{\"text\":\"a\"}\n", fail: "line 2: not valid JSON"},
		{name: "no text", args: jsonl, in: `{"text":7}`, fail: `line 1: want an object whose "text" is a string`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			cmd := redactCommand()
			cmd.SilenceUsage, cmd.SilenceErrors = true, true
			cmd.SetArgs(append([]string{}, c.args...))
			cmd.SetIn(strings.NewReader(c.in))
			cmd.SetOut(&out)
			var fail string
			if err := cmd.Execute(); err != nil {
				fail = err.Error()
			}
			if out.String() != c.want || fail != c.fail {
				t.Errorf("got %.200q and error %q; want %.200q and %q", out.String(), fail, c.want, c.fail)
			}
		})
	}
}
