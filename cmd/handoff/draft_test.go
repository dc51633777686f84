package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

const draftedRun = `{"role":"user","content":"Close the ledger."}
{"role":"assistant","tool_calls":[{"id":"a","name":"sap_fb50"},{"id":"b","name":"sap_fbl3n"}]}
{"role":"tool","id":"a","content":"ok"} {"role":"tool","id":"b","content":"ok"}`

func runDraft(args ...string) ([]byte, error) {
	var out bytes.Buffer
	cmd := draftCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(append(args, "-"))
	cmd.SetIn(strings.NewReader(draftedRun))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.Bytes(), err
}

func TestDraftFlagsReachTheCard(t *testing.T) {
	tools := filepath.Join(t.TempDir(), "tools.json")
	if err := os.WriteFile(tools, []byte(`{"tools":[{"name":"sap_fbl3n","annotations":{"readOnlyHint":true}}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := runDraft("--writes", "*_fb50", "--tools", tools, "--id", "march", "--label", "team=books", "--goal", "Close March for a@example.com")
	c := card.Read(out).Card
	if err != nil || c == nil {
		t.Fatalf("got %s, %v", out, err)
	}
	if changed, unknown := c.Changes(); len(changed) != 1 || len(unknown) != 0 ||
		c.HandoffID != "march" || c.Labels["team"] != "books" || c.Goal != "Close March for [masked:email]" {
		t.Errorf("got %s", out)
	}
}

func TestDraftNamesAWrongFlag(t *testing.T) {
	for want, args := range map[string][]string{
		"is not a pattern":  {"--reads", "get_["},
		"choose another id": {"--id", "a@example.com"},
	} {
		if _, err := runDraft(args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
}
