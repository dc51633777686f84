package claudehook

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/internal/transcript"
)

const (
	// maxFields is the most that an ask may have.
	maxFields = 20
	// maxEditable is the longest text, in characters, that fits an input in Slack.
	maxEditable = 3000
	// expiryMargin is how long a card outlives the wait if the hook is killed and cannot withdraw it.
	expiryMargin = 30 * time.Second
)

// decide asks a person about the event's call, and waits until ctx ends.
func (h Hook) decide(ctx context.Context, e event, maxWait time.Duration, log io.Writer) (decision, error) {
	ask, questions := callAsk(e), []question(nil)
	if e.Tool == questionTool {
		var err error
		if questions, err = readQuestions(e.Input); err != nil {
			return decision{}, err
		}
		ask = questionsAsk(questions)
	}
	ask.ExpiresAfter = (maxWait + expiryMargin).String()

	ticket, answer, err := h.ask(ctx, e, ask)
	switch {
	case err != nil:
		return decision{}, err
	case answer.Decision == card.DecisionDone:
		return decision{reason: withNote(answer.By+" has done this by hand, so do not make the call.", answer)}, nil
	case answer.Decision != card.DecisionContinue:
		return decision{reason: withNote(answer.By+" rejected this call.", answer)}, nil
	case e.Tool == questionTool:
		input, err := answerQuestions(e.Input, questions, answer.Values)
		return decision{allow: true, reason: "Answered by " + answer.By + ".", input: input, context: withNote("", answer)}, err
	}

	consuming, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if answer, err = h.Client.Consume(consuming, ticket); err != nil {
		return decision{}, err
	}
	d := decision{allow: true, reason: "Approved by " + answer.By + ".", context: approvalContext(answer)}
	if answer.Values != "" {
		d.input = form.Overlay(e.Input, answer.Values.Map())
		e.Input = d.input
	}
	if err := saveTicket(e, ticket); err != nil { // The approval stands, and the service will say that no report came.
		_, _ = fmt.Fprintln(log, "handoff: the call's outcome cannot be reported:", err)
	}
	return d, nil
}

// approvalContext tells the model of an approval's edits and note. It is empty if there are none.
func approvalContext(answer card.Answer) string {
	if answer.Values == "" {
		return withNote("", answer)
	}
	return withNote(fmt.Sprintf("%s approved the call with these arguments in place of yours: %s.", answer.By, answer.Values), answer)
}

func withNote(text string, answer card.Answer) string {
	if answer.Note == "" {
		return text
	}
	return strings.TrimSpace(text + " Note from " + answer.By + ": " + answer.Note)
}

// ask sends the card and waits for its answer. It withdraws a card that gets none.
func (h Hook) ask(ctx context.Context, e event, ask *card.Ask) (client.Ticket, card.Answer, error) {
	sending, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ticket, err := h.Client.SendOnce(sending, e.Session+"/"+cmp.Or(e.CallID, rand.Text()), h.card(e, ask))
	if err != nil {
		return ticket, card.Answer{}, fmt.Errorf("nobody could be asked: %w", err)
	}
	answer, err := h.Client.Wait(ctx, ticket)
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = h.Client.Withdraw(cleanup, ticket) // If this fails, the card expires.
		return ticket, answer, cmp.Or(context.Cause(ctx), err)
	}
	return ticket, answer, nil
}

// card returns the card for an ask, with the session's steps. They are unknown if
// the transcript cannot be read.
func (h Hook) card(e event, ask *card.Ask) *card.Card {
	c, err := h.draft(e.Transcript, ask)
	if err != nil {
		c = &card.Card{CurrentState: "The session's transcript could not be read, so its earlier steps are unknown."}
	}
	// The service knows a repeated call by its goal and its ask. The drafted goal changes
	// with the transcript, so it would make a repeat a revision, and reopen the card.
	c.Goal, c.CurrentState = ask.Title, strings.TrimSpace(c.CurrentState+"\n"+c.Goal)
	// The draft's id is the session's, and its ask is masked. The client needs the ask
	// unmasked, to keep apart calls that mask alike.
	c.HandoffID, c.Ask = "", ask
	return c
}

func (h Hook) draft(path string, ask *card.Ask) (*card.Card, error) {
	// A pipe or a device could block, or never end.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > transcript.MaxSize {
		return nil, cmp.Or(err, os.ErrInvalid)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var opts transcript.Options
	opts.Redactor, opts.Given.Ask = h.Redactor, ask
	if opts.Subagents, err = transcript.ReadSubagents(path); err != nil {
		return nil, err
	}
	return transcript.Draft(data, opts)
}

// plainName matches an argument's name that masking leaves alone, as a field's must be.
var plainName = regexp.MustCompile(`^[A-Za-z_-]{1,40}\d?$`)

// callAsk asks for approval of the event's call. Each short, plain argument can be edited.
func callAsk(e event) *card.Ask {
	ask := &card.Ask{Title: "Claude Code wants to use " + e.Tool, Tool: e.Tool, Arguments: e.Input}
	if e.Folder != "" {
		ask.Title += " in " + e.Folder
	}
	doc, err := lenient.JSON(string(e.Input))
	if err != nil {
		return ask // The service says what is wrong with the arguments.
	}
	types := map[lenient.Kind]string{lenient.String: form.String, lenient.Number: form.Number, lenient.Bool: form.Boolean}
	for _, argument := range doc.Value.Items {
		editable := argument.Scalar() && plainName.MatchString(argument.Key) && utf8.RuneCountInString(argument.Text) <= maxEditable
		if editable && len(ask.Fields) < maxFields {
			ask.Fields = append(ask.Fields, card.Field{Name: argument.Key, Type: types[argument.Kind]})
		}
	}
	return ask
}
