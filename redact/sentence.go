package redact

import "strings"

// How many words before and after a label belong to its sentence.
const (
	wordsBefore = 6
	wordsAfter  = 14
)

// sentence masks the words around a label that can only be its value, whatever the
// grammar of the sentence. It catches what prose misses.
func (s *scanner) sentence(l label) {
	if l.terse || l.rule != rulePassword && l.rule != ruleToken {
		return
	}
	text := s.text
	for n, i := 0, skipBack(text, l.start, quotes); n < wordsBefore && byteAt(text, i-1) == ' ' && byteAt(text, i-2) != '.'; n++ {
		end := i - 1
		i = s.spaceBefore(end)
		s.precedingValue(l, i, end, n)
	}
	if l.end < s.sentenceEnd && l.rule == s.sentenceRule {
		return
	}
	i := s.spaceAfter(l.end)
	for n := 0; n < wordsAfter && byteAt(text, i) == ' ' && text[i-1] != '.'; n++ {
		start := i + 1
		i = s.spaceAfter(start)
		s.loneValue(l, start, i, n)
	}
	s.sentenceEnd, s.sentenceRule = i, l.rule
}

// precedingValue masks text[start:end], the nth word before a label, in "x as the password" or "tried x, but the password".
func (s *scanner) precedingValue(l label, start, end, n int) {
	inQuotes := end-start > 2 && quotes[s.text[start]] && quotes[s.text[end-1]]
	if !inQuotes && only(s.text[start:end], letters) {
		return
	}
	next := s.nextWord(end)
	field := l.rule == rulePassword && (s.endsClause(l.end) || listed(s.nextWord(l.end), "field box prompt"))
	named := listed(next, "as is как") || strings.HasPrefix(s.text[end:], " в качестве") || field && listed(next, "for in into")
	if !named || n > 4 {
		if l.rule == rulePassword && listed(s.wordBefore(start), offered) {
			s.loneValue(l, start, end, wordsAfter)
		}
		return
	}
	if inQuotes {
		start, end = start+1, end-1
	}
	v := s.text[start:end]
	password := passwordLike(v) && !kebab(v) || inQuotes && next == "as" && !s.about(v)
	if (l.rule == rulePassword && password || generated(v, 16) && !objectID(v)) && !placeholder(v) && !reference(v) {
		s.add(start, end, l.kind)
	}
}

// offered lists the words after which a value is given, where others might name an identifier.
const offered = "value values typed entered tried try use used using sent gave got equal equals and or " +
	"значение значением ввёл ввел ввела вводил пробовал указал нас меня него и или"

// loneValue masks text[start:end], the nth word after a label, if it suits the label and
// no word before it says that it is something else.
func (s *scanner) loneValue(l label, start, end, n int) {
	text := s.text
	if end-start < 8 || end-start >= window || only(text[start:end], letters) {
		return
	}
	before := s.wordBefore(start)
	name := start
	if listed(before, "is was") {
		name -= len(before) + 1
	}
	named, _ := s.labels.endingAt(text, skipBack(text, name, labelGap))
	former := listed(before, "from с") && listed(s.nextWord(end), "to на")
	if named.rule == ruleEvidence || s.words.is(before, preposition) && !former || listed(before, owners) || listed(before, identified) {
		return
	}
	setOff := strings.HasSuffix(text[:start], ", ") && oneOf(text[end-1], ",.") || text[start] == '('
	given := setOff || listed(before, offered) || s.words.is(before, link|filler)
	start = skip(text[:end], start+prefixIn(text[start:], "«", "["), openers)
	v := text[start:s.bareEnd(l, start, end-start)]
	if objectID(v) || strings.Contains(v, maskOpen[1:]) {
		return
	}
	password := l.rule == rulePassword
	weak := n <= 3 && len(v) >= 8 && unmistakable(v) && count(v, letters) > 3 && !only(v, hex) && !strings.ContainsAny(v, ":/-.") && !slug(v) ||
		n == 2 && len(v) >= 8 && only(v, digits) && listed(s.nextWord(l.end), "к от для")
	random := n <= maxProseWords && mixedCase(v) || len(v) >= 32 && !uuid(v) && (n <= 1 || given && !password)
	switch {
	case password && weak, (password || given && hasPrefixFold(text[l.start:], "cred")) && strongPassword(v):
		s.add(start, start+len(v), kindPassword)
	case random && generated(v, 20) && only(v, base64Any):
		s.add(start, start+len(v), l.kind)
	}
}

var labelGap = setOf(" :=#\"'")

// strongPassword reports whether v is a password wherever it stands near the word: it has
// a symbol that no name has, or is a capitalised word with figures, or is random.
func strongPassword(v string) bool {
	if len(v) < 8 || !passwordLike(v) || count(v, digits) == 0 || count(v, letters) < 3 || strings.ContainsAny(v, ":/-.=,([{\"'") {
		return false
	}
	if strings.ContainsAny(v[1:len(v)-1], "!#$%&*+?@^") || oneOf(v[len(v)-1], "#$&*+@^") {
		return true
	}
	word := strings.TrimRight(v, digitChars+"_!?")
	if count(v, lowers) == 0 || count(v, uppers) == 0 {
		return false
	}
	return count(v[len(word):], digits) >= 3 && count(word, uppers) <= 1 || changes(v)*3 >= len(v) && len(v) <= 24
}

// lineBelow masks a value that stands alone under a line that mentions the label and ends with a colon.
func (s *scanner) lineBelow(l label) {
	rest := ahead(s.text, l.end)
	end := lineEnd(rest, 0)
	if end == len(rest) || l.rule > ruleWeak {
		return
	}
	tail := strings.TrimRight(rest[:end], " \r*")
	last, _ := s.labels.endingAt(tail, len(strings.TrimSuffix(tail, ":")))
	if tail != "" && !suffixIn(tail, ":", " is") || last.rule == ruleEvidence {
		return
	}
	start := skip(s.text, l.end+end, belowGap)
	v := s.text[start:s.bareEnd(l, start, window)]
	if !endsLine(s.text, skip(s.text, start+len(v), quotes)) || placeholder(v) || reference(v) || s.startsPair(start) {
		return
	}
	password := l.rule == rulePassword && !l.terse && unmistakable(v) && !slug(v)
	if password || l.strongEnough(v) && only(v, tokenBytes) && !objectID(v) && !s.recordKey(l, v, start) {
		s.add(start, start+len(v), l.kind)
	}
}

var belowGap = setOf(" \t\r\n\"'`>")
