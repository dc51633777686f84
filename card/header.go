package card

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/binding"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/handoff-pipeline/handoff/internal/charset"
	"github.com/handoff-pipeline/handoff/internal/lenient"
)

// SplitBatch splits a request of type application/cloudevents-batch+json into
// its events, each for [Read]. For any other request isBatch is false. An empty
// batch is valid, and an error quotes nothing of the body.
func SplitBatch(header map[string][]string, body []byte) (events [][]byte, isBatch bool, err error) {
	h := canonical(header)
	if modeOf(h) != binding.EncodingBatch {
		return nil, false, nil
	}
	text, _, err := charset.DecodeAs(body, charsetOf(h.Get(cehttp.ContentType)))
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

// canonical returns a header whose names match in any letter case, as those from NATS do not.
func canonical(header map[string][]string) http.Header {
	for name := range header {
		if name == http.CanonicalHeaderKey(name) {
			continue
		}
		h := make(http.Header, len(header))
		for name, values := range header {
			name = http.CanonicalHeaderKey(name)
			h[name] = append(h[name], values...)
		}
		return h
	}
	return header
}

// modeOf has the SDK tell how a message carries its event. A version or a batch
// format that it does not know is still read, to be repaired or refused by name.
func modeOf(h http.Header) binding.Encoding {
	switch mode := cehttp.NewMessage(h, nil).ReadEncoding(); {
	case mode != binding.EncodingUnknown:
		return mode
	case strings.HasPrefix(strings.ToLower(h.Get(cehttp.ContentType)), "application/cloudevents-batch"):
		return binding.EncodingBatch
	case h.Get("Ce-Specversion") != "":
		return binding.EncodingBinary
	}
	return binding.EncodingUnknown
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
func (r *reader) headerAttributes(h http.Header) *lenient.Value {
	attributes := &lenient.Value{Kind: lenient.Map}
	for _, key := range slices.Sorted(maps.Keys(h)) {
		name, isAttribute := strings.CutPrefix(strings.ToLower(key), "ce-")
		if !isAttribute {
			continue
		}
		for _, value := range h[key] {
			text := decodeHeader(value)
			if !utf8.ValidString(text) {
				r.errors.addKey("encoding", path{name: "event"}, name, "The header is not UTF-8 once its percent signs are decoded.")
			}
			attributes.Items = append(attributes.Items, lenient.Value{Kind: lenient.String, Key: name, Text: strings.ToValidUTF8(text, "\uFFFD")})
		}
	}
	return attributes
}

// decodeHeader unquotes a value and then decodes its percent escapes once. The Go
// SDK escapes nothing, so a percent sign that starts no escape stands for itself.
func decodeHeader(value string) string {
	value = unquoteHeader(value)
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

// unquoteHeader undoes HTTP's quoted-string form.
func unquoteHeader(value string) string {
	value = strings.TrimSpace(value)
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
