package transcript_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript"
)

var update = flag.Bool("update", false, "rewrite the golden cards")

var fixtures = []string{"openai-chat.json", "openai-responses.json", "anthropic.json", "tau2.json", "claude-code.jsonl"}

func TestDraftOfEachFormat(t *testing.T) {
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			c := transcript.Draft(read(t, fixture(t, name)), transcript.Options{})
			got, golden := encode(t, c), strings.TrimSuffix(name, filepath.Ext(name))+".golden"
			if *update {
				if err := os.WriteFile(filepath.Join("testdata", golden), []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(fixture(t, golden)), got); diff != "" {
				t.Errorf("(-golden +got):\n%s", diff)
			}
			if strings.Contains(got, "HIDDEN") {
				t.Error("the card holds hidden reasoning")
			}
			if reading := card.Read([]byte(got)); len(reading.Errors)+len(reading.Repairs) > 0 {
				t.Errorf("errors %v, repairs %v", reading.Errors, reading.Repairs)
			}
			// An unknown effect is a fact about the run; any other warning is the draft's fault.
			for _, warning := range card.Review(c, nil) {
				if warning.Rule != "unknown_change" {
					t.Errorf("avoidable warning: %+v", warning)
				}
			}
		})
	}
}

func TestEffectOfAName(t *testing.T) {
	for want, names := range map[string]string{
		"false": `get_order listBuckets Read Glob WebFetch KB_search mcp__github__get_issue slack_list_channels can_send_mms
			run_speed_test check_payment_request think TodoWrite transfer_to_human_agents transfer_to_billing_agent`,
		"true": `cancel_order Write MultiEdit files.delete mcp__github__create_issue slack_send_message transfer_funds
			update_list return_delivered_items mark_read`,
		"unknown": `frobnicate get_or_create_user find_and_replace check_in check_out_book order_status book_search
			run_tests Task execute_sql prune_list prune_search_index last_update_status`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := changed(draft(call(name, "{}", transcript.Succeeded, "ok")).Actions[0]); got != want {
				t.Errorf("%s: changed_state is %s, want %s", name, got, want)
			}
		}
	}
}

func TestArgumentsCanBelieAName(t *testing.T) {
	for _, tc := range []struct{ name, key, value, want string }{
		{"query", "sql", "SELECT updated FROM orders", "false"},
		{"query", "sql", "WITH x AS (SELECT 1) DELETE FROM orders", "unknown"},
		{"delete_rows", "dry_run", "true", "unknown"},
		{"str_replace_editor", "command", "view", "unknown"},
		{"fetch", "method", "post", "unknown"},
		{"Bash", "command", `cd src && git log -3 | grep "a > b; rm" 2>&1`, "false"},
		{"Bash", "command", "find . -name '*.tmp' -delete", "unknown"},
		{"Bash", "command", "echo hi > notes", "unknown"},
		{"Bash", "command", `echo "$(rm x)"`, "unknown"},
		{"Bash", "command", `echo \'; rm x; echo \'`, "unknown"},
		{"Bash", "command", "ls\nrm x", "unknown"},
		{"Bash", "command", "git push", "unknown"},
		{"Bash", "command", "", "unknown"},
	} {
		c := draft(call(tc.name, fmt.Sprintf("{%q:%q}", tc.key, tc.value), transcript.Succeeded, ""))
		if got := changed(c.Actions[0]); got != tc.want {
			t.Errorf("%s %q: changed_state is %s, want %s", tc.name, tc.value, got, tc.want)
		}
	}
}

