// Package console prints notices as plain text. It is where cards go until a
// destination is configured.
package console

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// New returns a channel that prints each notice to w in one write.
func New(w io.Writer) notify.Channel { return &channel{w: w} }

type channel struct {
	mu sync.Mutex
	w  io.Writer
}

func (c *channel) Send(_ context.Context, n notify.Notice) (notify.Ref, error) {
	text := view.Text(n) + "\n"
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := io.WriteString(c.w, text); err != nil {
		return notify.Ref{}, &notify.Error{Class: notify.Unavailable, Err: fmt.Errorf("console: %w", err)}
	}
	return notify.Ref{}, nil
}
