package client_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
)

func recorder(t *testing.T) *client.Recorder {
	return connect(t, client.Config{}).Record(client.Task{Goal: "Refund order 7", DoneWhen: "Order 7 shows one refund"})
}

func returning(err error) func() error { return func() error { return err } }

func TestAFailedWriteIsUnknownUnlessItCertainlyDidNothing(t *testing.T) {
	for _, tc := range []struct {
		err     error
		unknown bool
	}{
		{errors.New("decode the reply: invalid character"), true},
		{fmt.Errorf("refund: %w", context.DeadlineExceeded), true},
		{fmt.Errorf("refund: %w", fs.ErrPermission), false},
		{errors.New("HTTP 403"), false},
		{client.Unapplied(errors.New("the amount is negative")), false},
	} {
		r := recorder(t)
		if err := r.Write("refund_order", "7", returning(tc.err)); !errors.Is(err, tc.err) {
			t.Errorf("Write = %v, want %v", err, tc.err)
		}
		if a := r.Card().Actions[0]; a.Result != card.ResultFailed || (a.ChangedState == nil) != tc.unknown {
			t.Errorf("%v: got %+v", tc.err, a)
		}
	}
	if client.Unapplied(nil) != nil {
		t.Error("Unapplied made an error of nil")
	}
}

func TestStopConditions(t *testing.T) {
	busy := errors.New("the row is locked")
	writes := func(target string, errs ...error) func(*client.Recorder) {
		return func(r *client.Recorder) {
			for _, err := range errs {
				_ = r.Write("refund_order", target, returning(err))
			}
		}
	}
	for name, tc := range map[string]struct {
		act  func(*client.Recorder)
		want string
	}{
		"one retry":            {writes("7", busy, busy), ""},
		"two retries":          {writes("7", busy, busy, busy), card.CodeRetryExhausted},
		"a success in between": {writes("7", busy, busy, nil, busy), ""},
		"different targets":    {func(r *client.Recorder) { writes("7", busy, busy)(r); writes("8", busy)(r) }, ""},
		"denied":               {writes("7", fs.ErrPermission), card.CodePermissionDenied},
		"approval":             {func(r *client.Recorder) { r.NeedApproval("refund 900 EUR") }, card.CodeApprovalRequired},
		"input":                {func(r *client.Recorder) { r.NeedInput("the invoice number") }, card.CodeRequiredInputMissing},
	} {
		t.Run(name, func(t *testing.T) {
			r := recorder(t)
			tc.act(r)
			if code, stop := r.ShouldStop(); code != tc.want || stop != (tc.want != "") {
				t.Fatalf("ShouldStop = %q, %v; want %q", code, stop, tc.want)
			}
			if c := r.Card(); tc.want != "" && c.Reason.Code != tc.want {
				t.Errorf("the card's reason is %+v", c.Reason)
			}
			r.Resume()
			if code, stop := r.ShouldStop(); stop {
				t.Errorf("still stopped by %s after Resume", code)
			}
		})
	}
}

func TestARecordedCardFollowsTheMethod(t *testing.T) {
	r := recorder(t)
	_ = r.Read("get_order", "7", returning(nil))
	_ = r.Write("cancel_shipment", "S-3", returning(nil))
	_ = r.Write("refund_order", "7", returning(errors.New("HTTP 403 for a@example.com")))
	c := r.Card()
	if warnings := card.Review(c, nil); len(warnings) > 0 {
		t.Errorf("warnings: %+v", warnings)
	}
	if strings.Contains(fmt.Sprint(c), "a@example.com") {
		t.Errorf("not masked: %+v", c)
	}
	if !reflect.DeepEqual(c, r.Card()) {
		t.Error("the same account gave two different cards")
	}
}

func TestCallsInFlightAreUnknown(t *testing.T) {
	r := recorder(t)
	var started, done sync.WaitGroup
	release := make(chan struct{})
	for i := range 4 {
		started.Add(1)
		done.Go(func() {
			_ = r.Write("send_mail", fmt.Sprint(i), func() error { started.Done(); <-release; return nil })
		})
	}
	started.Wait()
	_, unknown := r.Card().Changes()
	close(release)
	done.Wait()
	if changed, _ := r.Card().Changes(); len(unknown) != 4 || len(changed) != 4 {
		t.Errorf("unknown in flight: %v; changed afterwards: %v", unknown, changed)
	}
}
