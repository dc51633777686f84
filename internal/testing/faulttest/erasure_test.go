package faulttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// erasureRig is a service on a store that is not encrypted, so that its files can be searched.
type erasureRig struct {
	*process
	random *rand.Rand
}

func startErasureRig(t *testing.T, config string) erasureRig {
	r := erasureRig{serve(t, "the service", "storage: {encrypt: false, sync: 1m}\n"+config), rand.New(rand.NewPCG(*seed, 0))}
	r.start()
	r.awaitReady()
	return r
}

func (r erasureRig) url() string { return r.addresses().HTTP }

func (r erasureRig) flag(name string) string {
	args := r.command().Args
	return args[slices.Index(args, name)+1]
}

func (r erasureRig) post(path string, body []byte) (v card.Verdict) {
	r.t.Helper()
	status, reply := call(r.t.Context(), http.MethodPost, r.url()+path, body)
	if status/100 != 2 || json.Unmarshal(reply, &v) != nil {
		r.t.Fatalf("%s: %d %s", path, status, reply)
	}
	return v
}

func (r erasureRig) restart() {
	r.kill()
	r.start()
	r.awaitReady()
}

// inLog returns how often a word is in the log, or -1 if that cannot be read.
func (r erasureRig) inLog(word string) int {
	status, log := call(r.t.Context(), http.MethodGet, r.url()+"/v1/log", nil)
	if status != http.StatusOK {
		return -1
	}
	return bytes.Count(log, []byte(word))
}

// killWhileErasing kills the service each time that the log's mentions of a word have fallen
// to a seeded number, and then checks that the service removes the rest by itself.
func (r erasureRig) killWhileErasing(word string, mentions int) {
	var points []int
	for range max(*kills/2, 1) {
		points = append(points, r.random.IntN(mentions))
	}
	slices.Sort(points)
	for _, point := range slices.Backward(points) {
		left := 0
		until(r.t, "the erasure goes on", func() bool { left = r.inLog(word); return 0 <= left && left <= point })
		r.restart()
		r.t.Logf("killed with at most %d of %d mentions left", left, mentions)
	}
	until(r.t, "the text is gone from the log", func() bool { return r.inLog(word) == 0 })
	until(r.t, "the text is gone from every file", func() bool { return !r.inFiles(word) })
	if out, err := exec.Command(*binary, "audit", "export", "--out", filepath.Join(r.t.TempDir(), "bundle"), "--server", r.url()).CombinedOutput(); err != nil {
		r.t.Errorf("the log does not verify: %v: %s", err, out)
	}
	if r.inLog("bystander") <= 0 {
		r.t.Error("another card has lost its text")
	}
	r.checkOutput()
}

func (r erasureRig) inFiles(word string) (found bool) {
	_ = filepath.WalkDir(r.flag("--data"), func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // A folder, or a file that has just gone, holds nothing.
		found = found || bytes.Contains(content, []byte(word))
		return nil
	})
	return found
}

func planted(t *testing.T, name string, n int) []byte {
	c := apptest.Card(name)
	c.CurrentState = fmt.Sprint("planted ", n)
	return apptest.JSON(t, c)
}

func TestAnErasureSurvivesKills(t *testing.T) {
	long(t)
	t.Parallel()
	r := startErasureRig(t, "")
	r.post("/v1/handoffs", apptest.JSON(t, apptest.Card("bystander")))
	var id string
	for n := range *cards {
		id = r.post("/v1/handoffs", planted(t, "Loop", n)).ID
	}
	go call(t.Context(), http.MethodPost, r.url()+"/v1/handoffs/"+id+"/erase", []byte(`{"reason": "asked for"}`))
	// The first kill comes as soon as the intent is recorded.
	until(t, "the erasure begins", func() bool {
		_, reply := call(t.Context(), http.MethodGet, r.url()+"/v1/handoffs/"+id, nil)
		return bytes.Contains(reply, []byte(`"erased":true`))
	})
	r.restart()
	r.killWhileErasing("planted", *cards)
}

func TestRetentionSurvivesKills(t *testing.T) {
	long(t)
	t.Parallel()
	r := startErasureRig(t, "")
	r.post("/v1/handoffs", apptest.JSON(t, apptest.Card("bystander")))
	for n := range *cards {
		r.post("/v1/handoffs/"+r.post("/v1/handoffs", planted(t, mark(n), n)).ID+"/withdraw", []byte(`{}`))
	}
	if err := os.WriteFile(r.flag("--config"), []byte("storage: {encrypt: false, sync: 1m}\nretention: 1ms"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.restart()
	r.killWhileErasing("planted", *cards)
}
