// Package email carries notices by mail.
package email

import (
	"context"
	"errors"

	"github.com/handoff-pipeline/handoff/notify"
)

type Sender struct{}

func New(Config) (*Sender, error) { return &Sender{}, nil }
func (s *Sender) Send(context.Context, notify.Notice) (notify.Ref, error) {
	return notify.Ref{}, &notify.Error{Class: notify.Unavailable, Err: errors.ErrUnsupported}
}
func (s *Sender) Check(context.Context) error { return errors.ErrUnsupported }
func Preview(notify.Notice) (string, error)   { return "", errors.ErrUnsupported }
