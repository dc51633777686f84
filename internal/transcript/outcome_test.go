package transcript_test

import (
	"fmt"
	"strings"
	"testing"
)

// outcome drafts one call of a format that has no flag for errors.
func outcome(t *testing.T, tool, output string) string {
	t.Helper()
	a := drafted(t, call(tool, "{}", output)).Actions[0]
	return string(a.Result) + " " + changed(a)
}

func TestAWriteIsBelievedOnlyIfItsResultAgrees(t *testing.T) {
	for want, outputs := range map[string][]string{
		"failed unknown": {
			"Unknown tool pay_bill", "Payment failed: card expired", "Bill not found", "Invalid bill id", "403 Forbidden",
			"ERROR 1062", "Errors: no such bill", "Не удалось оплатить счёт", "The bill cannot be paid twice", "call aborted by user", "A person refused.",
			`{"status":"declined"}`, `{"statusCode":502}`, "{'error': 'no'}", "Wall time: 1 s\nProcess exited with code 2",
			"The user declined to run this tool", "Tool call pay_bill with id 1 was cancelled - a new message came", "Cancelled by the user",
			"This payment requires a manager's approval", "The request to the bank timed out", "The bill was not paid",
			`{"status":"timeout"}`,
			"Error: fetch failed", "Error: KeyError('id')", "Error: Unexpected token < in JSON", "Error: 'NoneType' object has no attribute 'id'",
		},
		"failed false":    {"Tool execution was not approved."},
		"success unknown": {"No voucher on top of a refund", "The bill was already paid", "Nothing to pay", `{"status":"requires_action"}`, `{"status":"pending_approval"}`},
		"success true": {
			"", "Paid 5 bills, 0 failed", "404 bills paid", "Paid the failed bills", "The late fee was cancelled", `{"status":"paid","error":null}`,
			"Paid successfully; the other was already paid", "Paid.\nNo such discount", "Wall time: 1 s\nProcess exited with code 0",
		},
	} {
		for _, output := range outputs {
			if got := outcome(t, "pay_bill", output); got != want {
				t.Errorf("%q reads as %s, want %s", output, got, want)
			}
		}
	}
	if got := outcome(t, "get_payment", `{"status":"declined"}`); got != "success false" {
		t.Errorf("the data of a read made it %s", got)
	}
}

func TestAnErrorOfTheModelIsNotTheAgentsClaim(t *testing.T) {
	const log = `{"type":"user","message":{"role":"user","content":"Tidy the repository"}}
{"type":"assistant","isApiErrorMessage":true,"message":{"role":"assistant","content":"API Error: 500"}}
`
	reason := drafted(t, log).Reason
	if reason.Code != "interrupted" || reason.Evidence != "API Error: 500" || strings.Contains(reason.Summary, "claim") {
		t.Errorf("reason = %+v", reason)
	}
	resumed := log + `{"type":"assistant","message":{"role":"assistant","content":"Which branch?"}}`
	if reason := drafted(t, resumed).Reason; reason.Code != "required_input_missing" {
		t.Errorf("after the run went on, reason = %+v", reason)
	}
}

func TestAnExitCodeInTheTextDecides(t *testing.T) {
	for _, template := range []string{
		"Exit code %d\nout",
		"Exit code: %d\nWall time: 1 seconds\nOutput:\nout",
		"Chunk ID: a1\nWall time: 1 s\nProcess exited with code %d\nOutput:\nout",
		`{"output":"out","metadata":{"exit_code":%d}}`,
		"failed in sandbox with execution error: exit code: %d, stdout: ",
		`{"returncode":%d,"output":"out"}`,
		"<returncode>%d</returncode>\n<output>\nout</output>",
		"Command: ./job\nOutput: " + strings.Repeat("long\n", 500) + "Error: (none)\nExit Code: %d\nSignal: 0\nProcess Group PGID: 7",
		"out\n\nCommand exited with code %d",
		"out\n[The command completed with exit code %d.]\n[Current working directory: /app]",
	} {
		for code, want := range map[int]string{0: "Bash success true", 2: "Bash failed unknown"} {
			if got := outline(drafted(t, bash("touch a", fmt.Sprintf(template, code)))); got != want {
				t.Errorf("%.40q with %d reads as %s, want %s", template, code, got, want)
			}
		}
	}
}

func TestTheAmountComesFromTheResult(t *testing.T) {
	c := drafted(t, call("refund_order", `{"order_id":7,"amount":400}`, `{"amount":40}`))
	if want := "Already done: refunded order 7 (amount 40) in step 1."; c.CurrentState != want {
		t.Errorf("state %q, want %q", c.CurrentState, want)
	}
}

func TestAToolOfUnknownEffectMayReportItsWrite(t *testing.T) {
	for output, want := range map[string]string{
		`{"message":"Successfully added 2 seats"}`: "success true",
		"The ticket was closed successfully.":      "success true",
		"Successfully retrieved 2 seats":           "success unknown",
		"ok":                                       "success unknown",
	} {
		if got := outcome(t, "top_up", output); got != want {
			t.Errorf("%q reads as %s, want %s", output, got, want)
		}
	}
}
