package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

// probed is a service on an existing NATS, whose streams the test can break.
type probed struct {
	*apptest.Service
	t  *testing.T
	js jetstream.JetStream
}

func startProbed(t *testing.T, url string) probed {
	return probed{apptest.Start(t, fmt.Sprintf("{nats: {url: %q}, storms: {enabled: false}}", url)), t, brokertest.Connect(t, url)}
}

func (p probed) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// says waits until a probe's reply holds a text.
func (p probed) says(path, text string) {
	p.t.Helper()
	apptest.Until(p.t, path+" says "+text, func() bool {
		status, body := p.Call("", http.MethodGet, path, nil)
		return strings.Contains(string(body), text) && (status == http.StatusOK) == (text == "ok")
	})
}

func (p probed) shows(mark string) {
	p.t.Helper()
	apptest.Until(p.t, mark+" is shown", func() bool { return strings.Contains(p.Output.String(), mark+" Renew") })
}

func (p probed) carriesOverNATS(mark string) {
	p.t.Helper()
	p.says("/readyz", "ok")
	_, err := p.js.Publish(p.t.Context(), "handoff.events.bot", apptest.JSON(p.t, apptest.Card(mark)))
	p.check(err)
	p.shows(mark)
}

func TestWhatIsDeletedIsMadeAgain(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(p probed) error{
		"consumer": func(p probed) error { return p.js.DeleteConsumer(p.t.Context(), "HANDOFF_INTAKE", "pipeline") },
		"intake":   func(p probed) error { return p.js.DeleteStream(p.t.Context(), "HANDOFF_INTAKE") },
		"state":    func(p probed) error { return p.js.DeleteKeyValue(p.t.Context(), "HANDOFF_STATE") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProbed(t, brokertest.Start(t, "").ClientURL())
			p.carriesOverNATS("before")
			p.check(remove(p))
			apptest.Until(t, "the state is there", func() bool {
				_, err := p.js.KeyValue(t.Context(), "HANDOFF_STATE")
				return err == nil
			})
			p.carriesOverNATS("after")
		})
	}
}

func TestAPausedConsumerIsNoticed(t *testing.T) {
	t.Parallel()
	p := startProbed(t, brokertest.Start(t, "").ClientURL())
	_, err := p.js.PauseConsumer(t.Context(), "HANDOFF_INTAKE", "pipeline", time.Now().Add(time.Hour))
	p.check(err)
	p.says("/readyz", "is paused")
	p.says("/readyz?for=http", "ok")

	_, err = p.js.Publish(t.Context(), "handoff.events.bot", apptest.JSON(t, apptest.Card("held")))
	p.check(err)
	awaitMetrics(t, p.Service, func(m scrape) bool {
		return m.is("handoff_ready", 0) && m.is("handoff_intake_events", 1) && m["handoff_intake_lag_seconds"] > 0
	})
	_, err = p.js.ResumeConsumer(t.Context(), "HANDOFF_INTAKE", "pipeline")
	p.check(err)
	p.shows("held")
	p.says("/readyz", "ok")
}

func TestTheServiceStartsAndTakesHTTPWithoutAnIntake(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t, "").ClientURL()
	_, err := brokertest.Connect(t, url).CreateStream(t.Context(), jetstream.StreamConfig{Name: "IN_THE_WAY", Subjects: []string{"handoff.events.>"}})
	if err != nil {
		t.Fatal(err)
	}
	p := startProbed(t, url)
	p.says("/readyz", "HANDOFF_INTAKE")
	p.says("/readyz?for=http", "ok")
	p.Submit(apptest.Card("http"))
	p.shows("http")

	p.check(p.js.DeleteStream(t.Context(), "IN_THE_WAY"))
	p.carriesOverNATS("nats")
}

func TestTheServiceFitsAnOperatorsLimits(t *testing.T) {
	t.Parallel()
	account := func(limits string) string {
		return "accounts {A {jetstream {" + limits + "}, users: [{user: a}]}}\nno_auth_user: a"
	}
	for name, c := range map[string]struct{ jetstream, conf, keys string }{
		"small pulls":              {jetstream: "limits {max_request_batch: 3}"},
		"few pending":              {jetstream: "limits {max_ack_pending: 50}"},
		"few pending in account":   {conf: account("max_ack_pending: 50")},
		"a small server":           {jetstream: "max_file_store: 20MB"},
		"a small account":          {conf: account("max_file: 20MB, max_mem: 0")},
		"size limits are required": {conf: account("max_file: 20MB, max_bytes_required: true, disk_max_stream_bytes: 10MB"), keys: "max_bytes: 20000000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := brokertest.StartWith(t, c.jetstream, c.conf).ClientURL()
			p := probed{apptest.Start(t, fmt.Sprintf("{storms: {enabled: false}, nats: {url: %q, %s}}", url, c.keys)), t, brokertest.Connect(t, url)}
			for n := range 5 {
				p.carriesOverNATS(fmt.Sprint("card", n))
			}
		})
	}
}

func TestAFullLogIsNoticed(t *testing.T) {
	t.Parallel()
	p := startProbed(t, brokertest.Start(t, "").ClientURL())
	log, err := p.js.Stream(t.Context(), "HANDOFF_LOG")
	p.check(err)
	edited := log.CachedInfo().Config
	for _, c := range []struct {
		maxBytes int64
		want     string
	}{{10_000, "is full; raise its max_bytes"}, {-1, "ok"}} {
		edited.MaxBytes = c.maxBytes
		_, err = p.js.UpdateStream(t.Context(), edited)
		p.check(err)
		p.says("/readyz?for=http", c.want)
	}
}

// The agent sends for as long as the intake takes anything.
func TestABurstLeavesRoomForTheLog(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "{storage: {max_mib: 4, sync: 2m}, storms: {enabled: false}}")
	js, accepted := brokertest.Connect(t, s.NATSURL), 0
	drained := func() { awaitMetrics(t, s, func(m scrape) bool { return m.is("handoff_intake_events", 0) }) }
	for before := -1; accepted > before; drained() {
		for before = accepted; ; accepted++ {
			c := apptest.Card(fmt.Sprint("burst", accepted))
			c.CurrentState = strings.Repeat("a line of a log\n", 10_000)
			if _, err := js.Publish(t.Context(), "handoff.events.bot", apptest.JSON(t, c)); err != nil {
				break
			}
		}
	}
	if n := len(s.Records(state.Opened)); n != accepted || n == 0 {
		t.Errorf("%d events were accepted, and %d logged", accepted, n)
	}
	s.Submit(apptest.Card("quiet"))
}

func TestALostLogOrServerIsNoticed(t *testing.T) {
	t.Parallel()
	server := brokertest.Start(t, "")
	p := startProbed(t, server.ClientURL())
	log, err := p.js.Stream(t.Context(), "HANDOFF_LOG")
	p.check(err)
	edited := log.CachedInfo().Config
	edited.MaxAge = time.Hour
	_, err = p.js.UpdateStream(t.Context(), edited)
	p.check(err)
	p.says("/readyz?for=http", "set max_age to 0")

	p.check(p.js.DeleteStream(t.Context(), "HANDOFF_LOG"))
	p.says("/readyz?for=http", "stream not found")
	server.Shutdown()
	p.says("/readyz", "out of reach")
	p.says("/healthz", "ok")
	awaitMetrics(t, p.Service, func(m scrape) bool {
		_, known := m["handoff_intake_events"]
		return m.is("handoff_ready", 0) && !known
	})
}
