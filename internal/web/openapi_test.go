package web_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

// closeSchemas makes a field that the file does not describe a failure. The
// file itself leaves replies open, as they may grow.
func closeSchemas(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	s := ref.Value
	if len(s.Properties) > 0 && s.AdditionalProperties.Has == nil {
		s.AdditionalProperties.Has = new(false)
	}
	for _, property := range s.Properties {
		closeSchemas(property)
	}
	closeSchemas(s.Items)
}

func loadSpec(t *testing.T) *openapi3.T {
	t.Helper()
	spec, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, schema := range spec.Components.Schemas {
		closeSchemas(schema)
	}
	spec.Servers = nil
	return spec
}

func TestOpenAPIIsTrue(t *testing.T) {
	t.Parallel()
	spec, s := loadSpec(t), apptest.Start(t, "storms: {after: 1}\nenrich: [{labels: {a: b}, runbook: r}]")
	router, err := legacy.NewRouter(spec)
	if err != nil {
		t.Fatal(err)
	}
	var succeeded []string
	// call makes a request and checks the reply. The request too is checked if it is to succeed.
	call := func(want int, method, path, body string) {
		t.Helper()
		r := httptest.NewRequest(method, path, bytes.NewReader([]byte(body)))
		r.Header.Set("Content-Type", "application/json")
		route, params, err := router.FindRoute(r)
		if err != nil {
			t.Fatalf("%s %s: %v", method, path, err)
		}
		input := &openapi3filter.RequestValidationInput{Request: r, Route: route, PathParams: params, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}}
		if want < 300 {
			succeeded, err = append(succeeded, method+" "+route.Path), openapi3filter.ValidateRequest(t.Context(), input)
		}
		reply, text := request(t, s, method, path, nil, []byte(body))
		if err == nil {
			err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
				RequestValidationInput: input, Status: reply.StatusCode, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(text)),
			})
		}
		if err != nil || reply.StatusCode != want {
			t.Errorf("%s %s: status %d: %.600v", method, path, reply.StatusCode, err)
		}
	}

	rich := apptest.Card("A")
	rich.CreatedAt, rich.Assumptions, rich.Labels = time.Now(), []string{"Write to a@example.com"}, map[string]string{"team": "shop"}
	rich.Objects, rich.Artifacts = []card.Object{{Ref: "cert/1", Version: "1", ObservedAt: time.Now()}}, []card.Artifact{{Type: "log", Location: "/tmp/x"}}
	call(201, "POST", "/v1/handoffs", string(apptest.JSON(t, rich)))
	path := "/v1/handoffs/" + s.Submit(rich).ID
	for i := range 3 {
		other := apptest.Card(fmt.Sprint(i))
		other.Objects = rich.Objects
		s.Submit(other)
	}
	var storms web.StormPage
	apptest.Until(t, "three cards have gathered", func() bool {
		storms = apptest.Must[web.StormPage](s, "", http.MethodGet, "/v1/storms", nil)
		return len(storms.Storms) == 1 && storms.Storms[0].Tally.Total == 3
	})
	storm := "/v1/storms/" + storms.Storms[0].ID

	call(422, "POST", "/v1/handoffs", `{}`)
	call(200, "POST", path+"/claim", `{"by":"anna"}`)
	call(409, "POST", path+"/claim", `{"by":"boris"}`)
	call(200, "POST", path+"/release", `{"takeover":true}`)
	call(200, "POST", path+"/resolve", `{"decision":"done","revision":1,"note":"n"}`)
	call(200, "POST", "/v1/handoffs", string(apptest.JSON(t, rich)))
	call(200, "GET", path+"?wait=1ms", "")
	call(200, "POST", path+"/withdraw", `{}`)
	call(404, "GET", "/v1/handoffs/zzzzzz", "")
	call(200, "POST", "/v1/redrive", `{"ids":[]}`)
	call(201, "POST", "/v1/silences", `{"match":{"agent":["a"],"reason":["b"],"labels":{"c":"d"},"changed":"false"},"for":"1h","reason":"r"}`)
	call(200, "GET", "/v1/silences", "")
	call(200, "DELETE", "/v1/silences/"+apptest.Must[web.Silences](s, "", http.MethodGet, "/v1/silences", nil).Silences[0].ID+"?by=anna", "")
	call(200, "GET", "/v1/storms?state=open", "")
	call(200, "GET", storm, "")
	call(200, "POST", storm+"/claim", `{}`)
	call(200, "POST", storm+"/release", `{}`)
	call(200, "POST", storm+"/continue", fmt.Sprintf(`{"version":%d}`, storms.Storms[0].Version))
	call(200, "POST", "/v1/log/search", `{"text":"certificate","from":1}`)
	call(200, "POST", path+"/erase", `{"reason":"asked for"}`)
	call(200, "GET", "/v1/handoffs?state=withdrawn,resolved,refused&limit=9", "")
	const ask = `{"goal":"Refund","handoff_id":"r","ask":{"tool":"refund","arguments":{"amount":%d},"fields":{"amount":{"type":"number"}},"group":"g"}}`
	call(201, "POST", "/v1/handoffs", fmt.Sprintf(ask, 1))
	refund := "/v1/handoffs/" + apptest.Must[card.Verdict](s, "", http.MethodPost, "/v1/handoffs", fmt.Appendf(nil, ask, 2)).ID
	call(200, "GET", refund, "")
	call(200, "POST", refund+"/resolve", `{"decision":"continue","revision":2,"values":{"amount":3}}`)
	call(200, "POST", refund+"/consume", `{"revision":2,"key":"k"}`)
	call(200, "GET", "/v1/stats", "")
	call(200, "POST", refund+"/report", `{"revision":2,"result":"failed","summary":"s"}`)
	call(200, "POST", "/v1/drafts?goal=Refund&label=env=prod", `[{"role":"user","content":"Refund order 7"},{"role":"assistant","content":"I cannot"}]`)
	call(400, "POST", "/v1/drafts?gaol=Refund", `[]`)
	call(422, "POST", "/v1/drafts", `not a transcript`)
	call(200, "GET", "/v1/answers?wait=1ms", "")
	call(200, "GET", "/v1/log?from=2", "")
	call(200, "GET", "/v1/log/checkpoint", "")
	call(200, "GET", "/v1/stats?since=1d&bucket=1h", "")
	call(200, "GET", "/v1/backup", "")

	var described, served []string
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	for _, route := range s.Routes() {
		served = append(served, route.Pattern)
	}
	set := func(s []string) []string { return slices.Compact(slices.Sorted(slices.Values(s))) }
	if diff := cmp.Diff(set(served), set(described)) + cmp.Diff(set(served), set(succeeded)); diff != "" {
		t.Errorf("the routes that are served, described and tried here differ: %s", diff)
	}
}
