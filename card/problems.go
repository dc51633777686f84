package card

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

// path is a place in a card, such as actions[2].error. It is spelt out only when
// there is something to report.
type path struct {
	name string
	// item counts from one, so that zero means that name is not a list's.
	item  int
	field string
}

func (p path) at(index int) path {
	p.item = index + 1
	return p
}

func (p path) dot(field string) path {
	switch {
	case p.name == "":
		p.name = field
	case p.field == "":
		p.field = field
	}
	return p
}

func (p path) String() string {
	s := p.name
	if p.item > 0 {
		s += "[" + strconv.Itoa(p.item-1) + "]"
	}
	if p.field != "" {
		s += "." + p.field
	}
	return s
}

// keyName makes a sender's key fit to stand in a path, as a key can be a secret
// too. A long one is left out, not cut: a part of a secret would escape the rules
// that know the whole.
func keyName(key string) string {
	if len(key) > 64 || key == "" || strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "(key)"
	}
	masked, _ := redact.Default().Text(key)
	return masked
}

// A list of problems is capped by rule, so that a flood of one hides no other.
const maxPerRule = 10

// problems is a capped list.
type problems struct {
	kept    []Problem
	perRule map[string]int
	leftOut int
}

// hasRoom counts a problem and reports whether there is room to keep it.
func (ps *problems) hasRoom(rule string) bool {
	if ps.perRule == nil {
		ps.perRule = map[string]int{}
	}
	if ps.perRule[rule]++; ps.perRule[rule] > maxPerRule {
		ps.leftOut++
		return false
	}
	return true
}

func (ps *problems) add(rule string, at path, message string) {
	if ps.hasRoom(rule) {
		ps.kept = append(ps.kept, Problem{rule, at.String(), message})
	}
}

// addKey is add for a problem with a key of the sender's choosing.
func (ps *problems) addKey(rule string, parent path, key, message string) {
	if ps.hasRoom(rule) {
		ps.kept = append(ps.kept, Problem{rule, parent.dot(keyName(key)).String(), message})
	}
}

// list returns the problems, and under moreRule how many were left out.
func (ps *problems) list(moreRule, noun string) []Problem {
	if ps.leftOut == 0 {
		return ps.kept
	}
	return append(ps.kept, Problem{Rule: moreRule, Message: fmt.Sprintf("More %s of the same kinds were left out: %d.", noun, ps.leftOut)})
}

func (r *reader) repair(rule string, at path, message string) { r.repairs.add(rule, at, message) }

func (r *reader) refuse(rule string, at path, message string) { r.errors.add(rule, at, message) }

func (r *reader) addNotes(notes []lenient.Note, at path) {
	for _, n := range notes {
		r.repair(n.Rule, at, n.Message)
	}
}

// wrongShape refuses v, which should have been what want describes.
func (r *reader) wrongShape(v *lenient.Value, at path, want string) {
	r.refuse("wrong_shape", at, at.String()+" is "+v.Kind.String()+"; it must be "+want+".")
}
