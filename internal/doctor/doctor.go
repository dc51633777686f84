// Package doctor checks what an installation depends on, and says how to fix
// each fault. It changes nothing, and sends nothing unless asked to.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/internal/index"
)

// Status is the result of a check.
type Status string

// The statuses. Only a fault keeps the service from doing its job.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Fault   Status = "fault"
)

// Check is one thing that was found. Unless it is OK, its message says what to do.
type Check struct {
	// Part is config, data, nats, slack, smtp or test.
	Part    string `json:"part"`
	Status  Status `json:"status"`
	Message string `json:"message"`
}

// Report is every check, in a fixed order.
type Report []Check

// OK reports whether there is no fault.
func (r Report) OK() bool {
	return !slices.ContainsFunc(r, func(c Check) bool { return c.Status == Fault })
}

// Faults makes a fault of each line of an error.
func Faults(part string, err error) Report {
	var r Report
	for line := range strings.SplitSeq(err.Error(), "\n") {
		r = append(r, Check{part, Fault, line})
	}
	return r
}

// Installation is what `serve` would be given.
type Installation struct {
	Config *config.Config
	Data   string
	// Secret is empty where the data folder's own is used.
	Secret []byte
}

// timeout bounds all the checks, which run in parallel.
const timeout = 45 * time.Second

// Examine checks the configuration, the data folder, NATS and the destinations' servers.
func Examine(ctx context.Context, in Installation) Report {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	parts := []func(context.Context) Report{in.configuration, in.storage}
	for _, kind := range destination.Kinds() {
		parts = append(parts, func(ctx context.Context) Report { return in.destinations(ctx, kind) })
	}
	reports := make([]Report, len(parts))
	var running sync.WaitGroup
	for i, part := range parts {
		running.Go(func() { reports[i] = part(ctx) })
	}
	running.Wait()
	return masked(in.Config, slices.Concat(reports...))
}

// masked hides the credentials that a server's reply may quote.
func masked(c *config.Config, r Report) Report {
	for i := range r {
		if r[i].Status != OK {
			r[i].Message, _ = c.Redactor.Text(r[i].Message)
		}
	}
	return r
}

// storage checks the folder, and NATS with the secret that the folder gives.
func (in Installation) storage(ctx context.Context) Report {
	c := in.Config
	fingerprint, err := datadir.Inspect(in.Data, in.dataOptions())
	r := Report{{"data", OK, fmt.Sprintf("%s can be used with this secret (fingerprint %s)", in.Data, fingerprint)}}
	if err != nil {
		r = Faults("data", err)
	} else if fingerprint == "" {
		r[0].Message = in.Data + " is new, and gets a secret at the first start"
	} else {
		r = append(r, in.damage(ctx)...)
	}
	if c.NATS.URL != "" {
		return append(r, existing(ctx, c.NATS, fingerprint)...)
	}
	r = append(r, Check{"nats", OK, "the service runs its own server"})
	r.warn(c.Storage.SyncEvery() > 0, "nats", "storage.sync is "+c.Storage.Sync+", so a power cut loses accepted events; set it to always")
	r.warn(!c.Storage.Encrypt, "nats", "storage.encrypt is off, so events lie unmasked on the disk until they are consumed; restore a backup into a folder that has it on")
	r.warn(c.Storage.Encrypt && len(in.Secret) == 0, "nats", "the secret lies beside the store that it encrypts; keep it elsewhere, and supply it in HANDOFF_SECRET or with --secret-file")
	return r
}

func (in Installation) dataOptions() datadir.Options {
	return datadir.Options{Secret: in.Secret, Encrypted: in.Config.Storage.Encrypt}
}

// damage reports the records that the service has found lost, and those that are
// damaged in an embedded server's files.
func (in Installation) damage(ctx context.Context) (r Report) {
	for _, loss := range index.StoredLosses(ctx, datadir.Index(in.Data)) {
		r = append(r, Check{"data", Fault, loss.String() + "; check the disk, and see `handoff audit verify`; only a backup has what is lost"})
	}
	if in.Config.NATS.URL != "" {
		return r
	}
	key, err := datadir.StorageKey(in.Data, in.dataOptions())
	if err != nil {
		return append(r, Faults("data", err)...)
	}
	losses, err := broker.Embedded{Names: in.Config.NATS.Names(), Store: datadir.Store(in.Data), Key: key}.CheckLog()
	if err != nil {
		return append(r, Faults("data", err)...)
	}
	for _, loss := range losses {
		r = append(r, Check{"data", Fault, loss.String() + "; check the disk, and copy the folder, as the next start drops what is damaged"})
	}
	return r
}

func (r *Report) warn(wrong bool, part, message string) {
	if wrong {
		*r = append(*r, Check{part, Warning, message})
	}
}

func existing(ctx context.Context, c broker.Config, fingerprint string) Report {
	// The default handler would print what the check reports.
	conn, err := broker.Connect(c, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return Faults("nats", err)
	}
	defer conn.Close()
	r := Report{{"nats", OK, "connected to NATS " + conn.ConnectedServerVersion()}}
	findings, err := broker.Check(ctx, conn, c, fingerprint)
	for _, f := range append(findings, broker.CheckSync(ctx, c)...) {
		status := Warning
		if f.Fatal {
			status = Fault
		}
		r = append(r, Check{"nats", status, f.String()})
	}
	if err != nil {
		r = append(r, Faults("nats", err)...)
	}
	return r
}

// destinations runs a kind's check on the destinations of that kind.
func (in Installation) destinations(ctx context.Context, kind destination.Kind) (r Report) {
	var ofKind []config.Destination
	for _, name := range in.Config.DestinationNames() {
		if d := in.Config.Destinations[name]; kind.Is(d) {
			ofKind = append(ofKind, d)
		}
	}
	result := kind.Check(ctx, destination.NewClients(in.Config.Servers, io.Discard), ofKind)
	if result.Err != nil {
		r = Faults(result.Part, result.Err)
	} else if result.OK != "" {
		r = Report{{result.Part, OK, result.OK}}
	}
	for _, warning := range result.Warnings {
		r.warn(true, result.Part, warning)
	}
	return r
}
