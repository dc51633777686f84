package prose

import (
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Clause is a part of a sentence with at most one thing to do.
type Clause struct {
	Words Words
	// Verb heads the clause, and is zero if the clause gives no order. Object is
	// what follows it.
	Verb   Word
	Object Words
	// Negated is set for "do not repeat", and for "before repeating".
	Negated bool
}

// Clauses splits words at punctuation and conjunctions.
func (ws Words) Clauses() iter.Seq[Clause] {
	return func(yield func(Clause) bool) {
		var previous Clause
		for start := 0; start < len(ws); {
			end := start + 1
			for end < len(ws) && !ws.startsClause(start, end) {
				end++
			}
			c := clause(ws[start:end])
			// "Do not create, change or delete it" bans all three, and "Never: repeat" one.
			if first := ws[start]; previous.Negated && first.before < fullStop && !previous.Words.Has(Aside) {
				c.Negated = c.Negated || first.Is(Or) || len(previous.Object) == 0 && !first.Is(And)
			}
			if !yield(c) {
				return
			}
			previous, start = c, end
		}
	}
}

func (ws Words) startsClause(start, i int) bool {
	w := ws[i]
	switch {
	case w.before >= pause:
		return true
	case w.before != comma && !w.Is(And|Or), i == start+1 && ws[start].Is(And|Or):
		return false
	}
	// A list of steps, as in "steps 1, 2 and 3", is not split.
	rest := ws[i:]
	for len(rest) > 1 && len(ws[i:])-len(rest) < 3 && rest[0].Is(And|Or|Step) {
		rest = rest[1:]
	}
	if rest[0].digits {
		// In "repeat step 4, step 2 is done", the number is the subject of what follows.
		return len(rest) > 1 && rest[1].before == space && !rest[1].Is(And|Or|To|Filler)
	}
	return !rest[0].Is(From | Except)
}

func clause(ws Words) Clause {
	c := Clause{Words: ws}
	i := ws.head()
	if i < 0 {
		c.Negated = ws[len(ws)-1].Is(Not)
		return c
	}
	c.Verb, c.Object = ws[i], ws[i+1:]
	reminds := slices.ContainsFunc(ws[:i], func(w Word) bool { return w.Is(Filler) && w.isFormOf("forget") })
	c.Negated = ws[:i].Has(Not) && !reminds || ws[:i].Has(Aside) && !c.Verb.Is(Read)
	// "Send no payment."
	c.Negated = c.Negated || len(c.Object) > 0 && (c.Object[0].Text == "no" || c.Object[0].Text == "nothing")
	// Russian can negate after the verb: "повторять не нужно", "отправлять нельзя".
	if j := c.Object.index(Not); j >= 0 && c.Verb.Text[0] >= utf8.RuneSelf {
		after := c.Object[j+1:]
		c.Negated = c.Negated || len(after) == 0 || after[0].Is(Filler) || after[0].Text == "стоит" || after[0].Text == "требуется"
	}
	return c
}

// head finds the verb that gives a clause's order. In English it comes first, but
// for fillers; in Russian its ending shows it wherever it stands.
func (ws Words) head() int {
	opening := true
	for i, w := range ws {
		switch next := ws[i+1 : min(i+3, len(ws))]; {
		case w.Is(If) && w.Text != "ли":
			opening = false
		case w.Is(Run) && len(next) > 0 && next[0].Is(Not|Check), isStart(w) && len(next) > 0 && (next[0].Text == "by" || next[0].Text == "with"), i > 0 && w.Text == "by":
			// "Do not", "make sure", "start by".
		case w.Is(Filler) && w.Is(Run) && (len(next) == 0 || !next[0].Is(Stop|Step)):
			// "Try to resend" is about resending.
		case w.Text[0] >= utf8.RuneSelf:
			afterPreposition := i > 0 && ws[i-1].Is(After|Aside|Stop) && !ws[i-1].Is(And|Or)
			if w.Is(Verb) && !w.Is(Filler) && (w.isInfinitive() || w.isImperative() && !afterPreposition || i == 0 && w.isNoun()) {
				return i
			}
			opening = opening && w.Is(Filler|Not|And|Or)
		case opening && w.Is(Write) && opensStatement(ws[i+1:]), i == 0 && w.Is(Write|Repeat|Run) && hasEnding(w.Text, "ing"):
			// In "transfer 7 is pending" and "repeating it would pay twice", the word is a noun.
			opening = false
		case opening && w.Is(Verb):
			return i
		case w.Is(Repeat) && ws[0].Is(After|If) && !ws[i-1].Is(Stop|After|If|Filler) && !hasEnding(w.Text, "ed", "ing", "s"):
			// The comma is missing from "once it is fixed retry".
			return i
		case !w.Is(Filler|Not|And|Or|Aside|Ordinal) && !w.digits && !hasEnding(w.Text, "ly"):
			opening = false
		}
	}
	return -1
}

func isStart(w Word) bool {
	return strings.EqualFold(w.Text, "start") || strings.EqualFold(w.Text, "begin")
}

// opensStatement reports whether the words after one that may be a verb or a noun
// go on to a verb of their own.
func opensStatement(rest Words) bool {
	for i, w := range rest[:min(len(rest), 6)] {
		switch w.Text {
		case "is", "was", "has", "should", "must", "would", "will":
			return true
		case "that", "which", "so", "as", "because", "where", "it":
			return false
		}
		if w.Is(If|After|Aside) || i == 0 && w.Is(Stop) {
			return false
		}
	}
	return false
}

// Again reports whether the clause orders something done once more.
func (c Clause) Again() bool {
	for i, w := range c.Words {
		// "Ещё раз", "once more" and "start over" are two words each.
		if w.Is(Again) || i > 0 && (w.Text == "раз" && c.Words[i-1].Is(Filler) || w.Text == "more" && c.Words[i-1].Is(After)) {
			return true
		}
	}
	return len(c.Object) > 0 && (c.Object[len(c.Object)-1].Text == "over" || c.Object[0].Text == "over" || c.Object[len(c.Object)-1].Text == "сначала")
}

// MainVerb returns the verb for what the clause comes down to, and its object: for
// "retry the upload" that is "upload". The verb is the clause's own if none follows.
func (c Clause) MainVerb() (verb Word, object Words) {
	switch {
	case isLookup(c.Verb, c.Object):
		return asRead(c.Verb), c.Object
	case c.Verb.Is(Repeat | Run):
		verb, object = c.Object.MainVerb()
		if verb.Class != 0 {
			return verb, object
		}
	case c.Verb.Is(Write) && len(c.Object) > 0 && c.Object[0].Is(Check):
		// "Провести сверку".
		return c.Object[0], c.Object[1:]
	}
	return c.Verb, c.Object
}

// Span is a range of step numbers, both ends included.
type Span struct{ First, Last int }

// Steps returns the steps that the clause's verb applies to, as in "repeat steps
// 1-3 and 5" or "rerun from step 2". A step that is only mentioned, as in "retry
// with the id from step 1", is not among them.
func (c Clause) Steps() (spans []Span) {
	ws := c.Object
	if i := len(c.Words) - len(c.Object) - 1; c.Verb.Class != 0 && c.Words[:i].Has(Step) && !c.Words[:i].Has(After|If) && !ws.Has(Step) {
		// "Шаг 1 повторить".
		ws = c.Words[:i]
	}
	var named, onwards, ranged bool
	for i, w := range ws {
		n, isNumber := w.number()
		switch {
		case w.Is(Step):
			named = true
		case isNumber && i+1 < len(ws) && (ws[i+1].Text == "times" || ws[i+1].Text == "раза"):
			return spans
		case isNumber && (named || i+1 < len(ws) && ws[i+1].Is(Step)):
			switch {
			case len(spans) > 0 && (ranged || w.before == dash):
				spans[len(spans)-1].Last = n
			case onwards:
				spans = append(spans, Span{n, math.MaxInt})
			default:
				spans = append(spans, Span{n, n})
			}
			onwards, ranged = false, false
		case w.Is(From) && len(spans) == 0:
			onwards = true
		case w.Is(To) && len(spans) > 0:
			ranged = true
		case w.Is(And|Or|Filler|All) || w.Is(Whole|Run) && len(spans) == 0 || strings.EqualFold(w.Text, "the") || w.Text == "both":
		default:
			return spans
		}
	}
	return spans
}

// WholeRun reports whether the clause orders everything done again.
func (c Clause) WholeRun() bool {
	verb := strings.ToLower(c.Verb.Text)
	begins := isStart(c.Verb) || strings.HasPrefix(verb, "нач")
	if !c.Verb.Is(Repeat|Run) && !begins || c.Object.Has(Part|Except|Not|Aside|Read) || len(c.Steps()) > 0 {
		return false
	}
	var all, run, fromScratch, other bool
	for i, w := range c.Object {
		switch {
		case w.Is(Whole) && w.Is(All), w.Text == "over", w.Text == "сначала", w.Text == "start" && i > 0:
			fromScratch = true
		case w.Is(All):
			all = true
		case w.Is(Whole), w.Text == "run", all && w.Is(Step|Fault):
			run = true
		case !w.Is(Stop | Filler | After):
			other = true
		}
	}
	switch {
	case fromScratch:
		return !other || c.Again()
	case !c.Again():
		return false
	case all:
		// "Retry all uploads" is about the uploads.
		return run || !other
	}
	// "Retry the task" may well mean only what failed.
	return !other && (run && verb != "retry" && verb != "try" || begins)
}
