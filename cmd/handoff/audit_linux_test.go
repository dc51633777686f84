package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

var auditRecords = flag.Int("records", 20_000, "the length of BenchmarkAudit's log")

// BenchmarkAudit runs the real binary against a service with an encrypted store.
// CPU time is per record, and memory is the peak that is resident.
func BenchmarkAudit(b *testing.B) {
	const config = "storage: {sync: 1h}"
	dir := b.TempDir()
	binary, data, bundle := filepath.Join(dir, "handoff"), filepath.Join(dir, "data"), filepath.Join(dir, "bundle")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	if err := repeatLife(b, data, oneLife(b, config), *auditRecords); err != nil {
		b.Fatal(err)
	}
	s := apptest.StartIn(b, data, config)
	b.Setenv("HANDOFF_SERVER", s.URL)
	if output, err := exec.Command(binary, "audit", "export", "--out", bundle).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	for _, c := range []struct{ name, args string }{
		{"replay-json", "replay --json"},
		{"replay-timeline", "replay"},
		{"replay-csv", "replay --csv"},
		{"replay-bundle", "replay --json " + bundle},
		{"export", "audit export --out " + bundle + "2"},
		{"verify-live", "audit verify"},
		{"verify-bundle", "audit verify " + bundle},
	} {
		b.Run(c.name, func(b *testing.B) {
			var cpu time.Duration
			var peak, servicePeak float64
			serviceCPU := -ownCPU()
			for b.Loop() {
				cmd := exec.Command(binary, strings.Fields(c.args)...)
				cmd.Stderr = os.Stderr
				err := watch(cmd, func() {
					peak, servicePeak = max(peak, mebibytes(cmd.Process.Pid, "VmHWM")), max(servicePeak, mebibytes(os.Getpid(), "VmRSS"))
				})
				b.StopTimer()
				if err != nil || os.RemoveAll(bundle+"2") != nil {
					b.Fatal(err)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				b.StartTimer()
			}
			records := float64(b.N * *auditRecords)
			b.ReportMetric(records/b.Elapsed().Seconds(), "records/s")
			b.ReportMetric(float64(cpu.Microseconds())/records, "command-µs")
			b.ReportMetric(float64((serviceCPU+ownCPU()).Microseconds())/records, "service-µs")
			b.ReportMetric(peak, "command-MiB")
			b.ReportMetric(servicePeak, "service-MiB")
		})
	}
}

// oneLife returns the records of a card that is delivered, claimed and answered.
func oneLife(b *testing.B, config string) []*state.Record {
	s := apptest.Start(b, config)
	defer s.Stop()
	id := s.Submit(apptest.Card("Bench")).ID
	apptest.Until(b, "it is delivered", func() bool { return len(s.Records(state.Delivered)) == 1 })
	for i, verb := range []string{"claim", "resolve"} {
		apptest.Must[card.Handoff](s, "", "POST", cardPath(id)+"/"+verb, []byte(`{"by": "ann", "decision": "continue", "revision": 1, "note": "The role has the right now"}`))
		apptest.Until(b, "it is followed up", func() bool { return len(s.Records(state.Noted)) > i })
	}
	return s.Records("")[1:]
}

// repeatLife writes a data folder in which every card has had the same life.
func repeatLife(b *testing.B, data string, life []*state.Record, records int) error {
	dir, err := datadir.Open(data, datadir.Options{Encrypted: true})
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	server, err := broker.Start(broker.Embedded{Names: broker.Config{}.Names(), Store: dir.Store(), Listen: "127.0.0.1:0", Sync: time.Hour, Key: dir.Secret.Key(keys.Storage)})
	if err != nil {
		return err
	}
	defer server.Close()
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	nats, err := broker.Open(b.Context(), conn, broker.Config{}, dir.Secret.Fingerprint())
	if err != nil {
		return err
	}
	log, cards := journal.New(nats.JetStream, nats.LogStream, nats.Records("")), (records+len(life)-1)/len(life)
	var writers errgroup.Group
	writers.SetLimit(64)
	for n := range cards {
		writers.Go(func() error {
			seqs := map[uint64]uint64{} // from the model's sequences to this card's
			for _, model := range life {
				r := &state.Record{Head: model.Head, Body: new(*model.Body)}
				r.Subject, r.Previous = fmt.Sprintf("%014d", n), seqs[model.Previous]
				if d := model.Body.Delivery; d != nil {
					r.Body.Delivery = new(*d)
					r.Body.Delivery.Notification, r.Body.Delivery.Shown = seqs[d.Notification], seqs[d.Shown]
				}
				if err := log.Append(b.Context(), r); err != nil {
					return err
				}
				seqs[model.Seq] = r.Seq
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	info, err := nats.LogStream.Info(b.Context())
	if err == nil {
		fmt.Printf("%d cards of %d records each, %d bytes a card\n", cards, len(life), info.State.Bytes/uint64(cards))
	}
	return err
}

// watch runs a command, and calls sample until it ends.
func watch(cmd *exec.Cmd, sample func()) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(25 * time.Millisecond); ; {
		select {
		case err := <-ended:
			return err
		case <-tick:
			sample()
		}
	}
}

// mebibytes reads a figure of a process's memory. The peak that comes with its
// exit status would not do, as that begins at its parent's.
func mebibytes(pid int, field string) (size float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(rest, &size) // A process that has ended has none.
	return size / 1024
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
