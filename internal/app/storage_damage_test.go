package app_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/doctor"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

var (
	damageSeed  = flag.Uint64("seed", 1, "seed of the damage in TestEachFileDamagedInTurn")
	damageTries = flag.Int("damages", 1, "how often TestEachFileDamagedInTurn damages each file in each way")
)

const (
	quickStorage = "storms: {enabled: false}\nstorage: {sync: 2m}"
	plainStorage = "storms: {enabled: false}\nstorage: {sync: 2m, encrypt: false}"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseConfig(t *testing.T, yaml string) *config.Config {
	t.Helper()
	c, err := config.Parse("test.yaml", []byte(yaml), config.Options{})
	check(t, err)
	return c
}

func resolve(s *apptest.Service, id, decision, note string) (int, string) {
	status, reply := s.Call("", http.MethodPost, "/v1/handoffs/"+id+"/resolve", fmt.Appendf(nil, `{"by":"ann","decision":%q,"note":%q,"revision":1}`, decision, note))
	return status, string(reply)
}

func editFile(t *testing.T, path string, edit func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, edit(data), 0o600))
}

// answeredCards leaves a card that waits, one that is rejected, and a later one.
func answeredCards(t *testing.T, s *apptest.Service) (earlier, rejected, later string) {
	earlier, rejected = s.Submit(apptest.Card("earlier")).ID, s.Submit(apptest.Card("rejected")).ID
	apptest.Until(t, "both are delivered", func() bool { return len(s.Records(state.Delivered)) == 2 })
	if status, reply := resolve(s, rejected, "reject", "Never do this"); status != http.StatusOK {
		t.Fatal(reply)
	}
	later = s.Submit(apptest.Card("later")).ID
	apptest.Until(t, "the last is delivered", func() bool { return len(s.Records(state.Delivered)) == 3 })
	return earlier, rejected, later
}

// leaveEvent puts a card in the intake of a stopped service.
func leaveEvent(t *testing.T, data, mark string) {
	dir, err := datadir.Open(data, datadir.Options{Encrypted: true})
	check(t, err)
	defer dir.Close()
	server, err := broker.Start(broker.Embedded{Names: broker.Config{}.Names(), Store: dir.Store(), Key: dir.Secret.Key(keys.Storage)})
	check(t, err)
	defer server.Close()
	conn, err := server.Connect()
	check(t, err)
	defer conn.Close()
	b, err := broker.Open(t.Context(), conn, broker.Config{}, dir.Secret.Fingerprint())
	check(t, err)
	_, err = b.JetStream.Publish(t.Context(), b.Events("bot"), apptest.JSON(t, apptest.Card(mark)))
	check(t, err)
}

var namesARecord = regexp.MustCompile(`"level":"error".*"sequence":\d+`)

func TestEachFileDamagedInTurn(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, quickStorage)
	_, rejected, _ := answeredCards(t, s)
	_, log := s.Call("", http.MethodGet, "/v1/log", nil)
	s.Stop()
	leaveEvent(t, s.Data, "queued")

	random := rand.New(rand.NewPCG(*damageSeed, 0))
	check(t, fs.WalkDir(os.DirFS(s.Data), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		whole, err := os.ReadFile(filepath.Join(s.Data, name))
		for try := 0; try < *damageTries && len(whole) > 0; try++ {
			at, flipped := random.IntN(len(whole)), bytes.Clone(whole)
			flipped[at] ^= 1 << random.IntN(8)
			for how, damaged := range map[string][]byte{"emptied": nil, fmt.Sprint("cut at ", at): whole[:at], fmt.Sprint("flipped at ", at): flipped} {
				t.Run(filepath.Base(filepath.Dir(filepath.Dir(name)))+" "+filepath.Base(filepath.Dir(name))+" "+entry.Name()+" "+how, func(t *testing.T) {
					t.Parallel()
					data := t.TempDir()
					check(t, errors.Join(os.CopyFS(data, os.DirFS(s.Data)), os.WriteFile(filepath.Join(data, name), damaged, 0o600)))
					checkDamagedFolder(t, data, name, log, rejected)
				})
			}
		}
		return err
	}))
}

// checkDamagedFolder allows a loss only in the blocks of the log and the intake,
// and a refusal to start only over the secret and its fingerprint.
func checkDamagedFolder(t *testing.T, data, damaged string, log []byte, rejected string) {
	if damaged == "secret" || damaged == "handoff.json" {
		started, err := app.Start(t.Context(), app.Options{Config: parseConfig(t, quickStorage), Data: data, Listen: "127.0.0.1:0", Console: new(apptest.Buffer), Logger: zerolog.Nop()})
		if err != nil && strings.Contains(err.Error(), damaged) {
			return
		}
		check(t, err)
		check(t, started.Close())
	}
	s := apptest.StartIn(t, data, quickStorage)
	s.Agent("bot").Verdict(card.TypeRequested, "after", apptest.JSON(t, apptest.Card("after")))
	apptest.Until(t, "a new card is shown", func() bool { return strings.Contains(s.Output.String(), "after Renew") })
	if status, _ := resolve(s, rejected, "continue", ""); status == http.StatusOK {
		t.Error("a rejected card took a continue")
	}
	_, now := s.Call("", http.MethodGet, "/v1/log", nil)
	found := apptest.Must[struct{ Handoffs []struct{} }](s, "", http.MethodGet, "/v1/handoffs?q=renew", nil).Handoffs
	lost := !bytes.HasPrefix(now, bytes.TrimSpace(log)) || len(found) != 5
	isBlock := strings.Contains(damaged, "/msgs/") && !strings.Contains(damaged, "STATE") && !strings.HasSuffix(damaged, "index.db")
	if named := namesARecord.MatchString(s.Output.String()); lost && !named || named && !isBlock {
		t.Errorf("something is lost: %t; a damaged record is named: %t", lost, named)
	}
}

