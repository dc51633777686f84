package slack

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

func TestPreview(t *testing.T) {
	for name, n := range viewtest.Examples() {
		preview, err := Preview(n)
		if err != nil {
			t.Fatal(err)
		}
		viewtest.Golden(t, name+".json", string(preview)+"\n")
	}
}

func marshal[T any](t *testing.T, value T) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func inspect(t *testing.T, m message) slacktest.Content {
	t.Helper()
	if size := len(marshal(t, m.Blocks)); size > maxBlocks {
		t.Fatalf("the blocks take %d bytes", size)
	}
	content, err := slacktest.Inspect(marshal(t, m.payload()))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestAnyNoticeIsWithinLimitsAndPingsNobody(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			n := viewtest.Hostile(seed)
			v := view.Message(n)
			for i, m := range []message{compose(v, n, true), compose(v, n, false), minimal(v, n), compose(view.Reply(n), n, false)} {
				content := inspect(t, m)
				if len(content.Pings) > 0 {
					t.Errorf("form %d pings %q", i, content.Pings)
				}
				for _, link := range content.Links {
					if link != n.Link && !strings.HasPrefix(link, "https://wiki.example.com/") {
						t.Errorf("form %d links to %q", i, link)
					}
				}
				if h := n.Handoff; i < 2 && h != nil && h.Card != nil && n.Purpose != notify.FollowUp && n.Purpose != notify.Reminder {
					checkNothingImportantIsLost(t, h.Card, v.Language, content.Words)
				}
				checkApprovalNeedsTheWholeCall(t, n.Handoff, content)
			}
		})
	}
}

// callText is a card's call as a message shows it.
func callText(ask *card.Ask) string {
	lines := []string{form.Visible(ask.Tool)}
	for _, l := range form.Lines(ask) {
		lines = append(lines, l.Path+": "+l.Value)
	}
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "\n", "\n"+view.Bar)
	}
	return strings.Join(lines, "\n")
}

func checkApprovalNeedsTheWholeCall(t *testing.T, h *card.Handoff, content slacktest.Content) {
	t.Helper()
	if !hasCall(h) || strings.Contains(content.Words, "\n"+callText(h.Card.Ask)+"\n") {
		return
	}
	for _, b := range content.Buttons {
		if !slices.Contains([]string{"reject", "claim", "release", "takeover", "note"}, b.ActionID) || !strings.Contains(b.Value, "nocall") {
			t.Errorf("the call is not shown whole, yet there is the button %+v", b)
		}
	}
}

// checkNothingImportantIsLost wants every ban, constraint and changing step shown or counted.
func checkNothingImportantIsLost(t *testing.T, c *card.Card, language i18n.Language, words string) {
	t.Helper()
	// account adds the items that a list shows to the number that it says it omits.
	account := func(heading, item, omitted string) int {
		_, list, _ := strings.Cut(words, "\n"+heading+"\n")
		total := 0
		shown, count := regexp.MustCompile(item), regexp.MustCompile(omitted+`: (\d+)`)
		for line := range strings.SplitSeq(list, "\n") {
			switch {
			case shown.MatchString(line):
				total++
			case strings.HasPrefix(line, "⚠️ "+language.Say("Not shown", "Не показано")):
				if m := count.FindStringSubmatch(line); m != nil {
					n, _ := strconv.Atoi(m[1])
					total += n
				}
				return total
			case !regexp.MustCompile(`^(\d+\.|•|⛔|│|` + indent + `)`).MatchString(line):
				return total
			}
		}
		return total
	}
	changed, unknown := 0, 0
	for _, a := range c.Actions {
		if a.ChangedState == nil {
			unknown++
		} else if *a.ChangedState {
			changed++
		}
	}
	say := language.Say
	all, actions := say("Not shown", "Не показано"), say("Actions so far", "Выполненные действия")
	got := []int{
		account(say("Do not repeat", "Не повторять"), `^⛔ B\d+;`, all) + leadBans(words),
		account(say("Constraints", "Ограничения"), `^• C\d+;`, all),
		account(actions, `^\d+\. 🟠 A\d+;`, say(", changed something", ", с изменениями")),
		account(actions, `^\d+\. ❓ A\d+;`, say("may have changed something", "с возможными изменениями")),
	}
	if want := []int{len(c.DoNotRepeat), len(c.Constraints), changed, unknown}; !slices.Equal(got, want) {
		t.Errorf("bans, constraints, changes and unknown steps come to %v, want %v:\n%s", got, want, words)
	}
}

