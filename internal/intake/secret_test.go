package intake_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// core is in every planted secret, and in nothing else.
const core = "Vq7Zk2Xw"

func secretText(random *rand.Rand) string {
	value := core + fmt.Sprintf("%028x", random.Uint64())
	forms := []string{"Authorization: Bearer %s", "password=%s", "gh" + "p_%s", "postgres://app:%s@db.example.com/x", `{"api_key": "%s"}`, "пароль: %s", "%s@example.com"}
	return fmt.Sprintf(forms[random.IntN(len(forms))], value)
}

// plant puts text in one place of a JSON value, chosen at random: in or in place
// of a string, in place of anything else, as a new key, or under one.
func plant(random *rand.Rand, value any, text string) any {
	switch v := value.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(v))
		switch n := random.IntN(len(keys) + 2); {
		case n == len(keys):
			v[text] = "a value"
		case n > len(keys):
			v["unheard"] = map[string]any{"of": []any{text}}
		default:
			v[keys[n]] = plant(random, v[keys[n]], text)
		}
		return v
	case []any:
		n := random.IntN(len(v))
		v[n] = plant(random, v[n], text)
		return v
	case string:
		if random.IntN(2) == 0 {
			return v + " " + text
		}
	}
	return text
}

func eventWithSecret(t *testing.T, random *rand.Rand, n int) []byte {
	c := apptest.Card(fmt.Sprint(n))
	c.CreatedAt, c.Labels, c.Constraints = time.Unix(1e9, 0), map[string]string{"team": "shop"}, []string{"Stay small"}
	c.Objects, c.Artifacts = []card.Object{{Ref: "cert/1", Version: "2"}}, []card.Artifact{{Type: "log", Location: "s3://logs/1"}}
	if n%3 == 0 {
		c.Reason.Code = card.CodeApprovalRequired
	}
	var event map[string]any
	if err := json.Unmarshal(apptest.Event(card.TypeRequested, fmt.Sprint("e", n), apptest.JSON(t, c)), &event); err != nil {
		t.Fatal(err)
	}
	event["subject"], event["tracestate"], event["time"] = "shop", "a=b", "2030-01-02T03:04:05Z"
	if random.IntN(4) == 0 {
		plant(random, event, secretText(random))
	} else {
		plant(random, event["data"], secretText(random))
	}
	body := apptest.JSON(t, event)
	if random.IntN(8) == 0 {
		return body[:len(body)-2] // Refused, with an excerpt.
	}
	return body
}

// Over HTTP the store may be plain. Through JetStream, the intake holds the event
// as it came, so that store is encrypted.
func TestAPlantedSecretIsFoundNowhere(t *testing.T) {
	for name, storage := range map[string]string{"http": "storage: {encrypt: false, sync: 1m}", "nats": "storage: {sync: 1m}"} {
		t.Run(name, func(t *testing.T) {
			const events = 250
			w, random, outputs := newWorld(t, storage), rand.New(rand.NewPCG(4, uint64(name[0]))), map[string]string{}
			for n, agent := 0, w.Agent("shop"); n < events; n++ {
				if body := eventWithSecret(t, random, n); name == "nats" {
					agent.Send(nil, body)
				} else {
					_, reply := w.Call("", http.MethodPost, "/v1/handoffs", body)
					outputs["replies"] += string(reply)
				}
			}
			apptest.Until(t, "every event is logged and told of", func() bool {
				logged, owed := 0, 0
				for _, r := range w.Records("") {
					if r.Outcome() != "" {
						logged++
					}
					if r.Body.Routing != nil {
						owed++
					} else if r.Type == state.Delivered {
						owed--
					}
				}
				return logged == events && owed == 0
			})
			id := w.Submit(apptest.Card("Noted")).ID
			apptest.Must[card.Handoff](w.Service, "", http.MethodPost, "/v1/handoffs/"+id+"/resolve",
				apptest.JSON(t, map[string]any{"decision": "done", "revision": 1, "note": secretText(random)}))

			for _, path := range []string{"/v1/log", "/v1/handoffs?limit=1000&state=open,resolved,refused", "/metrics", "/"} {
				_, reply := w.Call("", http.MethodGet, path, nil)
				outputs[path] = string(reply)
			}
			w.Stop()
			outputs["slack"], outputs["mail"], outputs["process log"] = fmt.Sprint(w.slack.Posts()), fmt.Sprint(w.mail.Mails()), w.Output.String()
			readable := 0
			err := filepath.WalkDir(w.Data, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := os.ReadFile(path)
				outputs[path], readable = string(data), readable+bytes.Count(data, []byte("[masked:"))
				return err
			})
			if err != nil || readable == 0 {
				t.Fatalf("the search of the files saw no card (error %v)", err)
			}
			for place, text := range outputs {
				// The reader changes the case of keys and codes, and splits them into words.
				text = strings.ToLower(strings.ReplaceAll(text, "_", ""))
				if i := strings.Index(text, strings.ToLower(core)); i >= 0 {
					t.Errorf("%s holds %q", place, text[max(0, i-120):min(len(text), i+60)])
				}
			}
		})
	}
}
