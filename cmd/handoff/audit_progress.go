package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// progress is how far a read of the log has come, in sequences.
type progress struct{ at, total atomic.Uint64 }

func (p *progress) counting(visit audit.Visit) audit.Visit {
	return func(r *state.Record) error {
		p.at.Store(r.Seq)
		return visit(r)
	}
}

// show keeps one line up to date on a terminal, until stop wipes it. A read that
// is over in a moment shows nothing.
func (p *progress) show(out io.Writer) (stop func()) {
	if !isTerminal(out) {
		return func() {}
	}
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		width := 0
		for tick := time.Tick(300 * time.Millisecond); ; {
			select {
			case <-done:
				_, _ = fmt.Fprintf(out, "\r%*s\r", width, "")
				return
			case <-tick:
				at := p.at.Load()
				total := max(p.total.Load(), at, 1)
				n, _ := fmt.Fprintf(out, "\rrecord %d of %d (%d%%)", at, total, 100*at/total)
				width = max(width, n)
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}