// leadBans counts the bans that the lead quotes, or says that it leaves out.
func leadBans(words string) int {
	total := len(regexp.MustCompile(`(?m)^⛔ (Do not repeat|Не повторять): B\d+;`).FindAllString(words, -1))
	if m := regexp.MustCompile(`(?m)^⛔ (?:Bans not shown|Не показано запретов): (\d+)`).FindStringSubmatch(words); m != nil {
		n, _ := strconv.Atoi(m[1])
		total += n
	}
	return total
}

func TestButtonsFollowTheState(t *testing.T) {
	in := func(state card.State) notify.Notice {
		n := viewtest.Refund()
		n.Handoff.State, n.Handoff.Revision = state, 1<<31-1
		return n
	}
	storm := func(unclaimed, continuable int) notify.Notice {
		n := viewtest.Storm()
		n.Storm.Tally.Unclaimed, n.Storm.Tally.Continuable = unclaimed, continuable
		return n
	}
	needsInput := viewtest.Russian()
	needsInput.Handoff.State, needsInput.Handoff.Revision = card.StateClaimed, 1<<31-1
	with := func(n notify.Notice, change func(*notify.Notice)) notify.Notice {
		change(&n)
		return n
	}
	claimed := func(n *notify.Notice) { n.Handoff.State, n.Handoff.Revision = card.StateClaimed, 1<<31-1 }
	readOnly := func(n *notify.Notice) { n.ReadOnly = true }
	ask := func(ask string) notify.Notice { return viewtest.Read(`{"goal": "Refund", "ask": ` + ask + `}`) }
	const method = `"fields": {"method": {"type": "string", "enum": ["card", "credit"]}}, "required": ["method"]`
	for _, tt := range []struct {
		n    notify.Notice
		want string
	}{
		{viewtest.Approval(), "continue edit reject claim note"},
		{with(viewtest.SecondApproval(), claimed), "continue edit reject claim note release takeover"},
		{with(viewtest.Choice(), claimed), "choice_0 choice_1 continue reject claim note release takeover"},
		{ask(`{"tool": "refund"}`), "continue reject claim note"},
		{ask(`{"tool": "refund", ` + method + `}`), "choice_0 choice_1 continue edit reject claim note"},
		{ask(`{"tool": "refund", "arguments": {"sql": "` + strings.Repeat("x ", 6000) + `"}, ` + method + `}`), "reject claim note"},
		{ask(`{"title": "Which?", "fields": {"n": {"type": "integer", "enum": [1, 2, 3, 4, 5, 6]}}, "required": ["n"]}`), "continue reject claim note"},
		{ask(`{"title": "Which?", "fields": {"n": {"type": "string", "oneOf": [{"const": "a", "title": "Same"}, {"const": "b", "title": "same"}]}}}`), "continue edit reject claim note"},
		{with(viewtest.Approval(), readOnly), ""},
		{with(viewtest.Storm(), readOnly), ""},
		{with(viewtest.Refund(), func(n *notify.Notice) { n.Moved = true }), ""},
		{viewtest.Failed(), ""},
		{in(card.StateOpen), "claim continue done reject note"},
		{in(card.StateClaimed), "claim continue done reject note release takeover"},
		{needsInput, "claim continue done reject note release takeover"},
		{in(card.StateResolved), ""},
		{in(card.StateWithdrawn), ""},
		{in(card.StateExpired), ""},
		{viewtest.Refusal(), ""},
		{storm(5, 5), "storm_claim storm_continue"},
		{storm(0, 5), "storm_continue"},
		{storm(0, 0), ""},
	} {
		for _, language := range []i18n.Language{i18n.English, i18n.Russian} {
			tt.n.Language = string(language)
			var got []string
			for _, b := range inspect(t, compose(view.Message(tt.n), tt.n, true)).Buttons {
				got = append(got, b.ActionID)
			}
			if strings.Join(got, " ") != tt.want {
				t.Errorf("buttons %q, want %q", got, tt.want)
			}
			rows, legend := buttons(view.View{Language: language, Shortened: true}, tt.n, nil)
			if size, reserved := len(marshal(t, rows))+len(legend), buttonsSize(language, tt.n, nil); size > reserved {
				t.Errorf("%s buttons take %d bytes, and %d are reserved", language, size, reserved)
			}
		}
	}
}

