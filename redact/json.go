package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// JSON masks a JSON document: its keys, its strings as by [Redactor.Field], and every
// string and number nested under a sensitive key. A masked number becomes a string.
// All else is kept byte for byte, and keys that mask to the same text are numbered to
// stay distinct. When it finds nothing, it returns raw itself. Input that is not valid
// JSON is masked as text.
func (r *Redactor) JSON(raw []byte) ([]byte, []Finding) {
	if !json.Valid(raw) {
		text, found := r.Text(string(raw))
		return []byte(text), found
	}
	d := document{Redactor: r, text: string(raw)}
	d.value(labelType{})
	if len(d.edits) == 0 {
		return raw, nil
	}
	slices.SortFunc(d.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	out := make([]byte, 0, len(raw))
	at := 0
	for _, e := range d.edits {
		out = appendQuoted(append(out, raw[at:e.start]...), e.text)
		at = e.end
	}
	return append(out, raw[at:]...), d.found
}

// A document walks valid JSON and collects the strings to put in place of others.
type document struct {
	*Redactor
	text  string
	at    int
	edits []edit
	found []Finding
}

type edit struct {
	start, end int
	text       string
}

var (
	jsonGap     = setOf(" \t\r\n,:")
	jsonLiteral = setOf(alnumChars + "+-.")
)

// peek steps over white space and separators, and returns the next byte.
func (d *document) peek() byte {
	d.at = skipAll(d.text, d.at, jsonGap)
	return d.text[d.at]
}

// value masks the next value, which stands under a key of type t, and returns it if it is a scalar.
func (d *document) value(t labelType) string {
	switch d.peek() {
	case '{':
		d.object(t)
	case '[':
		d.array(t)
	default:
		start := d.at
		v := d.scalar()
		masked, found := d.field(t, v)
		d.record(start, masked, found)
		return v
	}
	return ""
}

// maxArguments is how many items of a list are read as the command line before a flag.
const maxArguments = 12

func (d *document) array(t labelType) {
	var args []string // the latest strings, masked
	for d.at++; d.peek() != ']'; {
		if start := d.at; d.text[start] == '"' {
			masked, found := d.argument(t, args, d.scalar())
			d.record(start, masked, found)
			args = append(args[max(0, len(args)-maxArguments):], ahead(masked, 0))
		} else {
			d.value(t)
		}
	}
	d.at++
}

// argument masks a string in a list, which may be a command line whose earlier items are args.
func (d *document) argument(t labelType, args []string, v string) (string, []Finding) {
	if len(args) == 0 {
		return d.field(t, v)
	}
	flag := args[len(args)-1]
	if strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") && !strings.HasPrefix(v, "-") {
		t = inherit(t, d.classifyKey(flag))
	}
	masked, found := d.field(t, v)
	if strings.HasPrefix(flag, "-") || strings.HasPrefix(masked, "-") {
		before := `["` + strings.Join(args, `", "`) + `", "`
		line, more := d.Text(before + masked)
		if rest, ok := strings.CutPrefix(line, before); ok {
			return rest, append(found, more...)
		}
	}
	return masked, found
}

func (d *document) object(outer labelType) {
	var named labelType // what a member such as "name": "DB_PASSWORD" says of the member "value"
	unnamed := -1       // where a scalar "value" stands, if it was left as it is
	var keys []string   // as they were
	var renamed []int   // edits of keys
	for d.at++; d.peek() != '}'; {
		start := d.at
		key := d.scalar()
		t := d.classifyKey(key)
		if masked, found := d.Text(key); d.record(start, masked, found) {
			renamed = append(renamed, len(d.edits)-1)
			// A second masking sees only the masked key, so what that says must hold now.
			key = masked
			if !t.masksAnyValue() {
				t = d.classifyKey(key)
			}
		} else {
			keys = append(keys, key)
		}
		isValue := hasSuffixFold(key, "value")
		if isValue && named.kind != "" {
			t = named
		}
		d.peek()
		start, edits := d.at, len(d.edits)
		v := d.value(inherit(outer, t))
		switch {
		case isValue && named.kind == "" && v != "" && len(d.edits) == edits:
			unnamed = start
		case (hasSuffixFold(key, "name") || hasSuffixFold(key, "key")) && named.kind == "" && len(v) <= window:
			named = d.classifyKey(v)
		}
	}
	end := d.at + 1
	if unnamed >= 0 && named.kind != "" { // the name came after its value
		d.at = unnamed
		d.value(named)
	}
	d.at = end
	if len(renamed) > 0 {
		d.numberDuplicateKeys(keys, renamed)
	}
}

