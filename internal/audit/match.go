package audit

import (
	"bytes"
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// generatedMembers are the members of a record's data that handoff makes up or takes
// from its configuration. A hash or a salt could match a short text by chance.
var generatedMembers = []string{"salt", "sealed", "snapshot", "routing", "requester", "requirements", "awaited", "teams", "call_key", "orders", "storm"}

const (
	// maxLayers is how many times over a text may have been encoded.
	maxLayers = 4
	// minBase64 is the length below which a word is not taken for Base64.
	minBase64 = 16
)

var (
	escapeRun        = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+|(?:%[0-9a-fA-F]{2})+`)
	standardAlphabet = strings.NewReplacer("-", "+", "_", "/")
)

// Matcher finds a text in records, in any letter case and with any spaces between its words.
type Matcher struct{ text string }

// NewMatcher returns the matcher of a text.
func NewMatcher(text string) Matcher { return Matcher{normalize(text)} }

func normalize(text string) string {
	text = norm.NFC.String(cases.Fold().String(text))
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "ё", "е")), " ")
}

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

// InText reports whether a string holds the text, also under the encodings of JSON,
// URLs, HTML and Base64.
func (m Matcher) InText(s string) bool { return m.inLayers(s, maxLayers) }

func (m Matcher) inLayers(s string, layers int) bool {
	if strings.Contains(normalize(s), m.text) {
		return true
	}
	if strings.Contains(s, "+") && strings.Contains(normalize(strings.ReplaceAll(s, "+", " ")), m.text) { // as in a query string
		return true
	}
	if layers == 0 {
		return false
	}
	for word := range strings.FieldsFuncSeq(s, notBase64) {
		if len(word) >= minBase64 && m.inLayers(decodeBase64(word), layers-1) {
			return true
		}
	}
	decoded := s
	if strings.ContainsAny(s, `\%&`) {
		decoded = html.UnescapeString(escapeRun.ReplaceAllStringFunc(s, unescape))
	}
	return decoded != s && m.inLayers(decoded, layers-1)
}

func notBase64(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/-_", r)
}

// decodeBase64 returns the text that a word encodes in either alphabet, or nothing if that
// is not text. The word may be cut short, as in a refusal's excerpt.
func decodeBase64(word string) string {
	plain, _ := base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(word))
	if text := strings.ToValidUTF8(string(plain), ""); len(plain)-len(text) < utf8.UTFMax {
		return text
	}
	return ""
}

func unescape(run string) string {
	if run[0] == '%' {
		text, _ := url.PathUnescape(run) // The pattern admits only valid escapes.
		return text
	}
	var text string
	if json.Unmarshal([]byte(`"`+run+`"`), &text, jsontext.AllowInvalidUTF8(true)) != nil {
		return run
	}
	return text
}
