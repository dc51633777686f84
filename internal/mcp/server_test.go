package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/mcp"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/redact"
)

// sloppy has a string for a list, and no done_when.
const sloppy = `{"handoff_id":"r-7","goal":"Refund order 7","current_state":"Nothing is paid to a@example.com",
	"reason":{"code":"approval_required"},"actions":[],"next_steps":"Read order 7"}`

// host is an MCP client with a server of its own.
type host struct {
	*testing.T
	session *sdk.ClientSession
}

func start(t *testing.T, serviceURL string, maxWait time.Duration) host {
	t.Helper()
	c, err := client.New(client.Config{Server: serviceURL, Source: "urn:test:agent"})
	if err != nil {
		t.Fatal(err)
	}
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	served := make(chan error, 1)
	go func() {
		served <- (&mcp.Server{Client: c, Redactor: redact.Default(), MaxWait: maxWait}).Serve(context.Background(), stdin, stdout)
		stdout.Close()
	}()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		session.Close()
		if err := <-served; err != nil {
			t.Errorf("the end of input ended the server with %v", err)
		}
		c.Close()
	})
	return host{t, session}
}

// result is the fields of every tool's result, and its text.
type result struct {
	Status, Next, Ticket, ID, Decision, Note, Detail string
	Values                                           card.Values
	Warnings, Repairs                                []card.Problem

	text   string
	failed bool
}

func (h host) call(tool, arguments string) result {
	h.Helper()
	got, err := h.session.CallTool(h.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		h.Fatal(err)
	}
	r := result{text: got.Content[0].(*sdk.TextContent).Text, failed: got.IsError}
	if err := json.Unmarshal([]byte(r.text), &r); err != nil && !r.failed {
		h.Fatalf("%s returned %q", tool, r.text)
	}
	return r
}

func (h host) want(tool, arguments, status string) result {
	h.Helper()
	r := h.call(tool, arguments)
	if r.Status != status {
		h.Fatalf("%s returned %s; want status %s", tool, r.text, status)
	}
	return r
}

func TestHandOffAndWait(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"http", "nats"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			service := apptest.Start(t, "")
			address := map[string]string{"http": service.URL, "nats": service.NATSURL}[transport]
			h := start(t, address, time.Minute)

			sent := h.want("hand_off", sloppy, "sent")
			for sent.ID == "" { // over NATS the verdict may come late
				sent = h.want("hand_off", sloppy, "sent")
			}
			ticket := fmt.Sprintf(`{"ticket":%q}`, sent.Ticket)
			if r := h.want("get_answer", fmt.Sprintf(`{"ticket":%q,"wait_seconds":0}`, sent.Ticket), "not_yet"); r.failed || r.Detail != "" ||
				!strings.Contains(r.Next, "not approval") {
				t.Errorf("with no answer: %s", r.text)
			}

			apptest.Must[card.Handoff](service, "", http.MethodPost, "/v1/handoffs/"+sent.ID+"/resolve",
				[]byte(`{"by":"on-call","decision":"continue","note":"Up to 900 EUR","revision":1}`))

			h = start(t, address, time.Minute) // a ticket outlives its server
			if r := h.want("get_answer", ticket, "answered"); r.Decision != "continue" || r.Note != "Up to 900 EUR" {
				t.Errorf("the answer is %s", r.text)
			}
			h.want("withdraw", ticket, "closed")

			ticket = fmt.Sprintf(`{"ticket":%q}`, h.want("hand_off", strings.Replace(sloppy, "r-7", "r-8", 1), "sent").Ticket)
			h.want("withdraw", ticket, "withdrawn")
			h.want("get_answer", ticket, "closed")
		})
	}
}

