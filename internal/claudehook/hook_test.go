package claudehook_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/claudehook"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

const push = `"tool_name":"Bash","tool_input":{"command":"git push origin main","timeout":9007199254740993}`

type fixture struct {
	*testing.T
	service *apptest.Service
}

func start(t *testing.T) fixture {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	return fixture{t, apptest.Start(t, "")}
}

// hook runs the hook on an event with some members, and delivers what it printed.
func (f fixture) hook(ctx context.Context, event, members string) <-chan string {
	printed := make(chan string, 1)
	go func() {
		var out strings.Builder
		in := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s1","cwd":"/app",%s}`, event, members)
		claudehook.Run(ctx, strings.NewReader(in), &out, f.Output(), apptest.Patience, func() (claudehook.Hook, error) {
			c, err := client.New(client.Config{Server: f.service.URL})
			return claudehook.Hook{Client: c}, err
		})
		printed <- out.String()
	}()
	return printed
}

func (f fixture) openCard() (h card.Handoff) {
	apptest.Until(f.T, "a card is open", func() bool {
		open := apptest.Must[struct{ Handoffs []card.Handoff }](f.service, "", http.MethodGet, "/v1/handoffs?state=open", nil).Handoffs
		if len(open) > 0 {
			h = open[0]
		}
		return len(open) > 0
	})
	return h
}

func (f fixture) answer(members string) card.Handoff {
	h := f.openCard()
	apptest.Must[card.Handoff](f.service, "", http.MethodPost, "/v1/handoffs/"+h.ID+"/resolve", fmt.Appendf(nil, `{"by":"anna","revision":%d,%s}`, h.Revision, members))
	return h
}

func want(t *testing.T, printed string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !json.Valid([]byte(printed)) || !strings.Contains(printed, part) {
			t.Errorf("printed %s, want %s", printed, part)
		}
	}
}

