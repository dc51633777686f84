package view_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

func expect(t *testing.T, text string, shows []string, lacks ...string) {
	t.Helper()
	rest := text
	for _, want := range shows {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("lacks %q, or has it out of order:\n%s", want, text)
		}
		rest = after
	}
	for _, unwanted := range lacks {
		if strings.Contains(text, unwanted) {
			t.Errorf("shows %q:\n%s", unwanted, text)
		}
	}
}

func calling(arguments string) notify.Notice {
	return viewtest.Read(`{"goal": "Clean up", "ask": {"tool": "run", "arguments": ` + arguments + `}}`)
}

func TestTheCallIsExact(t *testing.T) {
	n := calling(`{"cmd": "rm -rf      /tmp/x\n\n\tamount: 5", "path": " /a", "name": "a\u202eb", "price": 1.10}`)
	expect(t, view.Message(n).Text(), []string{
		"> run\n  > cmd: rm -rf      /tmp/x\n  > │ \n  > │ \tamount: 5\n" + `  > path: " /a"` + "\n" + `  > name: "a\u202eb"` + "\n  > price: 1.10\n",
	})
}

func TestACallIsShownWholeOrNotAtAll(t *testing.T) {
	shown, omitted := 0, 0
	for length := 0; length < 6000; length += 97 {
		command := strings.Repeat("x", length) + "END"
		n := calling(`{"first": "BEGIN", "command": "` + command + `"}`)
		n.Handoff.Card.DoNotRepeat, n.Link = []string{"Never twice"}, ""
		v := view.Message(n).Fit(room(5000))
		if v.CallOmitted {
			omitted++
			expect(t, v.Text(), []string{"Too long to show here: run", "handoff show k7q2m9xw4t", "Never twice", "Shortened"}, "BEGIN", "xx")
		} else {
			shown++
			expect(t, v.Text(), []string{"BEGIN", command, "Never twice"})
		}
	}
	if shown < 20 || omitted < 10 {
		t.Errorf("%d calls shown and %d omitted", shown, omitted)
	}
}

func TestALongTitleIsShownWholeOrNotAtAll(t *testing.T) {
	title := strings.Repeat("Which one? ", 300) + "END"
	n := viewtest.Read(`{"goal": "Choose", "ask": {"title": "` + title + `"}}`)
	expect(t, view.Message(n).Fit(room(6000)).Text(), []string{title}, "too long")
	v := view.Message(n).Fit(room(3000))
	expect(t, v.Text(), []string{"The ask is too long to show here", n.Link}, "END")
	if !v.CallOmitted {
		t.Error("the view lets a question be answered that it does not show")
	}
}

func TestARevisionSaysWhatChanged(t *testing.T) {
	long := strings.Repeat("step && ", 100)
	for name, tt := range map[string]struct {
		before, after string
		change        func(*card.Card)
		shows         []string
	}{
		"arguments": {`{"a": 1500, "b": 1, "same": 1}`, `{"a": 15000, "c": 2, "same": 1}`, nil, []string{"changes in the ask.", "• a: 1500 → 15000\n  • c: 2 (new)\n  • b: 1 (removed)\n\n"}},
		"a type":    {`{"a": 1}`, `{"a": "1"}`, nil, []string{`a: 1 → "1"`}},
		"the middle of a long value": {
			`{"a": "` + long + `ls ` + long + `x"}`, `{"a": "` + long + `dropdb ` + long + `x"}`, nil, []string{"a: …", "&& ls step", " → …", "&& dropdb step", "THE CALL"},
		},
		"the tool":         {`{}`, `{}`, func(c *card.Card) { c.Ask.Tool = "delete" }, []string{"Tool: run → delete"}},
		"the fields":       {`{}`, `{}`, func(c *card.Card) { c.Ask.Fields = card.Fields{{Name: "a", Type: "string"}} }, []string{"The fields of the form changed"}},
		"nothing visible":  {`{"a": "[masked]"}`, `{"a": "[masked]"}`, nil, []string{"nothing visible changed, but a masked value may have"}},
		"the order alone":  {`{"a": 1, "b": 2}`, `{"b": 2, "a": 1}`, func(c *card.Card) { c.Goal = "New" }, []string{"Nothing visible changed in the ask"}},
		"the card's parts": {`{}`, `{}`, func(c *card.Card) { c.CurrentState, c.DoNotRepeat = "New", []string{"New"} }, []string{"changes in the current state, bans. Nothing visible changed in the ask"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := calling(tt.after)
			n.Handoff.Revision, n.Handoff.Previous = 2, calling(tt.before).Handoff.Card
			if tt.change != nil {
				tt.change(n.Handoff.Card)
			}
			expect(t, view.Message(n).Text(), tt.shows)
		})
	}
}

