package view

import (
	"strconv"
	"time"
)

// Language is that of our own words. Card text is never translated.
type Language string

// The languages.
const (
	English Language = "en"
	Russian Language = "ru"
)

// LanguageOf reads a language's code. Whatever is not Russian is English.
func LanguageOf(code string) Language {
	if Language(code) == Russian {
		return Russian
	}
	return English
}

// Say picks the wording for the language. Both wordings stand where they are
// used, so that neither can be forgotten or fall behind.
func (l Language) Say(en, ru string) string {
	if l == Russian {
		return ru
	}
	return en
}

// noun is a word in the forms that follow a number.
type noun struct{ one, other, ruOne, ruFew, ruMany string }

func (l Language) count(n int, word noun) string {
	form := word.other
	switch ones, teen := n%10, n%100/10 == 1; {
	case l != Russian:
		if n == 1 {
			form = word.one
		}
	case ones == 1 && !teen:
		form = word.ruOne
	case ones >= 2 && ones <= 4 && !teen:
		form = word.ruFew
	default:
		form = word.ruMany
	}
	return strconv.Itoa(n) + " " + form
}

func (l Language) steps(n int) string {
	return l.count(n, noun{"step", "steps", "шаг", "шага", "шагов"})
}

func (l Language) bans(n int) string {
	return l.count(n, noun{"ban", "bans", "запрет", "запрета", "запретов"})
}

// Age words a duration in its largest useful unit, rounding down.
func (l Language) Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return strconv.Itoa(int(max(d, 0)/time.Second)) + l.Say(" s", " с")
	case d < 2*time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + l.Say(" min", " мин")
	case d < 48*time.Hour:
		return strconv.Itoa(int(d/time.Hour)) + l.Say(" h", " ч")
	}
	return l.count(int(d/(24*time.Hour)), noun{"day", "days", "день", "дня", "дней"})
}

// moment is in UTC, since a message has many readers.
func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
