package faulttest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
)

// Mail has no history to search, so a kill repeats each mail that has no receipt yet.
// That must stay at one for each of a recipient's connections, however busy the log is.
func TestAKillRepeatsOnlyTheMailsInFlight(t *testing.T) {
	long(t)
	const connections, burst = 2, 100
	server, err := mailtest.New(mailtest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	service := serve(t, "handoff", fmt.Sprintf(`
smtp: {host: %s, port: %d, tls: none, from: handoff@example.com}
destinations: {oncall: {email: [anna@example.com]}}
routes: [{to: [oncall]}]
storms: {enabled: false}
`, server.Host, server.Port))
	agents := newAgents(t, func(int) string { return service.addresses().HTTP }, func() string { return service.addresses().NATS })

	random := rand.New(rand.NewPCG(*seed, 3))
	for range *kills {
		service.start()
		service.awaitReady()
		enough := len(server.Mails()) + 1 + random.IntN(burst/4)
		for range burst {
			agents.send()
		}
		until(t, "mails go out", func() bool { return len(server.Mails()) >= enough })
		service.kill()
	}
	service.start()
	service.awaitReady()
	accepted := agents.finish()
	awaitLog(t, service.addresses().HTTP, len(accepted))

	mails, mailed := server.Mails(), map[string]bool{}
	for _, m := range mails {
		mailed[markPattern.FindString(m.Text)] = true
	}
	duplicates := len(mails) - len(mailed)
	t.Logf("%d kills, %d cards, %d mailed, %d duplicates", *kills, len(accepted), len(mailed), duplicates)
	if len(mailed) != len(accepted) || duplicates > connections**kills {
		t.Error("a card was lost, or too many were repeated")
	}
	service.checkOutput()
}