func TestWhatCameOfAnAnswer(t *testing.T) {
	for name, tt := range map[string]struct {
		change func(*card.Handoff)
		shows  []string
		alert  string
	}{
		"consumed":  {func(h *card.Handoff) { h.Report = nil }, []string{"Approved: ", "carol, dave", "amount: 1500 → 1400", "took the answer", "No report yet"}, ""},
		"succeeded": {func(h *card.Handoff) { h.Report.Result = card.ResultSuccess }, []string{"Approved and carried out", "succeeded", "The bank"}, ""},
		"failed":    {func(*card.Handoff) {}, []string{"but it failed", "The bank refused"}, "The agent reports: failed"},
		"overdue":   {func(h *card.Handoff) { h.Report, h.ReportOverdue = nil, true }, []string{"but no report", "may or may not have acted"}, "No report from the agent"},
		"a secret":  {func(h *card.Handoff) { h.Answer.SecretMasked = true }, []string{"A secret in the note was masked"}, ""},
		"revised since": {func(h *card.Handoff) {
			h.Earlier, h.EarlierReports = []card.Answer{*h.Answer}, []card.Report{*h.Report}
			h.State, h.Revision, h.Answer, h.Report = card.StateOpen, 2, nil, nil
		}, []string{"Report on revision 1: failed", "The bank refused"}, "Report on revision 1: failed"},
	} {
		t.Run(name, func(t *testing.T) {
			n := viewtest.Failed()
			tt.change(n.Handoff)
			expect(t, view.Message(n).Text(), tt.shows, "Nothing changed")
			if tt.alert != "" {
				n.Purpose = notify.Outcome
				expect(t, view.Message(n).Text(), append([]string{"Refund 1500 EUR"}, tt.shows[len(tt.shows)-1]))
				expect(t, view.Reply(n).Text(), []string{tt.alert}, "bank", "Refund", "1400")
			}
		})
	}
}

func TestOnlyThoseWhoMayAnswerAreInvitedTo(t *testing.T) {
	for _, link := range []string{"", "https://handoff.example.com/l/1"} {
		n := viewtest.Approval()
		n.Link, n.ReadOnly = link, true
		expect(t, view.Message(n).Text(), []string{"amount: 1500", "others answer this card", link}, "to approve", "handoff resolve")

		n.ReadOnly, n.Moved = false, true
		for _, c := range []*card.Card{n.Handoff.Card, nil} {
			n.Handoff.Card = c
			for _, v := range []view.View{view.Message(n), view.Reply(n)} {
				expect(t, v.Text(), []string{"it went to others"}, "amount", "https:", "handoff resolve", "erased", "Revision")
			}
		}
	}
}

func TestAMessageSaysEachThingOnce(t *testing.T) {
	n := viewtest.Refund()
	c := n.Handoff.Card
	v := view.Message(n)
	expect(t, v.Text(), []string{c.Goal, "prod", "high", "Already changed", c.DoNotRepeat[0], n.Link, "CURRENT STATE"}, "DO NOT REPEAT", "Labels")
	if strings.Count(v.Text(), c.Goal) != 1 || v.Shortened {
		t.Errorf("shortened is %t:\n%s", v.Shortened, v.Text())
	}

	c.DoNotRepeat = repeated(5, "Never %d")
	withSteps(c, 12, func(step int) *bool { return new(step == 3) })
	v = view.Message(n)
	expect(t, v.Text(), []string{
		"Never 2", "2 more under", n.Link, "1–2. Act 1.; Act 2. — done, no change", "3. 🟠", "4–12. 9 steps, the last: Act 12.", "DO NOT REPEAT\n  ⛔ Never 3", "Shortened",
	}, "Act 7.")
	expect(t, view.Text(n), []string{"Act 7.", "DO NOT REPEAT\n  ⛔ Never 0"}, "Shortened")
	if !v.Shortened {
		t.Error("steps were left out, and the view does not say so")
	}
}

func TestEveryPartOfACardIsNamedWhenItChanges(t *testing.T) {
	var parts map[string]json.RawMessage
	whole := viewtest.Refund().Handoff.Card
	whole.Ask, whole.Extra = viewtest.Approval().Handoff.Card.Ask, map[string]json.RawMessage{"ticket": []byte("1")}
	data, _ := json.Marshal(whole)
	if err := json.Unmarshal(data, &parts); err != nil {
		t.Fatal(err)
	}
	for name := range parts {
		n, without := viewtest.Of(whole), &card.Card{}
		rest := map[string]json.RawMessage{}
		for other, value := range parts {
			if other != name {
				rest[other] = value
			}
		}
		data, _ := json.Marshal(rest)
		if err := json.Unmarshal(data, without); err != nil {
			t.Fatal(err)
		}
		n.Handoff.Revision, n.Handoff.Previous = 2, without
		if text := view.Reply(n).Text(); !strings.Contains(text, "changes in ") {
			t.Errorf("a change to %s goes unmentioned: %s", name, text)
		}
	}
}
