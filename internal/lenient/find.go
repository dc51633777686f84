package lenient

import (
	"strings"
)

// Find reads the one document that text holds, which must be valid UTF-8. The
// text may be JSON or YAML, alone or amid chat. Where there is a choice, wanted
// picks the document by its keys; two that are wanted and differ are an error,
// unless one only quotes a part of the other.
// A text that is just one document is returned whether wanted or not.
func Find(text string, wanted func(*Value) bool) (Document, *Error) {
	whole := jsonParser{text: text}
	first := whole.peek()
	start := whole.pos
	if first == '{' || first == '[' || first == '"' {
		if whole.document() && whole.atEnd() {
			return whole.Document, nil
		}
	}
	f := finder{text: text, wanted: wanted, budget: MaxSize}
	switch {
	case whole.failure == TooDeep, whole.failure == CutOff && first == '[' && f.hasWantedKey(text):
		return Document{}, whole.err()
	case first == '{' && whole.failure != "" && opensWithQuote(text[start:]) && !hasFence(text):
		return Document{}, whole.err()
	case first == '{' && (!hasFence(text) || whole.failure != "" && f.hasWantedKey(text[start:whole.pos])):
		f.bareJSON(start, len(text))
	case hasFence(text):
		// A fence at the margin cannot be part of a YAML value, so this is Markdown.
		f.fences()
	case f.hasWantedEntry(text, false):
		f.yaml(text, 1)
	}
	if f.searching() {
		f.fences()
	}
	if f.searching() {
		f.embeddedJSON(0, len(text))
	}
	switch {
	case !f.searching():
	case f.yamlErr != nil:
		f.err = f.yamlErr
	case f.broken != nil && f.hasWantedKey(text[f.broken.pos:]):
		f.err = f.broken.err()
	case f.yamlReads == 0 && whole.failure == "" && !hasFence(text):
		// YAML with quoted keys, or with none of the wanted ones.
		f.inChat = false
		f.yaml(text, 1)
	}
	return f.result(&whole)
}

// finder gathers the candidates in a text.
type finder struct {
	text   string
	wanted func(*Value) bool
	// budget and yamlReads bound the work that all the YAML in the text may take.
	budget, yamlReads int

	// found are the wanted documents, and other is the first one that is not.
	found  []Document
	other  *Document
	inChat bool
	// err is about what seems to be the wanted document. So is yamlErr, but chat
	// around JSON is broken YAML too, so it counts only if nothing else is found.
	err, yamlErr *Error
	// broken is the first JSON that failed before it showed any wanted key.
	broken *jsonParser
}

func (f *finder) searching() bool { return f.found == nil && f.err == nil }

func (f *finder) result(whole *jsonParser) (Document, *Error) {
	switch {
	case f.err != nil:
		return Document{}, f.err
	case f.found != nil:
		doc, ok := mostComplete(f.found)
		if !ok {
			return Document{}, errSeveral()
		}
		if f.inChat {
			doc.note("surrounding_text", "A code fence or other text around the card was dropped.")
		}
		return doc, nil
	case whole.failure != "":
		return Document{}, whole.err()
	case f.other != nil:
		return *f.other, nil
	}
	return Document{Value: Value{Kind: String, Text: f.text}}, nil
}

func (f *finder) offer(doc Document) {
	switch {
	case !f.wanted(&doc.Value):
		if f.other == nil && doc.Value.Kind == Map {
			f.other = new(doc)
		}
	case len(f.found) < maxCandidates:
		f.found = append(f.found, doc)
	case f.err == nil:
		f.err = errSeveral()
	}
}

// maxCandidates bounds the comparing of documents.
const maxCandidates = 16

// mostComplete returns the document with the most members, if each of the others is
// the same or a fragment of it. A fragment has under half the members and none of
// its own. One that comes first may differ, as a draft does; one that comes after
// and differs may be a correction, which must not be lost.
func mostComplete(docs []Document) (doc Document, ok bool) {
	best := 0
	for i := range docs {
		if len(docs[i].Value.Items) > len(docs[best].Value.Items) {
			best = i
		}
	}
	whole := &docs[best].Value
	for i := range docs {
		if part := &docs[i].Value; i != best && !part.Equal(whole) && !isFragment(part, whole, i > best) {
			return Document{}, false
		}
	}
	return docs[best], true
}

func isFragment(part, whole *Value, mustAgree bool) bool {
	if part.Kind != Map || 2*len(part.Items) >= len(whole.Items) {
		return false
	}
	members := make(map[string]*Value, len(whole.Items))
	for i := range whole.Items {
		members[whole.Items[i].Key] = &whole.Items[i]
	}
	seen := map[string]bool{}
	for i := range part.Items {
		member := &part.Items[i]
		if members[member.Key] == nil || seen[member.Key] || mustAgree && !member.Equal(members[member.Key]) {
			return false
		}
		seen[member.Key] = true
	}
	return true
}

// hasWantedKey judges a text that does not parse by the words before its colons.
func (f *finder) hasWantedKey(text string) bool {
	keys := Value{Kind: Map, Items: make([]Value, 1)}
	for {
		before, after, found := strings.Cut(text, ":")
		if !found {
			return false
		}
		before = strings.TrimRightFunc(before, func(r rune) bool { return !isKeyRune(r) })
		keys.Items[0].Key = before[len(strings.TrimRightFunc(before, isKeyRune)):]
		if f.wanted(&keys) {
			return true
		}
		text = after
	}
}

