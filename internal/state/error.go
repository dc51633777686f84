package state

import (
	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
)

// Code is the kind of an [Error].
type Code int

// The kinds of error.
const (
	NotFound  Code = iota
	Forbidden      // the caller may not do this
	Conflict       // the card is not in a state for the act
	Invalid        // the act is wrong in itself
)

// Error says why a request is not carried out, in words for whoever made it.
type Error struct {
	Code Code
	// Rule is a stable name, and Field the part of the request at fault, if any.
	Rule, Field string
	Message     i18n.Message
	// More holds further faults of the same request, such as those of other fields.
	More []*Error
}

func (e *Error) Error() string { return e.Message.Error() }

// Unwrap returns the message, for [i18n.Language.Explain].
func (e *Error) Unwrap() error { return e.Message }

// Errorf returns an error whose English and Russian wordings are formatted with args.
func Errorf(code Code, rule, en, ru string, args ...any) *Error {
	return &Error{Code: code, Rule: rule, Message: i18n.Messagef(en, ru, args...)}
}

// At returns the error with the field that is at fault.
func (e Error) At(field string) *Error {
	e.Field = field
	return &e
}

// ErrNotFound is also the answer for a card that the caller may not see.
var ErrNotFound = Errorf(NotFound, "not_found", "there is no card with that id", "карточки с таким идентификатором нет")

// ErrErased refuses a continue that nobody could have seen in full.
var ErrErased = Errorf(Conflict, "erased", "this card has been erased, so nobody can see what going on would mean",
	"карточка стёрта, и никто не увидит, что значит продолжить")

// Problems returns the error and its further faults as the API gives them.
func (e *Error) Problems() (problems []card.Problem) {
	for _, fault := range append([]*Error{e}, e.More...) {
		problems = append(problems, card.Problem{Rule: fault.Rule, Path: fault.Field, Message: fault.Error()})
	}
	return problems
}

// ErrDamaged refuses an approval, or its use, on a card that is [Case.Damaged].
var ErrDamaged = Errorf(Conflict, "damaged",
	"the log may have lost a part of this card's history, such as an answer; reject the card, and have the agent ask again under a new handoff_id",
	"в журнале могла пропасть часть истории этой карточки, например ответ; отклоните её, и пусть агент спросит заново с новым handoff_id")
