package transcript_test

import (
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
		want       string
	}{
		"a reused id goes to the latest unanswered call": {
			`{"role":"assistant","tool_calls":[{"id":"x","function":{"name":"delete_a","arguments":"{}"}}]}
			 {"role":"assistant","tool_calls":[{"id":"x","function":{"name":"delete_b","arguments":"{not json"}}]}
			 {"role":"tool","tool_call_id":"x","content":"done"}`,
			"delete_a unknown unknown; delete_b success true",
		},
		"parallel calls with no ids are answered in order": {
			`{"role":"assistant","tool_calls":[{"function":{"name":"delete_a"}},{"function":{"name":"delete_b"}}]}
			 {"role":"tool","content":"Error: it is locked"} {"role":"tool","content":"done"}`,
			"delete_a failed false; delete_b success true",
		},
		"the old function role": {
			`[{"role":"assistant","function_call":{"name":"send_fax","arguments":"{}"}},{"role":"function","name":"send_fax","content":"sent"}]`,
			"send_fax success true",
		},
		"a custom tool and a numeric id": {
			`[{"role":"assistant","tool_calls":[{"id":7,"type":"custom","custom":{"name":"apply_patch","input":"*** patch"}}]},{"role":"tool","tool_call_id":7,"content":"ok"}]`,
			"apply_patch success true",
		},
		"several results in one message": {
			`[{"role":"assistant","tool_calls":[{"id":"a","name":"set_a"},{"id":"b","name":"set_b"}]},
			  {"role":"tool","tool_messages":[{"id":"a","content":"ok"},{"id":"b","content":"no such mode","error":true}]}]`,
			"set_a success true; set_b failed false",
		},
		"a failure that follows no convention is not taken as applied or as harmless": {
			`[{"role":"assistant","tool_calls":[{"id":"a","name":"set_a"},{"id":"b","name":"set_b"},{"id":"c","name":"set_c"}]},
			  {"role":"tool","id":"a","content":"{\"ok\":false}"},{"role":"tool","id":"b","content":"Failed to save"},{"role":"tool","id":"c","content":{"error":null}}]`,
			"set_a failed unknown; set_b failed unknown; set_c success true",
		},
		"approvals that are open or declined ran nothing": {
			`[{"type":"mcp_approval_request","id":"a","name":"zap"},{"type":"mcp_approval_response","approval_request_id":"a","approve":false},
			  {"type":"mcp_approval_request","id":"b","name":"zap_all"},
			  {"type":"mcp_approval_request","id":"c","name":"zap_one"},{"type":"mcp_approval_response","approval_request_id":"c","approve":true}]`,
			"zap failed false; zap_all failed false; zap_one unknown unknown",
		},
		"tools that the provider runs": {
			`[{"type":"web_search_call","id":"w","status":"completed"},{"type":"mcp_call","id":"m","name":"create_page","error":"title is taken"},
			  {"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web_fetch"},{"type":"web_fetch_tool_result","tool_use_id":"s","content":{}}]}]`,
			"web_search success false; create_page failed false; web_fetch success false",
		},
		"items inside log lines": {
			`{"type":"response_item","payload":{"type":"function_call","call_id":"c","name":"shell","arguments":"{\"command\":[\"bash\",\"-lc\",\"ls\"]}"}}
			 {"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"{\"metadata\":{\"exit_code\":2}}"}}`,
			"shell failed false",
		},
		"the numbers that only Python writes": {
			`[{"role":"assistant","cost":NaN,"tool_calls":[{"id":"a","name":"get_NaN","arguments":{"from":-Infinity}}]}]`,
			"get_NaN unknown false",
		},
		"a chat completion": {
			`{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"get_a"}}]}}]}`,
			"get_a unknown false",
		},
		"one run of a benchmark": {
			`{"simulations":[{"messages":[{"role":"user","tool_calls":[{"id":"a","name":"toggle_wifi"}]},{"role":"tool","id":"a","content":"on"}]}]}`,
			"toggle_wifi success true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := outline(drafted(t, tc.transcript))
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
		`[{"role":"PRIVATE"}]`:                "role is none of",
		`[{"role":"user","tool_calls":"PRIVATE"}]`:                   "tool_calls is not a list",
		`[{"traj":[` + message + `]},{"traj":[]}]`:                   "2 runs",
		"[[[[[[[[[]]]]]]]]]":                                         "nested too deeply",
		`[{"tool_calls":[{"name":"zap"}]}]`:                          "no role",
		`{"trajectory":[],"history":[]}`:                             "SWE-agent",
		`[{"id":1,"source":"agent","action":"run"}]`:                 "OpenHands",
		`{"eval":{},"samples":[]}`:                                   "Inspect log",
		"PK\x03\x04PRIVATE":                                          "zip archive",
		`{"type":"session.start","data":{"cwd":"PRIVATE"}}`:          "Copilot",
		`[{"ts":1,"type":"say","text":"PRIVATE"}]`:                   "Cline",
		`[{"kind":"request","parts":[{"part_kind":"user-prompt"}]}]`: "Pydantic AI",
		`[{"id":"i","value":{"action_requests":[{"name":"zap"}]}}]`:  "interrupts without their run",
	} {
		_, err := transcript.Draft([]byte(input), transcript.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("Draft(%q) = %v; want an error that says %q and quotes nothing", input, err, want)
		}
	}
}

