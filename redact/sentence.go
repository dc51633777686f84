package redact

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// maxWordsToValue is how many words may stand between a label and its value.
const maxWordsToValue = 10

// valueInSentence finds the value of a label in a sentence: right after it, or after a linking word such as "is" or a dash.
func (s *scanner) valueInSentence(l label) {
	text := s.text
	switch l.rule {
	case ruleQuery:
		return
	case ruleName, ruleMaybeName:
		s.nameInSentence(l)
		return
	case ruleCode, ruleNumber, ruleDate, ruleAddress, ruleMaybeAddress:
		s.personalInSentence(l)
		return
	}
	i := skip(text, l.end, quotes)
	b, owner := bySpace, false
	if prefixLen(text[i:], ", which ", ", который ") > 0 {
		i++
	} else if strings.HasPrefix(text[i:], ", ") { // their password, x, did not work
		if _, end, ok := quoted(s.text, i+2); ok && byteAt(text, end+1) == ',' {
			s.value(l, i+2, bySpace)
		}
		return
	}
	for n := 0; n <= maxWordsToValue && byteAt(text, i) == ' '; n++ {
		i = skip(text, i, blanks)
		i += prefixLen(text[i:], "(")
		end := s.spaceAfter(i)
		word := text[i:end]
		switch {
		case word == "":
			return
		case s.words.is(strings.TrimSuffix(word, ":"), linkWord):
			b, owner = byVerb, false
			// "To" gives a value only after a verb such as "reset" or "changed".
			if inList(word, "to на") && !containsAny(text[max(0, l.start-48):i], changeStems) {
				b, owner = bySpace, true
			}
		case n == 0 && inList(word, "0 5 7 8 9") && endsLine(text, s.spaceAfter(end+1)) && !isWords(s.argumentAt(min(end+1, len(text)))):
			b = byVerb // the encryption type in a network device's configuration
		case s.words.is(word, fillerWord), b == byVerb && adverb(word) && allIn(word, lowers) && s.nextWord(end) != "":
		case l.rule != ruleCookie && s.startsPair(i) && byteAt(text, skip(text, i, dotted)) == '=',
			(n == 0 || b == byVerb) && s.candidate(l, i, b, n),
			s.nextLabelTakesOver(l, end), // that label takes over
			oneOf(word[len(word)-1], ".;!?"),
			n > 2 && word[len(word)-1] == ',',
			n > 2 && l.ambiguous && !inList(s.nextWord(l.end), "in for от для к"):
			return
		case word[len(word)-1] == ':':
			other, _ := s.labels.endingAt(text, end-1)
			if other.rule != ruleNone && other.rule != ruleLogin && other.rule != ruleCue && other.kind != kindPhone {
				return
			}
			b = s.colonBinding(l, word[:len(word)-1], n, owner)
		default:
			b, owner = bySpace, owner || s.words.is(word, preposition)
		}
		i = end
	}
}

// nextLabelTakesOver reports whether a label with the same rule as l, or a label for an identifier, ends at end.
func (s *scanner) nextLabelTakesOver(l label, end int) bool {
	next, ok := s.labels.endingAt(s.text, end)
	return ok && (next.rule == l.rule && !next.ambiguous || next.rule == ruleIdentifier && inList(s.text[next.start:end], "id trace digest checksum commit"))
}

// candidate tries to mask the nth word after a label. Far from the label, plain words do not count.
func (s *scanner) candidate(l label, i int, b binding, n int) bool {
	if n > 1 && l.rule == rulePassword && !quotes[s.text[i]] {
		v := s.text[i:s.unquotedEnd(l, i, window)]
		stated := inList(s.wordBefore(i), "is to на") && allIn(v, lowers) || s.latinAmongRussian(l, i, v)
		if isWords(v) && !stated || isKebabCase(v) && count(v, digits) <= 2 {
			return false
		}
	}
	return s.value(l, i, b)
}

