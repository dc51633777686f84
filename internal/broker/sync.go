package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const syncFix = "set `sync_interval: always` in its jetstream block"

// CheckSync warns of existing servers that acknowledge a write before it is on
// their disk, or of which that cannot be told.
func CheckSync(ctx context.Context, c Config) []Finding {
	if c.URL == "" {
		return nil
	}
	r := checklist{subject: "the NATS server"}
	r.warn(c.MonitorURL == "", "may not fsync each write, and then a power cut loses accepted events",
		syncFix+", and give its monitoring port as nats.monitor_url so that handoff can tell")
	for _, address := range list(c.MonitorURL) {
		u, err := url.Parse(address)
		if err != nil || u.Host == "" {
			r.warn(true, "cannot be asked whether it fsyncs", "give nats.monitor_url as in http://nats:8222")
			continue
		}
		r.subject = "the NATS server at " + u.Host
		if every, err := syncInterval(ctx, u); err != nil {
			r.warn(true, fmt.Sprintf("does not tell whether it fsyncs (%v)", err), "check nats.monitor_url")
		} else {
			r.warn(every > 0, fmt.Sprintf("fsyncs only every %v, so a power cut loses accepted events", every), syncFix)
		}
	}
	return r.findings
}

// syncInterval is zero for a server that fsyncs on every write.
func syncInterval(ctx context.Context, monitor *url.URL) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, monitor.JoinPath("jsz").String(), nil)
	if err != nil {
		return 0, err
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // Without the URL, which may hold a login.
	}
	defer reply.Body.Close()
	var status struct {
		Config struct {
			Always   bool          `json:"sync_always"`
			Interval time.Duration `json:"sync_interval"`
		} `json:"config"`
	}
	switch err := json.NewDecoder(reply.Body).Decode(&status); {
	case status.Config.Always:
		return 0, nil
	case err != nil || status.Config.Interval == 0:
		return 0, fmt.Errorf("it answers %s without JetStream's settings", reply.Status)
	}
	return status.Config.Interval, nil
}
