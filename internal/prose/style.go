package prose

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsVague reports whether a next step names nothing that could be checked, as
// "look into it", "check the logs" and "sort out the access" do not.
func (ws Words) IsVague() bool {
	var vague, plainVerb bool
	subjects, allowed := 0, 2
	for i, w := range ws {
		switch {
		case w.digits, w.quoted, w.Is(If), w.Is(Expect) && (i == 0 || !ws[i-1].Is(Generic|Filler)), w.before == glued && i > 0 && !w.Is(Generic|Stop):
			return false
		case w.Is(Generic|Stop|Filler|All|After) && !w.Is(Write), w.Text == "out", w.Text == "issue" && i > 0, w.Text == "не":
		case w.Is(Vague) && (i == 0 || ws[i-1].Is(And|Or|Filler|Generic) || w.isInfinitive()), w.Is(Read) && i+1 < len(ws) && ws[i+1].Text == "into":
			vague = true
			// These name an act once their object is precise: "fix the billing address".
			if w.isFormOf("fix", "address", "escalate", "analyze", "исправить") {
				allowed = 1
			}
		case w.Is(Write|Ask) && (i == 0 || ws[i-1].Is(And|Or|Filler)), w.Is(Not):
			return false
		case w.Is(Read|Run|Repeat) && (i == 0 || ws[i-1].Is(And|Or|Filler|Generic|Stop) && !strings.EqualFold(ws[i-1].Text, "the")):
			// "Retry" and "continue" are whole orders by themselves.
			plainVerb = plainVerb || w.Is(Repeat) || w.Is(Run) && len(ws) == 1
		case i > 0 && w.before < fullStop && isName(w.Text):
			subjects += 2
		default:
			subjects++
		}
	}
	return vague && subjects <= allowed || subjects == 0 && !plainVerb
}

func isName(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first) && strings.ToUpper(word) != word
}

// IsHedged reports whether the writer marks something as a guess. Quoted words
// are someone else's, and are a fact.
func (ws Words) IsHedged() bool {
	reported := false
	for i, w := range ws {
		inIdentifier := i > 0 && w.before == glued && w.Text[0] < utf8.RuneSelf || i+1 < len(ws) && ws[i+1].before == glued
		// What follows "stderr:" or "the API said:" is a quotation too, to the sentence's end.
		opens := w.before == pause && (ws[i-1].Is(Says) || i > 1 && ws[i-2].Is(Says) && !ws[i-1].digits)
		reported = opens || reported && w.before < fullStop
		switch {
		case w.quoted, reported:
		case strings.EqualFold(w.Text, "может") && i+1 < len(ws) && w.before >= comma && ws[i+1].before == comma:
			return true
		case w.Is(Hedge) && !inIdentifier && (i == 0 || !ws[i-1].Is(Not)), i > 0 && hedgesWith(ws[i-1], w, ws[i+1:]):
			return true
		}
	}
	return false
}

// hedgesWith knows the hedges of two words. Some are a rule's wording too, as in
// "must have a name" and "may be at most 30", so what follows them counts.
func hedgesWith(first, second Word, rest Words) bool {
	follows := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(first.Text, word) })
	}
	switch second.Text {
	case "have":
		return follows("may", "could") || follows("must") && len(rest) > 0 && hasEnding(rest[0].Text, "ed", "en", "lost", "gone", "run")
	case "be":
		return follows("may", "could") && len(rest) > 0 && !slices.Contains([]string{"at", "up", "no", "used", "empty"}, rest[0].Text) &&
			!slices.ContainsFunc(rest[:min(len(rest), 2)], func(w Word) bool { return w.Text == "only" })
	case "think", "believe", "assume", "suspect":
		return follows("i", "we")
	case "like":
		return follows("looks", "sounds")
	case "to", "that":
		return follows("appears") || second.Text == "that" && follows("possible")
	case "suggests", "suggesting":
		return follows("this", "which", "that") || second.before == comma
	case "are":
		return follows("chances")
	case "всего":
		return follows("скорее")
	case "быть":
		return follows("может", "должно") && (len(rest) == 0 || rest[0].before == comma)
	case "видимости":
		return follows("всей")
	}
	return false
}

// IsLog reports whether text is a log or a stack trace pasted in whole, and not
// a few lines quoted from one.
func IsLog(text string) bool {
	const manyLogLines, manyLines, manyBytes = 15, 100, 16 << 10
	if len(text) < 200 {
		return false
	}
	lines, logLines := 0, 0
	for line := range strings.Lines(text) {
		lines++
		// A log that has lost its line ends still has its times.
		if n := clockTimes(line); n > 0 {
			logLines += max(1, min(n/2, len(line)/40))
		} else if isLogLine(line) {
			logLines++
		}
	}
	return logLines >= manyLogLines || lines >= manyLines || len(text) >= manyBytes
}

// clockTimes counts the times of day, such as 10:00:01, in a line.
func clockTimes(line string) (n int) {
	for i := 2; i+5 < len(line); i++ {
		if line[i] == ':' && line[i+3] == ':' && isDigit(line[i-1]) && isDigit(line[i+1]) && isDigit(line[i+4]) {
			n++
		}
	}
	return n
}

func isLogLine(line string) bool {
	start := strings.TrimLeft(line, " \t[")
	start = start[:min(len(start), 48)]
	isFrame := strings.HasPrefix(start, `File "`) || len(start) < len(line) && strings.HasPrefix(start, "at ") || strings.Contains(line, ".go:")
	return isFrame || strings.HasPrefix(start, `{"`) || containsAny(start, "INFO", "DEBUG", "WARN", "ERROR", "TRACE", "level=", "npm ERR")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
