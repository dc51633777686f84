package redact

import (
	"strings"
	"unicode/utf8"
)

// A scanner makes one pass over one text. It stops at the end of each word and at a
// few punctuation marks, and calls the rules that apply there.
type scanner struct {
	*Redactor
	text       string
	depth      int  // layers of encoding above this text
	underIDKey bool // the whole text stands under a key such as "id"

	spans   []span
	last    span // the latest value found, whether or not it was exempt
	escaped bool // the text has escapes, so its decoded form is scanned too

	idLabelEnd   int    // end of the latest label such as "request id"
	command      string // the password flags of the latest command named
	commandEnd   int
	cue          label // the latest word that suggests a personal number, such as "call" or "card"
	sentenceEnd  int   // end of the latest sentence searched, and for what
	sentenceRule rule
	// Where each multi-word rule last stopped, so that it does not read the same text again.
	authorityEnd, base64End, blockEnd, cookieEnd, headerEnd, customEnd, pemEnd, tableEnd, tokenEnd int
}

// scan returns what to mask, in order and without overlap.
func (s *scanner) scan() []span {
	text := s.text
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == ' ':
			i++
		case urlSafe[c]:
			end := skipAll(text, i+1, urlSafe)
			s.word(i, end)
			i = end
		case c >= utf8.RuneSelf:
			i = s.nonASCIIWord(i)
		default:
			i = s.punctuation(i)
		}
	}
	s.configured()
	if s.escaped && s.depth < maxDepth {
		s.unescaped()
	}
	return merge(s.spans)
}

// word applies the rules to a run of ASCII letters, digits, hyphens and underscores.
func (s *scanner) word(start, end int) {
	text := s.text
	switch c := text[start]; {
	case digits[c]:
		s.number(start, end)
	case c == '-':
		s.flag(start, end)
	case uppers[c] && end-start >= 4 && digits[text[start+2]]:
		s.iban(start)
	}
	next := byteAt(text, end)
	// Most long words are identifiers of letters alone, which are too short to hold a token.
	long := end-start >= minBase64 || end-start >= 11 && (next == ':' || !allIn(text[start:end], letters))
	if long || tokenBytes[next] && next != '=' && start+minBase64 <= len(text) && allIn(text[end:start+minBase64], tokenBytes) {
		s.token(start, end)
		if head := text[start:min(len(text), start+minBase64)]; len(head) == minBase64 && count(head, uppers) > 0 {
			s.base64(start)
		}
		s.unlabelledToken(start)
	}
	if next >= utf8.RuneSelf && lettersEnd(text[:min(len(text), end+utf8.UTFMax)], end) > end && next < 0xe0 {
		return // the word goes on with an accented letter
	}
	if l, ok := s.labels.endingAt(text, end); ok {
		s.labelled(l)
	} else if end-start > 3 && keyEnds[next] || next == ' ' && byteAt(text, end+1) == '=' {
		if l, ok := s.labels.within(text, start, end); ok {
			s.assignment(l)
		}
	}
}

var (
	keyEnds    = setOf("=:\"'>")
	pgpassHost = setOf(alnumChars + "_-*.")
)

// nonASCIIWord reads a run of letters outside ASCII, or one other rune, and returns its end.
func (s *scanner) nonASCIIWord(start int) int {
	end := start
	for end < len(s.text) && s.text[end] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(s.text[end:])
		if !isLetter(r) {
			if end > start {
				break
			}
			s.escaped = s.escaped || (r <= '\u2060' || r == '\ufeff') && lookalikes[r] != 0
			return end + size
		}
		end += size
	}
	if l, ok := s.labels.endingAt(s.text, end); ok {
		s.labelled(l)
	} else if prefixLen(s.text[end:], "=", " =", `":`) > 0 && prefixLen(s.text[start:end], "Пароль", "пароль") > 0 {
		// 1C joins the words of a name in the Russian order, with the label first.
		s.assignment(label{labelType{kind: kindPassword, rule: rulePassword, ambiguous: true}, start, end})
	}
	return end
}

