package faulttest

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the kills and of Slack's failures")
	cards  = flag.Int("cards", 300, "cards to send in TestCrashes")
	kills  = flag.Int("kills", 6, "kills in TestCrashes and in the test of mail")
	budget = flag.Duration("budget", 24*time.Hour, "time after which TestCrashes stops killing, and reconciles what it has sent")
	rounds = flag.Int("rounds", 1, "how often TestCluster goes through its faults")
	binary = flag.String("handoff", "", "the binary to test; by default it is built")
)

// waitTimeout is generous, as a long run may share its machine at a low priority.
const waitTimeout = 8 * time.Minute

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	const pause = 20 * time.Millisecond
	// Only its own pauses count, so that a long run can be suspended.
	for waited := time.Duration(0); !holds(); waited += pause {
		if waited > waitTimeout {
			t.Fatalf("gave up waiting until %s", what)
		}
		<-time.After(pause)
	}
}

// long skips a test that kills the service many times, unless it is asked for.
func long(t *testing.T) {
	if os.Getenv("HANDOFF_FAULT_TESTS") == "" {
		t.Skip("set HANDOFF_FAULT_TESTS=1 to run the long fault tests")
	}
}

func TestMain(m *testing.M) {
	if config := os.Getenv(nodeVariable); config != "" {
		fmt.Fprintln(os.Stderr, runNode(config))
		os.Exit(1)
	}
	flag.Parse()
	if err := build(m.Run); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// build provides the binary for as long as the tests run.
func build(run func() int) error {
	if *binary == "" {
		dir, err := os.MkdirTemp("", "faulttest")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		*binary = filepath.Join(dir, "handoff.exe") // Windows needs the suffix, and no other system minds it.
		if out, err := exec.Command("go", "build", "-o", *binary, "../../../cmd/handoff").CombinedOutput(); err != nil {
			return fmt.Errorf("build handoff: %w\n%s", err, out)
		}
	}
	run()
	return nil
}

// addresses are those in the line by which a process says that it is ready.
type addresses struct {
	Message string `json:"message"`
	HTTP    string `json:"http"`
	NATS    string `json:"nats"`
	Route   string `json:"route"`
}

// process is a program that can be killed and started again. It picks new ports
// each time, so that no other program can take them in between.
type process struct {
	t       *testing.T
	command func() *exec.Cmd
	output  apptest.Buffer

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
	ready  addresses
}

func newProcess(t *testing.T, name string, command func() *exec.Cmd) *process {
	p := &process{t: t, command: command}
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("the output of %s, without repeats, ends:\n%s", name, condense(p.output.String()))
		}
	})
	return p
}

// condense returns the last lines of an output, less those that differ from a recent
// one only in their numbers.
func condense(output string) string {
	var lines, shapes []string
	for line := range strings.Lines(output) {
		shape := strings.Join(strings.FieldsFunc(line, unicode.IsDigit), "")
		if !slices.Contains(shapes[max(0, len(shapes)-10):], shape) {
			lines, shapes = append(lines, line), append(shapes, shape)
		}
	}
	return strings.Join(lines[max(0, len(lines)-25):], "")
}

// serve returns a process of the service, with a data folder of its own.
func serve(t *testing.T, name, config string, env ...string) *process {
	dir := t.TempDir()
	path := filepath.Join(dir, "handoff.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return newProcess(t, name, func() *exec.Cmd {
		cmd := exec.Command(*binary, "serve", "--config", path, "--data", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0")
		cmd.Env = append(os.Environ(), env...)
		return cmd
	})
}

// start returns without waiting for the process to be ready.
func (p *process) start() {
	p.t.Helper()
	cmd, exited := p.command(), make(chan struct{})
	_, err := cmd.StdinPipe() // It closes when the test ends, however that comes about.
	var stderr io.Reader
	if err == nil {
		stderr, err = cmd.StderrPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd, p.exited = cmd, exited
	go func() {
		defer close(exited)
		for lines := bufio.NewScanner(io.TeeReader(stderr, &p.output)); lines.Scan(); {
			var line addresses
			if json.Unmarshal(lines.Bytes(), &line) == nil && line.Message == "ready" {
				p.setAddresses(line)
			}
		}
		_ = cmd.Wait() // Being killed is its usual end.
		p.setAddresses(addresses{})
	}()
}

func (p *process) setAddresses(a addresses) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready = a
}

// addresses are empty unless the process is up.
func (p *process) addresses() addresses {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ready
}

func (p *process) running() (*exec.Cmd, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cmd, p.exited
}

func (p *process) awaitReady() {
	p.t.Helper()
	_, exited := p.running()
	until(p.t, "a process is ready", func() bool {
		select {
		case <-exited:
			p.t.Fatal("a process ended by itself")
		default:
		}
		return p.addresses().Message != ""
	})
}

// kill is SIGKILL, and returns once the process is gone.
func (p *process) kill() {
	if cmd, exited := p.running(); cmd != nil {
		_ = cmd.Process.Kill() // It may be dead already.
		<-exited
	}
}

// checkOutput fails the test if the process has ever crashed by itself, or found damage.
func (p *process) checkOutput() {
	p.t.Helper()
	for _, sign := range []string{"panic: ", "has lost record", "is damaged", "fatal error: ", "DATA RACE"} {
		if _, rest, found := strings.Cut(p.output.String(), sign); found {
			p.t.Errorf("a process says %s%s", sign, rest[:min(len(rest), 3000)])
		}
	}
}
