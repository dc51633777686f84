package dispatch_test

import (
	"net/http"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/service"
	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func (r *rig) erase(id string) {
	r.t.Helper()
	apptest.Must[service.Erasure](r.Service, "", http.MethodPost, "/v1/handoffs/"+id+"/erase", apptest.JSON(r.t, web.Erasure{Reason: "asked for"}))
}

func (r *rig) goneFromSlack(text string) {
	r.t.Helper()
	r.until("no message shows "+text, func() bool { return len(r.slack.Showing(text)) == 0 })
}

func TestErasureReachesEveryTopLevelMessage(t *testing.T) {
	scenario(t, timed("escalate: [{after: 1s, to: [oncall, backup]}]"), func(_ *testing.T, r *rig) {
		id := r.send("A1")
		r.shown("A1 ", 3)
		r.erase(id)
		r.goneFromSlack("A1 ")
	})
}

func TestErasureReachesAnUnconfirmedPost(t *testing.T) {
	for name, restart := range map[string]bool{"running": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, toSlack, func(_ *testing.T, r *rig) {
				r.erase(r.postUnconfirmed("A1"))
				if restart {
					r.Restart()
				}
				r.slack.Before(nil)
				r.goneFromSlack("A1 ")
			})
		})
	}
}

func TestErasureReachesAStormAndAReminderThatQuoteTheCard(t *testing.T) {
	scenario(t, timed("remind_after: 1s")+storms, func(t *testing.T, r *rig) {
		of := func(order string) func(*card.Card) { return func(c *card.Card) { c.Reason.Summary += " of " + order } }
		r.done(r.flood("A", 2, of("order 1000"))...)
		id := r.flood("order 471", 1, of("order 4710"))[0]
		r.done(id)
		r.flood("B", 2, of("order 2000"))
		wantText(t, r.storm(3).Words, "order 4710")
		r.act(id, "claim", web.Act{})
		r.recorded(id, state.Delivered, 1)
		r.erase(id)
		r.goneFromSlack("order 4710")
	})
}
