package card

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// SplitBatch splits a request of type application/cloudevents-batch+json into
// its events, each for [Read]. For any other request isBatch is false. An empty
// batch is valid, and an error quotes nothing of the body.
func SplitBatch(header map[string][]string, body []byte) (events [][]byte, isBatch bool, err error) {
	contentType := headerValue(header, "content-type")
	if !hasPrefixFold(contentType, "application/cloudevents-batch") {
		return nil, false, nil
	}
	text, _, err := charset.DecodeAs(body, charsetOf(contentType))
	if err != nil {
		return nil, true, fmt.Errorf("the batch cannot be decoded: %w", err)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return nil, true, errors.New("a batch must be a JSON array of events")
	}
	var batch []json.RawMessage
	if err := json.Unmarshal(text, &batch); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset < int64(len(text)) {
			return nil, true, fmt.Errorf("the batch is not valid JSON at byte %d", syntax.Offset)
		}
		return nil, true, errors.New("the batch's JSON is cut off or broken at its end")
	}
	events = make([][]byte, len(batch))
	for i, event := range batch {
		events[i] = event
	}
	return events, true, nil
}

// headerValue finds a header in any letter case: NATS does not make names canonical.
func headerValue(header map[string][]string, name string) string {
	for key, values := range header {
		if len(key) == len(name) && len(values) > 0 && strings.EqualFold(key, name) {
			return strings.TrimSpace(values[0])
		}
	}
	return ""
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func charsetOf(contentType string) string {
	if !strings.Contains(contentType, ";") {
		return ""
	}
	// A content type that does not parse names no charset, which is the usual case anyway.
	_, parameters, _ := mime.ParseMediaType(contentType)
	return parameters["charset"]
}

// headerAttributes gathers the ce- headers of binary mode into an object.
func (r *reader) headerAttributes(header map[string][]string) *lenient.Value {
	attributes := &lenient.Value{Kind: lenient.Map, Items: make([]lenient.Value, 0, len(header))}
	for key, values := range header {
		if !hasPrefixFold(key, "ce-") {
			continue
		}
		for _, value := range values {
			attributes.Items = append(attributes.Items, lenient.Value{Kind: lenient.String, Key: strings.ToLower(key[len("ce-"):]), Text: decodeHeader(value)})
		}
	}
	slices.SortFunc(attributes.Items, func(a, b lenient.Value) int { return strings.Compare(a.Key, b.Key) })
	for i := range attributes.Items {
		if a := &attributes.Items[i]; !utf8.ValidString(a.Key) || !utf8.ValidString(a.Text) {
			a.Key, a.Text = strings.ToValidUTF8(a.Key, "\uFFFD"), strings.ToValidUTF8(a.Text, "\uFFFD")
			r.errors.addKey("encoding", path{name: "event"}, a.Key, "The header is not UTF-8 once its percent signs are decoded.")
		}
	}
	return attributes
}

// decodeHeader unquotes a value and then decodes its percent escapes once. The Go
// SDK escapes nothing, so a percent sign that starts no escape stands for itself.
func decodeHeader(value string) string {
	value = unquoteHeader(strings.TrimSpace(value))
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

// unquoteHeader undoes HTTP's quoted-string form.
func unquoteHeader(value string) string {
	if len(value) < 2 || value[0] != '"' || value[len(value)-1] != '"' {
		return value
	}
	var out strings.Builder
	for i := 1; i < len(value)-1; i++ {
		if value[i] == '\\' && i < len(value)-2 {
			i++
		}
		out.WriteByte(value[i])
	}
	return out.String()
}
