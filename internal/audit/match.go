package audit

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// generatedMembers are the members of a record's data that handoff makes up or takes
// from its configuration. A hash or a salt could match a short text by chance.
var generatedMembers = []string{"salt", "sealed", "snapshot", "routing", "requester", "requirements", "awaited", "teams", "call_key", "orders", "storm"}

// maxEscapes is how many times over a text may have been escaped as JSON inside a string.
const maxEscapes = 4

var escapeRun = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

// Matcher finds a text in records, in any letter case.
type Matcher struct{ text string }

// NewMatcher returns the matcher of a text.
func NewMatcher(text string) Matcher { return Matcher{foldCase(text)} }

func foldCase(text string) string { return norm.NFC.String(cases.Fold().String(text)) }

// InData reports whether a record's data holds the text, in any name, string or number
// that an agent or a person gave. Data that is not JSON is searched as it is.
func (m Matcher) InData(data []byte) bool {
	in := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := in.ReadToken()
		if err != nil {
			return m.InText(string(data))
		}
		depth := in.StackDepth()
		_, members := in.StackIndex(depth)
		switch kind := token.Kind(); {
		case depth == 0:
			return false
		case depth == 1 && kind == '"' && members%2 == 1: // The name of a member of the data itself.
			if slices.Contains(generatedMembers, token.String()) {
				_ = in.SkipValue() // The next read fails too.
			}
		case (kind == '"' || kind == '0') && m.InText(token.String()):
			return true
		}
	}
}

// InText reports whether a string holds the text, also in JSON that it quotes.
func (m Matcher) InText(s string) bool {
	for range maxEscapes + 1 {
		if strings.Contains(foldCase(s), m.text) {
			return true
		}
		if !strings.Contains(s, `\`) {
			break
		}
		s = escapeRun.ReplaceAllStringFunc(s, unescape)
	}
	return false
}

func unescape(run string) string {
	var text string
	if json.Unmarshal([]byte(`"`+run+`"`), &text, jsontext.AllowInvalidUTF8(true)) != nil {
		return run
	}
	return text
}
