package slack_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/notify"
	"github.com/handoff-pipeline/handoff/notify/slack"
)

func asking(ask string) notify.Notice { return viewtest.Read(`{"goal": "Refund", "ask": ` + ask + `}`) }

func approval(revision int, values card.Values) slack.Act {
	return slack.Act{Kind: slack.ActContinue, ID: "k7q2m9xw4t", Revision: revision, Values: values}
}

// expectErrors wants errors beside just some inputs of the latest modal, once it is submitted.
func (s fixture) expectErrors(values map[string]string, blocks ...string) map[string]string {
	s.Helper()
	shown := s.fill(values)
	if got := slices.Sorted(maps.Keys(shown)); !slices.Equal(got, blocks) {
		s.Errorf("the modal shows %q, want errors at %q", shown, blocks)
	}
	return shown
}

func TestApproveIsOneClickAndEditOpensTheForm(t *testing.T) {
	eachTransport(t, func(s fixture) {
		m := s.post(viewtest.Approval())
		if b, _ := m.Button("continue"); b.Label != "Approve" || b.Style != "primary" {
			s.Errorf("the main button is %+v", b)
		}
		s.press(m, slack.ActContinue)
		s.desk.expect(s.T, approval(1, ""))

		s.press(m, "edit")
		modal := last(s.slack.Modals())
		if !strings.Contains(modal.Words, "refund_order\norder: \"1042\"\namount: 1500\n") || modal.Initial("values.amount") != "1500" || modal.SubmitLabel != "Approve" {
			s.Errorf("the modal reads %q", modal.Words)
		}
		for typed, want := range map[string]string{"1,400": "thousands or decimals", "20001": "at most 20000", "": "must be a number"} {
			if shown := s.expectErrors(map[string]string{"values.amount": typed}, "values.amount"); !strings.Contains(shown["values.amount"], want) {
				s.Errorf("%q: the modal shows %q", typed, shown)
			}
		}
		s.expectErrors(nil)
		s.expectErrors(map[string]string{"values.amount": "40.10"})
		s.desk.expect(s.T, approval(1, ""), approval(1, `{"amount":40.10}`))
	})
}

func TestEveryKindOfField(t *testing.T) {
	var twelve []string
	for i := range 12 {
		twelve = append(twelve, fmt.Sprintf(`"v%d"`, i))
	}
	long := strings.Repeat("a very long title ", 6)
	n := asking(`{"tool": "ship", "arguments": {"tags": ["a"], "rush": false, "body": "one\ntwo"}, "required": ["to"], "fields": {
		"to": {"type": "string", "format": "email"},
		"day": {"type": "string", "format": "date", "default": "2026-03-20"},
		"count": {"type": "integer"},
		"rush": {"type": "boolean"},
		"body": {"type": "string"},
		"tags": {"type": "array", "items": {"enum": ["a", "b,c"]}},
		"zones": {"type": "array", "items": {"enum": [` + strings.Join(twelve, ",") + `]}},
		"depot": {"type": "string", "enum": [` + strings.Join(twelve, ",") + `]},
		"plan": {"type": "string", "oneOf": [{"const": "x", "title": "` + long + `X"}, {"const": "y", "title": "` + long + `Y"}]}
	}}`)
	eachTransport(t, func(s fixture) {
		s.press(s.post(n), slack.ActContinue)
		if words := last(s.slack.Modals()).Words; !strings.Contains(words, "2. "+long+"Y") {
			s.Errorf("a long choice cannot be read whole in %q", words)
		}
		s.expectErrors(nil, "values.to")
		s.expectErrors(map[string]string{"values.to": "nobody", "values.count": "1.5"}, "values.count", "values.to")
		s.expectErrors(map[string]string{"values.to": "a@example.com"})
		s.expectErrors(map[string]string{
			"values.to": "a@example.com", "values.day": "", "values.count": "3", "values.rush": "Yes", "values.body": "one\n two",
			"values.tags": "b,c", "values.zones": "v1\nv11", "values.depot": "v10", "values.plan": "1",
		})
		s.desk.expect(s.T, approval(1, `{"day":"2026-03-20","to":"a@example.com"}`), approval(1,
			`{"body":"one\n two","count":3,"depot":"v10","plan":"y","rush":true,"tags":["b,c"],"to":"a@example.com","zones":["v1","v11"]}`))
	})
}

