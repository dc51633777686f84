package view_test

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/testing/viewtest"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

func TestText(t *testing.T) {
	for name, n := range viewtest.Examples() {
		viewtest.Golden(t, name+".txt", view.Text(n))
	}
}

func TestLeadComesFromTheActions(t *testing.T) {
	read := card.Action{Step: 1, Action: "Read it", Result: card.ResultSuccess, ChangedState: new(false)}
	write := func(step int) card.Action {
		return card.Action{Step: step, Action: "Wrote it", Result: card.ResultSuccess, ChangedState: new(true)}
	}
	timedOut := card.Action{Step: 1, Action: "Update the record", Result: card.ResultFailed, ChangedState: new(false), Error: "timeout"}
	tests := []struct {
		name    string
		actions []card.Action
		unknown []int
		glance  string
		shows   string
	}{
		{"no actions", nil, nil, "Nothing changed", "the agent lists no actions"},
		{"reads", []card.Action{read}, nil, "Nothing changed", "going by the agent's steps"},
		{"a write", []card.Action{read, write(2)}, nil, "Already changed: 1 step", "Already changed: step 2 — Wrote it"},
		{"many writes", []card.Action{write(1), write(2), write(3), write(7)}, nil, "Already changed: 4 steps", "4 steps (1–3, 7)"},
		{"unknown is not false", []card.Action{{Step: 1, Action: "Sent it"}}, nil, "May have changed: 1 step", "No bans are given"},
		{"unknown to the snapshot", []card.Action{read}, []int{1}, "May have changed: 1 step", "step 1 — Read it"},
		{"one number for two steps", []card.Action{read, timedOut}, []int{1}, "May have changed: 1 step", "nothing confirms it"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			n := viewtest.Of(&card.Card{Goal: "Fix it", CurrentState: "Everything was changed, or nothing", Actions: tt.actions})
			n.Handoff.Snapshot.UnknownSteps = tt.unknown
			if v := view.Of(n); v.Glance != tt.glance || !strings.Contains(v.Text(), tt.shows) {
				t.Errorf("glance %q, want %q and the words %q in:\n%s", v.Glance, tt.glance, tt.shows, v.Text())
			}
		})
	}
}

func TestStaleOnlyWhileItMatters(t *testing.T) {
	for _, tt := range []struct {
		n          notify.Notice
		age, limit time.Duration
		stale      bool
	}{
		{viewtest.Refund(), time.Hour, time.Hour, false},
		{viewtest.Refund(), time.Hour + time.Second, time.Hour, true},
		{viewtest.Refund(), 100 * time.Hour, 0, false},
		{viewtest.Resolved(), 100 * time.Hour, time.Hour, false},
	} {
		tt.n.Now, tt.n.StaleAfter = tt.n.Handoff.Snapshot.TakenAt.Add(tt.age), tt.limit
		if got := strings.Contains(view.Text(tt.n), "Stale"); got != tt.stale {
			t.Errorf("%s card, %s old, limit %s: stale = %t", tt.n.Handoff.State, tt.age, tt.limit, got)
		}
	}
}

func TestRussianNumbers(t *testing.T) {
	for days, want := range map[int]string{2: "2 дня", 5: "5 дней", 11: "11 дней", 21: "21 день", 112: "112 дней", 122: "122 дня"} {
		if got := i18n.Russian.Age(time.Duration(days) * 24 * time.Hour); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSanitize(t *testing.T) {
	for text, want := range map[string]string{
		"plain, и по-русски 👩‍👩‍👧":           "plain, и по-русски 👩‍👩‍👧",
		"\x1b]0;title\a\x1b[31mred":          `\x1b]0;title\x07\x1b[31mred`,
		"\u009b2J":                           `\x9b2J`,
		"pay \u202egnp.exe\u2066":            `pay \u202egnp.exe\u2066`,
		"one\r\n\r\ntwo\u2028three\rfour":    "one ↵ two ↵ three ↵ four",
		"a" + strings.Repeat(" ", 90) + "b":  "a    b",
		"a" + strings.Repeat("\u2800", 90):   "a",
		"bad \xff byte, hidden \U000e0041\t": "bad \ufffd byte, hidden \\U000e0041",
	} {
		if got := view.Sanitize(text); got != want || view.Sanitize(got) != got {
			t.Errorf("Sanitize(%q) = %q, want %q and no further change", text, got, want)
		}
	}
}

func TestCardTextCannotPassForOurs(t *testing.T) {
	for seed := range uint64(60) {
		n := viewtest.Hostile(seed)
		v := view.Of(n)
		ours := map[string]int{"== " + v.Headline() + " ==": 1}
		for _, s := range v.Sections {
			ours[strings.ToUpper(s.Heading)]++
		}
		text := v.Text()
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
			return r != '\n' && unicode.IsControl(r) || r == '\u202e' || r == '\u2028'
		}) {
			t.Fatalf("seed %d: the text can control a terminal", seed)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if line == "" || line[0] == ' ' && !strings.HasPrefix(strings.TrimSpace(line), "DO NOT REPEAT") {
				continue
			}
			if ours[line]--; ours[line] < 0 {
				t.Fatalf("seed %d: %q passes for a heading", seed, line)
			}
		}
	}
}

func TestRepliesAndErasedCardsHoldNoCardText(t *testing.T) {
	const secret = "Quillfeather"
	for _, purpose := range []notify.Purpose{notify.Routed, notify.Fallback, notify.Escalation, notify.Reminder, notify.FollowUp, notify.Outcome} {
		n, storm := viewtest.Resolved(), viewtest.Storm()
		h := n.Handoff
		h.Card = &card.Card{Goal: secret, Reason: card.Reason{Code: secret, Summary: secret}, Labels: map[string]string{secret: secret}}
		h.Answer.Note, h.Excerpt, h.Revision = secret, secret, 2
		h.Earlier, h.Overlaps = []card.Answer{*h.Answer}, []card.Overlap{{Ref: secret}}
		h.Card.Ask, h.Previous = &card.Ask{Title: secret, Tool: secret}, &card.Card{Ask: &card.Ask{Tool: "before"}}
		h.Answer.Values, h.Report = `{"to":"`+secret+`"}`, &card.Report{Result: card.ResultFailed, Summary: secret}
		n.Purpose, storm.Purpose = purpose, purpose
		storm.Storm.Sample, storm.Storm.Cause = h, secret
		views := []view.View{view.Reply(n), view.Reply(storm)}

		h.Erased, storm.Storm.Cause = true, ""
		for _, v := range append(views, view.Of(n), view.Of(storm)) {
			if all := v.Text() + v.Topic + v.Glance; strings.Contains(all, secret) || len(v.Sections) == 0 {
				t.Errorf("%s: want words of ours alone, got:\n%s", purpose, all)
			}
		}
	}
}
