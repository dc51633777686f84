package transcript_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/transcript"
	"github.com/handoff-pipeline/handoff/internal/transcript/draft"
)

// Most cases tell one story: asked to "Close the desk", the agent locks a door,
// and its call to wipe a disk waits for approval, is rejected or fails.
const (
	locked   = "lock_door success true; "
	wipeHeld = locked + "wipe_disk failed false"
)

var formatCases = map[string]struct {
	transcript, steps string
	// waits is set if wipe_disk waits for approval.
	waits bool
}{
	"LangChain messages_to_dict": {steps: wipeHeld, transcript: `[{"type":"human","data":{"content":"Close the desk"}},
		{"type":"ai","data":{"content":[{"type":"tool_use","id":"a","name":"lock_door"}],"tool_calls":[{"id":"a","name":"lock_door","args":{}},{"id":"b","name":"wipe_disk","args":{}}],
			"additional_kwargs":{"tool_calls":[{"id":"a","function":{"name":"lock_door"}}]}}},
		{"type":"tool","data":{"tool_call_id":"b","status":"error","content":"Keep it"}},{"type":"tool","data":{"tool_call_id":"a","status":"success","content":"ok"}}]`},
	"LangChain without its interrupts": {steps: "wipe_disk unknown unknown", transcript: `[{"type":"human","content":"Close the desk"},
		{"type":"ai","content":"","tool_calls":[{"id":"b","name":"wipe_disk","args":{}}]}]`},
	"LangGraph in JavaScript": {steps: wipeHeld, waits: true, transcript: `{"messages":[
		{"lc":1,"type":"constructor","id":["m","HumanMessage"],"kwargs":{"content":"Close the desk"}},
		{"lc":1,"type":"constructor","id":["m","AIMessageChunk"],"kwargs":{"tool_calls":[{"id":"a","name":"lock_door"}]}},
		{"lc":1,"type":"constructor","id":["m","ToolMessage"],"kwargs":{"tool_call_id":"a","content":"ok"}},
		{"lc":1,"type":"constructor","id":["m","AIMessage"],"kwargs":{"tool_calls":[{"id":"b","name":"wipe_disk","args":{"disk":2}}]}}],
		"__interrupt__":[{"id":"i","value":{"actionRequests":[{"name":"wipe_disk","args":{ "disk": 2 }}]}}]}`},
	"LangGraph snapshot": {steps: "wipe_disk failed false", waits: true, transcript: `{"values":{"messages":[{"type":"human","content":"Close the desk"}]},
		"tasks":[{"interrupts":[{"value":[{"action_request":{"action":"wipe_disk","args":{"disk":2}}}]}]}]}`},
	"Agents SDK history in JavaScript": {steps: wipeHeld, transcript: `[{"type":"message","role":"user","content":"Close the desk"},
		{"type":"function_call","callId":"a","name":"lock_door","status":"completed"},{"type":"function_call_result","callId":"a","output":{"type":"text","text":"ok"}},
		{"type":"function_call","callId":"b","name":"wipe_disk"},{"type":"function_call_result","callId":"b","output":{"type":"text","text":"Tool execution was not approved."}}]`},
	"Agents SDK state in Python": {steps: wipeHeld, waits: true, transcript: `{"$schemaVersion":"1.4","original_input":"Close the desk","generated_items":[
		{"raw_item":{"type":"function_call","call_id":"a","name":"lock_door"}},{"raw_item":{"type":"function_call_output","call_id":"a","output":"ok"}},
		{"raw_item":{"type":"function_call","call_id":"b","name":"wipe_disk","arguments":"{\"disk\":2}"}},{"type":"tool_approval_item","raw_item":{"type":"function_call","call_id":"b"}}],
		"current_step":{"data":{"interruptions":[{"raw_item":{"call_id":"b"}}]}}}`},
	"Agents SDK state with a rejection in the approver's words": {steps: "wipe_disk failed false", transcript: `{"$schemaVersion":"1.22",
		"originalInput":[{"role":"user","content":"Close the desk"}],"context":{"approvals":{"wipe_disk":{"rejected":["b"]}}},"generatedItems":[
		{"rawItem":{"type":"function_call","callId":"b","name":"wipe_disk"}},{"rawItem":{"type":"function_call_result","callId":"b","output":{"type":"text","text":"Keep it"}}}]}`},
	"Agents SDK state with its decisions by agent": {steps: "wipe_disk failed false", transcript: `{"$schemaVersion":"1.22","originalInput":"Close the desk",
		"context":{"approvals":{},"functionApprovals":[{"approvals":{"[\"bare\",\"wipe_disk\"]":{"approved":[],"rejected":["b"]}}}]},"generatedItems":[
		{"rawItem":{"type":"function_call","callId":"b","name":"wipe_disk"}},{"rawItem":{"type":"function_call_result","callId":"b","output":{"type":"text","text":"Keep it"}}}]}`},
	"AI SDK model messages": {steps: "lock_door failed unknown; send_key failed false; wipe_disk failed false", waits: true, transcript: `[{"role":"user","content":"Close the desk"},
		{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"lock_door"},{"type":"tool-call","toolCallId":"k","toolName":"send_key"}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","output":{"type":"error-text","value":"timed out"}},{"type":"tool-result","toolCallId":"k","output":{"type":"execution-denied"}}]},
		{"role":"assistant","content":[{"type":"tool-call","toolCallId":"b","toolName":"wipe_disk","input":{"disk":2}},{"type":"tool-approval-request","approvalId":"p","toolCallId":"b"}]}]`},
	"AI SDK after an approval": {steps: "wipe_disk unknown unknown", transcript: `[{"role":"user","content":"Close the desk"},
		{"role":"assistant","content":[{"type":"tool-call","toolCallId":"b","toolName":"wipe_disk"},{"type":"tool-approval-request","approvalId":"p","toolCallId":"b"}]},
		{"role":"tool","content":[{"type":"tool-approval-response","approvalId":"p","approved":true}]}]`},
	"AI SDK UI messages": {steps: wipeHeld, waits: true, transcript: `[{"role":"user","parts":[{"type":"text","text":"Close the desk"}]},
		{"role":"assistant","parts":[{"type":"step-start"},{"type":"tool-lock_door","toolCallId":"a","state":"output-available","output":"ok"},
		{"type":"dynamic-tool","toolName":"wipe_disk","toolCallId":"b","state":"approval-requested","input":{"disk":2}}]}]`},
	"Codex": {steps: "shell success false; apply_patch failed false; apply_patch success true", transcript: `{"type":"session_meta","payload":{"id":"s","cwd":"/app"}}
		{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"# Context from my IDE setup:\nHIDDEN\n## My request for Codex:\nClose the desk"}]}}
		{"type":"event_msg","payload":{"type":"user_message","message":"HIDDEN"}}
		{"type":"response_item","payload":{"type":"function_call","call_id":"a","name":"shell","arguments":"{\"command\":[\"zsh\",\"-lc\",\"sed -n '1,9p' a\"]}"}}
		{"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":"{\"output\":\"Error\",\"metadata\":{\"exit_code\":0}}"}}
		{"type":"response_item","payload":{"type":"custom_tool_call","call_id":"b","name":"apply_patch","input":"*** Update File: a"}}
		{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"b","output":"apply_patch verification failed: no timeout here"}}
		{"type":"response_item","payload":{"type":"custom_tool_call","call_id":"c","name":"apply_patch","input":"*** Update File: a"}}
		{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"c","output":"Success."}}`},
	"Gemini CLI": {steps: locked + "wipe_disk failed unknown", transcript: `{"sessionId":"s","projectHash":"h","messages":[{"type":"user","timestamp":"t","content":"Close the desk"},
		{"type":"gemini","thoughts":["HIDDEN"],"toolCalls":[{"id":"a","name":"lock_door","status":"success","result":[{"functionResponse":{"response":{"output":"ok"}}}]},
		{"id":"b","name":"wipe_disk","status":"cancelled"}]}]}`},
	"Gemini CLI with a message written twice": {steps: "lock_door success true", transcript: `{"sessionId":"s","projectHash":"h"}
		{"type":"user","timestamp":"t","content":[{"text":"Close the desk"}]}
		{"type":"gemini","toolCalls":[{"id":"a","name":"lock_door","status":"executing"}]}
		{"type":"gemini","toolCalls":[{"id":"a","name":"lock_door","status":"success"}]}`},
	"Gemini contents without ids": {steps: "lock_door failed unknown; lock_door success true", transcript: `{"contents":[{"role":"user","parts":[{"text":"Close the desk"}]},
		{"role":"model","parts":[{"text":"HIDDEN","thought":true},{"functionCall":{"name":"lock_door"}},{"functionCall":{"name":"lock_door"}}]},
		{"role":"user","parts":[{"functionResponse":{"name":"lock_door","response":{"error":"jammed"}}},{"functionResponse":{"name":"lock_door","response":{"result":"ok"}}}]}]}`},
	"ADK with a confirmation": {steps: "wipe_disk failed false", waits: true, transcript: `{"events":[{"author":"user","content":{"role":"user","parts":[{"text":"Close the desk"}]}},
		{"author":"desk","invocation_id":"i","actions":{}},
		{"author":"desk","content":{"role":"model","parts":[{"function_call":{"id":"b","name":"wipe_disk","args":{"disk":2}}}]}},
		{"author":"desk","content":{"parts":[{"function_call":{"id":"c","name":"adk_request_confirmation","args":{"originalFunctionCall":{"id":"b","name":"wipe_disk"}}}}]}},
		{"author":"desk","content":{"parts":[{"function_response":{"id":"b","name":"wipe_disk","response":{"error":"This tool call requires confirmation, please approve or reject."}}}]}}]}`},
	"Bedrock Converse": {steps: wipeHeld, transcript: `{"messages":[{"role":"user","content":[{"text":"Close the desk"}]},
		{"role":"assistant","content":[{"reasoningContent":{"text":"HIDDEN"}},{"toolUse":{"toolUseId":"a","name":"lock_door"}},{"toolUse":{"toolUseId":"b","name":"wipe_disk"}}]},
		{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[{"json":{"ok":true}}]}},{"toolResult":{"toolUseId":"b","status":"error","content":[{"text":"It is in use"}]}}]}]}`},
	"OpenTelemetry messages": {steps: "lock_door success true", transcript: `[{"role":"user","parts":[{"type":"text","content":"Close the desk"}]},
		{"role":"assistant","parts":[{"type":"tool_call","id":"a","name":"lock_door"}]},{"role":"tool","parts":[{"type":"tool_call_response","id":"a","response":"ok"}]}]`},
	"OTLP spans that repeat the history": {steps: "lock_door failed unknown; wipe_disk unknown unknown", transcript: `{"resourceSpans":[{"scopeSpans":[{"spans":[
		{"name":"chat","startTimeUnixNano":"3","attributes":[
			{"key":"gen_ai.input.messages","value":{"stringValue":"[{\"role\":\"assistant\",\"parts\":[{\"type\":\"tool_call\",\"id\":\"a\",\"name\":\"lock_door\"}]},{\"role\":\"tool\",\"parts\":[{\"type\":\"tool_call_response\",\"id\":\"a\"}]}]"}},
			{"key":"gen_ai.output.messages","value":{"stringValue":"[{\"role\":\"assistant\",\"parts\":[{\"type\":\"tool_call\",\"id\":\"b\",\"name\":\"wipe_disk\"}]}]"}}]},
		{"name":"chat","startTimeUnixNano":"1","attributes":[{"key":"gen_ai.input.messages","value":{"stringValue":"[{\"role\":\"user\",\"content\":\"Close the desk\"}]"}}]},
		{"name":"tool","startTimeUnixNano":"2","status":{"code":2,"message":"timeout"},"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"execute_tool"}},
			{"key":"gen_ai.tool.name","value":{"stringValue":"lock_door"}},{"key":"gen_ai.tool.call.id","value":{"stringValue":"a"}}]}]}]}]}`},
	"ATIF": {steps: locked + "execute_bash success true", transcript: `{"schema_version":"ATIF-v1.5","steps":[{"source":"system","message":"HIDDEN"},{"source":"user","message":"Close the desk"},
		{"source":"agent","tool_calls":[{"tool_call_id":"a","function_name":"lock_door"}],"observation":{"results":[{"source_call_id":"a","content":"ok"}]}},
		{"source":"agent","message":"<function=execute_bash>\n<parameter=command>touch closed</parameter>\n</function>","observation":{"results":[{"content":""}]}}]}`},
	"fenced commands": {steps: "bash success true; bash unknown false", transcript: says("user", "Close the desk") +
		says("assistant", "Edit it.\n```bash\nsed -i s/open/shut/ desk\n```") + says("user", "<returncode>0</returncode>") + says("assistant", "```bash\necho finished\n```")},
	"a fenced command that is only advice": {steps: "get_desk success false", transcript: says("user", "Close the desk") + call("get_desk", "", "") +
		says("assistant", "Run this:\n```bash\nrm desk\n```") + says("user", "Thanks")},
	"Claude Code with a command rejected and one stopped": {steps: "Bash failed false; Bash failed unknown", transcript: `
		{"type":"user","message":{"role":"user","content":"Close the desk"}}
		{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":"./a"}},{"type":"tool_use","id":"b","name":"Bash","input":{"command":"./b"}}]}}
		{"type":"progress","uuid":"1","parentToolUseID":"b","data":{"type":"bash_progress"}}
		{"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":"The user doesn't want to proceed."},
			{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"The user doesn't want to proceed."}]}}`},
	"Claude Code with a subagent's progress": {steps: "Task success false; Edit success true; Task success unknown; Bash success true", transcript: `
		{"type":"user","sessionId":"s","message":{"role":"user","content":"Close the desk"}}
		{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"Task"}]}}
		{"type":"progress","uuid":"1","parentToolUseID":"t","data":{"message":{"message":{"role":"assistant","content":[{"type":"tool_use","id":"e","name":"Edit","input":{"file_path":"a"}}]}}}}
		{"type":"progress","uuid":"2","parentToolUseID":"t","data":{"message":{"message":{"role":"assistant","content":[{"type":"tool_use","id":"e","name":"Edit","input":{"file_path":"a"}}]}}}}
		{"type":"progress","uuid":"3","parentToolUseID":"t","data":{"message":{"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"e"}]}}}}
		{"type":"user","toolUseResult":{"totalToolUseCount":1},"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t"}]}}
		{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"u","name":"Task"}]}}
		{"type":"user","toolUseResult":{"totalToolUseCount":4},"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"u"}]}}
		{"type":"user","message":{"role":"user","content":"<bash-input>rm a</bash-input>"}}
		{"type":"user","message":{"role":"user","content":"<bash-stdout></bash-stdout><bash-stderr></bash-stderr>"}}`},
}

