//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"
)

const (
	// teams is how many teams the cards are spread over.
	teams       = 20
	agentToken  = "agent-token-of-the-benchmark"
	memberToken = "member-token-of-the-benchmark"
)

// setup is one way to run handoff. It is as shipped, but for pacing and storms, which are off.
type setup struct {
	sync string
	// http has cards sent over HTTP, and not through the intake.
	http bool
	// teams routes each card to its team, and needs tokens.
	teams bool
	// wrapper is a command that runs the service.
	wrapper []string
}

var (
	durable     = setup{sync: "always"}
	durableHTTP = setup{sync: "always", http: true}
	relaxed     = setup{sync: "2m"}
)

func (s setup) String() string {
	if s.http {
		return "handoff, sync " + s.sync + ", HTTP"
	}
	return "handoff, sync " + s.sync
}

func (s setup) config(slackURL string) []byte {
	config := fmt.Appendf(nil, `
slack: {token: bench-token, signing_secret: bench-signing, api_url: "%s/api/", posts_per_second: 0}
destinations: {oncall: {slack: C0BENCH}}
storms: {enabled: false}
storage: {sync: %s}
`, slackURL, s.sync)
	if !s.teams {
		return config
	}
	config = fmt.Appendf(config, "tokens: [{name: export, role: agent, token: %s}]\npeople:\n", agentToken)
	config = fmt.Appendf(config, "  - {name: anna, teams: [team-0], token: %s}\n", memberToken)
	for team := 1; team < teams; team++ {
		config = fmt.Appendf(config, "  - {name: member-%[1]d, teams: [team-%[1]d], slack: U0MEMBER%[1]d}\n", team)
	}
	config = append(config, "routes:\n"...)
	for team := range teams {
		config = fmt.Appendf(config, "  - {labels: {team: team-%[1]d}, team: team-%[1]d, to: [oncall]}\n", team)
	}
	return append(config, "  - {to: [oncall]}\n"...)
}

// connect gives a running service its way to take cards.
func (s setup) connect(p *process, natsAddress string) error {
	var options []nats.Option
	if s.teams {
		options = append(options, nats.Token(agentToken))
	}
	err := p.connect(natsAddress, options...)
	if s.http {
		p.publish = func(n int) error {
			_, err := call(p.url+"/v1/handoffs", eventJSON(n))
			return err
		}
	}
	return err
}

func (b *bench) handoff(ctx context.Context, folder string, s setup) (*process, error) {
	path, listen, natsListen := filepath.Join(folder, "handoff.yaml"), freeAddress(), freeAddress()
	if err := os.WriteFile(path, s.config(b.slack.URL), 0o600); err != nil {
		return nil, err
	}
	command := slices.Concat(s.wrapper, []string{
		b.binary, "serve", "--config", path, "--data", filepath.Join(folder, "data"), "--listen", listen, "--nats-listen", natsListen,
	})
	return start(ctx, func(p *process) error {
		p.url = "http://" + listen
		if _, err := call(p.url+"/readyz", nil); err != nil {
			return err
		}
		return s.connect(p, natsListen)
	}, command[0], command[1:]...)
}
