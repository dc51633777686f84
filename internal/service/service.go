// Package service is the only way to read or act on a card. The API, the inbox,
// Slack and NATS parse a request, call the service with the principal who made
// it, and render the result, so that one set of rules holds for them all.
//
// A request that is not carried out returns a [*state.Error]. Any other error
// is the storage's.
package service

import (
	"context"
	"errors"
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/approval"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/redact"
)

// Service is safe for concurrent use.
type Service struct {
	log      *journal.Log
	index    *index.Index
	secret   keys.Secret
	keyring  *keyring.Keyring
	settings func() *Settings
	logger   zerolog.Logger

	// erasing lets one caller at a time finish erasures, so that none does another's work again.
	erasing *semaphore.Weighted
	// retaining is held for writing during a batch of retention, and for reading to pause it.
	retaining sync.RWMutex
}

// Settings are the part of the configuration that the service obeys.
type Settings struct {
	Pipeline *pipeline.Pipeline
	// Redactor masks what people type. SecretRedactor does too, but leaves personal data.
	Redactor, SecretRedactor *redact.Redactor
	Directory                access.Directory
	Approvals                approval.Rules
	// Audiences has an entry for each destination, by its name.
	Audiences map[string]Audience
}

// New returns the service of a log and its index. settings returns those in force.
func New(log *journal.Log, x *index.Index, ring *keyring.Keyring, settings func() *Settings, logger zerolog.Logger) *Service {
	return &Service{log: log, index: x, secret: ring.Secret, keyring: ring, settings: settings, logger: logger, erasing: semaphore.NewWeighted(1)}
}

// Decide returns the record to add to a case, or nil to add none. It need not set
// the record's subject. It may be called several times, so it must have no effects.
type Decide func(*state.Case) (*state.Record, error)

// Update lets the service's own machinery, such as dispatch and timers, add any
// record to a case. It returns the case with that record.
func (s *Service) Update(ctx context.Context, p access.Principal, id string, decide Decide) (*state.Case, error) {
	if err := p.Check(access.Maintain); err != nil {
		return nil, err
	}
	return s.update(ctx, id, decide)
}

// update is the compare-and-set behind every act: if another record comes first,
// decide is asked again.
func (s *Service) update(ctx context.Context, id string, decide Decide) (*state.Case, error) {
	c, err := s.index.Case(ctx, id)
	for err == nil {
		var r *state.Record
		if r, err = decide(c); r == nil || err != nil {
			return c, err
		}
		r.Subject, r.Previous = id, c.Seq
		if err = s.log.Append(ctx, r); err == nil {
			return c.Fold(r), s.index.WaitFor(ctx, r.Seq)
		} else if errors.Is(err, journal.ErrConflict) {
			c, err = s.index.Latest(ctx, id)
		}
	}
	return nil, err
}
