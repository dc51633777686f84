package prose

import (
	"strings"
	"unicode/utf8"
)

// MainVerb returns the first verb that says whether an action reads or writes, and
// the words after it. The verb is zero if none says.
func (ws Words) MainVerb() (verb Word, rest Words) {
	if i := ws.index(Verb); i >= 0 && isLookup(ws[i], ws[i+1:]) {
		return asRead(ws[i]), ws[i+1:]
	}
	i := ws.index(Read | Write)
	if i < 0 {
		return Word{}, nil
	}
	// In "Waited for the deploy", nothing is deployed.
	if ws[:i].Has(Idle) && !ws[:i].Has(And) && !ws[i].Is(Read) {
		return Word{}, nil
	}
	// In "Drafted the update", nothing is updated.
	if ws[:i].Has(Ask) && !ws[i].Is(Read) && !strings.EqualFold(ws[0].Text, "asked") {
		return Word{}, nil
	}
	// In payments.list and POST /search, the last part says what is done.
	end := i + 1
	for end < len(ws) && (ws[end].before == glued || end == i+1 && ws[i].Text == "POST") {
		end++
	}
	if last := ws[end-1]; end > i+1 && last.Is(Read) && (ws[i].isNoun() || ws[i].Text == "POST" && !strings.EqualFold(last.Text, "status")) {
		return last, ws[:end-1]
	}
	// In "Checked the lock and deleted it", the write is what matters.
	for j := i + 2; ws[i].Is(Read) && j < len(ws); j++ {
		if ws[j].Is(Write) && ws[j-1].Is(And|Or) && !ws[j].isNoun() {
			return ws[j], ws[j+1:]
		}
	}
	return ws[i], ws[i+1:]
}

// isLookup reports whether a verb that may do anything, or that mostly writes, only
// fetches its object, as in "request the refund history" and "send a GET".
func isLookup(verb Word, object Words) bool {
	if !verb.Is(Run | Write) {
		return false
	}
	subject, isRequest := object.subject()
	switch {
	case subject.Text == "GET", subject.Text == "dry":
		return true
	case !subject.Is(View):
		return false
	case verb.Is(Run), verb.isFormOf("загрузить"):
		return true
	}
	// To send a statement is a write, and to send a request for one is not.
	return (isRequest || subject.isFormOf("query")) && verb.isFormOf("send", "issue", "отправить")
}

// subject returns the noun that a phrase is about, which is its last in English
// and its first in Russian. Words such as "request" are passed over and reported.
func (ws Words) subject() (subject Word, isRequest bool) {
	for _, w := range ws[:min(len(ws), 6)] {
		switch {
		case w.before >= comma, w.Is(Stop|Filler) && subject.Text != "":
			return subject, isRequest
		case w.Is(Run), w.Text == "command":
			isRequest = true
		case w.Is(Stop | Filler), w.digits:
		case w.Text[0] >= utf8.RuneSelf, w.Text == "GET":
			return w, isRequest
		default:
			subject = w
		}
	}
	return subject, isRequest
}

// asRead returns a verb as a read, for one whose object has shown it to be so.
func asRead(verb Word) Word {
	verb.Class = Read
	return verb
}

// OnlyReads reports whether a verb with this object cannot change anything. Some
// verbs read in one place and write in another, as "confirm the payment" and "open
// an account" do, and a query may be an UPDATE.
func (w Word) OnlyReads(object Words) bool {
	switch {
	case !w.Is(Read), w.isFormOf("confirm", "open", "load", "export", "pull", "refresh", "ensure", "reconcile", "test", "открыть", "экспорт", "выгруз"):
		return false
	case w.isFormOf("query"):
		return !object.Has(Write)
	}
	// As in get_or_create.
	return len(object) < 2 || !object[0].Is(And|Or) || !object[1].Is(Write)
}

// OnlyWaits reports whether the words tell of waiting or connecting, and of nothing after it.
func (ws Words) OnlyWaits() bool { return len(ws) > 0 && ws[0].Is(Idle) && !ws.Has(And) }

// DirectObject returns the terms of the phrase that a verb's object starts with, up
// to a preposition or a pause. Numbers and ids are kept apart, and the unit after a
// number is left out: "500 EUR" names nothing.
func (ws Words) DirectObject() (names, numbers []Term) {
	for i, w := range ws[:min(len(ws), maxTerms)] {
		isGlue := w.Is(Stop|Filler|Again) && !w.digits
		switch {
		case len(names)+len(numbers) > 0 && (isGlue || w.before >= comma):
			return names, numbers
		case w.digits:
			numbers = append(numbers, w.term())
		case !isGlue && (i == 0 || !ws[i-1].digits):
			names = append(names, w.term())
		}
	}
	return names, numbers
}
