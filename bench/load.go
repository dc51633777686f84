//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	publishers = 16
	// A card's goal begins with mark and its number, which is how the stand-in knows it.
	mark       = "Job"
	markDigits = 8
	// stallTime is how long nothing may arrive before a round counts as failed.
	stallTime = time.Minute
)

// cardJSON returns the nth card: 2 KB, sound, and with nothing to mask.
func cardJSON(n int) []byte {
	return fmt.Appendf(nil, `{"handoff_id":"export-%[2]d","status":"needs_human",`+
		`"goal":"%[1]s%0[3]*[2]d Export the invoices of account %[2]d to the ledger and mark them as booked",`+
		`"done_when":"The ledger lists every invoice of the account for this month exactly once",`+
		`"constraints":["Leave invoices of earlier months as they are","Finish before the books close at 18:00 UTC"],`+
		`"current_state":"The invoices were read and a draft batch was created in the ledger. Posting the batch was refused, so no invoice is booked and none is marked in billing.",`+
		`"reason":{"code":"permission_denied","summary":"The ledger refused to post the batch",`+
		`"evidence":"POST /v2/batches/%[2]d/post returned HTTP 403 with the message that the role lacks batches.post, request id 7f3a9c%[2]d",`+
		`"hypothesis":"The export role lost that right when the ledger's roles were reorganised this week","confidence":"medium"},`+
		`"actions":[{"step":1,"action":"List the open invoices of the account","operation":"list_invoices","target":"billing/accounts/%[2]d","result":"success","changed_state":false},`+
		`{"step":2,"action":"Read the ledger's chart of accounts","operation":"get_chart","target":"ledger/chart","result":"success","changed_state":false},`+
		`{"step":3,"action":"Create a draft batch with the invoices","operation":"create_batch","target":"ledger/batches/%[2]d","result":"success","changed_state":true},`+
		`{"step":4,"action":"Post the batch","operation":"post_batch","target":"ledger/batches/%[2]d","result":"failed","changed_state":false,"error":"HTTP 403: the role lacks batches.post","error_class":"permission_denied"}],`+
		`"assumptions":["Nobody has edited the draft batch since step 3"],`+
		`"next_steps":["Check that the export role has the right batches.post; it should be listed","Open the draft batch and compare its total with billing; they should be equal"],`+
		`"verification":"Read the batch in the ledger and see that its status is posted",`+
		`"do_not_repeat":["Do not create the batch again: step 3 made it, and a second one would book every invoice twice"],`+
		`"labels":{"team":"team-%[4]d","environment":"production"}}`, mark, n, markDigits, n%teams)
}

func eventJSON(n int) []byte {
	return fmt.Appendf(nil, `{"specversion":"1.0","id":"e-%d","source":"/agents/export","type":"handoff.requested.v1","data":%s}`, n, cardJSON(n))
}

// slack is a stand-in that answers at once, and notes when each card first came.
type slack struct {
	*httptest.Server
	mu      sync.Mutex
	arrived map[int]time.Time
	doubled int
}

func newSlack() *slack {
	s := &slack{arrived: map[int]time.Time{}}
	s.Server = httptest.NewServer(s)
	return s
}

func (s *slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return
	}
	_, rest, _ := bytes.Cut(body, []byte(mark+"0"))
	n, err := strconv.Atoi(string(rest[:min(len(rest), markDigits-1)]))
	if err == nil {
		s.mu.Lock()
		if _, ok := s.arrived[n]; ok {
			s.doubled++
		} else {
			s.arrived[n] = time.Now()
		}
		s.mu.Unlock()
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"ok":true,"channel":"C0BENCH","ts":"1700000000.%08d"}`, n)
}

// await returns when each of count cards came, and forgets them.
func (s *slack) await(ctx context.Context, count int) (map[int]time.Time, error) {
	for last, changed := 0, time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		s.mu.Lock()
		arrived, n, doubled := s.arrived, len(s.arrived), s.doubled
		if n >= count {
			s.arrived, s.doubled = map[int]time.Time{}, 0
		}
		s.mu.Unlock()
		switch {
		case doubled > 0:
			return nil, fmt.Errorf("%d cards came twice", doubled)
		case n >= count:
			return arrived, nil
		case n > last:
			last, changed = n, time.Now()
		case time.Since(changed) > stallTime:
			return nil, fmt.Errorf("only %d of %d cards came", n, count)
		}
	}
	return nil, ctx.Err()
}

// flood sends count cards from publishers that each wait for their ack, and
// returns the rate from the first publish to the last post.
func (b *bench) flood(ctx context.Context, publish func(n int) error, from, count int) (float64, error) {
	var (
		group errgroup.Group
		next  atomic.Int64
	)
	start := time.Now()
	for range publishers {
		group.Go(func() error {
			for n := int(next.Add(1)); n <= count && ctx.Err() == nil; n = int(next.Add(1)) {
				if err := publish(from + n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	arrived, err := b.slack.await(ctx, count)
	var took time.Duration
	for _, at := range arrived {
		took = max(took, at.Sub(start))
	}
	return float64(count) / took.Seconds(), err
}
