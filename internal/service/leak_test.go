package service_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/inbox"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

// planted is the word that only the payments team may see, and half of it is what others search for.
const planted, query = "zanzibarquux", "zanzibar"

// plantings put the word somewhere on a card that shares its cause and its object with everyone's.
var plantings = []func(*card.Card){
	func(c *card.Card) { c.Goal += " " + planted },
	func(c *card.Card) { c.Reason.Code = planted },
	func(c *card.Card) { c.Reason.Evidence += " " + planted },
	func(c *card.Card) { c.Objects[0].Version = planted },
	func(c *card.Card) { c.Labels = map[string]string{"env": planted} },
	func(c *card.Card) { c.Ask = &card.Ask{Title: planted, Group: "turn"} },
	func(c *card.Card) { c.Goal, c.CurrentState = "", planted }, // It is refused.
}

func TestAWordOfOneTeamReachesNoOther(t *testing.T) {
	w := startWorkplace(t)
	random, ids := rand.New(rand.NewPCG(14, 0)), []string{w.card, w.storm}
	send := func(agent string, c *card.Card) string {
		var id string
		if _, reply := w.Call(agent+"-token", http.MethodPost, "/v1/handoffs", apptest.JSON(t, c)); len(reply) > 21 {
			id = string(reply[len(`{"id":"`):][:14])
		}
		ids = append(ids, id)
		return "/v1/handoffs/" + id
	}
	shared := func(mark string) *card.Card {
		c := apptest.Card(mark)
		c.Objects = []card.Object{{Ref: "order/1", Version: "1"}}
		return c
	}
	for i := range 3 * len(plantings) {
		send("ops", shared(fmt.Sprint("ops", i)))
		secret := shared(fmt.Sprint(i))
		plantings[i%len(plantings)](secret)
		path := send("billing", secret)
		if random.IntN(2) == 0 {
			w.post("alice", path+"/resolve", `{"decision":"continue","revision":1,"note":"`+planted+`"}`)
			w.post("billing", path+"/report", `{"revision":1,"result":"failed","summary":"`+planted+`"}`)
		}
		if random.IntN(2) == 0 { // The agent revises it into a card that is everyone's.
			public := shared(fmt.Sprint(i))
			public.Labels, public.Ask = map[string]string{"team": "none"}, &card.Ask{Title: "Public", Group: "turn"}
			send("billing", public)
		}
	}
	send("ops", &card.Card{Goal: "The last", Ask: &card.Ask{Title: "The last"}})
	apptest.Until(t, "all has been posted", func() bool { return len(w.slack.Showing("The last")) > 0 })
	for _, id := range ids[2:] {
		if _, reply := w.Call("root-token", http.MethodGet, "/v1/handoffs/"+id, nil); strings.Contains(string(reply), `"storms":["`) {
			_, rest, _ := strings.Cut(string(reply), `"storms":["`)
			ids = append(ids, rest[:14])
		}
	}

	patterns := inbox.Routes()
	for _, route := range w.Routes() {
		patterns = append(patterns, route.Pattern)
	}
	found := map[string][]string{}
	for _, pattern := range patterns {
		path, isGet := strings.CutPrefix(strings.ReplaceAll(pattern, "{$}", ""), "GET ")
		var paths []string
		switch {
		case !isGet:
		case strings.Contains(path, "{id}"):
			for _, id := range ids {
				paths = append(paths, strings.Replace(path, "{id}", id, 1))
			}
			paths = append(paths, paths[3]+"?revision=1", strings.Replace(path, "{id}", ids[3][:5], 1))
		default:
			for _, q := range []string{"", "q=" + query, "agent=billing", "team=payments", "state=refused", "state=undelivered", "storm=" + w.storm, "tab=all", "tab=storms", "tab=refused", "tab=closed"} {
				paths = append(paths, path+"?"+q)
			}
		}
		for _, path := range paths {
			for _, who := range []string{"bob", "ops", "alice"} {
				var text string
				if who == "alice" && len(found[who]) > 0 || who == "ops" && !strings.HasPrefix(path, "/v1/") {
					continue
				} else if strings.HasPrefix(path, "/v1/") {
					_, reply := w.Call(who+"-token", http.MethodGet, path, nil)
					text = string(reply)
				} else {
					_, text = w.browse(who, http.MethodGet, path, nil)
				}
				if strings.Contains(text, planted) {
					found[who] = append(found[who], path)
				}
			}
		}
	}
	for _, m := range append(w.slack.Posts(), w.slack.Updates()...) {
		if m.Channel == "C0ALL" && strings.Contains(m.Text+string(m.Blocks), planted) {
			found["the other channel"] = append(found["the other channel"], m.Text)
		}
	}
	if len(found) != 1 || len(found["alice"]) == 0 {
		t.Errorf("the word must be found by the team alone: %v", found)
	}
}
