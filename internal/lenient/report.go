package lenient

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Note describes one thing that was repaired. Rule is a stable name.
type Note struct{ Rule, Message string }

// Error says why a text cannot be read without guessing. Rule is one of the constants below.
type Error struct{ Rule, Message string }

func (e *Error) Error() string { return e.Message }

// The rules of an [Error].
const (
	CutOff   = "cut_off"
	Syntax   = "syntax"
	TooDeep  = "too_deep"
	TooLarge = "too_large"
	Several  = "several_documents"
)

// Document is a value with what was repaired to read it, each kind of thing once.
type Document struct {
	Value Value
	Notes []Note
}

func (d *Document) note(rule, message string) {
	if n := (Note{rule, message}); !slices.Contains(d.Notes, n) {
		d.Notes = append(d.Notes, n)
	}
}

func errCutOff(format string) *Error {
	return &Error{CutOff, "The " + format + " is cut off before its end, and half a card cannot stand for a whole one. " +
		"Send it again in full, with shorter texts if an output limit cut it."}
}

func errTooDeep() *Error {
	return &Error{TooDeep, fmt.Sprintf("Nesting goes deeper than the limit of %d levels. Flatten the nested data or leave it out.", MaxDepth)}
}

func errSeveral() *Error {
	return &Error{Several, "The text holds more than one card. Send one card at a time."}
}

// position names the place where before ends.
func position(before string) string {
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return fmt.Sprintf("line %d, column %d", 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[lineStart:]))
}
