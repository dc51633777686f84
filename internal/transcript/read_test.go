package transcript_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript"
)

func TestReadPairsCallsWithResults(t *testing.T) {
	for name, tc := range map[string]struct {
		transcript string
		want       []string
	}{
		"a reused id goes to the latest unanswered call": {
			`{"role":"assistant","tool_calls":[{"id":"x","function":{"name":"delete_a","arguments":"{}"}}]}
			 {"role":"assistant","tool_calls":[{"id":"x","function":{"name":"delete_b","arguments":"{not json"}}]}
			 {"role":"tool","tool_call_id":"x","content":"done"}`,
			[]string{"delete_a unknown unknown", "delete_b success true"},
		},
		"parallel calls with no ids are answered in order": {
			`{"role":"assistant","tool_calls":[{"function":{"name":"delete_a"}},{"function":{"name":"delete_b"}}]}
			 {"role":"tool","content":"Error: it is locked"} {"role":"tool","content":"done"}`,
			[]string{"delete_a failed false", "delete_b success true"},
		},
		"the old function role": {
			`[{"role":"assistant","function_call":{"name":"send_fax","arguments":"{}"}},{"role":"function","name":"send_fax","content":"sent"}]`,
			[]string{"send_fax success true"},
		},
		"a custom tool and a numeric id": {
			`[{"role":"assistant","tool_calls":[{"id":7,"type":"custom","custom":{"name":"apply_patch","input":"*** patch"}}]},{"role":"tool","tool_call_id":7,"content":"ok"}]`,
			[]string{"apply_patch success true"},
		},
		"several results in one message": {
			`[{"role":"assistant","tool_calls":[{"id":"a","name":"set_a"},{"id":"b","name":"set_b"}]},
			  {"role":"tool","tool_messages":[{"id":"a","content":"ok"},{"id":"b","content":"no such mode","error":true}]}]`,
			[]string{"set_a success true", "set_b failed false"},
		},
		"a failure that follows no convention is not taken as applied or as harmless": {
			`[{"role":"assistant","tool_calls":[{"id":"a","name":"set_a"},{"id":"b","name":"set_b"},{"id":"c","name":"set_c"}]},
			  {"role":"tool","id":"a","content":"{\"ok\":false}"},{"role":"tool","id":"b","content":"Failed to save"},{"role":"tool","id":"c","content":{"error":null}}]`,
			[]string{"set_a failed unknown", "set_b failed unknown", "set_c success true"},
		},
		"approvals that are open or declined ran nothing": {
			`[{"type":"mcp_approval_request","id":"a","name":"zap"},{"type":"mcp_approval_response","approval_request_id":"a","approve":false},
			  {"type":"mcp_approval_request","id":"b","name":"zap_all"},
			  {"type":"mcp_approval_request","id":"c","name":"zap_one"},{"type":"mcp_approval_response","approval_request_id":"c","approve":true}]`,
			[]string{"zap failed false", "zap_all failed false", "zap_one unknown unknown"},
		},
		"tools that the provider runs": {
			`[{"type":"web_search_call","id":"w","status":"completed"},{"type":"mcp_call","id":"m","name":"create_page","error":"title is taken"},
			  {"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web_fetch"},{"type":"web_fetch_tool_result","tool_use_id":"s","content":{}}]}]`,
			[]string{"web_search success false", "create_page failed false", "web_fetch success false"},
		},
		"items inside log lines": {
			`{"type":"response_item","payload":{"type":"function_call","call_id":"c","name":"shell","arguments":"{\"command\":[\"bash\",\"-lc\",\"ls\"]}"}}
			 {"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"{\"metadata\":{\"exit_code\":2}}"}}`,
			[]string{"shell failed false"},
		},
		"the numbers that only Python writes": {
			`[{"role":"assistant","cost":NaN,"tool_calls":[{"id":"a","name":"get_NaN","arguments":{"from":-Infinity}}]}]`,
			[]string{"get_NaN unknown false"},
		},
		"a chat completion": {
			`{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"get_a"}}]}}]}`,
			[]string{"get_a unknown false"},
		},
		"one run of a benchmark": {
			`{"simulations":[{"messages":[{"role":"user","tool_calls":[{"id":"a","name":"toggle_wifi"}]},{"role":"tool","id":"a","content":"on"}]}]}`,
			[]string{"toggle_wifi success true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := outline(transcript.Draft(read(t, []byte(tc.transcript)), transcript.Options{}))
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestReadNamesTheCause(t *testing.T) {
	const message = `{"role":"user","content":"PRIVATE"}`
	for input, want := range map[string]string{
		" \n":                                 "empty",
		"[]":                                  "no messages",
		`{"goal":"PRIVATE"}`:                  "no messages",
		`["PRIVATE"]`:                         "not a message",
		"PRIVATE notes":                       "line 1 is not valid JSON",
		"[" + message + ",":                   "cut off",
		"[\n" + message + ",\n{'PRIVATE'}\n]": "line 3 is not valid JSON",
		message + "\n{\"PRIVATE\n" + message:  "line 2 is not valid JSON",
		`[{"role":"PRIVATE"}]`:                "message 1: its role",
		`[{"role":"user","tool_calls":"PRIVATE"}]`: "tool_calls cannot be a JSON string",
		`[{"traj":[` + message + `]},{"traj":[]}]`: "2 runs",
		"[[[[[[[[[]]]]]]]]]":                       "nested too deeply",
		// Reading past these would tell a person that nothing was changed.
		`[{"type":"ai","content":""}]`:                            "cannot be read",
		`[{"tool_calls":[{"name":"zap"}]}]`:                       "no role",
		`[{"role":"user","parts":[{"functionCall":{}}]}]`:         "cannot be read",
		`[{"role":"assistant","content":[{"toolUse":{}}]}]`:       "cannot be read",
		`[{"role":"assistant","content":[{"type":"tool-call"}]}]`: "cannot be read",
	} {
		_, err := transcript.Read([]byte(input))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("Read(%q) = %v; want an error that says %q and quotes nothing", input, err, want)
		}
	}
}

func TestGapsAreNeverReadAsNoChange(t *testing.T) {
	const request = `{"role":"user","content":"Tidy up."}` + "\n"
	for name, input := range map[string]string{
		"the last line is cut off": request + `{"role":"assistant","tool_calls":[{"id":"a","name":"dele`,
		"a result has no call":     request + `{"role":"tool","tool_call_id":"a","content":"deleted"}`,
		"the history is compacted": `{"type":"user","isCompactSummary":true,"message":{"role":"user","content":"Earlier…"}}` + request,
	} {
		state := transcript.Draft(read(t, []byte(input)), transcript.Options{}).CurrentState
		if !strings.Contains(state, "incomplete") || strings.Contains(state, "Nothing was changed") {
			t.Errorf("%s: the state is %q", name, state)
		}
	}
}

func TestReadIgnoresHowAFileWasSaved(t *testing.T) {
	plain := fixture(t, "claude-code.jsonl")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{
		"UTF-16":               wide,
		"byte order mark":      append([]byte("\uFEFF"), plain...),
		"CRLF and blank lines": bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n\r\n")),
	} {
		if diff := cmp.Diff(read(t, plain), read(t, data)); diff != "" {
			t.Errorf("%s (-plain +got):\n%s", name, diff)
		}
	}
}

func TestReadTools(t *testing.T) {
	const tools = `[{"name":"peek","annotations":{"readOnlyHint":true}},{"name":"zap","annotations":{"destructiveHint":true}},{"name":"other"}]`
	want := map[string]transcript.Effect{"peek": transcript.EffectRead, "zap": transcript.EffectWrite}
	for _, input := range []string{tools, `{"tools":` + tools + `}`, `{"jsonrpc":"2.0","result":{"tools":` + tools + `}}`} {
		var run transcript.Run
		if err := run.ReadTools([]byte(input)); err != nil || !cmp.Equal(run.Hints, want) {
			t.Errorf("ReadTools(%s) = %v, with hints %v", input, err, run.Hints)
		}
	}
	if err := new(transcript.Run).ReadTools([]byte(`{"tools":[{"name":"other"}]}`)); err == nil {
		t.Error("a list with no annotations was taken in silence")
	}
}

func FuzzDraft(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := transcript.Read(data)
		if err != nil {
			return
		}
		c := transcript.Draft(run, transcript.Options{})
		if reading := card.Read([]byte(encode(t, c))); len(reading.Errors) > 0 {
			t.Errorf("the draft is refused: %v", reading.Errors)
		}
	})
}
