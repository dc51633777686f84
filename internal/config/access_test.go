package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/config"
)

const staff = `people:
  - {name: alice, email: alice@example.com, slack: U0ALICE, teams: payments}
  - {name: carol, teams: payments}
  - {name: vera, role: auditor, teams: [payments, books]}
`

func TestAccessThatCannotWorkIsRefused(t *testing.T) {
	for yaml, want := range map[string]string{
		staff + "approvals: [{count: 2, team: payments}]":                                 "",
		staff + "approvals: [{count: 3, team: payments}]":                                 "approvals[0].count: nobody could satisfy this rule: it needs 3 people, and 2",
		staff + "approvals: [{count: 1, team: books}]":                                    "approvals[0].team: nobody who may answer is in this team",
		staff + "approvals: [{count: 1, team: paymnets}]":                                 `did you mean "payments"?`,
		staff + "approvals: [{team: payments}]":                                           "approvals[0].count: say how many",
		staff + `approvals: [{count: 1, arguments: {amount: "> 1,000"}}]`:                 "approvals[0].arguments.amount: a comparison needs a plain number",
		staff + "approvals: [{count: 1, to: finance}]":                                    `there is no destination "finance"`,
		staff + "routes: [{team: infra, to: console}]":                                    "routes[0].team: nobody is in this team",
		staff + "  - {name: Alice}":                                                       "people[3].name: people[0] has this too",
		staff + "  - {name: al, email: ALICE@example.com}":                                "people[3].email: people[0] has this too",
		staff + "  - {name: al, slack: '@al'}":                                            "people[3].slack: expected a member ID",
		staff + "  - {name: al@example.com}":                                              "people[3].name: give a name",
		staff + "  - {name: al, role: agent}":                                             "people[3].role: unknown value",
		staff + "tokens: [{name: alice, role: responder, token: t}]":                      "people[0].name: tokens[0] has this too",
		staff + "tokens: [{name: ci, role: admin, token: t, expires: 01/02/2027}]":        "tokens[0].expires: expected a date",
		"approvals: [{count: 1}]":                                                         "nobody could satisfy this rule",
		"oidc: {issuer: 'https://id.example.com', client_id: c}":                          "public_url: signing in with OIDC needs this",
		"tokens: [{name: ci, role: admin, token: '${file:/no/such/handoff/token/file}'}]": "tokens[0].token: cannot read its file",
	} {
		_, err := config.Parse("f.yaml", []byte(yaml), config.Options{})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", yaml, err, want)
		}
	}
}

func TestATokenIsReadFromItsFileAndEndsOnItsDay(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "ci.token"), []byte("\ufeffs3cret-from-a-file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Parse(filepath.Join(folder, "f.yaml"), []byte(`tokens: [{name: ci, role: admin, token: "${file:ci.token}", expires: 2030-01-02}]`), config.Options{})
	if err != nil || strings.Contains(c.Public, "s3cret") {
		t.Fatal(err, c)
	}
	end := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	_, before := c.Directory().Authenticate("s3cret-from-a-file", end.Add(-time.Second))
	if _, after := c.Directory().Authenticate("s3cret-from-a-file", end); !before || after {
		t.Errorf("it works before its end: %t; at its end: %t", before, after)
	}
}

func TestALabelThatLooksLikeAComparisonDrawsAWarning(t *testing.T) {
	c, err := config.Parse("f.yaml", []byte(`routes: [{labels: {amount: ">1000", env: prod}, to: console}, {to: console}]`), config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if w := c.Warnings(); len(w) != 1 || !strings.HasPrefix(w[0], "routes[0].labels.amount:") {
		t.Errorf("got %q", w)
	}
}