func TestWhatIsNotReadBecomesAnUnknownStep(t *testing.T) {
	read := says("user", "Tidy up.") + call("get_order", "{}", "ok")
	if _, unknown := drafted(t, read).Changes(); len(unknown) > 0 {
		t.Fatal("a plain read has an unknown effect")
	}
	for name, input := range map[string]string{
		"the last line is cut off":    read + `{"role":"assistant","tool_calls":[{"id":"a","name":"dele`,
		"a result has no call":        read + `{"role":"tool","tool_call_id":"a","content":"deleted"}`,
		"the history is compacted":    `{"type":"user","isCompactSummary":true,"message":{"role":"user","content":"Earlier…"}}` + read,
		"a record is in no format":    read + `{"event":"db_write"}`,
		"a block is of no known type": read + `{"role":"assistant","content":[{"type":"act","name":"zap"}]}`,
		"a call is written as text":   read + says("assistant", "<tool_call>\n{\"name\":\"zap\"}</tool_call>"),
		"there is no call at all":     says("user", "Fix it.") + says("assistant", "RUN sed -i s/a/b/ f") + says("user", "ok"),
		"the run goes on elsewhere":   read + `{"schema_version":"ATIF-v1.6","continued_trajectory_ref":"next.json"}`,
	} {
		c := drafted(t, input)
		if _, unknown := c.Changes(); len(unknown) != 1 || !strings.HasSuffix(outline(c), "gap") || strings.Contains(c.CurrentState, "Nothing was changed") {
			t.Errorf("%s: the steps are %q, and the state %q", name, outline(c), c.CurrentState)
		}
	}
}

func TestReadIgnoresHowAFileWasSaved(t *testing.T) {
	plain := fixture(t, "claude-code.jsonl")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string]string{
		"UTF-16":               wide,
		"byte order mark":      "\uFEFF" + plain,
		"CRLF and blank lines": strings.ReplaceAll(plain, "\n", "\r\n\r\n"),
	} {
		if diff := cmp.Diff(drafted(t, plain), drafted(t, data)); diff != "" {
			t.Errorf("%s (-plain +got):\n%s", name, diff)
		}
	}
}

func TestToolList(t *testing.T) {
	const tools = `[{"name":"peek","annotations":{"readOnlyHint":true}},{"name":"zap","annotations":{"destructiveHint":true}},{"name":"other"}]`
	run := call("peek", "", "") + call("zap", "", "") + call("other", "", "")
	for _, list := range []string{tools, `{"tools":` + tools + `}`, `{"jsonrpc":"2.0","result":{"tools":` + tools + `}}`} {
		if got := outline(draftWith(t, run, transcript.Options{Tools: []byte(list)})); got != "peek success false; zap success true; other success unknown" {
			t.Errorf("with %s: %s", list, got)
		}
	}
	if _, err := transcript.Draft([]byte(run), transcript.Options{Tools: []byte(`{"tools":[{"name":"other"}]}`)}); err == nil {
		t.Error("a list with no annotations was accepted")
	}
}

func FuzzDraft(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name))
	}
	for _, tc := range formatCases {
		f.Add(tc.transcript)
	}
	f.Fuzz(func(t *testing.T, data string) {
		c, err := transcript.Draft([]byte(data), transcript.Options{})
		if err != nil {
			return
		}
		if reading := card.Read([]byte(encode(t, c))); len(reading.Errors) > 0 {
			t.Errorf("the draft is refused: %v", reading.Errors)
		}
	})
}
