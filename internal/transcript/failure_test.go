package transcript_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/transcript"
)

// outcome drafts one call of a format that has no flag for errors.
func outcome(t *testing.T, tool, output string) string {
	t.Helper()
	run := read(t, fmt.Appendf(nil, `[{"type":"function_call","call_id":"1","name":%q},
		{"type":"function_call_output","call_id":"1","output":%s}]`, tool, strconv.Quote(output)))
	a := transcript.Draft(run, transcript.Options{}).Actions[0]
	return string(a.Result) + " " + changed(a)
}

func TestAWriteIsBelievedOnlyIfItsResultAgrees(t *testing.T) {
	for want, outputs := range map[string][]string{
		"failed unknown": {
			"Unknown tool pay_bill", "Payment failed: card expired", "Bill not found", "Invalid bill id", "403 Forbidden",
			"ERROR 1062", "Errors: no such bill", "Не удалось оплатить счёт", "The bill cannot be paid twice", "call aborted by user",
			`{"status":"declined"}`, `{"statusCode":502}`, "{'error': 'no'}", "Wall time: 1 s\nProcess exited with code 2",
		},
		"success unknown": {"The bill was already paid", "Nothing to pay"},
		"success true": {
			"", "Paid 5 bills, 0 failed", "404 bills paid", "Paid the failed bills", `{"status":"paid","error":null}`,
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
	reason := transcript.Draft(read(t, []byte(log)), transcript.Options{}).Reason
	if reason.Code != "interrupted" || reason.Evidence != "API Error: 500" || strings.Contains(reason.Summary, "claim") {
		t.Errorf("reason = %+v", reason)
	}
	resumed := log + `{"type":"assistant","message":{"role":"assistant","content":"Which branch?"}}`
	if reason := transcript.Draft(read(t, []byte(resumed)), transcript.Options{}).Reason; reason.Code != "required_input_missing" {
		t.Errorf("after the run went on, reason = %+v", reason)
	}
}
