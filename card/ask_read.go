package card

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff-pipeline/handoff/internal/lenient"
)

const (
	maxAskSize = 64 << 10
	// maxArgumentDepth leaves room for the ask, the card, an envelope and a batch around them.
	maxArgumentDepth = lenient.MaxDepth - 8
)

// isAsk reports whether a member of a card is an ask: an object, or the JSON text
// of one, with a tool or a title. Anything else under that key belongs in extra.
func isAsk(member lenient.Value) bool {
	if !sameKey(foldKey(member.Key), "ask") {
		return false
	}
	if member.Kind == lenient.String {
		doc, err := lenient.JSON(member.Text)
		if err != nil {
			return false
		}
		member = doc.Value
	}
	return !isCard(&member) && hasKey(&member, "tool", "title")
}

// takeAsk finds the ask among a card's unknown members, and returns the others.
func (r *reader) takeAsk(members []lenient.Value) (ask *lenient.Value, rest []lenient.Value) {
	var asks lenient.Value
	rest = slices.DeleteFunc(members, func(member lenient.Value) bool {
		taken := isAsk(member) || member.Key == "ask" && member.Kind == lenient.Null
		if taken {
			asks.Items = append(asks.Items, member)
		}
		return taken
	})
	if len(asks.Items) == 0 {
		return nil, rest
	}
	r.members(&asks, path{}, []field{{"ask", &ask}})
	return ask, rest
}

// ask reads an ask. Unlike the rest of a card, it has no extra: a person must not
// approve a call of which some part was set aside.
func (r *reader) ask(v *lenient.Value) *Ask {
	if isAbsent(v) {
		return nil
	}
	at := path{name: "ask"}
	var in struct{ title, tool, arguments, fields, required, requestedBy, expiresAfter, group *lenient.Value }
	rest := r.members(r.structured(v, at), at, []field{
		{"title", &in.title}, {"tool", &in.tool}, {"arguments", &in.arguments}, {"fields", &in.fields}, {"required", &in.required},
		{"requested_by", &in.requestedBy}, {"expires_after", &in.expiresAfter}, {"group", &in.group},
	})
	rest = r.alias(rest, at, field{"tool", &in.tool}, "tool_name")
	rest = r.alias(rest, at, field{"arguments", &in.arguments}, "args", "kwargs", "parameters", "params", "input", "tool_input")
	rest = r.alias(rest, at, field{"fields", &in.fields}, "requested_schema")
	rest = r.alias(rest, at, field{"expires_after", &in.expiresAfter}, "expires_in")
	r.refuseUnknown(rest, at, "An ask has only title, tool, arguments, fields, required, requested_by, expires_after and group.")

	ask := &Ask{
		Title:        r.oneLine(in.title, at.dot("title")),
		Tool:         r.identifier(in.tool, at.dot("tool")),
		Arguments:    r.arguments(in.arguments, at.dot("arguments")),
		RequestedBy:  r.identifier(in.requestedBy, at.dot("requested_by")),
		ExpiresAfter: r.duration(in.expiresAfter, at.dot("expires_after")),
		Group:        r.identifier(in.group, at.dot("group")),
	}
	var marked []string
	ask.Fields, marked = r.askFields(in.fields)
	r.checkFields(ask.Fields)
	ask.Required = r.requiredFields(in.required, marked, ask.Fields)

	switch {
	case ask.Tool == "" && len(ask.Arguments) > len("{}"):
		r.refuse("required", at.dot("tool"), "ask.tool is missing or blank. Name the tool that these arguments are for.")
	case ask.Tool == "" && ask.Title == "":
		r.refuse("required", at.dot("title"), "ask.title is missing or blank. An ask without a tool needs a title that says what is asked.")
	}
	if size := ask.size(); size > maxAskSize {
		r.refuse("too_large", at, fmt.Sprintf("ask is %d bytes, and the limit is 64 KiB. "+
			"An ask is never shortened: split the call, or pass bulk data to the tool by reference.", size))
	}
	return ask
}

// size is the length of the ask's compact JSON, without optional escapes.
func (a *Ask) size() int {
	data := jsontext.Value(encode(a))
	_ = data.Format(jsontext.AllowDuplicateNames(true)) // what was just encoded is valid
	return len(data)
}

// sorted returns a copy of the ask in which the order of keys plays no part.
func (a *Ask) sorted() *Ask {
	sorted := *a
	if doc, err := lenient.JSON(string(a.Arguments)); err == nil {
		sorted.Arguments, _ = doc.Value.AppendJSON(nil)
	}
	sorted.Fields = slices.SortedFunc(slices.Values(a.Fields), func(f, g Field) int { return strings.Compare(f.Name, g.Name) })
	sorted.Required = slices.Sorted(slices.Values(a.Required))
	return &sorted
}