func TestACardWithAHoleTakesNoApproval(t *testing.T) {
	t.Parallel()
	answerAt := func(block []byte) int { return bytes.Index(block, []byte("Never do this")) }
	subjectAt := func(block []byte) int { return bytes.LastIndex(block[:answerAt(block)], []byte("handoff.log.")) }
	for name, c := range map[string]struct {
		damage func(block []byte) []byte
		// crashed takes away the server's note of its last sequence.
		crashed bool
		// approvable are the cards that must still take an approval.
		approvable []string
	}{
		"a bit of its text":             {func(b []byte) []byte { b[answerAt(b)] ^= 4; return b }, false, []string{"earlier", "later"}},
		"a bit of its text, in a crash": {func(b []byte) []byte { b[answerAt(b)] ^= 4; return b }, true, []string{"earlier", "later"}},
		"a bit of its subject":          {func(b []byte) []byte { b[subjectAt(b)] ^= 4; return b }, false, []string{"later"}},
		"a cut":                         {func(b []byte) []byte { return b[:answerAt(b)] }, false, nil},
		"a cut, in a crash":             {func(b []byte) []byte { return b[:answerAt(b)] }, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := apptest.Start(t, plainStorage)
			earlier, rejected, later := answeredCards(t, s)
			s.Stop()
			blocks := filepath.Join(datadir.Store(s.Data), "jetstream", "HANDOFF", "streams", "HANDOFF_LOG", "msgs")
			editFile(t, filepath.Join(blocks, "1.blk"), c.damage)
			examine := func() {
				if r := doctor.Examine(t.Context(), doctor.Installation{Config: parseConfig(t, plainStorage), Data: s.Data}); r.OK() {
					t.Errorf("doctor says %v", r)
				}
			}
			if examine(); c.crashed {
				check(t, os.Remove(filepath.Join(blocks, "index.db")))
			}

			for range 2 { // The second time, the index is built from nothing.
				s.Resume()
				awaitMetrics(t, s, func(m scrape) bool { return m["handoff_log_lost_records"] > 0 })
				s.Call("", http.MethodPost, "/v1/handoffs/"+rejected+"/claim", []byte(`{"by":"ann"}`))
				if status, reply := resolve(s, rejected, "continue", ""); status != http.StatusConflict || !strings.Contains(reply, `"damaged"`) {
					t.Errorf("a continue got %d %s", status, reply)
				}
				s.Stop()
				examine()
				check(t, os.Remove(datadir.Index(s.Data)))
			}
			s.Resume()
			for mark, id := range map[string]string{"earlier": earlier, "later": later, "new": s.Submit(apptest.Card("new")).ID} {
				if status, reply := resolve(s, id, "continue", ""); status != http.StatusOK && (mark == "new" || slices.Contains(c.approvable, mark)) {
					t.Errorf("the %s card got %d %s", mark, status, reply)
				}
			}
			if status, reply := resolve(s, rejected, "reject", ""); status != http.StatusOK {
				t.Errorf("a reject got %d %s", status, reply)
			}
		})
	}
}

// On an operator's server, an unreadable record looks like a deleted one.
func TestALostLastRecordPutsEveryEarlierCardInDoubt(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t, "").ClientURL()
	s := apptest.Start(t, fmt.Sprintf("{nats: {url: %q}, storms: {enabled: false}}", url))
	earlier, _, _ := answeredCards(t, s)
	s.Stop()
	log, err := brokertest.Connect(t, url).Stream(t.Context(), "HANDOFF_LOG")
	check(t, err)
	check(t, log.DeleteMsg(t.Context(), log.CachedInfo().State.LastSeq))

	s.Resume()
	if status, reply := resolve(s, earlier, "continue", ""); status != http.StatusConflict || !namesARecord.MatchString(s.Output.String()) {
		t.Errorf("a continue got %d %s", status, reply)
	}
}

func TestAnIndexThatIsDamagedWhileItIsOpenIsBuiltAgain(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"empty pages":     func(b []byte) []byte { clear(b[2*4096:]); return b },
		"a changed state": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(`"answer":`), []byte(`"answex":`)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := apptest.Start(t, quickStorage)
			_, rejected, _ := answeredCards(t, s)
			s.Restart() // The file then holds every page, and no search has cached one.
			file, err := os.OpenFile(datadir.Index(s.Data), os.O_RDWR, 0)
			check(t, err)
			t.Cleanup(func() { file.Close() }) // Closing it drops this process's locks on it.
			pages := make([]byte, 1<<20)
			n, _ := file.Read(pages)
			_, err = file.WriteAt(damage(pages[:n]), 0)
			check(t, err)

			apptest.Until(t, "the cards are found", func() bool {
				status, list := s.Call("", http.MethodGet, "/v1/handoffs?q=renew", nil)
				return status == http.StatusOK && bytes.Count(list, []byte(" Renew")) >= 3
			})
			if got := s.Show(rejected); got.Answer == nil || !strings.Contains(s.Output.String(), "the index is damaged") {
				t.Errorf("the rejected card is %+v", got)
			}
			s.Submit(apptest.Card("after"))
			apptest.Until(t, "a new card is delivered", func() bool { return len(s.Records(state.Delivered)) >= 4 })
			if n := len(s.Records(state.Delivered)); n != 4 {
				t.Errorf("there are %d receipts", n)
			}
		})
	}
}