// latinAmongRussian reports whether the word v at i is in Latin letters and ends a clause in Russian.
func (s *scanner) latinAmongRussian(l label, i int, v string) bool {
	return s.text[l.start] >= utf8.RuneSelf && s.endsClause(i+len(v)) &&
		(allIn(v, lowers) || allIn(v[1:], lowers) && strings.HasSuffix(s.text[:i], "— "))
}

// nameNouns are the words after which a name follows.
const nameNouns = "user login account app role project tenant bucket host server pod cluster database " +
	"логин пользователя сервера сервере"

const changeStems = "set Set hange pdate otate efault мени менён менен меня брош брос бнов"

// colonBinding says how firmly a colon after the nth word ties a value to the label. It gives
// the value in "password for staging: x", but the cause in "could not read the password for staging: x".
func (s *scanner) colonBinding(l label, word string, n int, owner bool) binding {
	clause := s.text[max(0, l.start-32):l.start]
	failure := containsAny(clause, "ailed ouldn nable annot") || strings.Contains(clause, "ould not ")
	russianOwner := n <= 3 && s.text[l.start] >= utf8.RuneSelf
	if n == 0 || (owner || russianOwner) && !failure || s.words.is(word, fillerWord) || inList(s.nextWord(l.end), "i we they you he she") {
		return byVerb
	}
	return bySpace
}

// introduced reports whether the words before the label announce a value, as in "with password x".
func (s *scanner) introduced(l label) bool {
	before := s.wordBefore(l.start)
	if before == "the" {
		before = s.wordBefore(l.start - len("the "))
	}
	return inList(before, "with using used tried entered typed and с и") || inList(s.text[l.start:l.end], "requirepass masterauth") || s.afterUserName(l)
}

// afterUserName reports whether the label follows a user's name, as in "login ann, password x".
func (s *scanner) afterUserName(l label) bool {
	end := skipBack(s.text, l.start, listGap)
	start := skipBack(s.text, end, accountBytes)
	return start < end && inList(s.wordBefore(start), "login user username логин")
}

// How many words before and after a label belong to its sentence.
const (
	wordsBefore = 6
	wordsAfter  = 14
)

// valuesNearLabel masks the words around a label that can only be its value, whatever the
// grammar of the sentence. It finds what valueInSentence misses.
func (s *scanner) valuesNearLabel(l label) {
	if l.ambiguous || l.rule != rulePassword && l.rule != ruleToken {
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
		s.followingValue(l, start, i, n)
	}
	s.sentenceEnd, s.sentenceRule = i, l.rule
}

// precedingValue masks text[start:end], the nth word before a label, in "x as the password" or "tried x, but the password".
func (s *scanner) precedingValue(l label, start, end, n int) {
	inQuotes := end-start > 2 && quotes[s.text[start]] && quotes[s.text[end-1]]
	if allIn(s.text[start:end], letters) || containsAny(s.text[start:end], `": ",`) {
		return
	}
	next := s.nextWord(end)
	field := l.rule == rulePassword && (s.endsClause(l.end) || inList(s.nextWord(l.end), "field box prompt"))
	named := inList(next, "as is как") || strings.HasPrefix(s.text[end:], " в качестве") || field && inList(next, "for in into")
	if !named || n > 4 {
		if l.rule == rulePassword && inList(s.wordBefore(start), wordsBeforeValue) {
			s.followingValue(l, start, end, wordsAfter)
		}
		return
	}
	if inQuotes {
		start, end = start+1, end-1
	}
	v := s.text[start:end]
	password := possiblePassword(v) && !isKebabCase(v) || inQuotes && next == "as" && !s.describesValue(v)
	if (l.rule == rulePassword && password || looksRandom(v, 16) && !isObjectID(v)) && !isPlaceholder(v) && !isReference(v) {
		s.add(start, end, l.kind)
	}
}

