package service

import (
	"cmp"
	"context"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
)

// ReadLog returns the log as a source of records, and the sequence of its last one.
// A query for a person finds them under all their identities. One with a last sequence,
// as an export gives, pauses retention: a bundle may hold no text that its own log erases.
func (s *Service) ReadLog(ctx context.Context, p access.Principal) (source audit.Source, tail uint64, err error) {
	if _, err := s.admit(p, access.Audit); err != nil {
		return nil, 0, err
	}
	tail, err = s.log.Tail(ctx)
	return func(ctx context.Context, q audit.Query, visit audit.Visit) error {
		s.logger.Info().Stringer("by", p.Actor).Uint64("from", q.From).Uint64("to", cmp.Or(q.To, tail)).Msg("reading the log, for a replay or an export")
		if q.To != 0 && !q.Follow {
			s.retaining.RLock()
			defer s.retaining.RUnlock()
		}
		q.Aliases = s.settings().Directory.Aliases(q.Person)
		return audit.FromLog(s.log)(ctx, q, visit)
	}, tail, err
}