func TestFormats(t *testing.T) {
	for name, tc := range formatCases {
		t.Run(name, func(t *testing.T) {
			c := drafted(t, tc.transcript)
			if got := outline(c); got != tc.steps {
				t.Errorf("the steps are %q, want %q", got, tc.steps)
			}
			encoded := encode(t, c)
			if c.Goal != "The user asked: “Close the desk”" || strings.Contains(encoded, "HIDDEN") || len(card.Read([]byte(encoded)).Errors) > 0 {
				t.Errorf("got %s", encoded)
			}
			asks := c.Ask != nil && c.Ask.Tool == "wipe_disk" && string(c.Ask.Arguments) == `{"disk":2}` && c.Reason.Code == card.CodeApprovalRequired
			if asks != tc.waits || !tc.waits && c.Ask != nil {
				t.Errorf("the ask is %+v, and the reason %+v", c.Ask, c.Reason)
			}
		})
	}
}

func TestAnInterruptWithoutACallIsAQuestion(t *testing.T) {
	c := drafted(t, `{"messages":[{"type":"human","content":"Book it"}],"__interrupt__":[{"value":{"question":"Which day"}}]}`)
	if c.Reason.Code != card.CodeRequiredInputMissing || !strings.Contains(c.Reason.Summary, "Which day") {
		t.Errorf("the reason is %+v", c.Reason)
	}
}

