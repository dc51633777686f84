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

func TestAnyNoticeIsWithinLimitsAndInert(t *testing.T) {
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
					checkVitals(t, h.Card, v.Language, content.Words)
				}
			}
		})
	}
}

// checkVitals wants every ban, constraint and changing step shown or counted.
func checkVitals(t *testing.T, c *card.Card, language i18n.Language, words string) {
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
		t.Errorf("bans, constraints, changes and doubts come to %v, want %v:\n%s", got, want, words)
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
	for _, tt := range []struct {
		n    notify.Notice
		want string
	}{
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
			rows, legend := buttons(view.View{Language: language, Shortened: true}, tt.n)
			if size, reserved := len(marshal(t, rows))+len(legend), buttonsSize(language, tt.n); size > reserved {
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