// inherit returns the label type for a value nested under a key: a sensitive key covers all below it.
func inherit(outer, inner labelType) labelType {
	parts := outer.rule == ruleNumber || outer.rule == ruleCode || outer.rule == ruleMaybeAddress
	if outer.masksAnyValue() || parts && inner.kind == "" {
		return outer
	}
	return inner
}

// masksAnyValue reports whether a key masks any value whatever.
func (t labelType) masksAnyValue() bool {
	switch t.rule {
	case rulePassword, ruleToken, ruleAuthorization, ruleCookie, ruleName, ruleAddress, ruleDate:
		return !t.ambiguous
	}
	return false
}

// numberDuplicateKeys numbers the masked keys of one object that would otherwise repeat.
func (d *document) numberDuplicateKeys(keys []string, renamed []int) {
	used := make(map[string]int, len(keys)+len(renamed))
	for _, key := range keys {
		used[key] = 1
	}
	for _, i := range renamed {
		base := d.edits[i].text
		key := base
		for used[key] > 0 {
			used[base]++
			key = base + " (" + strconv.Itoa(used[base]) + ")"
		}
		used[key], d.edits[i].text = 1, key
	}
}

// scalar reads a string, a number or a literal.
func (d *document) scalar() string {
	start := d.at
	if d.text[start] != '"' {
		d.at = skipAll(d.text, start, jsonLiteral)
		return d.text[start:d.at]
	}
	d.at = unescapedQuote(d.text, start+1) + 1
	if !strings.Contains(d.text[start:d.at], `\`) {
		return d.text[start+1 : d.at-1]
	}
	var v string
	_ = json.Unmarshal([]byte(d.text[start:d.at]), &v) // the document is valid
	return v
}

// record replaces the scalar just read, if anything was found in it.
func (d *document) record(start int, masked string, found []Finding) bool {
	for _, f := range found {
		d.found = addFinding(d.found, f.Kind, f.Count)
	}
	if len(found) > 0 {
		d.edits = append(d.edits, edit{start, d.at, masked})
	}
	return len(found) > 0
}

func appendQuoted(out []byte, text string) []byte {
	buf := bytes.NewBuffer(out)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text) // a string always encodes
	return buf.Bytes()[:buf.Len()-1]
}

// jsonStringEnd returns the closing quote of the JSON string in which text[start:end]
// starts, or end if the span is in no such string or does not leave it.
func (s *scanner) jsonStringEnd(start, end int) int {
	text := s.text
	closing := unescapedQuote(text[:end], start)
	if closing == end || !endsLine(text, closing+1) && !oneOf(text[skip(text, closing+1, blanks)], ",:]}") {
		return end
	}
	opening := strings.LastIndexByte(text[:start], '"')
	for byteAt(text, opening-1) == '\\' {
		opening = strings.LastIndexByte(text[:opening], '"')
	}
	// In decoded text, a quote that was escaped cannot be told from one that opens a string.
	if opening < 0 || s.depth == 0 && !oneOf(byteAt(text, skipBack(text, opening, blanks)-1), "{[,:\n\x00") {
		return end
	}
	return closing
}

// unescapedQuote returns the first double quote from i on that no backslash escapes, or len(text).
func unescapedQuote(text string, i int) int {
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i, len(text))
}