func TestAsk(t *testing.T) {
	held := func(id, arguments string) string {
		return `{"type":"mcp_approval_request","id":"` + id + `","name":"send_note","arguments":` + quote(arguments) + "}\n"
	}
	long := `{"z":12345678901234567890,"text":"` + strings.Repeat("word ", 2000) + `"}`
	if ask := drafted(t, held("a", long)).Ask; ask == nil || string(ask.Arguments) != long {
		t.Error("the ask does not hold the call whole")
	}
	for name, run := range map[string]string{
		"two calls wait":       held("a", "{}") + held("b", "{}"),
		"the call is too long": held("a", `{"text":"`+strings.Repeat("word ", 20000)+`"}`),
		"a key is repeated":    held("a", `{"amount":1,"amount":900}`),
	} {
		if c := drafted(t, run); c.Ask != nil || c.Reason.Code != card.CodeApprovalRequired {
			t.Errorf("%s: the ask is %+v, and the reason %q", name, c.Ask, c.Reason.Code)
		}
	}
}

func TestAGivenAskMarksItsCallAsNotRun(t *testing.T) {
	const arguments = `{"to":"ann@example.com"}`
	ask := &card.Ask{Tool: "send_note", Arguments: json.RawMessage(arguments)}
	unanswered := `{"type":"function_call","call_id":"a","name":"send_note","arguments":` + quote(arguments) + "}\n"
	for run, want := range map[string]string{
		unanswered:                         "send_note failed false",
		says("user", "Tell Ann"):           "send_note failed false",
		unanswered + says("user", "Again"): "send_note unknown unknown; send_note failed false",
	} {
		c := draftWith(t, run, transcript.Options{Options: draft.Options{Given: card.Card{Ask: ask}}})
		if got := outline(c); got != want || strings.Contains(encode(t, c), "ann@") || string(ask.Arguments) != arguments {
			t.Errorf("the steps are %q, want %q; the card's ask has %s, and the caller's %s", got, want, c.Ask.Arguments, ask.Arguments)
		}
	}
}

