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
	subjects := 0
	for i, w := range ws {
		switch {
		case w.digits, w.quoted, w.Is(If), w.Is(Expect) && (i == 0 || !ws[i-1].Is(Generic|Filler)), w.before == glued && i > 0 && !w.Is(Generic|Stop):
			return false
		case w.Is(Generic|Stop|Filler|All|After) && !w.Is(Write), w.Text == "out", w.Text == "issue" && i > 0, w.Text == "не":
		case w.Is(Vague) && (i == 0 || ws[i-1].Is(And|Or|Filler|Generic) || w.isInfinitive()), w.Is(Read) && i+1 < len(ws) && ws[i+1].Text == "into":
			vague = true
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
	return vague && subjects <= 2 || subjects == 0 && !plainVerb
}

func isName(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first) && strings.ToUpper(word) != word
}

// IsHedged reports whether the writer marks something as a guess. Quoted words
// are someone else's, and are a fact.
func (ws Words) IsHedged() bool {
	for i, w := range ws {
		inIdentifier := i+1 < len(ws) && ws[i+1].before == glued
		switch {
		case w.quoted:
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
		return follows("may", "could") && len(rest) > 0 && !slices.Contains([]string{"at", "up", "no", "only", "used", "empty"}, rest[0].Text)
	case "think", "believe", "assume":
		return follows("i", "we")
	case "like":
		return follows("looks", "sounds")
	case "to", "that":
		return follows("appears")
	case "всего":
		return follows("скорее")
	case "быть":
		return follows("может", "должно") && (len(rest) == 0 || rest[0].before == comma)
	case "видимости":
		return follows("всей")
	}
	return false
}

// IsOnlyError reports whether text is an error's own wording and nothing more.
func IsOnlyError(text string) bool {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "Traceback (most recent") || strings.HasPrefix(text, "Exception in thread") {
		return true
	}
	var buffer [16]Word
	head := text[:min(len(text), 120)]
	if name, message, found := strings.Cut(head, ":"); found && len(name) < 80 && isErrorName(name) {
		// A second sentence is the writer's own.
		return !slices.ContainsFunc(Split(buffer[:], text[len(head)-len(message):]), func(w Word) bool {
			return w.before == fullStop && !strings.HasPrefix(strings.TrimLeft(message, " \"'[`"), w.Text) && !strings.Contains(text, "\n")
		})
	}
	if len(head) < len(text) {
		return false
	}
	if !strings.Contains(text, " ") && isErrorName(text) {
		return true
	}
	ws := Split(buffer[:], text)
	for _, w := range ws {
		if !w.Is(Fault|Stop|Not) && !w.digits && !slices.Contains([]string{"found", "Found", "request", "Request", "status", "reset", "peer", "ожидания"}, w.Text) {
			return false
		}
	}
	text = strings.ToLower(text)
	if strings.HasPrefix(text, "no ") || strings.HasSuffix(text, " нет") {
		return strings.HasPrefix(text, "no such")
	}
	return containsAny(text, "error", "denied", "forbidden", "unauth", "timeout", "timed out", "refused", "fail", "exce", "not found",
		"http", "exit ", "bad ", "unavailable", "wrong", "no such", "reset", "too many", "not permitted", "fault", "ошибк", "отказ", "запрещ", "аут", "сбой", "превышено")
}

// isErrorName knows KeyError, java.io.IOException, EACCES, panic and the like.
func isErrorName(name string) bool {
	switch strings.ToLower(name) {
	case "error", "fatal", "panic", "fatal error", "rpc error", "runtime error", "unhandled exception", "ошибка":
		return true
	}
	name = strings.TrimPrefix(name, "Uncaught ")
	if strings.ContainsAny(name, " \n") {
		return false
	}
	isErrno := len(name) >= 5 && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" &&
		slices.ContainsFunc([]string{"EACC", "ENO", "ECONN", "EPERM", "ETIME", "EEXIST", "EPIPE", "EADDR"}, func(p string) bool { return strings.HasPrefix(name, p) })
	return isErrno || hasEnding(name, "Error", "Exception", "Timeout", "Denied")
}

