package redact

import (
	"strings"
	"unicode/utf8"
)

// maxProseWords is how many words may stand between a label and its value.
const maxProseWords = 8

// prose finds the value of a label in a sentence: right after it, after a link such as
// "is" or a dash, or before it as in "use x as the password".
func (s *scanner) prose(l label) {
	text := s.text
	switch l.rule {
	case ruleQuery, ruleName, ruleMaybeName:
		return
	case ruleCode, ruleNumber, ruleDate, ruleAddress, ruleMaybeAddress:
		s.personalProse(l)
		return
	}
	if s.shortFlagFollows(l) || s.valueBefore(l) {
		return
	}
	i := l.end
	if quotes[byteAt(text, i)] {
		i++
	}
	b, owner := adjacent, false
	for n := 0; n <= maxProseWords && byteAt(text, i) == ' '; n++ {
		i = skip(text, i, blanks)
		if byteAt(text, i) == '(' && n == 0 {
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
		case s.words.is(word, filler):
		case s.startsPair(i) && byteAt(text, skip(text, i, dotted)) == '=':
			return
		case (n == 0 || b == linked) && s.candidate(l, i, b, n), n > 0 && b != linked && s.distant(l, i, end):
			return
		case oneOf(word[len(word)-1], ".;!?") || word[len(word)-1] == ',' && n > 2, l.terse && n > 1:
			return
		default:
			owner = owner || s.words.is(word, preposition)
			if b = adjacent; word[len(word)-1] == ':' {
				if _, other := s.labels.endingAt(text, end-1); other {
					return
				}
				if (owner || n == 1 && text[l.start] >= utf8.RuneSelf) && !s.failure(l) || s.words.is(word[:len(word)-1], filler) || n == 0 {
					b = linked
				}
			}
		}
		i = end
	}
}

// candidate judges the nth word after a label. Far from the label, plain words do not count.
func (s *scanner) candidate(l label, i int, b binding, n int) bool {
	if n > 1 && l.rule == rulePassword && !quotes[s.text[i]] {
		v := s.text[i:s.bareEnd(l, i, window)]
		if wordy(v) && (!listed(s.wordBefore(i), "is to на") || !only(v, lowers) || s.text[i-2] == ':') || slug(v) && count(v, digits) <= 2 && strings.Contains(v, "-") {
			return false
		}
	}
	return s.value(l, i, b)
}

// distant judges a word that no link ties to the label. It must be unmistakable.
func (s *scanner) distant(l label, i, end int) bool {
	if l.terse || l.rule > ruleToken {
		return false
	}
	if quotes[s.text[i]] {
		i++
	}
	end = s.bareEnd(l, i, end-i)
	v := s.text[i:end]
	before := s.wordBefore(i)
	if prev, ok := s.labels.endingAt(s.text, skipBack(s.text, i, pairGap)); ok && prev.rule == ruleEvidence || s.words.is(before, preposition) || objectID(v) {
		return false
	}
	if listed(before, "user account app role project tenant bucket пользователя") || len(v) >= window-utf8.UTFMax {
		return false
	}
	if l.rule == rulePassword && len(v) >= 8 && passwordLike(v) && count(v, digits) > 0 && count(v, uppers) > 0 && count(v, lowers) > 1 && !strings.ContainsAny(v, "=:(/[") {
		return s.add(i, end, l.kind)
	}
	return generated(v, 20) && mixedCase(v) && only(v, base64Any) && s.add(i, end, l.kind)
}

// changed reports whether the "to" at i gives a new value, as in "reset the password to x".
func (s *scanner) changed(l label, i int) bool {
	clause := s.text[max(0, l.start-48):i]
	for _, stem := range [...]string{"set", "Set", "hange", "pdate", "otate", "efault", "мени", "менён", "менен", "меня", "брош", "брос", "бнов"} {
		if strings.Contains(clause, stem) {
			return true
		}
	}
	return false
}

// failure reports whether the label ends a phrase such as "could not read the password",
// after which a colon brings the cause and not the value.
func (s *scanner) failure(l label) bool {
	clause := s.text[max(0, l.start-32):l.start]
	return strings.Contains(clause, "ailed to ") || strings.Contains(clause, "ould not ") || strings.Contains(clause, "nable to ") || strings.Contains(clause, "annot ")
}

// valueBefore masks the x of "x as the password" and "x is the token".
func (s *scanner) valueBefore(l label) bool {
	i := l.start
	for range 4 {
		word := s.wordBefore(i)
		if word == "" {
			return false
		}
		i -= len(word) + 1
		if !listed(word, "as is качестве как") {
			continue
		}
		if word == "качестве" {
			i -= len(s.wordBefore(i)) + 1
		}
		end := i - 1
		start := max(0, end-window) + strings.LastIndexAny(s.text[max(0, end-window):max(0, end)], " \n") + 1
		if end-start > 2 && quotes[s.text[start]] {
			start, end = start+1, end-1
		}
		if start >= end || l.terse {
			return false
		}
		v := s.text[start:end]
		return (l.rule == rulePassword && passwordLike(v) && !slug(v) || generated(v, 16) && !objectID(v)) && s.add(start, end, l.kind)
	}
	return false
}

// introduced reports whether the words before the label promise a value, as in "with password x".
func (s *scanner) introduced(l label) bool {
	before := s.wordBefore(l.start)
	if listed(before, "with using and с и") || listed(s.text[l.start:l.end], "requirepass masterauth") {
		return true
	}
	return before != "" && listed(s.wordBefore(l.start-len(before)-1), "login user username логин")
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
