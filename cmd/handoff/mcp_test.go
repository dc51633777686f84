package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestMCPMasksByTheOperatorsRules(t *testing.T) {
	config := filepath.Join(t.TempDir(), "handoff.yaml")
	if err := os.WriteFile(config, []byte(`redact: {patterns: [{kind: badge, regexp: 'badge (\d+)'}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	sent := make(chan []byte, 1)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- body
		_, _ = io.WriteString(w, `{"id":"a","outcome":"opened","revision":1}`)
	}))
	defer service.Close()

	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	cmd := mcpCommand()
	cmd.SetArgs([]string{"--config", config, "--server", service.URL})
	cmd.SetIn(stdin)
	cmd.SetOut(stdout)
	go func() { stdout.CloseWithError(cmd.ExecuteContext(t.Context())) }()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "hand_off", Arguments: json.RawMessage(
		`{"goal":"Renew badge 7351","current_state":"Not renewed","reason":"No photo","actions":[],"next_steps":["Send a photo"]}`)})
	if err != nil || result.IsError {
		t.Fatalf("got %+v, %v", result, err)
	}
	if reply := result.Content[0].(*sdk.TextContent).Text; !strings.Contains(reply, "sensitive_data") {
		t.Errorf("the model is not told of the masking: %s", reply)
	}
	if body := string(<-sent); !strings.Contains(body, "Renew badge [masked:badge]") {
		t.Errorf("the service got %s", body)
	}
}
