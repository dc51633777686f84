package card_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

// sound returns a card that follows the method in full.
func sound() *card.Card {
	return &card.Card{
		HandoffID:    "cert-0042",
		Status:       card.StatusNeedsHuman,
		Goal:         "Renew the certificate of the shop gateway",
		DoneWhen:     "The gateway serves a certificate that expires next year",
		CurrentState: "The old certificate is still in place",
		Reason:       card.Reason{Code: card.CodePermissionDenied, Summary: "The gateway refused the upload", Evidence: "PUT /certs answered HTTP 403"},
		Actions: []card.Action{
			did("Read the gateway's settings", no),
			failed("Upload the certificate", "HTTP 403", no),
		},
		NextSteps:    []string{"Check that the deploy role has certs.write; it should be listed"},
		Verification: "Open the shop and read the expiry date",
	}
}

// with returns the sound card after a change, its steps numbered unless the change did that.
func with(change func(*card.Card)) *card.Card {
	c := sound()
	change(c)
	for i := range c.Actions {
		if c.Actions[i].Step == 0 {
			c.Actions[i].Step = i + 1
		}
	}
	return c
}

type answer int

const (
	unsure answer = iota
	no
	yes
)

func (a answer) state() *bool {
	if a == unsure {
		return nil
	}
	return new(a == yes)
}

func did(action string, changed answer) card.Action {
	return card.Action{Action: action, Result: card.ResultSuccess, ChangedState: changed.state()}
}

func failed(action, err string, changed answer) card.Action {
	return card.Action{Action: action, Result: card.ResultFailed, ChangedState: changed.state(), Error: err}
}

// minimal is the smallest card, open at its end for more members.
const minimal = `{"goal":"g","current_state":"s","reason":{"code":"c"},"actions":[],"next_steps":["n"]`

// cardWith returns the smallest card with members added or replaced.
func cardWith(members string) string {
	text := "{" + members
	for key, value := range map[string]string{"goal": `"g"`, "current_state": `"s"`, "reason": `{"code":"c"}`, "actions": `[]`, "next_steps": `["n"]`} {
		if !strings.Contains(members, `"`+key+`"`) {
			text += `,"` + key + `":` + value
		}
	}
	return text + "}"
}

func eventOf(data string) string {
	return `{"specversion":"1.0","id":"e1","source":"/agents/a","type":"handoff.requested.v1","data":` + data + "}"
}

func marshal[T any](t testing.TB, v T) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func accept(t testing.TB, text string) card.Reading {
	t.Helper()
	r := card.Read([]byte(text))
	if len(r.Errors) > 0 {
		t.Fatalf("refused: %+v", r.Errors)
	}
	return r
}

func has(problems []card.Problem, rule string) bool {
	return slices.ContainsFunc(problems, func(p card.Problem) bool { return p.Rule == rule })
}

// places lists problems as rule@path.
func places(problems []card.Problem) (list []string) {
	for _, p := range problems {
		list = append(list, p.Rule+"@"+p.Path)
	}
	return list
}

// fakeToken is built at run time, so that no scanner takes it for a real one.
func fakeToken() string { return "ghp" + "_" + strings.Repeat("aB3dE6gH9", 4) }