func TestAnApprovalIsFoundAgainAndUsedOnce(t *testing.T) {
	t.Parallel()
	service := apptest.Start(t, "")
	h := start(t, service.URL, time.Minute)
	const ask = `{"idempotency_key":"call-1","goal":"Pay invoice 7","ask":{"tool":"pay","arguments":"{\"to\":\"anna@example.com\",\"cents\":5}",
		"fields":[{"name":"cents","type":"integer"}]}}`
	sent := h.want("hand_off", ask, "sent")
	if strings.Contains(sent.text, "idempotency_key") {
		t.Errorf("the key was read as part of the card: %s", sent.text)
	}
	h.want("consume", fmt.Sprintf(`{"ticket":%q}`, sent.Ticket), "refused")
	const values = `{"cents":9007199254740993}`
	apptest.Must[card.Handoff](service, "", http.MethodPost, "/v1/handoffs/"+sent.ID+"/resolve", []byte(`{"by":"on-call","decision":"continue","revision":1,"values":`+values+`}`))

	h = start(t, service.URL, time.Minute)
	again := h.want("hand_off", ask, "sent").Ticket
	ticket := fmt.Sprintf(`{"ticket":%q}`, again)
	if answered, consumed := h.want("get_answer", ticket, "answered"), h.want("consume", ticket, "consumed"); answered.Values != values || consumed.Values != values {
		t.Errorf("got %s and %s", answered.text, consumed.text)
	}
	h.want("consume", ticket, "refused")
	if r := h.call("report", fmt.Sprintf(`{"ticket":%q,"result":"fine"}`, again)); !r.failed || !strings.Contains(r.text, "partial") {
		t.Errorf("a wrong result got %s", r.text)
	}
	h.want("report", fmt.Sprintf(`{"ticket":%q,"result":"failed","summary":"No funds"}`, again), "reported")
	if r := service.Show(sent.ID).Report; r == nil || r.Summary != "No funds" {
		t.Errorf("the report is %+v", r)
	}

	other := h.want("hand_off", strings.Replace(ask, "anna@", "adam@", 1), "sent")
	h.want("get_answer", fmt.Sprintf(`{"ticket":%q,"wait_seconds":0}`, other.Ticket), "not_yet")
}

func TestToolsDescribeThemselves(t *testing.T) {
	listed, err := start(t, "http://127.0.0.1:1", time.Minute).session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var destructive []string
	for _, tool := range listed.Tools {
		if hint := tool.Annotations.DestructiveHint; hint != nil && *hint {
			destructive = append(destructive, tool.Name)
		}
		schema := string(apptest.JSON(t, tool.InputSchema))
		if tool.Name == "hand_off" && (!strings.Contains(schema, `"ask":`) || !strings.Contains(schema, `"idempotency_key":`)) {
			t.Errorf("hand_off takes %s", schema)
		}
	}
	if fmt.Sprint(destructive) != "[withdraw]" {
		t.Errorf("the destructive tools are %v", destructive)
	}
}

func TestResultsLetAModelFixItsCall(t *testing.T) {
	untouched := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the service was called") }))
	defer untouched.Close()
	h := start(t, untouched.URL, time.Minute)

	if r := h.want("check_card", sloppy, "valid"); len(r.Repairs) == 0 || !strings.Contains(r.text, "no_done_when") || strings.Contains(r.text, "a@example.com") {
		t.Errorf("check_card returned %s", r.text)
	}
	for _, tool := range []string{"check_card", "hand_off"} {
		if r := h.want(tool, `{"goal":"Refund order 7"}`, "refused"); !r.failed || !strings.Contains(r.text, "current_state") {
			t.Errorf("%s returned %s", tool, r.text)
		}
	}
	for _, tool := range []string{"get_answer", "consume", "withdraw"} {
		if r := h.call(tool, `{"ticket":"r-7"}`); !r.failed || !strings.Contains(r.text, "hand_off's result") {
			t.Errorf("%s returned %s", tool, r.text)
		}
	}
}

func TestCallsReturnWhileTheServiceIsDown(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	h := start(t, down.URL, 2*time.Second)

	if r := h.want("hand_off", sloppy, "unconfirmed"); !r.failed || r.Ticket != "" {
		t.Errorf("hand_off returned %s", r.text)
	}
	if r := h.want("get_answer", `{"ticket":"c1:1:e1:s","wait_seconds":1e300}`, "not_yet"); !strings.Contains(r.Detail, "unreachable") {
		t.Errorf("get_answer returned %s", r.text)
	}
}