func TestAnArgumentThatSlackCannotHoldIsKeptUnlessItIsReplaced(t *testing.T) {
	s := newFixture(t, false)
	for _, value := range []string{strings.Repeat("x ", 1600) + "x", " padded ", `a\u202eb`, "[masked:iban …3000]"} {
		s.press(s.post(asking(`{"tool": "send", "arguments": {"text": "`+value+`"}, "fields": {"text": {"type": "string"}}}`)), "edit")
		if modal := last(s.slack.Modals()); modal.Initial("values.text") != "" || !strings.Contains(modal.Words, "Leave it empty to keep") {
			t.Errorf("%.20q: the modal reads %q", value, modal.Words)
		}
		s.expectErrors(nil)
		s.expectErrors(map[string]string{"values.text": "new"})
		s.desk.expect(t, approval(1, ""), approval(1, `{"text":"new"}`))
	}
}

func TestAShortChoiceIsOneClick(t *testing.T) {
	eachTransport(t, func(s fixture) {
		s.press(s.post(viewtest.Choice()), "choice_1")
		m := s.post(asking(`{"tool": "ship", "fields": {"gift wrap": {"type": "boolean"}}, "required": ["gift wrap"]}`))
		if b, _ := m.Button("choice_1"); b.Label != "Approve: No" {
			s.Errorf("the button is %+v", b)
		}
		s.press(m, "choice_1")
		s.desk.expect(s.T, approval(1, `{"method":"credit"}`), approval(1, `{"gift wrap":false}`))
	})
}

func TestTheSecondApproverStartsWithThePendingValues(t *testing.T) {
	s, n := newFixture(t, false), viewtest.SecondApproval()
	ask := n.Handoff.Card.Ask
	ask.Fields = append(ask.Fields, card.Field{Name: "reason", Type: "string", Default: []byte(`"not given by the first"`)})
	s.press(s.post(n), slack.ActContinue)
	s.desk.expect(t)
	s.expectErrors(nil)
	s.desk.expect(t, approval(2, `{"amount":1400}`))

	// The first approver gave no value at all.
	n.Handoff.Approvals[0].Values = ""
	s.press(s.post(n), "edit")
	s.expectErrors(nil)
	s.desk.expect(t, approval(2, ""))
}

func TestAFormAnswersOnlyTheRevisionThatItWasOpenedOn(t *testing.T) {
	s := newFixture(t, false)
	s.press(s.post(viewtest.Approval()), "edit")
	erased := viewtest.Approval().Handoff
	erased.Card, erased.Erased = nil, true
	for want, h := range map[string]*card.Handoff{
		"has revised": viewtest.SecondApproval().Handoff, "no longer waits": viewtest.Failed().Handoff, "erased": erased, "could not be read": nil,
	} {
		s.desk.set(h, nil)
		if shown := s.expectErrors(map[string]string{"values.amount": "40"}, "note"); !strings.Contains(shown["note"], want) {
			t.Errorf("the modal shows %q, want %q", shown, want)
		}
	}
	s.desk.expect(t)
}

func TestTheServicesErrorsStandBesideTheirFields(t *testing.T) {
	s, n := newFixture(t, false), viewtest.Approval()
	s.press(s.post(n), "edit")
	refusal := state.Errorf(state.Invalid, "secret", "amount: no", "amount: нет").At("values.amount")
	refusal.More = []*state.Error{state.Errorf(state.Invalid, "secret", "the note holds a secret", "").At("note")}
	s.desk.set(n.Handoff, refusal)
	if shown := s.fill(nil); !maps.Equal(shown, map[string]string{"values.amount": "amount: no", "note": "The note holds a secret"}) {
		t.Errorf("the modal shows %q", shown)
	}
}

func TestTheNoteModalApprovesOnlyWhatOneClickCould(t *testing.T) {
	s := newFixture(t, false)
	tooLong := asking(`{"tool": "bash", "arguments": {"command": "` + strings.Repeat("ls ", 3200) + `x"}}`)
	for _, n := range []notify.Notice{tooLong, viewtest.SecondApproval(), viewtest.Choice()} {
		s.press(s.post(n), "note")
		if _, err := s.anna.Submit(t.Context(), last(s.slack.Modals()), map[string]string{"decision": "continue"}); err == nil {
			t.Errorf("%s can be approved with a note", n.Handoff.Card.Goal)
		}
	}
	m := s.post(tooLong)
	if !slices.Contains(m.Links, tooLong.Link) || strings.Contains(m.Words, "ls ls") {
		t.Errorf("the message shows a part of the call, or no link:\n%s", m.Words)
	}
	s.press(m, slack.ActReject)
	s.desk.expect(t, slack.Act{Kind: slack.ActReject, ID: "k7q2m9xw4t", Revision: 1, Shortened: true})

	s.press(s.post(viewtest.Approval()), "note")
	if words := last(s.slack.Modals()).Words; !strings.Contains(words, "amount: 1500") || !strings.Contains(words, "A note does not change the call") {
		t.Errorf("the modal reads %q", words)
	}
	s.submit("continue", "")
	s.desk.expect(t, approval(1, ""))
}

