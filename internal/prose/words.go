// Package prose works out what a card's English or Russian sentences tell
// someone to do: which verb heads a clause, whether it is negated, and which steps
// it names. It works from word lists, so its answers are good guesses, and where
// it cannot tell, it says no. Its time is linear in the text.
package prose

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Word is a run of letters and digits.
type Word struct {
	Text  string
	Class Class
	lemma lemma
	// before is the strongest separator between this word and the one before it.
	before mark
	// quoted is set inside quotes or backticks.
	quoted bool
	digits bool
}

// mark is what separates two words, from the weakest.
type mark uint8

const (
	glued mark = iota // as in quota.update or createOrder
	space
	dash // as in 1-3 or 1..3
	comma
	pause // a colon, a bracket, or a dash between spaces
	fullStop
)

// Is reports whether the word is in any of the classes.
func (w Word) Is(class Class) bool { return w.Class&class != 0 }

// isFormOf reports whether the word is a form of any of these words of the lexicon.
func (w Word) isFormOf(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return w.lemma == lexicon().lookup(word).lemma })
}

// Words are the words of a text, in order.
type Words []Word

// Only so much of a text is looked at. What a sentence asks for is clear long
// before, and a pasted log asks for nothing.
const maxText = 2000

// Split returns the words of text, in buffer while they fit.
func Split(buffer Words, text string) Words {
	text = text[:min(len(text), maxText)]
	words, known := buffer[:0], lexicon()
	before, quoted := fullStop, false
	for i := 0; i < len(text); {
		end, digits := wordEnd(text, i)
		if end > i {
			e := known.lookup(text[i:end])
			words = append(words, Word{text[i:end], e.class, e.lemma, before, quoted, digits})
			i, before = end, glued
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		i += size
		spaceNext := i == len(text) || text[i] <= ' '
		switch r {
		case ' ', '\t', '\u00a0':
			before = max(before, space)
		case '"', '`', '«', '»', '“', '”':
			quoted = !quoted
		case '\'':
			// An apostrophe inside a word is part of it, and one after a word opens nothing.
			quoted = !quoted && before != glued
		case '-', '–', '—':
			if before == space && spaceNext {
				before = pause
			} else if len(words) > 0 && words[len(words)-1].digits {
				before = max(before, dash)
			}
		case ',':
			before = max(before, comma)
		case '(', ')', '→':
			before = max(before, pause)
		case ':':
			if spaceNext {
				before = max(before, pause)
			}
		case '.', '!', '?', ';', '\n':
			if spaceNext || r == '\n' || r == ';' {
				before = fullStop
			} else if r == '.' && text[i] == '.' {
				before = max(before, dash)
			}
		}
	}
	return words
}

// wordEnd returns where the word at start ends, which is start if there is none.
func wordEnd(text string, start int) (end int, digits bool) {
	lower := false
	for end = start; end < len(text); {
		r, size := rune(text[end]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[end:])
		}
		switch {
		case 'a' <= r && r <= 'z':
			lower = true
		case 'A' <= r && r <= 'Z':
			if lower && !digits {
				return end, digits
			}
		case '0' <= r && r <= '9':
			digits = true
		case 'А' <= r && r <= 'я':
		case r == '\'' || r == '’':
			if end == start || end+size == len(text) || letter(rune(text[end+size])) < 0 {
				return end, digits
			}
		case r < utf8.RuneSelf || !unicode.IsLetter(r):
			return end, digits
		}
		end += size
	}
	return end, digits
}

// Has reports whether any word is in any of the classes.
func (ws Words) Has(class Class) bool { return ws.index(class) >= 0 }

func (ws Words) index(class Class) int {
	for i := range ws {
		if ws[i].Class&class != 0 {
			return i
		}
	}
	return -1
}

// number returns the value of a numeral or an ordinal.
func (w Word) number() (n int, ok bool) {
	if w.Is(Ordinal) {
		return 1 + int(w.lemma-lexicon().lookup("first").lemma), true
	}
	for _, c := range []byte(w.Text) {
		if c < '0' || c > '9' || len(w.Text) > 9 {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, true
}

// Term is a word cut down so that its forms compare equal.
type Term uint64

// term hashes the start of a word, or the whole of one with digits in it.
func (w Word) term() Term {
	if w.Is(Write) {
		return Term(w.lemma)
	}
	text, letters := w.Text, 5
	switch {
	case w.digits:
		letters = len(text)
	case text[0] < utf8.RuneSelf:
		text = strings.TrimSuffix(text, "s")
	default:
		if root := strings.TrimRight(text, "аеиоуыэюяйь"); len(root) >= 6 {
			text = root
		}
	}
	hash := Term(14695981039346656037)
	for _, r := range text {
		if letters--; letters < 0 {
			break
		}
		hash = (hash ^ Term(unicode.ToLower(r))) * 1099511628211
	}
	return hash
}

// maxTerms keeps the comparison of two topics at a constant cost.
const maxTerms = 12

// Topic returns what the words are about: their distinct terms, without those
// that only glue a sentence together.
func (ws Words) Topic() []Term {
	topic := make([]Term, 0, min(len(ws), maxTerms))
	for _, w := range ws {
		if w.Is(Stop|Filler|Again|Step|Run|Read) && !w.digits {
			continue
		}
		if t := w.term(); !slices.Contains(topic, t) {
			topic = append(topic, t)
			if len(topic) == maxTerms {
				break
			}
		}
	}
	return topic
}

// Signature is equal for two descriptions of one call, even if one of them adds
// "retry", "again" or "attempt 2".
func (ws Words) Signature() (signature Term) {
	for i, w := range ws {
		isCounter := w.digits && i > 0 && (ws[i-1].Is(Repeat|Filler) && !ws[i-1].Is(To)) || w.Is(Ordinal) && i+1 < len(ws) && ws[i+1].Is(Filler|Stop)
		switch {
		case isCounter, w.Is(Stop | Filler | Repeat):
		case w.Is(Verb):
			signature = signature*31 + Term(w.lemma)
		default:
			// The whole word counts, as for one with digits: two names may start alike.
			w.digits = w.digits || w.Text[0] < utf8.RuneSelf || unicode.IsUpper([]rune(w.Text)[0])
			signature = signature*31 + w.term()
		}
	}
	return signature
}

// isNoun reports whether a word of a verb's family has a noun's ending.
func (w Word) isNoun() bool {
	return hasEnding(w.Text, "ment", "tion", "s", "ние", "ния", "нию", "нием", "нии", "ка", "ки", "ку", "кой", "ке", "еж", "ёж")
}

func (w Word) isInfinitive() bool { return hasEnding(w.Text, "ть", "ти", "ться", "тись") }

func (w Word) isImperative() bool {
	return hasEnding(w.Text, "те", "тесь", "и", "й", "ь", "ись") && !w.isNoun() && !hasEnding(w.Text, "ый", "ий", "ной", "ыми", "ами", "ли")
}

func hasEnding(word string, endings ...string) bool {
	if last, _ := utf8.DecodeLastRuneInString(word); unicode.IsUpper(last) && last >= utf8.RuneSelf {
		word = strings.ToLower(word)
	}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// Lemma is equal for the forms of one verb, and for "send" and "resend".
func (w Word) Lemma() Term {
	if w.Is(Again) && w.Is(Write) {
		for _, prefix := range []string{"re", "пере"} {
			if plain, found := strings.CutPrefix(strings.ToLower(w.Text), prefix); found {
				return Term(lexicon().lookup(plain).lemma)
			}
		}
	}
	return Term(w.lemma)
}
