// These tests run the files in this folder as plain processes: the real binary,
// and NATS from its library. Only addresses and paths are replaced.
package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// binaryVariable names the binary that TestMain has built.
const binaryVariable = "HANDOFF_TEST_BINARY"

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "handoff-deploy"))
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "handoff")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "../cmd/handoff").CombinedOutput()
	if err = errors.Join(err, os.Setenv(binaryVariable, binary)); err != nil {
		panic(fmt.Sprintf("build handoff: %v\n%s", err, output))
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// environment is all that a process is given. It serves to run commands.
type environment map[string]string

func (e environment) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv(binaryVariable), args...)
	cmd.Env = []string{}
	for name, value := range e {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// run returns the output of a command that has to succeed.
func (e environment) run(t *testing.T, args ...string) string {
	t.Helper()
	var diagnostics bytes.Buffer
	cmd := e.command(args...)
	cmd.Stderr = &diagnostics
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("handoff %s: %v\n%s%s", strings.Join(args, " "), err, output, &diagnostics)
	}
	return string(output)
}

// fails runs a command that has to exit with a status, and say why.
func (e environment) fails(t *testing.T, status int, why string, args ...string) {
	t.Helper()
	cmd := e.command(args...)
	output, _ := cmd.CombinedOutput() // The status tells.
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(output), why) {
		t.Errorf("handoff %s: %v, want status %d and %q\n%s", strings.Join(args, " "), cmd.ProcessState, status, why, output)
	}
}

// process is a running `handoff serve`.
type process struct {
	*exec.Cmd
	log, console apptest.Buffer
	HTTP, NATS   string
}

// serve starts the service on ports of its own choosing, and does not wait for it.
func (e environment) serve(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: e.command(append(args, "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0")...)}
	p.Stdout, p.Stderr = &p.console, &p.log
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = p.Process.Kill(), p.Wait() // It may have been stopped already.
		if t.Failed() {
			t.Log(p.log.String())
		}
	})
	return p
}

// ready waits until the process has said where it listens, and answers there.
func (p *process) ready(t *testing.T) *process {
	t.Helper()
	line := p.says(t, `"message":"ready"`)
	var addresses struct{ HTTP, NATS string }
	if err := json.Unmarshal([]byte(line), &addresses); err != nil {
		t.Fatal(err)
	}
	p.HTTP, p.NATS = addresses.HTTP, addresses.NATS
	apptest.Until(t, "the service is ready", func() bool { return p.get("/readyz") == "ok\n" })
	return p
}

// says waits for a line of the process log.
func (p *process) says(t *testing.T, text string) (line string) {
	t.Helper()
	apptest.Until(t, "the service says "+text, func() bool {
		for line = range strings.Lines(p.log.String()) {
			if strings.HasPrefix(line, "handoff: ") {
				t.Fatal("the service has failed")
			} else if strings.Contains(line, text) {
				return true
			}
		}
		return false
	})
	return line
}

func (p *process) get(path string) string {
	reply := must(http.Get(p.HTTP + path))
	defer reply.Body.Close()
	return string(must(io.ReadAll(reply.Body)))
}

func (p *process) signal(t *testing.T, signal os.Signal) {
	t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// as returns the environment of someone who talks to the process with a token.
func (p *process) as(token string) environment {
	return environment{"HANDOFF_SERVER": p.HTTP, "HANDOFF_TOKEN": token}
}

func cardFile(t *testing.T, mark string) string {
	return write(t, filepath.Join(t.TempDir(), "card.json"), apptest.JSON(t, apptest.Card(mark)))
}
