//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// process is a program under test.
type process struct {
	cmd     *exec.Cmd
	output  bytes.Buffer
	url     string
	publish func(n int) error
	conn    *nats.Conn // nil for Alertmanager
}

// usage is what a process took in all its life.
type usage struct {
	cpu time.Duration
	mib float64 // its peak resident memory
}

func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "127.0.0.1:0" // The process then fails to come up, which is reported.
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// start runs a program and returns once ready stops failing.
func start(ctx context.Context, ready func(*process) error, name string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, name, args...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * stallTime); ; time.Sleep(20 * time.Millisecond) {
		err := ready(p)
		if err == nil {
			return p, nil
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			_, _ = p.stop(syscall.SIGKILL)
			return nil, fmt.Errorf("%s did not come up: %w: %s", name, err, &p.output)
		}
	}
}

func (p *process) stop(signal syscall.Signal) (usage, error) {
	if p.conn != nil {
		p.conn.Close()
	}
	// The peak in the wait status would count this process's memory at the fork.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	peak, _, _ = strings.Cut(peak, "kB")
	kib, unreadable := strconv.ParseFloat(strings.TrimSpace(peak), 64)
	err = errors.Join(err, unreadable, p.cmd.Process.Signal(signal))
	_ = p.cmd.Wait() // A signal is how it is meant to end.
	return usage{p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), kib / 1024}, err
}

// client keeps a session's cookie, and follows no redirect, which would hide a lost session.
var client = &http.Client{
	Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 5 * time.Minute, Jar: cookies,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var cookies, _ = cookiejar.New(nil) // It never fails.

// call makes a request that has to succeed. With no body it is a GET.
func call(url string, body []byte) ([]byte, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(reply.Body)
	if err = errors.Join(err, reply.Body.Close()); err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %.200s", url, reply.Status, text)
	}
	return text, err
}

// connect makes the process take its cards from JetStream.
func (p *process) connect(address string, options ...nats.Option) (err error) {
	if p.conn, err = nats.Connect(address, options...); err != nil {
		return err
	}
	js, err := jetstream.New(p.conn, jetstream.WithDefaultTimeout(stallTime))
	p.publish = func(n int) error {
		_, err := js.Publish(context.Background(), "handoff.events.export", eventJSON(n))
		return err
	}
	return err
}

// alertmanager takes each card as one alert, and posts its text with no grouping.
func (b *bench) alertmanager(ctx context.Context, folder string) (*process, error) {
	config := fmt.Sprintf(`
route: {receiver: slack, group_by: ["..."], group_wait: 0s, group_interval: 5m, repeat_interval: 4h}
receivers:
  - name: slack
    slack_configs:
      - {api_url: "%s/api/chat.postMessage", channel: C0BENCH, title: A card, text: "{{ .CommonAnnotations.card }}"}`, b.slack.URL)
	path, listen := filepath.Join(folder, "alertmanager.yaml"), freeAddress()
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	return start(ctx, func(p *process) error {
		p.publish = func(n int) error {
			_, err := call("http://"+listen+"/api/v2/alerts", fmt.Appendf(nil, `[{"labels":{"alertname":"handoff","id":"%d"},"annotations":{"card":%q}}]`, n, cardJSON(n)))
			return err
		}
		_, err := call("http://"+listen+"/-/ready", nil)
		return err
	}, b.peer, "--config.file", path, "--storage.path", folder, "--web.listen-address", listen, "--cluster.listen-address=", "--log.level", "error")
}

func (b *bench) floor(ctx context.Context, folder string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listen := freeAddress()
	return start(ctx, func(p *process) error {
		if _, err := os.Stat(filepath.Join(folder, relayReady)); err != nil {
			return err
		}
		return p.connect(listen)
	}, self, "relay", folder, listen, b.slack.URL)
}