// BrokeOff reports whether an error says that a call ended with no answer, so
// that the other side may have carried it out. A connection that was never made
// is not such a case.
func BrokeOff(text string) bool {
	text = fold(text)
	if containsAny(text, "dial tcp", "connecttimeout", "connect timeout", "connect_timeout", "lock wait timeout", "invalid timeout") {
		return false
	}
	return TimedOut(text) || containsAny(text, "connection reset", "connection_reset", "connectionreset", "econnreset", "connection closed", "connection lost",
		"lost connection", "connection dropped", "connection aborted", "connection was", "broken pipe", "epipe", "hang up", "disconnected", "interrupted",
		"unexpected eof", ": eof", "обрыв", "оборва", "разорва", "разрыв", "соединение сброшено", "сброс соединения", "соединение потеряно", "прерва") || text == "eof"
}

// TimedOut reports whether text tells of a timeout.
func TimedOut(text string) bool {
	text = fold(text)
	if containsAny(text, "timeout", "timed out", "timed_out", "time out", "time-out", "timedout", "deadline", "no response", "no answer", "no reply",
		"did not answer", "did not respond", "таймаут", "тайм-аут", "время ожидания", "истекло время", "нет ответа", "не ответил", "ответ не получен") {
		return true
	}
	var buffer [16]Word
	ws := Split(buffer[:], text)
	for i, w := range ws {
		if w.Text == "504" && (i == 0 || w.before == space && ws[i-1].Is(Fault|Read|Expect|Write) || ws[i-1].Text == "returned") {
			return true
		}
	}
	return false
}

// ClaimsOutage reports whether text states flatly that something is down.
func ClaimsOutage(text string) bool {
	var buffer [32]Word
	ws := Split(buffer[:], text)
	for i := 1; i < len(ws); i++ {
		var claims bool
		switch word, before := strings.ToLower(ws[i].Text), strings.ToLower(ws[i-1].Text); word {
		case "down", "unavailable", "offline", "unreachable", "dead":
			claims = !ws[i-1].Is(Not) && before != "shut" && before != "scale" && before != "scaled"
		case "outage", "недоступен", "недоступна", "недоступно", "недоступны", "лежит":
			claims = !ws[i-1].Is(Not)
		case "available", "работает":
			claims = ws[i-1].Is(Not)
		}
		if claims && !ws[i].quoted {
			return !ws.IsHedged() && !ws.Has(If)
		}
	}
	return false
}

// SupportsOutage reports whether text gives more grounds than one failed call.
func SupportsOutage(text string) bool {
	return containsAny(fold(text), "503", "502", "status page", "health", "times", "twice", "attempts", "retries", "in a row", "all ", "every", "incident",
		"monitor", "refused", "раза", "дважды", "трижды", "попыт", "подряд", "все ", "статус", "мониторинг", "инцидент")
}

// fold lowers the start and the end of a text, where an error has its cause.
func fold(text string) string {
	if len(text) > maxText {
		text = text[:maxText/2] + "\n" + text[len(text)-maxText/2:]
	}
	return strings.ToLower(text)
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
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
		if isLogLine(line) {
			logLines++
		}
	}
	return logLines >= manyLogLines || lines >= manyLines || len(text) >= manyBytes
}

func isLogLine(line string) bool {
	start := strings.TrimLeft(line, " \t[")
	start = start[:min(len(start), 48)]
	for i := 2; i+5 < len(start); i++ {
		if start[i] == ':' && start[i+3] == ':' && isDigit(start[i-1]) && isDigit(start[i+1]) && isDigit(start[i+4]) {
			return true
		}
	}
	isFrame := strings.HasPrefix(start, `File "`) || len(start) < len(line) && strings.HasPrefix(start, "at ") || strings.Contains(line, ".go:")
	return isFrame || strings.HasPrefix(start, `{"`) || containsAny(start, "INFO", "DEBUG", "WARN", "ERROR", "TRACE", "level=", "npm ERR")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