func TestAnAskWithoutFieldsTakesItsInputAsANote(t *testing.T) {
	s := newFixture(t, false)
	s.press(s.post(asking(`{"title": "Which zone?"}`)), slack.ActContinue)
	s.expectErrors(map[string]string{"note": " "}, "note")
	s.expectErrors(map[string]string{"note": "eu-1"})
	s.desk.expect(t, slack.Act{Kind: slack.ActContinue, ID: "k7q2m9xw4t", Revision: 1, Note: "eu-1"})
}

func TestAnyFormIsWithinLimits(t *testing.T) {
	s, opened := newFixture(t, false), 0
	for seed := range uint64(120) {
		n := viewtest.Hostile(seed)
		if n.Handoff == nil || n.Handoff.Card == nil || n.Handoff.Card.Ask == nil {
			continue
		}
		n.Purpose, n.Handoff.State = notify.Routed, card.StateOpen
		m := s.post(n)
		for _, action := range []string{"note", "edit"} {
			if _, offered := m.Button(action); offered {
				s.press(m, slack.ActKind(action))
				opened++
			}
		}
	}
	modals := s.slack.Modals()
	if len(modals) != opened || opened < 40 || slices.ContainsFunc(modals, func(m slacktest.Modal) bool { return len(m.Pings)+len(m.Links) > 0 }) {
		t.Errorf("%d of %d modals opened, or one pings or links; refused: %v", len(modals), opened, s.slack.Rejected())
	}
}

func TestAUserOfAnotherWorkspaceIsNamedAsOne(t *testing.T) {
	for name, tt := range map[string]struct {
		workspace, appOrganization, userOrganization string
		slackFails                                   bool
		want                                         string
	}{
		"a member":                     {workspace: slacktest.TeamID},
		"a guest":                      {workspace: "T0THEIRS", want: "T0THEIRS"},
		"given as the organization":    {workspace: "E0OURS", appOrganization: "E0OURS"},
		"of a sibling workspace":       {workspace: "T0SIBLING", appOrganization: "E0OURS", userOrganization: "E0OURS"},
		"of another organization":      {workspace: "T0THEIRS", appOrganization: "E0OURS", userOrganization: "E0THEIRS", want: "T0THEIRS"},
		"of whom Slack does not speak": {workspace: "T0SIBLING", appOrganization: "E0OURS", userOrganization: "E0OURS", slackFails: true, want: "T0SIBLING"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, false)
			s.anna.Workspace, s.anna.Organization = tt.workspace, tt.appOrganization
			s.slack.SetOrganization("U0ANNA", tt.userOrganization)
			if tt.slackFails {
				s.slack.SetScopes("chat:write")
			}
			m := s.post(viewtest.Approval())
			s.press(m, slack.ActContinue)
			s.press(m, "edit")
			s.anna.Workspace = slacktest.TeamID // A submission may not say it again.
			s.expectErrors(nil)
			want := approval(1, "")
			want.ForeignWorkspace = tt.want
			s.desk.expect(t, want, want)
		})
	}
}

func TestARevisedMessageApprovesOnlyAfterShowingWhatChanged(t *testing.T) {
	call := func(amount string) notify.Notice {
		return asking(`{"tool": "refund", "arguments": {"amount": ` + amount + `}, "fields": {"to": {"type": "string", "enum": ["card", "credit"]}}}`)
	}
	eachTransport(t, func(s fixture) {
		first, revised := call("1500"), call("15000")
		if b, _ := s.post(first).Button("continue"); b.Confirm != "" {
			s.Errorf("a first revision asks %q", b.Confirm)
		}
		revised.Handoff.Revision, revised.Handoff.Previous = 2, first.Handoff.Card
		m := s.post(revised)
		for _, action := range []string{"continue", "choice_0", "choice_1"} {
			if b, _ := m.Button(action); !strings.Contains(b.Confirm, "revision 2") || !strings.Contains(b.Confirm, "amount: 1500 → 15000") {
				s.Errorf("%s asks %q", action, b.Confirm)
			}
		}
		for _, action := range []slack.ActKind{"edit", "note"} {
			s.press(m, action)
			if words := last(s.slack.Modals()).Words; !strings.Contains(words, "amount: 1500 → 15000") {
				s.Errorf("the modal of %s reads %q", action, words)
			}
		}
	})
}
