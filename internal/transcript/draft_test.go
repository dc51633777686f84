package transcript_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

var update = flag.Bool("update", false, "rewrite the golden cards")

var fixtures = []string{"openai-chat.json", "openai-responses.json", "anthropic.json", "tau2.json", "claude-code.jsonl"}

func TestDraftOfEachFormat(t *testing.T) {
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			c := drafted(t, fixture(t, name))
			got, golden := encode(t, c), strings.TrimSuffix(name, filepath.Ext(name))+".golden"
			if *update {
				if err := os.WriteFile(filepath.Join("testdata", golden), []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(fixture(t, golden), got); diff != "" {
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
			check_payment_request think TodoWrite TaskCreate transfer_to_human_agents transfer_to_billing_agent`,
		"true": `cancel_order Write MultiEdit files.delete mcp__github__create_issue slack_send_message transfer_funds
			update_list update_plan mcp__tracker__task_create return_delivered_items mark_read transfer_funds_to_person`,
		"unknown": `frobnicate get_or_create_user find_and_replace check_in check_out_book order_status book_search
			search_replace run_speed_test run_tests Task execute_sql prune_list prune_search_index last_update_status
			compute_stop_instance list_add_member estimate_send request_live_deploy contact_person_delete`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := changed(drafted(t, call(name, "{}", "ok")).Actions[0]); got != want {
				t.Errorf("%s: changed_state is %s, want %s", name, got, want)
			}
		}
	}
}

func TestArgumentsCanBelieAName(t *testing.T) {
	for _, tc := range []struct{ name, key, value, want string }{
		{"query", "sql", "SELECT updated, count(*) FROM orders WHERE note = 'delete; me'", "false"},
		{"execute_sql", "statement", "select 1;", "false"},
		{"query_orders", "customer", "c-7", "false"},
		{"query", "sql", "WITH x AS (SELECT 1) DELETE FROM orders", "unknown"},
		{"query", "sql", "UPDATE orders o SET o.paid = 1", "unknown"},
		{"query", "q", "REPLACE INTO orders VALUES (1)", "unknown"},
		{"query", "text", "INSERT IGNORE INTO orders VALUES (1)", "unknown"},
		{"db_query", "q", "VACUUM", "unknown"},
		{"query", "q", "SELECT 1; DROP TABLE orders", "unknown"},
		{"query", "q", "SELECT * INTO copy FROM orders", "unknown"},
		{"query", "q", "SELECT pg_terminate_backend(7)", "unknown"},
		{"search", "q", "update orders o set paid = 1", "unknown"},
		{"search", "q", "how to update a driver", "false"},
		{"delete_rows", "dry_run", "true", "unknown"},
		{"fetch", "method", "post", "unknown"},
		{"lookup", "action", "delete", "unknown"},
		{"browse", "action", "click", "unknown"},
		{"browse", "action", "get_text", "false"},
		{"mark_task_complete", "task_id", "7", "true"},
		{"mark_task_complete", "summary", "done", "false"},
		{"transfer_to_person", "amount", "50", "true"},
		{"run_command", "command", "set brightness 5", "unknown"},
		{"exec", "command", "set -e; ls", "false"},
		{"Bash", "command", "ls", "false"},
		{"Bash", "command", "", "unknown"},
	} {
		c := drafted(t, call(tc.name, fmt.Sprintf("{%q:%q}", tc.key, tc.value), ""))
		if got := changed(c.Actions[0]); got != tc.want {
			t.Errorf("%s %q: changed_state is %s, want %s", tc.name, tc.value, got, tc.want)
		}
	}
}

func TestPatternsOutrankAnnotationsAndNames(t *testing.T) {
	c := draftWith(t, call("mcp__erp__get_a", "", "")+call("get_b", "", "")+call("send_ping", "", ""), transcript.Options{
		Options: draft.Options{Writes: []string{"*_a"}, Reads: []string{"get_a", "send_p*"}},
		Tools:   []byte(`[{"name":"get_a","annotations":{"readOnlyHint":true}},{"name":"get_b","annotations":{"readOnlyHint":false}}]`),
	})
	if got, want := outline(c), "mcp__erp__get_a success true; get_b success true; send_ping success false"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := (&draft.Options{Reads: []string{"get_["}}).Validate(); err == nil {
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
		c := drafted(t, failedCall(tc.tool, `{"order_id":7,"command":"./ship"}`, tc.output))
		if got := changed(c.Actions[0]); c.Reason.Code != tc.code || got != tc.changed {
			t.Errorf("%s %q: code %s and changed_state %s, want %s and %s", tc.tool, tc.output, c.Reason.Code, got, tc.code, tc.changed)
		}
		if unsure := tc.changed == "unknown"; tc.tool != "Bash" && unsure != (len(c.DoNotRepeat) > 0) || unsure == strings.Contains(c.CurrentState, "Nothing was changed") {
			t.Errorf("%s %q: state %q, bans %q", tc.tool, tc.output, c.CurrentState, c.DoNotRepeat)
		}
	}
}

func TestAFailureThatWasWorkedPastIsNotTheReason(t *testing.T) {
	c := drafted(t, failedCall("update_order", `{"order_id":7,"size":"XXL"}`, "no such size")+call("update_order", `{"order_id":7,"size":"XL"}`, ""))
	if c.Reason.Code != card.CodeUnspecified || c.CurrentState != "Already done: updated order 7 in step 2." {
		t.Errorf("reason %+v, state %q", c.Reason, c.CurrentState)
	}
}

func TestACreatedThingIsNamed(t *testing.T) {
	c := drafted(t, call("create_ticket", `{"user_id":"u1"}`, `{"user_id":"u1","ticket_id":"T-5"}`))
	if want := "Already done: created ticket T-5 in step 1."; c.CurrentState != want {
		t.Errorf("state %q, want %q", c.CurrentState, want)
	}
}

func TestWhatAWriteMentionsIsNotCalledUnchanged(t *testing.T) {
	var calls string
	for _, id := range []string{"A-1", "A-2", "A-3", "A-4"} {
		calls += call("get_order", `{"order_id":"`+id+`"}`, "")
	}
	c := drafted(t, calls+call("merge_orders", `{"order_ids":["A-1","A-2"],"into":"A-3"}`, ""))
	if want := "Already done: merged orders (order A-1, A-2) in step 5.\nOnly read, not changed: order A-4."; c.CurrentState != want {
		t.Errorf("state %q, want %q", c.CurrentState, want)
	}
}

func TestSecretsAreMaskedBeforeTextIsCut(t *testing.T) {
	const body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	secret := "ghp" + "_" + body
	for padding := 60; padding < 700; padding += 20 {
		long := strings.Repeat("x", padding) + "=" + secret
		run := says("user", long) + failedCall("Bash", `{"command":`+quote(long)+`}`, long) + call("set_key", `{"key_id":`+quote(long)+`}`, long) +
			bash("git commit -m x; rm "+long, "[main 1a2b3c4] "+long) + says("assistant", long)
		if got := encode(t, drafted(t, run)); strings.Contains(got, body[:8]) {
			t.Fatalf("part of the secret is left after %d characters:\n%s", padding, got)
		}
	}
}

func TestRunsThatMaskAlikeKeepTheirOwnIDs(t *testing.T) {
	id := func(address string) string {
		return drafted(t, call("send_mail", fmt.Sprintf(`{"to":%q}`, address), "")).HandoffID
	}
	if first := id("a@example.com"); first == id("b@example.com") || first != id("a@example.com") {
		t.Error("the id must follow the unmasked run")
	}
}

func TestGivenFields(t *testing.T) {
	c := draftWith(t, fixture(t, "anthropic.json"), transcript.Options{Options: draft.Options{Given: card.Card{
		HandoffID: "quota-1", Goal: "Room for the logs", NextSteps: []string{"Grant the role"}, DoNotRepeat: []string{"Do not delete logs"},
		Reason: card.Reason{Code: "quota_policy"},
	}}})
	if c.HandoffID != "quota-1" || c.Goal != "Room for the logs" || c.Reason.Code != "quota_policy" || len(c.DoNotRepeat) != 2 ||
		len(c.NextSteps) != 2 || !strings.HasPrefix(c.NextSteps[0], "Read") || c.NextSteps[1] != "Grant the role" {
		t.Errorf("got %s", encode(t, c))
	}
}

func TestALongRunKeepsItsChangesAndFits(t *testing.T) {
	var calls strings.Builder
	calls.WriteString(call("delete_index", `{"index_id":"i-1"}`, ""))
	for i := range 6000 {
		calls.WriteString(call("get_row", fmt.Sprintf(`{"row_id":%d}`, i), ""))
	}
	c := drafted(t, calls.String())
	if reading := card.Read([]byte(encode(t, c))); len(reading.Errors) > 0 {
		t.Fatalf("the draft is refused: %v", reading.Errors)
	}
	if c.Actions[0].Operation != "delete_index" || c.Actions[len(c.Actions)-1].Step != 6001 || !strings.Contains(c.CurrentState, "not listed") {
		t.Errorf("first action %+v, state %q", c.Actions[0], c.CurrentState)
	}
}
