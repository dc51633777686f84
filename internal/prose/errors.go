package prose

import (
	"regexp"
	"slices"
	"strings"
)

// IsOnlyError reports whether text is an error's own wording and nothing more.
func IsOnlyError(text string) bool {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "Traceback (most recent") || strings.HasPrefix(text, "Exception in thread") {
		return true
	}
	var buffer [16]Word
	head := text[:min(len(text), 120)]
	if errorOpening.MatchString(head) {
		return !describesState(text)
	}
	if name, message, found := strings.Cut(head, ":"); found && len(name) < 80 && isErrorName(name) {
		// A second sentence is the writer's own.
		return !describesState(text) && !slices.ContainsFunc(Split(buffer[:], text[len(head)-len(message):]), func(w Word) bool {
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
	for i, w := range ws {
		if w.digits && i > 0 && ws[i-1].Text == "of" {
			return false // a count, as in "3 of 5 failed"
		}
		if !w.Is(Fault|Stop|Not) && !w.digits && !slices.Contains([]string{"found", "Found", "request", "Request", "status", "reset", "peer", "ожидания"}, w.Text) {
			return false
		}
	}
	text = strings.ToLower(text)
	if strings.HasPrefix(text, "no ") || strings.HasSuffix(text, " нет") {
		return strings.HasPrefix(text, "no such")
	}
	return containsAny(text, "error", "denied", "forbidden", "unauth", "timeout", "timed out", "refused", "fail", "exce", "not found",
		"http", "exit ", "bad ", "unavailable", "wrong", "no such", "reset", "too many", "not permitted", "fault", "ошибк", "отказ", "запрещ", "аут", "сбой", "превышено", "нет доступа")
}

// errorOpening matches how runtimes, databases and cloud tools begin an error.
var errorOpening = regexp.MustCompile(`^(?:\[(?:Errno|WinError) \d|ORA-\d|ERROR \d|SQLSTATE|An error occurred \(|` +
	`[a-z]\w*\.(?:errors|exceptions)\.\w+:|(?:connect|getaddrinfo|read|write) E[A-Z]{4}|dial tcp|(?:open|stat|mkdir) [./]\S*: )`)

// describesState reports whether a text that starts as an error goes on to say how things stand.
func describesState(text string) bool {
	return containsAny(fold(text), "unchanged", "not changed", "is still", "are still", "so far", "nothing was", "untouched", "in step", "on step",
		"не измен", "по-прежнему", "остал", "на шаге")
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

// refusal matches the HTTP statuses with which a server turns a call down.
var refusal = regexp.MustCompile(`^(?:http )?(?:40[013459]|42[239])(?:[: ]\D{3}|$)`)

// Interrupted reports whether an error says that a call ended with no answer or in a
// crash, so that the other side may have carried it out. A connection that was never
// made is not such a case.
func Interrupted(text string) bool {
	if text == "" {
		return false
	}
	text = fold(text)
	if containsAny(text, "dial tcp", "dns ", "connecttimeout", "connect timeout", "connect_timeout", "lock wait timeout", "invalid timeout") || refusal.MatchString(text) {
		return false
	}
	return TimedOut(text) || containsAny(text, "connection reset", "connection_reset", "connectionreset", "econnreset", "connection closed", "connection lost",
		"lost connection", "connection dropped", "connection aborted", "connection was", "broken pipe", "epipe", "hang up", "disconnected", "interrupt",
		"http 500", "internal server error", "internal error", "unknown error", "crash", "fetch failed", "failed to fetch", "aborterror", "jsondecodeerror",
		"request cancel", "context cancel", "внутренняя ошибка",
		"connection terminated", "socket closed", "stream closed", "network error", "bad gateway", "http 502", "killed", "связь пропала", "потеря связи", "потеря соединения",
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
		case "down", "unavailable", "offline", "unreachable", "dead", "crashed", "broken":
			claims = !ws[i-1].Is(Not) && before != "shut" && before != "scale" && before != "scaled" && before != "scaling" && !strings.HasPrefix(before, "connection")
		case "outage", "недоступен", "недоступна", "недоступно", "недоступны", "лежит", "упал":
			claims = !ws[i-1].Is(Not)
		case "available", "working", "работает":
			claims = ws[i-1].Is(Not)
		}
		// "Went down to 100" is about a number.
		if claims && !ws[i].quoted && !ws[i+1:min(i+2, len(ws))].Has(To) {
			return !ws.IsHedged() && !ws.Has(If|Aside)
		}
	}
	return false
}

// SupportsOutage reports whether text gives more grounds than one failed call.
func SupportsOutage(text string) bool {
	// Each sign must start a word, or "one call" would count as "all".
	return containsAny(" "+fold(text), " 503", " 502", " status page", "health", " times", " twice", " attempts", " retries", " in a row", " all ", " every", " incident",
		" monitor", "refused", " раза", " дважды", " трижды", " попытки", " попыток", " подряд", " все ", " статус", " мониторинг", " инцидент")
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