// refuseUnknown refuses the members that a part of an ask has no place for.
func (r *reader) refuseUnknown(members []lenient.Value, at path, advice string) {
	for _, member := range members {
		if member.Kind != lenient.Null {
			key := at.dot(keyName(member.Key))
			r.refuse("unknown_field", key, key.String()+" is not known. "+advice)
		}
	}
}

// scalar reads a text that, unlike [reader.text], may not be a list or an object.
func (r *reader) scalar(v *lenient.Value, at path) string {
	if !isAbsent(v) && !v.Scalar() {
		r.wrongShape(v, at, "text")
		return ""
	}
	return r.text(v, at)
}

func (r *reader) oneLine(v *lenient.Value, at path) string {
	text := r.scalar(v, at)
	if !strings.ContainsAny(text, "\r\n") {
		return text
	}
	r.repair("spacing", at, "This must be one line, and its lines were joined.")
	return strings.Join(strings.Fields(text), " ")
}

// arguments reads a call's arguments, as an object or as its JSON text. Nothing in
// them is repaired, since the person must see what the tool will get.
func (r *reader) arguments(v *lenient.Value, at path) json.RawMessage {
	if isAbsent(v) || v.Kind == lenient.String && strings.TrimSpace(v.Text) == "" {
		return nil
	}
	if v.Kind == lenient.String {
		doc, err := lenient.JSON(v.Text)
		if err != nil || len(doc.Notes) > 0 {
			r.refuse("wrong_shape", at, "ask.arguments is text that is not valid JSON, and arguments are never repaired. Give an object, or its exact JSON.")
			return nil
		}
		v = &doc.Value
	}
	switch {
	case v.Kind != lenient.Map:
		r.wrongShape(v, at, "an object with the arguments by name")
		return nil
	case depthOf(v) > maxArgumentDepth:
		r.refuse(lenient.TooDeep, at, fmt.Sprintf("ask.arguments nests deeper than the limit of %d levels.", maxArgumentDepth))
		return nil
	}
	if where, found := repeatedKey(v); found {
		r.refuse("conflicting_key", path{name: at.String() + where}, at.String()+where+" is given twice. Give each argument once.")
	}
	return v.AppendInOrder(nil)
}

// repeatedKey returns the path, relative to v, of the first key that an object repeats.
func repeatedKey(v *lenient.Value) (where string, found bool) {
	seen := map[string]bool{}
	for i := range v.Items {
		item := &v.Items[i]
		if v.Kind == lenient.List {
			if inside, found := repeatedKey(item); found {
				return "[" + strconv.Itoa(i) + "]" + inside, true
			}
			continue
		}
		if inside, found := repeatedKey(item); found || seen[item.Key] {
			return "." + keyName(item.Key) + inside, true
		}
		seen[item.Key] = true
	}
	return "", false
}

// requiredFields joins the names under required with those that their fields marked.
func (r *reader) requiredFields(v *lenient.Value, marked []string, fields Fields) (required []string) {
	at := path{name: "ask.required"}
	items, _ := r.items(v, at, "a list of the names of fields")
	for i := range items {
		name := r.scalar(&items[i], at.at(i))
		if !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name }) {
			r.refuse("invalid_field", at.at(i), at.at(i).String()+" names no field. Add the field to ask.fields, or take its name out.")
		} else if !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	for _, name := range marked {
		if !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	return required
}

var spelledDuration = regexp.MustCompile(`^(\d{1,6}) ?(?:(s|secs?|seconds?)|(m|mins?|minutes?)|(h|hrs?|hours?)|(d|days?))$`)

// duration reads a duration, and returns it as [time.ParseDuration] takes it.
func (r *reader) duration(v *lenient.Value, at path) string {
	text := r.identifier(v, at)
	if d, err := time.ParseDuration(text); text == "" || err == nil && d > 0 {
		return text
	}
	if m := spelledDuration.FindStringSubmatch(strings.ToLower(text)); m != nil {
		n, _ := strconv.Atoi(m[1])
		unit := slices.IndexFunc(m[2:], func(word string) bool { return word != "" })
		rewritten := []string{m[1] + "s", m[1] + "m", m[1] + "h", strconv.Itoa(24*n) + "h"}[unit]
		if d, err := time.ParseDuration(rewritten); err == nil && d > 0 {
			r.repair("time", at, "The duration was rewritten as "+rewritten+".")
			return rewritten
		}
	}
	r.refuse("wrong_shape", at, at.String()+" must be a duration above zero with its unit, such as 90s, 15m, 1h or 2d.")
	return ""
}
