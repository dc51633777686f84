package redact

import (
	"strings"
	"testing"
)

func TestEveryShapeIsMaskedToItsEnd(t *testing.T) {
	for _, sh := range shapes() {
		var body []byte
		for len(body) < sh.size+9 {
			for _, c := range []byte("b7Cd%2Ef9a1B") {
				if sh.alphabet[c] {
					body = append(body, c)
				}
			}
		}
		for prefix := range strings.FieldsSeq(sh.prefixes) {
			if got, _ := Default().Text("saw (" + prefix + string(body) + ")."); got != "saw ("+maskOf(sh.kind)+")." {
				t.Errorf("%s: got %q", prefix, got)
			}
		}
	}
}

func TestNoLabelIsListedTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, entry := range vocabulary() {
		for name := range strings.FieldsSeq(entry.names) {
			if key := strings.ReplaceAll(name, "_", ""); seen[key] {
				t.Errorf("%s is listed twice", name)
			} else {
				seen[key] = true
			}
		}
	}
}
