package dispatch_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/slacktest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func TestChangesUpdateTheMessageAndReplyInItsThread(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		id := r.send("A1")
		root := r.shown("A1 ", 1)[0]
		for i, change := range []struct {
			do         func()
			top, reply string
		}{
			{func() { r.act(id, "claim", web.Act{}) }, "Claimed by", "Claimed by"},
			{func() { r.send("A1", stateOf("The new certificate is half installed")) }, "half installed", "Revision 2"},
			{func() { r.act(id, "resolve", web.Act{Revision: 2, Decision: card.DecisionReject}) }, "Rejected", "Rejected"},
		} {
			change.do()
			r.done(id)
			replies, top := r.replies(root), r.slack.Latest(root)
			if len(replies) != i+1 {
				t.Fatalf("%d replies after %d changes", len(replies), i+1)
			}
			wantText(t, top.Words, change.top)
			wantText(t, replies[i].Words, change.reply)
			want(t, "shown in the channel too", replies[i].Broadcast, i == 1)
			want(t, "the reply came before the edit", replies[i].At.Before(top.At), false)
		}
		want(t, "top-level messages", len(r.slack.Showing("A1 ")), 1)
	})
}

func TestUpdatesMergeAndNeverGoBackwards(t *testing.T) {
	held := make(chan struct{}) // The stand-in, which waits on it, is outside virtual time.
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		id := r.send("A1", stateOf("Version 00"))
		r.done(id)
		release := sync.OnceFunc(func() { close(held) })
		defer release()
		r.slack.Before(func(c slacktest.Call) *slacktest.Fault {
			if c.Method == update {
				<-held
			}
			return nil
		})
		r.slack.After(slacktest.Times(1, update, slacktest.Code("update_failed")))
		for i := 1; i <= 20; i++ {
			r.send("A1", stateOf(fmt.Sprintf("Version %02d", i)))
		}
		release()
		r.done(id)
		last := ""
		for _, m := range r.slack.Updates() {
			version := regexp.MustCompile(`Version \d+`).FindString(m.Words)
			if version < last {
				t.Errorf("the message went from %s to %s", last, version)
			}
			last = version
		}
		want(t, "last shown", last, "Version 20")
		if n := len(r.slack.Updates()); n > 4 {
			t.Errorf("20 revisions behind one slow edit took %d edits", n)
		}
	})
}

func TestACardClosedBeforeItsTurnIsPostedAsItStands(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		r.slack.Before(slacktest.Always(slacktest.Code("ratelimited")))
		id := r.send("A1")
		r.act(id, "withdraw", web.Act{})
		r.slack.Before(nil)
		r.done(id)
		want(t, "messages", len(r.slack.Showing("Withdrawn")), 1)
	})
}

func TestADeletedMessageIsReplacedWhileTheCardWaits(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		r.slack.Delete(r.shown("A1 ", 1)[0])
		r.send("A1", stateOf("The new certificate is half installed"))
		r.done(id)
		r.slack.Delete(r.shown("half installed", 1)[0])
		r.act(id, "claim", web.Act{})
		r.done(id)
		last := r.shown("half installed", 1)[0]
		wantText(t, last.Words, "Claimed by")

		r.slack.Delete(last)
		r.act(id, "resolve", web.Act{Revision: 2, Decision: card.DecisionDone})
		r.done(id)
		want(t, "messages", len(r.slack.Posts()), 3)
	})
}

func TestARevisionThatCannotBeEditedInGetsANewMessage(t *testing.T) {
	scenario(t, toSlackThenMail, func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		r.slack.Before(failing(update, slacktest.Code("block_mismatch")))
		r.send("A1", stateOf("The new certificate is half installed"))
		r.shown("half installed", 1)
		r.recorded(id, state.Delivered, 2)
		want(t, "destinations", strings.Join(r.Show(id).Destinations, " "), "oncall")
	})
}

func TestAThreadThatTakesNoRepliesIsStillEdited(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		r.slack.Before(failing(postMessage, slacktest.Code("cannot_reply_to_message")))
		r.act(id, "claim", web.Act{})
		r.done(id)
		r.act(id, "resolve", web.Act{Revision: 1, Decision: card.DecisionDone})
		r.done(id)
		wantText(t, r.shown("A1 ", 1)[0].Words, "Done")
	})
}

func TestAnUnconfirmedReplyIsNotRepeated(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		id := r.send("A1")
		r.done(id)
		for _, change := range []func(){
			func() { r.act(id, "claim", web.Act{}) },
			func() { r.send("A1", stateOf("The new certificate is half installed")) },
		} {
			r.slack.After(slacktest.Times(1, postMessage, slacktest.Reset()))
			change()
			r.done(id)
		}
		want(t, "the card and its replies", len(r.slack.Posts()), 3)
	})
}

// postUnconfirmed has Slack take a card and hide that, until the hook is removed.
func (r *rig) postUnconfirmed(mark string) string {
	r.done(r.send("first"))
	r.slack.Before(failing(history, slacktest.Code("internal_error")))
	r.slack.After(slacktest.Times(1, postMessage, slacktest.Reset()))
	id := r.send(mark)
	r.shown(mark, 1)
	return id
}

func TestAnUnconfirmedPostBecomesTheThreadOfARevision(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		id := r.postUnconfirmed("A1")
		r.send("A1", stateOf("The new certificate is half installed"))
		r.slack.Before(nil)
		r.done(id)
		messages := r.shown("A1 ", 1)
		want(t, "messages", len(messages), 1)
		wantText(t, messages[0].Words, "half installed")
	})
}

func TestAnUnconfirmedPostIsKeptUpToDateThoughTheFallbackWasNotified(t *testing.T) {
	for name, restart := range map[string]bool{"running": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, strings.Replace(toSlackThenMail, "1h", "1s", 1), func(t *testing.T, r *rig) {
				id := r.postUnconfirmed("A1")
				r.done(id)
				r.act(id, "claim", web.Act{})
				if restart {
					r.Restart()
				}
				r.slack.Before(nil)
				r.shown("Claimed by", 1)
				want(t, "messages", len(r.slack.Showing("A1 ")), 1)
			})
		})
	}
}

func TestACardSaysWhenItsSnapshotIsStale(t *testing.T) {
	scenario(t, toSlack, func(t *testing.T, r *rig) {
		saw := func(version string, ago time.Duration) func(*card.Card) {
			return func(c *card.Card) {
				c.Objects = []card.Object{{Ref: "dns/shop", Version: version, ObservedAt: time.Now().Add(-ago)}}
			}
		}
		first := r.send("A1", saw("v7", time.Minute))
		r.done(first)
		second := r.send("B1", saw("v8", 0))
		r.done(second)
		wantText(t, r.shown("B1 ", 1)[0].Words, first)
		want(t, "records of the first card", len(r.records(first)), 2)
		want(t, "later version", r.Show(first).Overlaps[0].LaterVersion, "v8")

		r.act(first, "claim", web.Act{})
		r.done(first)
		wantText(t, r.shown("A1 ", 1)[0].Words, second, "v8")
	})
}