// bareJSON reads text[start:end], which starts with a brace.
func (f *finder) bareJSON(start, end int) {
	// With its first key bare, what is not JSON may be YAML in flow style.
	p := jsonParser{text: f.text[:end], pos: start}
	if !opensWithQuote(f.text[start:end]) && !p.document() && p.failure == Syntax && f.hasWantedKey(f.text[start:end]) {
		if docs, _ := f.yamlDocuments(f.text[start:end], 1); len(docs) == 1 {
			f.offer(docs[0])
			return
		}
	}
	f.embeddedJSON(start, end)
}

// opensWithQuote reports whether an object's first key is quoted.
func opensWithQuote(object string) bool {
	p := jsonParser{text: object, pos: 1}
	p.peek()
	return p.atQuote()
}

// embeddedJSON offers every object in text[start:end]. It reads no byte twice.
func (f *finder) embeddedJSON(start, end int) {
	for pos := start; f.err == nil; {
		skipped := strings.IndexByte(f.text[pos:end], '{')
		if skipped < 0 {
			return
		}
		open := pos + skipped
		p := jsonParser{text: f.text[:end], pos: open}
		ok := p.document()
		pos = p.pos
		switch {
		case ok && f.wanted(&p.Value) && closedEarly(f.text[pos:end]):
			p.fail("nothing more, as the card's last brace has closed; remove the extra brace before this")
			f.err = p.err()
		case ok:
			f.inChat = true
			f.offer(p.Document)
		case p.failure == TooDeep || f.hasWantedKey(f.text[open:pos]):
			f.err = p.err()
		case f.broken == nil && opensWithQuote(f.text[open:end]):
			f.broken = new(p)
		}
	}
}

// closedEarly reports whether the text after an object goes on with its members,
// which would be lost if it were taken for chat.
func closedEarly(after string) bool {
	rest := strings.TrimLeft(after, ",]} \t\r\n")
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return false
	}
	rest = strings.TrimLeftFunc(rest[1:], isKeyRune)
	return rest == "" || strings.HasPrefix(strings.TrimLeft(rest, `"' `), ":")
}

func (f *finder) yamlDocuments(text string, firstLine int) ([]Document, *Error) {
	const maxReads = 100
	if f.yamlReads++; f.yamlReads > maxReads {
		f.err = errSeveral()
		return nil, f.err
	}
	return yamlDocuments(text, firstLine, &f.budget)
}

func (f *finder) yaml(text string, firstLine int) {
	docs, err := f.yamlDocuments(text, firstLine)
	if start, end := withoutChat(text); err != nil && end-start < len(text) && f.hasWantedEntry(text[start:end], true) {
		docs, err = f.yamlDocuments(text[start:end], firstLine+strings.Count(text[:start], "\n"))
		f.inChat = true
	}
	switch {
	case err != nil && (err.Rule == TooDeep || err.Rule == TooLarge):
		f.err = err
	case err != nil && f.hasWantedKey(text):
		f.yamlErr = err
	}
	f.inChat = f.inChat || len(docs) > 1
	for _, doc := range docs {
		// "Here is the card:" happens to be YAML, a key with no value.
		if items := doc.Value.Items; len(items) > 1 && items[0].Kind == Null && strings.Count(items[0].Key, " ") > 2 {
			doc.Value.Items, f.inChat = items[1:], true
		}
		f.offer(doc)
	}
	if f.yamlErr != nil && f.hasWantedEntry(text, true) {
		// Objects inside a broken YAML card are its parts, not candidates.
		f.err = f.yamlErr
	}
}

// hasWantedEntry reports whether some line starts with a wanted key, bare as in YAML.
func (f *finder) hasWantedEntry(text string, atMargin bool) bool {
	for line := range strings.Lines(text) {
		if e := splitEntry(strings.TrimRight(line, "\r\n")); e.key != "" && (e.lead == "" || !atMargin) && f.hasWantedKey(e.key) {
			return true
		}
	}
	return false
}

func hasFence(text string) bool {
	for _, mark := range [...]string{"```", "~~~"} {
		if strings.HasPrefix(text, mark) || strings.Contains(text, "\n"+mark) {
			return true
		}
	}
	return false
}

// fences offers what each Markdown code fence holds.
func (f *finder) fences() {
	var mark string
	var indent, start, startLine, pos, number int
	for line := range strings.Lines(f.text) {
		number++
		content := strings.TrimLeft(line, " \t")
		margin := len(line) - len(content)
		switch isFence := strings.HasPrefix(content, "```") || strings.HasPrefix(content, "~~~"); {
		case f.err != nil:
			return
		case mark == "" && isFence && !strings.Contains(content, "{"):
			mark = content[:len(content)-len(strings.TrimLeft(content, content[:1]))]
			indent, start, startLine = margin, pos+len(line), number+1
		case mark != "" && margin <= indent && strings.HasPrefix(content, mark):
			f.fenced(start, pos, startLine, true)
			mark = ""
		}
		pos += len(line)
	}
	if mark != "" && f.err == nil {
		f.fenced(start, pos, startLine, false)
	}
}

func (f *finder) fenced(start, end, line int, closed bool) {
	f.inChat = true
	body := f.text[start:end]
	p := jsonParser{text: f.text[:end], pos: start}
	switch first := p.peek(); {
	case first == '{':
		f.bareJSON(p.pos, end)
	case first == '[':
		if p.document() {
			f.offer(p.Document)
		} else if f.hasWantedKey(body) {
			f.err = p.err()
		}
	case first == '"' && p.document() && p.atEnd():
		f.offer(p.Document)
	case !f.hasWantedKey(body):
	case !closed:
		f.err = errCutOff("YAML")
	default:
		f.yaml(body, line)
	}
}