// wordsBeforeValue lists the words after which a value is given, where others might name an identifier.
const wordsBeforeValue = "value values typed entered tried try use used using sent gave got equal equals and or " +
	"значение значением ввёл ввел ввела вводил пробовал указал нас меня него и или"

// followingValue masks text[start:end], the nth word after a label, if the label accepts it and
// no word before it says that it is something else.
func (s *scanner) followingValue(l label, start, end, n int) {
	text := s.text
	if end-start < 8 || end-start >= window || allIn(text[start:end], letters) {
		return
	}
	before := s.wordBefore(start)
	name := start
	if inList(before, "is was") {
		name -= len(before) + 1
	}
	named, _ := s.labels.endingAt(text, skipBack(text, name, labelGap))
	former := inList(before, "from с") && inList(s.nextWord(end), "to на")
	if named.rule == ruleIdentifier || s.words.is(before, preposition) && !former || inList(before, nameNouns) || inList(before, idNouns) {
		return
	}
	setOff := strings.HasSuffix(text[:start], ", ") && oneOf(text[end-1], ",.") || text[start] == '('
	given := setOff || inList(before, wordsBeforeValue) || s.words.is(before, linkWord|fillerWord)
	start = skip(text[:end], start+prefixLen(text[start:], "«", "["), openers)
	v := text[start:s.unquotedEnd(l, start, end-start)]
	if isObjectID(v) || strings.Contains(v, maskOpen[1:]) {
		return
	}
	password := l.rule == rulePassword
	near := n <= 3 && likelyPassword(v) && count(v, letters) > 3 && !allIn(v, hex) && !strings.ContainsAny(v, ":/-.") && !isSlug(v)
	numeric := n == 2 && allIn(v, digits) && inList(s.nextWord(l.end), "к от для") // пароль к Wi-Fi 123456789
	random := n <= maxWordsToValue && mixedCase(v) || len(v) >= 32 && !isUUID(v) && (n <= 1 || given && !password)
	switch {
	case password && len(v) >= 8 && (near || numeric), (password || given && hasPrefixFold(text[l.start:], "cred")) && obviousPassword(v):
		s.add(start, start+len(v), kindPassword)
	case random && looksRandom(v, 20) && allIn(v, base64Any):
		s.add(start, start+len(v), l.kind)
	}
}

// lineBelow masks a value that stands alone under a line that mentions the label and ends with a colon.
func (s *scanner) lineBelow(l label) {
	rest := ahead(s.text, l.end)
	end := lineEnd(rest, 0)
	if end == len(rest) || l.rule > ruleRandom {
		return
	}
	tail := strings.TrimRight(rest[:end], " \r*")
	last, _ := s.labels.endingAt(tail, len(strings.TrimSuffix(tail, ":")))
	if tail != "" && !hasAnySuffix(tail, ":", " is") || last.rule == ruleIdentifier {
		return
	}
	start := l.end + end + len(gapBelow.FindString(ahead(s.text, l.end+end)))
	v := s.text[start:s.unquotedEnd(l, start, window)]
	if !endsLine(s.text, skip(s.text, start+len(v), valueClosers)) || isPlaceholder(v) || isReference(v) || s.startsPair(start) {
		return
	}
	password := l.rule == rulePassword && !l.ambiguous && !isSlug(v) && (likelyPassword(v) || possiblePassword(v) && looksRandom(v, 12))
	if password || l.acceptsRandom(v) && allIn(v, tokenBytes) && !isObjectID(v) && !s.isRecordKey(l, v, start) {
		s.add(start, start+len(v), l.kind)
	}
}

var (
	// gapBelow matches blank lines, an underline, a log line's time and level, and opening quotes.
	gapBelow     = regexp.MustCompile(`^\s*(?:[-=]{3,}\s+)?(?:\[?\d[\d:.,/TZ+ -]{7,}\]? +(?:\[?[A-Z]{4,5}\]?:? +)?)?[\s"'\x60>]*`)
	valueClosers = setOf("\"'`,")
	labelGap     = setOf(" :=#\"'")
)
