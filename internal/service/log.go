package service

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
)

// ReadLog returns the log as a source of records, and the sequence of its last one.
func (s *Service) ReadLog(ctx context.Context, p access.Principal) (source audit.Source, tail uint64, err error) {
	if _, err := s.admit(p, access.Audit); err != nil {
		return nil, 0, err
	}
	tail, err = s.log.Tail(ctx)
	return audit.FromLog(s.log), tail, err
}
