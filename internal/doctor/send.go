package doctor

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/destination"
	"github.com/handoff-pipeline/handoff/notify"
)

// SendTest sends a test card to each of the named destinations. The card goes
// straight there, so the log has no record of it, and it pings nobody.
func SendTest(ctx context.Context, c *config.Config, names []string, console io.Writer) Report {
	destinations, err := app.Destinations(c, destination.NewClients(c.Servers, console))
	if err != nil {
		return masked(c, Faults("test", err))
	}
	var r Report
	for _, d := range destinations {
		if !slices.Contains(names, d.Name) {
			continue
		}
		recipients := d.Recipients
		if len(recipients) == 0 {
			recipients = []string{""}
		}
		for i, recipient := range recipients {
			n := testNotice(d.Name, time.Now())
			n.Recipient, n.Language, n.StaleAfter = recipient, d.Language, c.StaleAfter
			where := d.Name
			if len(recipients) > 1 {
				where = fmt.Sprintf("%s, recipient %d", d.Name, i+1)
			}
			if _, err := d.Channel.Send(ctx, n); err != nil {
				r = append(r, Faults("test", fmt.Errorf("%s: %w; check destinations.%s", where, err, d.Name))...)
			} else {
				r = append(r, Check{"test", OK, "sent a test card to " + where})
			}
		}
	}
	return masked(c, r)
}

// testNotice shows a card that is already withdrawn, so that it has no buttons
// for an answer that nobody would take.
func testNotice(destination string, now time.Time) notify.Notice {
	id := "test" + strings.ToLower(rand.Text()[:10])
	return notify.Notice{Key: id, Purpose: notify.Routed, Now: now, Handoff: &card.Handoff{
		ID: id, State: card.StateWithdrawn, Revision: 1, Agent: "handoff-doctor", OpenedAt: now, UpdatedAt: now,
		Snapshot: &card.Snapshot{TakenAt: now, ReceivedAt: now},
		Card: &card.Card{
			Goal:         "Test: do cards reach " + destination + "?",
			CurrentState: "They do, since you are reading this one. No agent is waiting.",
			Reason:       card.Reason{Code: "test", Summary: "An operator ran handoff doctor --send-test"},
			NextSteps:    []string{"Nothing needs doing."},
		},
	}}
}
