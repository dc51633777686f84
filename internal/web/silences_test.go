package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestASilenceThatCouldMeanMoreIsRefused(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	for body, rule := range map[string]string{
		`{"for":"1h"}`: "match_required",
		`{"for":"1h","match":{"agent":"a","label":{"env":"test"}}}`:                       "bad_match",
		`{"for":"1h","match":{"agent":"a","reason":[]}}`:                                  "bad_match",
		`{"for":"1h","match":{"agent":"a","reason":null}}`:                                "bad_match",
		`{"for":"1h","match":{"agent":[""]}}`:                                             "bad_match",
		`{"for":"1h","match":{"changed":"no"}}`:                                           "bad_match",
		`{"for":"1h","match":{"labels":{"customer":"anna@example.com"}}}`:                 "match_sensitive",
		`{"match":{"agent":"a"}}`:                                                         "bad_duration",
		`{"for":"1d-1h","match":{"agent":"a"}}`:                                           "bad_duration",
		`{"for":"91d","match":{"agent":"a"}}`:                                             "bad_duration",
		`{"for":"1h","match":{"agent":"a"},"reason":"` + strings.Repeat("я", 1001) + `"}`: "reason_too_long",
	} {
		status, reply := s.Call("", http.MethodPost, "/v1/silences", []byte(body))
		if status != http.StatusUnprocessableEntity || !strings.Contains(string(reply), `"`+rule+`"`) {
			t.Errorf("%.80s: status %d, %s; want %s", body, status, reply, rule)
		}
	}
}

func TestASilenceIsMaskedKeptAndEnded(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, "")
	body := `{"by":"anna","for":"1d","match":{"agent":"billing-*","changed":false},"reason":"Ask boris@example.com"}`
	made := apptest.Must[state.Silence](s, "", http.MethodPost, "/v1/silences", []byte(body))
	s.Restart()
	list := func() []state.Silence {
		return apptest.Must[web.Silences](s, "", http.MethodGet, "/v1/silences", nil).Silences
	}
	if all := list(); len(all) != 1 || all[0].By.Name != "anna" || all[0].Match.String() != "agent is billing-*, and changed is false" {
		t.Fatalf("the list is %+v", all)
	}
	if _, log := s.Call("", http.MethodGet, "/v1/log", nil); strings.Contains(string(log), "boris@") || !strings.Contains(string(log), "Ask [masked") {
		t.Errorf("the reason is not masked in the log:\n%s", log)
	}
	for _, want := range []int{http.StatusOK, http.StatusNotFound} {
		if status, _ := s.Call("", http.MethodDelete, "/v1/silences/"+made.ID, nil); status != want || len(list()) != 0 {
			t.Errorf("ending it: status %d, want %d, and %d are left", status, want, len(list()))
		}
	}
}