func TestPatternsOutrankAnnotationsAndNames(t *testing.T) {
	run := &transcript.Run{Hints: map[string]transcript.Effect{"get_a": transcript.EffectRead, "get_b": transcript.EffectWrite}}
	for _, name := range []string{"mcp__erp__get_a", "get_b", "send_ping"} {
		run.Calls = append(run.Calls, call(name, "", transcript.Succeeded, ""))
	}
	got := outline(transcript.Draft(run, transcript.Options{Writes: []string{"*_a"}, Reads: []string{"get_a", "send_p*"}}))
	if want := []string{"mcp__erp__get_a success true", "get_b success true", "send_ping success false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := (&transcript.Options{Reads: []string{"get_["}}).Validate(); err == nil {
		t.Error("a malformed pattern passed")
	}
}

func TestFailures(t *testing.T) {
	for _, tc := range []struct{ tool, output, code, changed string }{
		{"update_order", "Error: HTTP 403", card.CodePermissionDenied, "false"},
		{"update_order", "Error: the total is 403", "tool_error", "false"},
		{"update_order", "Error: order not found", "not_found", "false"},
		{"update_order", "missing required field: street", card.CodeRequiredInputMissing, "false"},
		{"update_order", "This needs a manager's approval", card.CodeApprovalRequired, "false"},
		{"update_order", "context deadline exceeded", "timeout", "unknown"},
		{"update_order", "connection reset by peer", "interrupted", "unknown"},
		{"update_order", "502 Bad Gateway", "unavailable", "unknown"},
		{"update_order", "Traceback (most recent call last):\n  File x\nKeyError: 'id'", "tool_error", "unknown"},
		{"update_order", "stopped after 3 of 9 rows", "tool_error", "unknown"},
		{"update_order", "", "tool_error", "unknown"},
		{"get_order", "timed out", "timeout", "false"},
		{"Bash", "Exit code 1\ncopied a\ncp: b: Permission denied", card.CodePermissionDenied, "unknown"},
		{"Bash", "Exit code 1\nthe last stage requires approval", card.CodeApprovalRequired, "unknown"},
		{"Bash", "This command requires approval", card.CodeApprovalRequired, "false"},
	} {
		c := draft(call(tc.tool, `{"order_id":7}`, transcript.Failed, tc.output))
		if got := changed(c.Actions[0]); c.Reason.Code != tc.code || got != tc.changed {
			t.Errorf("%s %q: code %s and changed_state %s, want %s and %s", tc.tool, tc.output, c.Reason.Code, got, tc.code, tc.changed)
		}
		if unsure := tc.changed == "unknown"; unsure != (len(c.DoNotRepeat) > 0) || unsure == strings.Contains(c.CurrentState, "Nothing was changed") {
			t.Errorf("%s %q: state %q, bans %q", tc.tool, tc.output, c.CurrentState, c.DoNotRepeat)
		}
	}
}

func TestAFailureThatWasWorkedPastIsNotTheReason(t *testing.T) {
	c := draft(
		call("update_order", `{"order_id":7,"size":"XXL"}`, transcript.Failed, "no such size"),
		call("update_order", `{"order_id":7,"size":"XL"}`, transcript.Succeeded, ""),
	)
	if c.Reason.Code != card.CodeUnspecified || c.CurrentState != "Already done: updated order 7 in step 2." {
		t.Errorf("reason %+v, state %q", c.Reason, c.CurrentState)
	}
}

func TestACreatedThingIsNamed(t *testing.T) {
	c := draft(call("create_ticket", `{"user_id":"u1"}`, transcript.Succeeded, `{"user_id":"u1","ticket_id":"T-5"}`))
	if want := "Already done: created ticket T-5 in step 1."; c.CurrentState != want {
		t.Errorf("state %q, want %q", c.CurrentState, want)
	}
}

func TestWhatAWriteMentionsIsNotCalledUnchanged(t *testing.T) {
	var calls []transcript.Call
	for _, id := range []string{"A-1", "A-2", "A-3", "A-4"} {
		calls = append(calls, call("get_order", `{"order_id":"`+id+`"}`, transcript.Succeeded, ""))
	}
	c := draft(append(calls, call("merge_orders", `{"order_ids":["A-1","A-2"],"into":"A-3"}`, transcript.Succeeded, ""))...)
	if want := "Already done: merged orders (order A-1, A-2) in step 5.\nOnly read, not changed: order A-4."; c.CurrentState != want {
		t.Errorf("state %q, want %q", c.CurrentState, want)
	}
}

func TestSecretsAreMaskedBeforeTextIsCut(t *testing.T) {
	const body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	secret := "ghp" + "_" + body
	for padding := 60; padding < 700; padding += 20 {
		long := strings.Repeat("x", padding) + "=" + secret
		run := &transcript.Run{Requests: []string{long}, LastWords: long, Calls: []transcript.Call{
			call("Bash", fmt.Sprintf(`{"command":%q}`, long), transcript.Failed, long),
			call("set_key", fmt.Sprintf(`{"key_id":%q}`, long), transcript.Succeeded, long),
		}}
		if got := encode(t, transcript.Draft(run, transcript.Options{})); strings.Contains(got, body[:8]) {
			t.Fatalf("part of the secret is left after %d characters:\n%s", padding, got)
		}
	}
}

func TestRunsThatMaskAlikeKeepTheirOwnIDs(t *testing.T) {
	id := func(address string) string {
		return draft(call("send_mail", fmt.Sprintf(`{"to":%q}`, address), transcript.Succeeded, "")).HandoffID
	}
	if first := id("a@example.com"); first == id("b@example.com") || first != id("a@example.com") {
		t.Error("the id must follow the unmasked run")
	}
}

func TestGivenFields(t *testing.T) {
	c := transcript.Draft(read(t, fixture(t, "anthropic.json")), transcript.Options{Given: card.Card{
		HandoffID: "quota-1", Goal: "Room for the logs", NextSteps: []string{"Grant the role"}, DoNotRepeat: []string{"Do not delete logs"},
		Reason: card.Reason{Code: "quota_policy"},
	}})
	if c.HandoffID != "quota-1" || c.Goal != "Room for the logs" || c.Reason.Code != "quota_policy" || len(c.DoNotRepeat) != 2 ||
		len(c.NextSteps) != 2 || !strings.HasPrefix(c.NextSteps[0], "Read") || c.NextSteps[1] != "Grant the role" {
		t.Errorf("got %s", encode(t, c))
	}
}

func TestALongRunKeepsItsChangesAndFits(t *testing.T) {
	calls := []transcript.Call{call("delete_index", `{"index_id":"i-1"}`, transcript.Succeeded, "")}
	for i := range 6000 {
		calls = append(calls, call("get_row", fmt.Sprintf(`{"row_id":%d}`, i), transcript.Succeeded, ""))
	}
	c := draft(calls...)
	if reading := card.Read([]byte(encode(t, c))); len(reading.Errors) > 0 {
		t.Fatalf("the draft is refused: %v", reading.Errors)
	}
	if c.Actions[0].Operation != "delete_index" || c.Actions[len(c.Actions)-1].Step != 6001 || !strings.Contains(c.CurrentState, "not listed") {
		t.Errorf("first action %+v, state %q", c.Actions[0], c.CurrentState)
	}
}
