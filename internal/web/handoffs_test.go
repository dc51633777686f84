package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// act posts to a card, and returns the status with the rule broken or the new state.
func act(s *apptest.Service, id, verb, body string) string {
	status, text := s.Call("", http.MethodPost, "/v1/handoffs/"+id+"/"+verb, []byte(body))
	var reply struct {
		card.Handoff
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		return string(text)
	}
	if len(reply.Errors) > 0 {
		return fmt.Sprint(status, " ", reply.Errors[0].Rule)
	}
	return strings.TrimSpace(fmt.Sprint(status, " ", reply.State, " ", reply.Owner))
}

func TestTheLifeOfACard(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	c := apptest.Card("A")
	c.Reason.Code = card.CodeRequiredInputMissing
	id := s.Submit(c).ID
	password := "password=" + strings.Repeat("x9", 5)
	for _, step := range [][3]string{
		{"claim", `{"by":"anna"}`, "200 claimed anna"},
		{"claim", `{"by":"anna"}`, "200 claimed anna"},
		{"claim", `{"by":"boris"}`, "409 held"},
		{"release", `{"by":"boris"}`, "409 held"},
		{"resolve", `{"by":"boris","decision":"done","revision":1}`, "409 held"},
		{"claim", `{"by":"boris","takeover":true}`, "200 claimed boris"},
		{"release", `{"by":"boris"}`, "200 open"},
		{"resolve", `{"decision":"done"}`, "422 revision_required"},
		{"resolve", `{"decision":"done","revision":"one"}`, "400 bad_request"},
		{"resolve", `{"decision":"maybe","revision":1}`, "422 bad_decision"},
		{"resolve", `{"decision":"done","revision":2}`, "409 outdated"},
		{"resolve", `{"decision":"continue","revision":1,"note":" "}`, "422 note_required"},
		{"resolve", `{"decision":"continue","revision":1,"note":"` + password + `"}`, "422 note_sensitive"},
		{"resolve", `{"by":"anna@example.com","decision":"reject","revision":1,"note":"` + password + `"}`, "200 resolved"},
		{"resolve", `{"decision":"done","revision":1}`, "409 closed"},
		{"claim", ``, "409 closed"},
		{"withdraw", ``, "409 closed"},
	} {
		if got := act(s, id[:5], step[0], step[1]); got != step[2] {
			t.Errorf("%s %s: got %s, want %s", step[0], step[1], got, step[2])
		}
	}
	if a := s.Show(id).Answer; a.By != "anna@example.com" || a.Note != "password=[masked:password]" {
		t.Errorf("the actor is masked, or the note is not: %+v", a)
	}

	s.Submit(c) // The same words again reopen a closed card.
	for revision, want := range map[int]bool{1: true, 2: false} {
		h := apptest.Must[card.Handoff](s, "", http.MethodGet, fmt.Sprintf("/v1/handoffs/%s?revision=%d", id, revision), nil)
		if h.State != card.StateOpen || (h.Answer != nil) != want || len(h.Earlier) > 0 {
			t.Errorf("revision %d: state %s, answers %+v and %+v", revision, h.State, h.Answer, h.Earlier)
		}
	}
	if got := []string{act(s, id, "withdraw", ""), act(s, id, "withdraw", ""), act(s, "zzzzzz", "claim", "")}; !slices.Equal(got, []string{"200 withdrawn", "200 withdrawn", "404 not_found"}) {
		t.Errorf("got %q", got)
	}
}

func TestOneClaimWins(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	id, results := s.Submit(apptest.Card("A")).ID, make([]string, 16)
	var people sync.WaitGroup
	for i := range results {
		people.Go(func() { results[i] = act(s, id, "claim", fmt.Sprintf(`{"by":"p%d"}`, i)) })
	}
	people.Wait()
	if winners := slices.DeleteFunc(results, func(r string) bool { return r == "409 held" }); !slices.Equal(winners, []string{"200 claimed " + s.Show(id).Owner}) {
		t.Errorf("got %q", winners)
	}
}

func TestManyWaitersGetTheAnswer(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	id := s.Submit(apptest.Card("A")).ID
	if h := apptest.Must[card.Handoff](s, "", http.MethodGet, "/v1/handoffs/"+id+"?wait=50ms", nil); h.Answer != nil || h.State != card.StateOpen {
		t.Errorf("silence gave %+v", h)
	}
	var agents sync.WaitGroup
	for range 200 {
		agents.Go(func() {
			if _, reply := s.Call("", http.MethodGet, "/v1/handoffs/"+id+"?wait=1m&revision=1", nil); !strings.Contains(string(reply), `"decision":"continue"`) {
				t.Errorf("got %s", reply)
			}
		})
	}
	act(s, id, "resolve", `{"decision":"continue","revision":1}`)
	agents.Wait()
}

func TestList(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	ids := map[string]string{}
	for _, mark := range []string{"Apple", "Banana", "Cherry", "Яблоко"} {
		c := apptest.Card(mark)
		if mark == "Cherry" {
			c.Reason.Code = "quota"
		}
		ids[mark] = s.Submit(c).ID
	}
	act(s, ids["Banana"], "claim", "")
	act(s, ids["Apple"], "withdraw", "")
	s.Call("", http.MethodPost, "/v1/handoffs", []byte("nonsense"))
	for query, want := range map[string]string{
		"":                                   "Яблоко Cherry Banana Apple",
		"state=open":                         "Яблоко Cherry",
		"state=withdrawn,claimed":            "Banana Apple",
		"state=refused":                      "refused",
		"state=undelivered":                  "",
		"reason=quota":                       "Cherry",
		"agent=anonymous&state=withdrawn":    "Apple",
		"agent=nobody":                       "",
		"q=certificate+BANANA":               "Banana",
		"q=%D1%8F%D0%B1%D0%BB":               "Яблоко",
		"q=%22cherry%22+OR+*+NEAR(":          "",
		"q=%2A":                              "",
		"q=shop&state=open&reason=quota":     "Cherry",
		"q=shop&state=claimed,open,resolved": "Яблоко Cherry Banana",
	} {
		var got []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := apptest.Must[web.Page](s, "", http.MethodGet, "/v1/handoffs?limit=2&cursor="+cursor+"&"+query, nil)
			for _, h := range page.Handoffs {
				if got = append(got, string(h.State)); h.Card != nil {
					got[len(got)-1] = strings.Fields(h.Card.Goal)[0]
				}
			}
			cursor = page.Next
		}
		if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s: %s", query, diff)
		}
	}
	for _, query := range []string{"state=lost", "limit=0", "limit=-1", "cursor=x"} {
		if status, _ := s.Call("", http.MethodGet, "/v1/handoffs?"+query, nil); status != http.StatusBadRequest {
			t.Errorf("%s: status %d", query, status)
		}
	}
}
