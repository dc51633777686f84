package audit

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// TestMain seeds the properties. The command line is parsed later, so it overrides this.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// rig is a log on a real server, with no service around it.
type rig struct {
	t            testing.TB
	broker       *broker.Broker
	log          *journal.Log
	secret       keys.Secret
	checkpointer *Checkpointer
	// copies is the folder that gets each checkpoint, if any.
	copies string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRig gives every log the same secret, so one can stand for another's rewrite.
func newRig(t testing.TB) *rig {
	t.Helper()
	r := &rig{t: t, secret: must(keys.Parse([]byte(strings.Repeat("made up ", 8))))}
	server := must(broker.Start(broker.Embedded{
		Names: broker.Config{}.Names(), Store: t.TempDir(), Listen: "127.0.0.1:0", Sync: time.Hour, Key: r.secret.Key(keys.Storage),
	}))
	t.Cleanup(server.Close)
	conn := must(server.Connect())
	t.Cleanup(conn.Close)
	r.broker = must(broker.Open(t.Context(), conn, broker.Config{}, r.secret.Fingerprint()))
	r.log = journal.New(r.broker.JetStream, r.broker.LogStream, r.broker.Records(""))
	r.checkpointer = r.replica()
	return r
}

// replica returns a checkpointer as a process has it when it starts.
func (r *rig) replica() *Checkpointer {
	return must(NewCheckpointer(r.log, r.broker.StateBucket, r.secret, nil, func() string { return r.copies }, zerolog.Nop()))
}

func (r *rig) live() Live { return Live{FromLog(r.log), r.checkpointer.Seal} }

// stored is the log as it is seen straight from NATS, where nobody signs on request.
func (r *rig) stored() Live {
	return Live{FromLog(r.log), func(ctx context.Context) (Seal, error) { return StoredSeal(ctx, r.broker.StateBucket) }}
}

func (r *rig) append(head state.Head, body state.Body) *state.Record {
	r.t.Helper()
	record := &state.Record{Head: head, Body: &body}
	check(r.t, r.log.AppendNext(r.t.Context(), record))
	return record
}

func (r *rig) open(id string) *state.Record {
	return r.append(state.Head{Type: state.Opened, Subject: id, Revision: 1, Agent: "bot"}, state.Body{Card: &card.Card{Goal: "Goal of " + id}})
}

// fill opens cards card0, card1 and so on, each of which is then delivered.
func (r *rig) fill(cards int) {
	for i := range cards {
		id := fmt.Sprint("card", i)
		r.open(id)
		r.append(state.Head{Type: state.Delivered, Subject: id, Revision: 1, Agent: "bot"}, state.Body{Delivery: &state.Delivery{To: "oncall"}})
	}
}

// erase appends three records.
func (r *rig) erase(id string) {
	r.beginErasure(id)
	r.scrub(id)
}

func (r *rig) beginErasure(id string) {
	must(r.eraser().Begin(r.t.Context(), id, func(c *state.Case) *state.Record {
		return c.Erase(state.Actor{Name: "dana"}, state.ViaHTTP, "asked to")
	}))
}

func (r *rig) scrub(id string) { must(r.eraser().Finish(r.t.Context(), id)) }

func (r *rig) eraser() journal.Eraser { return journal.Eraser{Log: r.log, Latest: r.fold} }

func (r *rig) fold(ctx context.Context, id string) (*state.Case, error) {
	history, err := r.log.History(ctx, id)
	c := &state.Case{}
	for _, record := range history {
		c = c.Fold(record)
	}
	return c, err
}

// remove deletes a record behind handoff's back.
func (r *rig) remove(seq uint64) { check(r.t, r.broker.LogStream.DeleteMsg(r.t.Context(), seq)) }

func (r *rig) seal() Seal { return must(r.checkpointer.Seal(r.t.Context())) }

func (r *rig) export() string {
	r.t.Helper()
	dir := filepath.Join(r.t.TempDir(), "bundle")
	wantFaults(r.t, must(Export(r.t.Context(), r.live(), dir)))
	return dir
}

// wantFaults takes each as its kind and place, such as "gap 3-4".
func wantFaults(t testing.TB, report *Report, want ...string) {
	t.Helper()
	var got []string
	for _, f := range report.Faults {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %d-%d", f.Kind, f.From, f.To), " 0-0"))
	}
	if diff := cmp.Diff(want, got); diff != "" || report.OK != (len(want) == 0) {
		t.Errorf("OK is %t, with the faults %v\n%s", report.OK, report.Faults, diff)
	}
}
