package console_test

import (
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/console"
)

func TestNoticesDoNotInterleave(t *testing.T) {
	var out strings.Builder
	channel, n := console.New(&out), viewtest.Refund()
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			if _, err := channel.Send(t.Context(), n); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	if out.String() != strings.Repeat(view.Text(n)+"\n", 8) {
		t.Errorf("printed:\n%s", &out)
	}
}

func TestClosedOutputIsUnavailable(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	_, err := console.New(w).Send(t.Context(), viewtest.Refund())
	if failure, ok := errors.AsType[*notify.Error](err); !ok || failure.Class != notify.Unavailable {
		t.Errorf("got %v", err)
	}
}
