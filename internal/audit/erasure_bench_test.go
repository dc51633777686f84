package audit_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keyring"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/redact"
)

var retainedCards = flag.Int("cards", 2000, "cards in BenchmarkRetention")

// logBytes is the size of the log's blocks under a folder.
func logBytes(t testing.TB, dir string) (total int64) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.Contains(path, "HANDOFF_LOG") && strings.HasSuffix(path, ".blk") {
			if info, err := entry.Info(); err == nil { // The server may have just removed it.
				total += info.Size()
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return total
}

// store is an encrypted embedded log with its index and service, and no intake or delivery.
type store struct {
	b       testing.TB
	log     *journal.Log
	index   *index.Index
	service *service.Service
	close   func()
}

func succeed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openStore(b testing.TB, dir string) *store {
	secret := succeed(keys.Parse([]byte(strings.Repeat("made up ", 8))))
	server := succeed(broker.Start(broker.Embedded{Names: broker.Config{}.Names(), Store: dir, Sync: 2 * time.Minute, Key: secret.Key(keys.Storage)}))
	conn := succeed(server.Connect())
	streams := succeed(broker.Open(b.Context(), conn, broker.Config{}, secret.Fingerprint()))
	s := &store{b: b, log: journal.New(streams.JetStream, streams.LogStream, streams.Records(""))}
	s.log.SetSingleWriter()
	s.index = succeed(index.Open(b.Context(), filepath.Join(dir, "index.db"), s.log, zerolog.Nop()))
	settings := &service.Settings{Redactor: redact.Default()}
	s.service = service.New(s.log, s.index, succeed(keyring.Open(b.Context(), s.log, secret)), func() *service.Settings { return settings }, zerolog.Nop())
	ctx, cancel := context.WithCancel(b.Context())
	var following sync.WaitGroup
	following.Go(func() { _ = s.index.Run(ctx) })
	s.close = sync.OnceFunc(func() {
		cancel()
		following.Wait()
		_ = s.index.Close()
		conn.Close()
		server.Close()
	})
	b.Cleanup(s.close)
	return s
}

func (s *store) append(r *state.Record) uint64 {
	if err := s.log.Append(s.b.Context(), r); err != nil {
		s.b.Fatal(err)
	}
	return r.Seq
}

func (s *store) appendRevision(id string, n int, previous uint64) uint64 {
	head := state.Head{Type: state.Revised, Subject: id, Previous: previous, Revision: n, Agent: "bot", ContentKey: fmt.Sprint("key", n)}
	if n == 1 {
		head.Type = state.Opened
	}
	return s.append(&state.Record{Head: head, Body: &state.Body{Card: apptest.Card(id), Snapshot: &card.Snapshot{}}})
}

func (s *store) sync() {
	for s.index.Sync(s.b.Context()) != nil {
		s.b.Log("waiting for the index")
	}
}

// liveHeap includes the embedded server's.
func liveHeap() float64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

func BenchmarkErasure(b *testing.B) {
	for _, revisions := range []int{200, 2000, 20_000} {
		b.Run(fmt.Sprint(revisions), func(b *testing.B) {
			s := openStore(b, b.TempDir())
			for i := range b.N {
				b.StopTimer()
				id, last := fmt.Sprint("card", i), uint64(0)
				for n := range revisions {
					last = s.appendRevision(id, n+1, last)
				}
				s.sync()
				b.StartTimer()
				if got := succeed(s.service.Erase(b.Context(), access.Principal{Role: access.Admin}, id, "a benchmark")); got.Records != revisions {
					b.Fatalf("got %+v", got)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*revisions), "µs/revision")
		})
	}
}

// BenchmarkRetention runs once, with -benchtime 1x. It leaves out the pauses between batches.
func BenchmarkRetention(b *testing.B) {
	s, cards := openStore(b, b.TempDir()), *retainedCards
	for n := range cards {
		id := fmt.Sprint("card", n)
		opened := s.appendRevision(id, 1, 0)
		s.append(&state.Record{Head: state.Head{Type: state.Resolved, Subject: id, Previous: opened, Revision: 1, Agent: "bot", Decision: card.DecisionDone}})
		if n%500 == 0 {
			s.sync()
		}
	}
	s.sync()
	heaps, began := map[string]float64{"MiB-at-0%": liveHeap()}, time.Now()
	for done, quarter := 0, 1; done < cards; {
		erased := succeed(s.service.ApplyRetention(b.Context(), access.System, time.Nanosecond, time.Now().Add(time.Second)))
		if erased == 0 {
			b.Fatalf("retention stopped after %d cards", done)
		}
		if done += erased; done*4 >= quarter*cards {
			heaps[fmt.Sprintf("MiB-at-%d%%", quarter*25)] = liveHeap()
			quarter++
		}
	}
	b.ReportMetric(float64(cards)/time.Since(began).Seconds(), "cards/s")
	for unit, heap := range heaps {
		b.ReportMetric(heap, unit)
	}
}