func TestALongRunOfChangesFitsWhole(t *testing.T) {
	n := viewtest.Refund()
	c := n.Handoff.Card
	for step := 4; step <= 40; step++ {
		c.Actions = append(c.Actions, card.Action{Step: step, Action: "Moved a customer to the new plan", Result: card.ResultSuccess, ChangedState: new(true)})
	}
	if words := inspect(t, compose(view.Message(n), n, true)).Words; strings.Count(words, "Moved a customer") != 37 {
		t.Errorf("steps are missing:\n%s", words)
	}
}

func TestClaimPushesNothingOut(t *testing.T) {
	n := viewtest.Refund()
	for i := range 300 {
		n.Handoff.Card.DoNotRepeat = append(n.Handoff.Card.DoNotRepeat, fmt.Sprint("Never ", i))
	}
	bans := func() int { return strings.Count(inspect(t, compose(view.Message(n), n, true)).Words, "Never") }
	before := bans()
	n.Handoff.State, n.Handoff.Owner = card.StateClaimed, "slack:U0ANNA (anna.karenina.oblonskaya)"
	if after := bans(); after != before || before == 0 || before == 300 {
		t.Errorf("%d of 300 bans shown before the claim, %d after", before, after)
	}
}

func TestOnlyMentionsAndRemindersPing(t *testing.T) {
	n := viewtest.Refund()
	n.Handoff.State, n.Handoff.Owner = card.StateClaimed, "slack:U0ANNA (anna)"
	pings := func() []string {
		return slices.Compact(slices.Sorted(slices.Values(inspect(t, compose(view.Message(n), n, true)).Pings)))
	}
	n.Mention = []string{"U0A1", "@W0B2", "<@U0C3>", "S0D4", "<!subteam^S0E5|@ops>", "@here", "<!channel>", "the <!everyone> team"}
	if got, want := pings(), []string{"!channel", "!here", "!subteam^S0D4", "!subteam^S0E5", "@U0A1", "@U0C3", "@W0B2"}; !slices.Equal(got, want) {
		t.Errorf("pings %q, want %q", got, want)
	}
	n.Mention, n.Purpose = nil, notify.Reminder
	if got := pings(); !slices.Equal(got, []string{"@U0ANNA"}) {
		t.Errorf("a reminder pings %q", got)
	}
}

func TestAnOutcomePingsTheApproversAndKeepsTheSummaryOutOfTheThread(t *testing.T) {
	n := viewtest.Examples()["alert"]
	n.Mention = []string{"S0ONCALL"}
	reply := inspect(t, compose(view.Reply(n), n, false))
	if got := slices.Compact(slices.Sorted(slices.Values(reply.Pings))); !slices.Equal(got, []string{"!subteam^S0ONCALL", "@U0CAROL"}) {
		t.Errorf("pings %q", got)
	}
	if !strings.Contains(reply.Words, "failed") || strings.Contains(reply.Words, "bank") || strings.Contains(reply.Words, "1042") {
		t.Errorf("the reply reads:\n%s", reply.Words)
	}
}