// punctuation applies the rules that start at a punctuation mark, and returns the next position.
func (s *scanner) punctuation(i int) int {
	switch s.text[i] {
	case '[':
		s.call(i)
		return i + max(1, s.maskLen(s.text[i:]))
	case '@':
		s.atSign(i)
	case ':':
		if strings.HasPrefix(s.text[i:], "://") {
			s.url(i + len("://"))
		}
	case '*':
		if byteAt(s.text, i-1) == ':' && !oneOf(byteAt(s.text, skipBack(s.text, i-1, pgpassHost)-1), ":/") {
			s.passwordFile(i)
		}
	case '(':
		s.call(i)
	case '$':
		s.passwordHash(i)
	case '\\', '%', '&', 0x1b, 0:
		if !s.escaped {
			_, n := escapeAt(s.text, i)
			s.escaped = n > 0
		}
	}
	return i + 1
}

// labelled looks for the value that a label announces.
func (s *scanner) labelled(l label) {
	if l.command != nil && s.positionalPassword(l) {
		return
	}
	switch l.rule {
	case ruleNone:
	case ruleIdentifier:
		s.idLabelEnd = l.end
	case ruleCue:
		s.cue = l
	case ruleCommand:
		s.command, s.commandEnd = l.flags, l.end
	case ruleOracle:
		s.oracleLogin(l.end)
	case ruleChpasswd:
		s.afterUser(s.echoed(l.start), ':', "")
	case ruleInsert:
		s.insert(l.end)
	case rulePutty:
		s.puttyKey(l.end)
	case ruleWebKey:
		s.webKey(l.end)
	case ruleLogin:
		s.login(l)
	case ruleScheme:
		if !s.assignment(l) {
			s.afterScheme(l)
		}
	default:
		inValue := s.inLastSpan(l.start) // a random token may end in "Pw"
		if !s.column(l) && !s.assignment(l) && !inValue {
			s.valueInSentence(l)
			s.valuesNearLabel(l)
			s.lineBelow(l)
		}
		mayNamePair := l.rule == rulePassword || l.kind == kindSecret && l.rule == ruleToken
		if mayNamePair && !l.ambiguous && byteAt(s.text, l.end) != '(' {
			s.login(l)
		}
	}
}

// add records text[start:end] as a value of the kind, up to the end of the JSON string
// that it starts in. It reports true even when the value is exempt from masking.
func (s *scanner) add(start, end int, kind string) bool {
	for start < end {
		stop := s.jsonStringEnd(start, end)
		s.record(start, stop, kind)
		// A private key may be a list of strings, one for each line.
		next := strings.IndexByte(s.text[min(stop+1, end):end], '"')
		if kind != kindPrivateKey || next < 0 {
			return true
		}
		start = stop + next + 2
	}
	return false
}

// record notes a span to mask, unless it is empty or exempt.
func (s *scanner) record(start, end int, kind string) {
	if start >= end {
		return
	}
	start, end = s.wholeMasks(start, end)
	sp := span{start, end, kind}
	if end > s.last.end {
		s.last = sp
	}
	if !s.exempt(kind, s.text[start:end]) {
		s.spans = append(s.spans, sp)
	}
}

// inLastSpan reports whether i lies inside the latest value found.
func (s *scanner) inLastSpan(i int) bool { return s.last.start <= i && i < s.last.end }

// labelledAsID reports whether the value at i is labelled as an identifier.
func (s *scanner) labelledAsID(i int) bool {
	if s.underIDKey && i == 0 {
		return true
	}
	if s.idLabelEnd == 0 || s.idLabelEnd > i || i-s.idLabelEnd > 6 {
		return false
	}
	gap := s.text[s.idLabelEnd:i]
	return count(gap[prefixLen(gap, " is ", " was "):], alnum) == 0
}
