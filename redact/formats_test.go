package redact

import (
	"strings"
	"testing"
)

func TestEveryTokenFormatIsMaskedToItsEnd(t *testing.T) {
	for _, format := range tokenFormats {
		var body []byte
		for len(body) < format.size+9 {
			for _, c := range []byte("b7Cd%2Ef9a1B") {
				if format.alphabet[c] {
					body = append(body, c)
				}
			}
		}
		for prefix := range strings.FieldsSeq(format.prefixes) {
			if got, _ := Default().Text("saw (" + prefix + string(body) + ")."); got != "saw ("+maskOf(format.kind)+")." {
				t.Errorf("%s: got %q", prefix, got)
			}
		}
	}
}

func TestNoLabelIsListedTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, entry := range builtinLabels {
		for name := range strings.FieldsSeq(entry.names) {
			if key := strings.ReplaceAll(name, "_", ""); seen[key] {
				t.Errorf("%s is listed twice", name)
			} else {
				seen[key] = true
			}
		}
	}
}
