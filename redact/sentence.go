package redact

import "strings"

// How many words before and after a label belong to its sentence.
const (
	wordsBefore = 6
	wordsAfter  = 14
)

// sentence masks the words around a label that can only be its value, however the
// sentence is built. It is the net under the rules that follow grammar.
func (s *scanner) sentence(l label) {
	if l.terse || l.rule != rulePassword && l.rule != ruleToken || l.end < s.sentenceEnd && l.rule == s.sentenceRule {
		return
	}
	text := s.text
	i := l.start
	for n := 0; n < wordsBefore && l.rule == rulePassword; n++ {
		end := skipBack(text, i, wordBytes) - 1
		if byteAt(text, end) != ' ' || oneOf(byteAt(text, end-1), ".!?") && !digits[byteAt(text, end-2)] {
			break
		}
		if i = skipBack(text, end, wordBytes); listed(s.wordBefore(i), offered) {
			s.loneValue(l, i, end)
		}
	}
	i = s.spaceAfter(l.end)
	for n := 0; n < wordsAfter && byteAt(text, i) == ' ' && text[i-1] != '.'; n++ {
		start := i + 1
		i = s.spaceAfter(start)
		s.loneValue(l, start, i)
	}
	s.sentenceEnd, s.sentenceRule = i, l.rule
}

var wordBytes = func() *byteSet {
	var set byteSet
	for c := '!'; c < 0x100; c++ {
		set[c] = true
	}
	return &set
}()

// offered lists the words after which a value is given, where others might name an identifier.
const offered = "value values typed entered tried try use used using sent gave got equal equals and or " +
	"значение значением ввёл ввел ввела вводил пробовал указал нас меня него и или"

// loneValue masks the word text[start:end] if it suits the label, and nothing names it as another thing.
func (s *scanner) loneValue(l label, start, end int) {
	text := s.text
	if end-start < 8 || end-start >= window || count(text[start:end], digits) == 0 {
		return
	}
	before := s.wordBefore(start)
	listing := strings.HasSuffix(text[:start], ", ") && text[end-1] == ','
	name := start
	if listed(before, "is was") {
		name -= len(before) + 1
	}
	named, _ := s.labels.endingAt(text, skipBack(text, name, labelGap))
	if named.rule == ruleEvidence || s.words.is(before, preposition) || listed(before, owners) || listed(before, identified) {
		return
	}
	given := listing || listed(before, offered) || s.words.is(before, link|filler)
	start = skip(text[:end], start+prefixIn(text[start:], "«", "["), openers)
	end = s.bareEnd(l, start, end-start)
	v := text[start:end]
	switch {
	case objectID(v), strings.Contains(v, maskOpen[1:]):
	case (l.rule == rulePassword || given && hasPrefixFold(text[l.start:], "cred")) && strongPassword(v):
		s.add(start, end, kindPassword)
	case l.rule == ruleToken && given && generated(v, 32) && only(v, base64Any) && !uuid(v):
		s.add(start, end, l.kind)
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
