// Package i18n picks between the English and the Russian wording of handoff's
// own text. Card text is never translated.
//
// Both wordings are written where they are used, so that neither can be
// forgotten or fall behind.
package i18n

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Language is a reader's language. The zero value reads as English.
type Language string

// The languages.
const (
	English Language = "en"
	Russian Language = "ru"
)

// Parse reads a language's code. Whatever is not Russian is English.
func Parse(code string) Language {
	if Language(code) == Russian {
		return Russian
	}
	return English
}

// Say picks the wording for the language.
func (l Language) Say(en, ru string) string {
	if l == Russian {
		return ru
	}
	return en
}

// Sayf picks the wording for the language, and formats it like [fmt.Sprintf].
func (l Language) Sayf(en, ru string, args ...any) string { return fmt.Sprintf(l.Say(en, ru), args...) }

// Message is a text that is made before its reader is known, such as an error's.
type Message struct{ English, Russian string }

// Messagef formats both wordings like [fmt.Sprintf].
func Messagef(en, ru string, args ...any) Message {
	return Message{English.Sayf(en, ru, args...), Russian.Sayf(en, ru, args...)}
}

// Error returns the English wording.
func (m Message) Error() string { return m.English }

// Explain words an error in the language if it wraps a [Message], and else as it is.
func (l Language) Explain(err error) string {
	if m, ok := errors.AsType[Message](err); ok {
		return l.Say(m.English, m.Russian)
	}
	return err.Error()
}

// In returns the message in a language.
func (m Message) In(l Language) string { return l.Say(m.English, m.Russian) }

// Noun is a word in the forms that follow a number.
type Noun struct{ One, Other, RuOne, RuFew, RuMany string }

// Count writes a number and the form of the noun that goes with it.
func (l Language) Count(n int, word Noun) string {
	form := word.Other
	switch ones, teen := n%10, n%100/10 == 1; {
	case l != Russian:
		if n == 1 {
			form = word.One
		}
	case ones == 1 && !teen:
		form = word.RuOne
	case ones >= 2 && ones <= 4 && !teen:
		form = word.RuFew
	default:
		form = word.RuMany
	}
	return strconv.Itoa(n) + " " + form
}

// Age writes a duration in its largest useful unit, rounding down.
func (l Language) Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return strconv.Itoa(int(max(d, 0)/time.Second)) + l.Say(" s", " с")
	case d < 2*time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + l.Say(" min", " мин")
	case d < 48*time.Hour:
		return strconv.Itoa(int(d/time.Hour)) + l.Say(" h", " ч")
	}
	return l.Count(int(d/(24*time.Hour)), Noun{"day", "days", "день", "дня", "дней"})
}
