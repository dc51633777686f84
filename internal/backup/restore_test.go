package backup_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func TestNoApprovalOutlivesARestore(t *testing.T) {
	t.Parallel()
	const yaml = `
tokens: [{name: bot, role: agent, token: of-bot}, {name: root, role: admin, token: of-root}]
people: [{name: alice, token: of-alice}, {name: bob, token: of-bob}]
approvals: [{tool: wire, count: 2}]`
	s := apptest.Start(t, yaml)
	send := func(body []byte) string {
		return "/v1/handoffs/" + apptest.Must[card.Verdict](s, "of-bot", http.MethodPost, "/v1/handoffs", body).ID
	}
	ask := func(goal, tool string) string {
		return send(fmt.Appendf(nil, `{"goal": %q, "ask": {"tool": %q}}`, goal, tool))
	}
	show := func(who, path string) card.Handoff {
		return apptest.Must[card.Handoff](s, "of-"+who, http.MethodGet, path, nil)
	}
	approve := func(who, path string) card.Handoff {
		return apptest.Must[card.Handoff](s, "of-"+who, http.MethodPost, path+"/resolve", []byte(`{"decision": "continue", "revision": 1}`))
	}
	consume := func(path string, want int) {
		t.Helper()
		if status, reply := s.Call("of-bot", http.MethodPost, path+"/consume", []byte(`{"revision": 1, "key": "k"}`)); status != want {
			t.Errorf("a consume got %d %s", status, reply)
		}
	}
	approved, consumed, partial, waiting := ask("Approved", "refund"), ask("Consumed", "refund"), ask("Partial", "wire"), ask("Waiting", "refund")
	polled, fed, taken := send(apptest.JSON(t, apptest.Card("Polled"))), send(apptest.JSON(t, apptest.Card("Fed"))), send(apptest.JSON(t, apptest.Card("Taken")))
	for _, path := range []string{approved, consumed, partial, polled, fed, taken} {
		approve("alice", path)
	}
	consume(consumed, http.StatusOK)
	_, file := s.Call("of-root", http.MethodGet, "/v1/backup", nil)
	data := folderWith(t, s)
	check(t, restore(t, must(save(t, func(w io.Writer) error { _, err := w.Write(file); return err })), options(data, yaml)))
	s = apptest.StartIn(t, data, yaml)

	if _, log := s.Call("of-root", http.MethodGet, "/v1/log?card="+state.RestoresSubject, nil); !strings.Contains(string(log), `"backup":"backup.zip"`) {
		t.Errorf("the log has %s", log)
	}
	for _, path := range []string{approved, partial, waiting} {
		if h := show("alice", path); h.State != card.StateOpen || h.Answer != nil || h.Approvals != nil || h.RestoredAt.IsZero() {
			t.Errorf("%s is %+v", h.Card.Goal, h)
		}
	}
	apptest.Until(t, "people are asked again, with a warning", func() bool { return strings.Contains(s.Output.String(), "Restored from a backup") })
	// A card without an ask is history until its agent comes for the answer.
	if show("alice", polled).Answer == nil || show("bot", polled).Answer != nil {
		t.Error("a person does not see the old answer, or the agent does")
	}
	for _, path := range []string{approved, consumed, taken} {
		consume(path, http.StatusConflict)
	}
	if _, feed := s.Call("of-bot", http.MethodGet, "/v1/answers", nil); strings.Contains(string(feed), "Fed Renew") || !strings.Contains(string(feed), "Consumed") {
		t.Errorf("the feed has %s", feed)
	}
	if h := approve("bob", partial); h.State != card.StateOpen || h.ApprovalsNeeded != 2 {
		t.Errorf("the approval from before still counts: %+v", h)
	}
	s.Restart()
	for _, path := range []string{approved, partial, polled, fed, taken} {
		approve("alice", path)
		consume(path, http.StatusOK)
	}
}
