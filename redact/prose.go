package redact

import (
	"strings"
	"unicode/utf8"
)

// maxProseWords is how many words may stand between a label and its value.
const maxProseWords = 10

// prose finds the value of a label in a sentence: right after it, after a link such as
// "is" or a dash, or before it as in "use x as the password".
func (s *scanner) prose(l label) {
	text := s.text
	switch l.rule {
	case ruleQuery:
		return
	case ruleName, ruleMaybeName:
		end := l.end
		if owner := s.nextWord(end); l.rule == ruleName && listed(owner, personalFillers) {
			end += 1 + len(owner)
		}
		n := prefixIn(text[end:], " is ", "'s ", " — ", ": ", "? ")
		if l.direct && !only(text[l.start:l.end], uppers) { // an MR is a merge request
			n = prefixIn(text[end:], ". ", " ")
		}
		if n > 0 {
			s.personal(l, end+n, linked)
		}
		return
	case ruleCode, ruleNumber, ruleDate, ruleAddress, ruleMaybeAddress:
		s.personalProse(l)
		return
	}
	i := l.end
	if quotes[byteAt(text, i)] {
		i++
	}
	b, owner := adjacent, false
	if prefixIn(text[i:], ", which ", ", который ") > 0 {
		i++
	} else if strings.HasPrefix(text[i:], ", ") { // their password, x, did not work
		if _, end, ok := quoted(s.text, i+2); ok && byteAt(text, end+1) == ',' {
			s.value(l, i+2, adjacent)
		}
		return
	}
	for n := 0; n <= maxProseWords && byteAt(text, i) == ' '; n++ {
		i = skip(text, i, blanks)
		if byteAt(text, i) == '(' {
			i++
		}
		end := s.spaceAfter(i)
		word := text[i:end]
		switch {
		case word == "":
			return
		case s.words.is(strings.TrimSuffix(word, ":"), link):
			if listed(word, "to на") && !s.changed(l, i) {
				b, owner = adjacent, true
			} else {
				b, owner = linked, false
			}
		case n == 0 && listed(word, "0 5 7 8 9") && endsLine(text, s.spaceAfter(end+1)) && !wordy(s.argumentAt(min(end+1, len(text)))):
			b = linked // the encryption type in a network device's configuration
		case s.words.is(word, filler), b == linked && adverb(word) && only(word, lowers) && s.nextWord(end) != "":
		case l.rule != ruleCookie && s.startsPair(i) && byteAt(text, skip(text, i, dotted)) == '=':
			return
		case (n == 0 || b == linked) && s.candidate(l, i, b, n):
			return
		case s.repeats(l, end):
			return // that label looks on from there
		case oneOf(word[len(word)-1], ".;!?") || word[len(word)-1] == ',' && n > 2, l.terse && n > 2 && !listed(s.nextWord(l.end), "in for от для к"):
			return
		default:
			owner = owner || s.words.is(word, preposition)
			if b = adjacent; word[len(word)-1] == ':' {
				if other, _ := s.labels.endingAt(text, end-1); other.rule != ruleNone && other.rule != ruleLogin && other.kind != kindPhone {
					return
				}
				if (owner || n <= 3 && text[l.start] >= utf8.RuneSelf) && !s.failure(l) || s.words.is(word[:len(word)-1], filler) || n == 0 || listed(s.nextWord(l.end), "i we they you he she") {
					b = linked
				}
			}
		}
		i = end
	}
}

// repeats reports whether a label of the same sort as l ends at end, or one that takes the next value as evidence.
func (s *scanner) repeats(l label, end int) bool {
	next, ok := s.labels.endingAt(s.text, end)
	return ok && (next.rule == l.rule && !next.terse || next.rule == ruleEvidence && listed(s.text[next.start:end], "id trace digest checksum commit"))
}

// candidate judges the nth word after a label. Far from the label, plain words do not count.
func (s *scanner) candidate(l label, i int, b binding, n int) bool {
	if n > 1 && l.rule == rulePassword && !quotes[s.text[i]] {
		v := s.text[i:s.bareEnd(l, i, window)]
		if wordy(v) && (!listed(s.wordBefore(i), "is to на") || !only(v, lowers) || s.text[i-2] == ':') && !s.latinAmongRussian(l, i, v) || kebab(v) && count(v, digits) <= 2 {
			return false
		}
	}
	return s.value(l, i, b)
}

// latinAmongRussian reports whether the word v at i is in Latin letters and ends a clause in Russian.
func (s *scanner) latinAmongRussian(l label, i int, v string) bool {
	return s.text[l.start] >= utf8.RuneSelf && s.endsClause(i+len(v)) &&
		(only(v, lowers) || only(v[1:], lowers) && strings.HasSuffix(s.text[:i], "— "))
}

// owners are the words after which a name follows.
const owners = "user login account app role project tenant bucket host server pod cluster database " +
	"логин пользователя сервера сервере"

// changed reports whether the "to" at i gives a new value, as in "reset the password to x".
func (s *scanner) changed(l label, i int) bool {
	return mentions(s.text[max(0, l.start-48):i], "set Set hange pdate otate efault мени менён менен меня брош брос бнов")
}

// failure reports whether the label ends a phrase such as "could not read the password",
// after which a colon brings the cause and not the value.
func (s *scanner) failure(l label) bool {
	clause := s.text[max(0, l.start-32):l.start]
	return mentions(clause, "ailed ouldn nable annot") || strings.Contains(clause, "ould not ")
}

// introduced reports whether the words before the label promise a value, as in "with password x".
func (s *scanner) introduced(l label) bool {
	before := s.wordBefore(l.start)
	if before == "the" {
		before = s.wordBefore(l.start - len("the "))
	}
	return listed(before, "with using used tried entered typed and с и") || listed(s.text[l.start:l.end], "requirepass masterauth") || s.afterUserName(l)
}

// afterUserName reports whether the label follows a user's name, as in "login ann, password x".
func (s *scanner) afterUserName(l label) bool {
	end := skipBack(s.text, l.start, listGap)
	start := skipBack(s.text, end, accountBytes)
	return start < end && listed(s.wordBefore(start), "login user username логин")
}

// wordBefore returns the word that ends one space before i.
func (s *scanner) wordBefore(i int) string {
	if byteAt(s.text, i-1) != ' ' {
		return ""
	}
	start := i - 1
	for start > 0 && i-start < 40 && (alnum[s.text[start-1]] || s.text[start-1] >= utf8.RuneSelf) {
		start--
	}
	return s.text[start : i-1]
}

// nextWord returns the word that starts one space after i.
func (s *scanner) nextWord(i int) string {
	if byteAt(s.text, i) != ' ' {
		return ""
	}
	return s.text[i+1 : lettersEnd(s.text, i+1)]
}

// spaceAfter returns the position of the first white space from i on, a window on at most.
func (s *scanner) spaceAfter(i int) int {
	for limit := min(len(s.text), i+window); i < limit && s.text[i] > ' '; {
		i++
	}
	return i
}

// spaceBefore returns the start of the run without white space that ends at i, a window back at most.
func (s *scanner) spaceBefore(i int) int {
	for limit := max(0, i-window); i > limit && s.text[i-1] > ' '; {
		i--
	}
	return i
}