func TestAnEditedCallIsAllowedOnceAndReported(t *testing.T) {
	f := start(t)
	transcript := filepath.Join(t.TempDir(), "s1.jsonl")
	if err := os.WriteFile(transcript, []byte(`{"type":"user","sessionId":"s1","message":{"role":"user","content":"Ship the fix"}}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"t0","name":"Write","input":{"file_path":"/app/fix.go","content":"x"}}]}}
{"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t0","content":"File created successfully"}]}}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	call := fmt.Sprintf(`"transcript_path":%q,"tool_use_id":"t1",%s`, transcript, push)
	printed := f.hook(t.Context(), "PreToolUse", call)
	h := f.answer(`"decision":"continue","note":"not to main","values":{"command":"git push origin fix"}`)
	want(t, <-printed, `"permissionDecision":"allow"`, `"updatedInput":{"command":"git push origin fix","timeout":9007199254740993}`, "Note from anna: not to main")
	if !strings.Contains(h.Card.CurrentState, "Ship the fix") || !strings.Contains(h.Card.CurrentState, "fix.go") {
		t.Errorf("the card lacks the session: %+v", h.Card)
	}

	// A repeat finds the same card, even if its transcript is gone.
	if err := os.Remove(transcript); err != nil {
		t.Fatal(err)
	}
	want(t, <-f.hook(t.Context(), "PreToolUse", call), `"permissionDecision":"deny"`, "approval is used")
	if out := <-f.hook(t.Context(), "PostToolUse", `"tool_use_id":"never asked",`+push) + <-f.hook(t.Context(), "PostToolUse", call); out != "" {
		t.Errorf("after the call it printed %s", out)
	}
	if r := f.service.Show(h.ID).Report; r == nil || r.Result != card.ResultSuccess {
		t.Errorf("reported %+v", r)
	}
}

func TestAPermissionRequestIsMatchedToItsOutcomeByInput(t *testing.T) {
	f := start(t)
	for _, tc := range []struct {
		event, members string
		result         card.Result
	}{
		{"PostToolUseFailure", `"error":"Exit code 1"`, card.ResultFailed},
		{"PostToolUseFailure", `"error":"","is_interrupt":true`, card.ResultUnknown},
		{"PostToolUse", `"tool_response":{"interrupted":true}`, card.ResultUnknown},
		{"PostToolUse", `"tool_response":"done"`, card.ResultSuccess},
	} {
		printed := f.hook(t.Context(), "PermissionRequest", `"transcript_path":"missing.jsonl",`+push)
		h := f.answer(`"decision":"continue","values":{"timeout":5},"note":"be quick"`)
		want(t, <-printed, `{"hookEventName":"PermissionRequest","decision":{"behavior":"allow","updatedInput":{"command":"git push origin main","timeout":5}}}`)
		if h.Snapshot.Impact() == card.ImpactNone {
			t.Error("with no transcript, the card says that nothing changed")
		}
		after := <-f.hook(t.Context(), tc.event, tc.members+`,"tool_use_id":"t1","tool_name":"Bash","tool_input":{"timeout":5,"command":"git push origin main"}`)
		want(t, after, `{"hookEventName":"`+tc.event+`","additionalContext":"anna approved`, "be quick")
		if r := f.service.Show(h.ID).Report; r == nil || r.Result != tc.result {
			t.Errorf("%s: reported %+v", tc.members, r)
		}
	}
}

func TestADenialCarriesTheNote(t *testing.T) {
	f := start(t)
	for event, denial := range map[string]string{"PreToolUse": `"permissionDecision":"deny"`, "PermissionRequest": `"behavior":"deny"`} {
		for _, decision := range []string{"reject", "done"} {
			printed := f.hook(t.Context(), event, push)
			f.answer(`"note":"write to ops@example.com","decision":"` + decision + `"`)
			want(t, <-printed, denial, "write to ops@example.com")
		}
	}
}

func TestQuestionsBecomeAForm(t *testing.T) {
	f := start(t)
	printed := f.hook(t.Context(), "PreToolUse", `"tool_use_id":"t1","tool_name":"AskUserQuestion","tool_input":{"questions":[
		{"question":"Whom to tell?","options":[{"label":"ann@example.com","description":"The owner"},{"label":"bob@example.com"}]},
		{"question":"Which tests?","multiSelect":true,"options":[{"label":"Unit"},{"label":"Browser"},{"label":"Load"}]}]}`)
	f.answer(`"decision":"continue","values":{"question_1":"option_2","question_2":["option_1","option_3"]}`)
	want(t, <-printed, `"allow"`, `"updatedInput":{"questions":[`, `"answers":{"Which tests?":"Unit, Load","Whom to tell?":"bob@example.com"}`)
}

func TestGivingUpDeniesAndWithdraws(t *testing.T) {
	f := start(t)
	// The hook has its ticket once it has begun to wait.
	ctx, cancel := context.WithCancel(t.Context())
	onWait := roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodGet {
			cancel()
		}
		return http.DefaultTransport.RoundTrip(r)
	})
	var out strings.Builder
	claudehook.Run(ctx, strings.NewReader(`{"hook_event_name":"PreToolUse",`+push+`}`), &out, t.Output(), time.Hour, func() (claudehook.Hook, error) {
		c, err := client.New(client.Config{Server: f.service.URL, HTTPClient: &http.Client{Transport: onWait}})
		return claudehook.Hook{Client: c}, err
	})
	want(t, out.String(), `"deny"`)
	apptest.Until(t, "the card is withdrawn", func() bool {
		_, page := f.service.Call("", http.MethodGet, "/v1/handoffs?state=withdrawn", nil)
		return strings.Contains(string(page), "git push")
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestEveryFailureDenies(t *testing.T) {
	call := func() io.Reader { return strings.NewReader(`{"hook_event_name":"PreToolUse",` + push + `}`) }
	unreachable := func() (claudehook.Hook, error) {
		down := roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("connection refused") })
		c, err := client.New(client.Config{HTTPClient: &http.Client{Transport: down}})
		return claudehook.Hook{Client: c}, err
	}
	synctest.Test(t, func(t *testing.T) {
		silent, stdin := io.Pipe()
		defer stdin.Close()
		stuck := func() (claudehook.Hook, error) {
			<-t.Context().Done()
			return claudehook.Hook{}, t.Context().Err()
		}
		for _, tc := range []struct {
			in    io.Reader
			setUp func() (claudehook.Hook, error)
			cause string
		}{
			{strings.NewReader(""), unreachable, "not a hook's JSON"},
			{silent, unreachable, "no hook's JSON came"},
			{strings.NewReader(`{"hook_event_name":"Stop"}`), unreachable, "hook_event_name"},
			{strings.NewReader(`{"hook_event_name":"PermissionRequest","tool_name":"Bash","tool_input":"ls"}`), unreachable, `"behavior":"deny"`},
			{strings.NewReader(`{"hook_event_name":"PreToolUse","tool_name":"AskUserQuestion","tool_input":{}}`), unreachable, "questions"},
			{call(), unreachable, "connection refused"},
			{call(), func() (claudehook.Hook, error) { panic("boom") }, "panicked: boom"},
			{call(), stuck, "nobody answered within 1m0s"},
		} {
			var out strings.Builder
			claudehook.Run(t.Context(), tc.in, &out, io.Discard, time.Minute, tc.setUp)
			want(t, out.String(), `"deny"`, tc.cause)
		}
	})
}