func TestSubagentsInFilesOfTheirOwn(t *testing.T) {
	const session = `{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"Task"}]}}
		{"type":"user","toolUseResult":{"agentId":"x","totalToolUseCount":1},"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t"}]}}
		{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_use","id":"r","name":"Read"}]}}`
	const log = `{"type":"assistant","isSidechain":true,"agentId":"x","message":{"role":"assistant","content":[{"type":"tool_use","id":"e","name":"Write","input":{"file_path":"a"}}]}}
		{"type":"user","isSidechain":true,"agentId":"x","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"e"}]}}`
	dir := filepath.Join(t.TempDir(), "s", "subagents")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "agent-x.jsonl"), []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	logs, err := transcript.ReadSubagents(filepath.Dir(dir) + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := outline(draftWith(t, session, transcript.Options{Subagents: logs})), "Task success false; Write success true; Read unknown false"; got != want {
		t.Errorf("the steps are %q, want %q", got, want)
	}
}

func TestAnEnvelopeWithHistoryApartIsNotTakenForARead(t *testing.T) {
	const (
		history = `{"input":[{"type":"function_call","call_id":"a","name":"pay_bill"},{"type":"function_call_output","call_id":"a","output":"ok"}]}`
		output  = `"output":[{"type":"function_call","call_id":"b","name":"get_bill"}]`
	)
	for data, want := range map[string]string{
		`{"request":` + history + `,"response":{` + output + `}}`:                                                           "Already done: paid bill",
		`{"earlier":` + history + `,"response":{` + output + `}}`:                                                           "The transcript may be incomplete",
		`{"previous_response_id":"r",` + output + `}`:                                                                       "The transcript may be incomplete",
		`{"previous_response_id":null,` + output + `}`:                                                                      "Nothing was changed",
		`{"role":"assistant","parts":[{"type":"tool-pay","toolCallId":"a","state":"output-available","preliminary":true}]}`: "May have been applied",
	} {
		if got := drafted(t, data).CurrentState; !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", data, got)
		}
	}
}
