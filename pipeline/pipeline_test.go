package pipeline

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

type stageFunc func(*Item)

func (stageFunc) Name() string { return "test" }

func (f stageFunc) Process(_ context.Context, it *Item) error {
	f(it)
	return nil
}

// script is a log whose appends fail in a given order.
type script struct {
	failures []error
	history  History
	kept     []Item
}

func (s *script) Append(_ context.Context, it *Item) (err error) {
	if len(s.failures) > 0 {
		err, s.failures = s.failures[0], s.failures[1:]
		return err
	}
	s.kept = append(s.kept, *it)
	return nil
}

func (s *script) Recall(context.Context, *Item) (History, error) { return s.history, nil }

func process(t *testing.T, log *script, prepare stageFunc) error {
	t.Helper()
	p := Pipeline{Prepare: []Stage{prepare}, Decide: []Stage{stageFunc(func(it *Item) { it.Revision = it.History.Revision + 1 })}, Log: log}
	_, err := p.Process(t.Context(), Message{Body: []byte("plea")})
	return err
}

func read(it *Item) { it.Card = &card.Card{Goal: "unmasked"} }

func TestConflictDecidesAgainAndPreparesOnce(t *testing.T) {
	log, prepared := &script{failures: []error{ErrConflict, ErrConflict}, history: History{Revision: 4}}, 0
	if err := process(t, log, func(*Item) { prepared++ }); err != nil || prepared != 1 || len(log.kept) != 1 || log.kept[0].Revision != 5 {
		t.Errorf("error %v, prepared %d times, kept %+v", err, prepared, log.kept)
	}
}

func TestRedeliveryWritesNothing(t *testing.T) {
	log := &script{failures: []error{ErrConflict}, history: History{Recorded: true}}
	if err := process(t, log, read); err != nil || len(log.kept) != 0 {
		t.Errorf("error %v, kept %+v", err, log.kept)
	}
}

func TestAFailingLogIsAnErrorAndNoRefusal(t *testing.T) {
	down := errors.New("down")
	log := &script{failures: []error{down}}
	if err := process(t, log, read); !errors.Is(err, down) || len(log.kept) != 0 {
		t.Errorf("error %v, kept %+v", err, log.kept)
	}
}

func TestARefusalThatDoesNotFitIsCutDownOnce(t *testing.T) {
	refuse := func(it *Item) { it.Errors, it.Excerpt = []card.Problem{{Rule: "required"}}, "long" }
	log := &script{failures: []error{ErrTooLarge}}
	if err := process(t, log, refuse); err != nil || len(log.kept) != 1 || log.kept[0].Excerpt != "" {
		t.Errorf("error %v, kept %+v", err, log.kept)
	}
	if err := process(t, &script{failures: []error{ErrTooLarge, ErrTooLarge}}, refuse); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a log that takes nothing gave %v", err)
	}
}

func TestWhatCanNeverBeStoredIsRefused(t *testing.T) {
	for rule, tt := range map[string]struct {
		log     *script
		prepare stageFunc
	}{
		RuleTooLarge: {&script{failures: []error{ErrTooLarge}}, read},
		"internal":   {&script{}, func(it *Item) { read(it); panic(it.Card.Goal) }},
	} {
		if err := process(t, tt.log, tt.prepare); err != nil || len(tt.log.kept) != 1 {
			t.Fatalf("%s: error %v, kept %+v", rule, err, tt.log.kept)
		}
		if it := tt.log.kept[0]; it.Card != nil || it.Errors[0].Rule != rule || strings.Contains(it.Errors[0].Message, "unmasked") {
			t.Errorf("%s: kept %+v", rule, it)
		}
	}
}
