package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/redact"
)

// typed is what a person typed for the agent.
type typed struct {
	Note   string      `json:"note,omitzero"`
	Values card.Values `json:"values,omitzero"`
}

// seal masks an answer's note and values. If that changes them, it stores them
// encrypted too, less any secret, for the card's agent alone.
func (s *Service) seal(ctx context.Context, c *state.Case, ask *card.Ask, r *state.Record) error {
	settings, b := s.settings(), r.Body
	plain, secrets := typed{b.Note, b.Values}.mask(settings.SecretRedactor, ask)
	if len(secrets) > 0 && r.Decision == card.DecisionContinue {
		return errSecret(secrets[0])
	}
	masked, _ := plain.mask(settings.Redactor, ask)
	b.Note, b.Values, b.Masked = masked.Note, masked.Values, secrets
	if masked == plain {
		return nil
	}
	text, err := json.Marshal(plain)
	if err == nil {
		b.Sealed, err = s.keyring.Seal(ctx, text, c.ID)
	}
	return err
}

// mask returns the note and the values masked, and where something was.
func (t typed) mask(r *redact.Redactor, ask *card.Ask) (masked typed, where []card.Masked) {
	found := func(path string, findings []redact.Finding) {
		first := cmp.Or(append(findings, redact.Finding{Kind: "secret", Count: 1})...)
		where = append(where, card.Masked{Path: path, Kind: first.Kind, Count: first.Count})
	}
	note, findings := r.Text(t.Note)
	if note != t.Note {
		found("note", findings)
	}
	given := t.Values.Map()
	values, findings := form.Mask(r, ask, given)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if form.Text(values[name]) != form.Text(given[name]) {
			found("values."+name, findings)
		}
	}
	return typed{note, card.NewValues(values)}, where
}

// errSecret refuses a continue, since the agent would act on a text that lacks something.
func errSecret(secret card.Masked) error {
	rule := "value_sensitive"
	if secret.Path == "note" {
		rule = "note_sensitive"
	}
	return state.Errorf(state.Invalid, rule,
		"%s holds a secret (%s), which handoff never passes on; say where it can be found instead",
		"в поле %s есть секрет (%s), а секреты handoff не передаёт; напишите, где его найти", secret.Path, secret.Kind).At(secret.Path)
}

// unseal returns what was typed in the answer or the approval at a sequence.
func (s *Service) unseal(ctx context.Context, id string, seq uint64) (t typed, err error) {
	b, err := s.body(ctx, seq)
	switch {
	case err != nil:
		return t, err
	case b == nil:
		return t, state.ErrErased
	case b.Sealed == nil:
		return typed{b.Note, b.Values}, nil
	}
	text, err := s.keyring.Unseal(ctx, b.Sealed, id)
	if errors.Is(err, keyring.ErrNoKey) {
		return t, state.Errorf(state.Conflict, "damaged", "the key to what was typed in this answer has been lost from the log; ask again on a new card",
			"ключ к тексту этого ответа утерян из журнала; спросите заново новой карточкой")
	} else if err != nil {
		return t, fmt.Errorf("decrypt the answer in record %d: %w", seq, err)
	}
	return t, json.Unmarshal(text, &t)
}
