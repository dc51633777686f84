// Package demo shows the real service at work on a few example cards.
package demo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/natsclient"
)

//go:embed cards
var cards embed.FS

const configuration = `
destinations:
  oncall: {console: true}
  catalogue: {console: true, language: ru}
routes:
  - {agent: support, to: oncall}
  - {reason: approval_required, to: catalogue}
  - {to: oncall}
`

const (
	source  = "/demo"
	timeout = 30 * time.Second
)

// scene is one event of the demo.
type scene struct{ title, agent, eventID, file string }

func scenes() []scene {
	return []scene{
		{"A refund timed out, so nobody knows whether the money has left", "billing", "refund-1", "refund.json"},
		{"The agent sends that event again", "billing", "refund-1", "refund.json"},
		{"A card in Russian, written in YAML, is routed by its reason code", "catalogue", "prices-1", "prices.yaml"},
		{"A card quotes a made-up token: it is masked, and the error stays", "deployer", "deploy-1", "deploy.json"},
		{"An event that is no card is refused, and a person is told", "crawler", "help-1", "broken.json"},
	}
}

// Options say how to run the demo.
type Options struct {
	// Keep goes on serving until the context ends.
	Keep   bool
	Listen string
	Out    io.Writer
	Logger zerolog.Logger
}

// Run plays the demo in a temporary folder, which it removes.
func Run(ctx context.Context, opts Options) (err error) {
	c, err := config.Parse("demo", []byte(configuration), config.Options{})
	if err != nil {
		return err
	}
	data, err := os.MkdirTemp("", "handoff-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(data)) }()
	d := &demo{Options: opts, console: make(console, len(scenes()))}
	d.service, err = app.Start(ctx, app.Options{Config: c, Data: data, Listen: opts.Listen, NATSListen: "127.0.0.1:0", Console: d.console, Logger: opts.Logger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.service.Close()) }()
	return d.play(ctx)
}

type demo struct {
	Options
	console console
	service *app.App
}

// console receives the messages of the console destinations, and drops them when it is full.
type console chan string

func (c console) Write(message []byte) (int, error) {
	select {
	case c <- string(message):
	default:
	}
	return len(message), nil
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format+"\n", args...) }

func (d *demo) play(ctx context.Context) error {
	d.say("Agents publish %d CloudEvents to NATS JetStream. Here is what becomes of each, and what a person\nwould read in Slack or in a mail.", len(scenes()))
	var first *card.Verdict
	counts := map[card.Outcome]int{}
	for i, s := range scenes() {
		v, err := d.publish(ctx, s)
		if err != nil {
			return err
		}
		counts[v.Outcome]++
		if first == nil {
			first = v
		}
		d.say("\n━━ %d. %s\n━━ %s: %s\n", i+1, s.title, v.Outcome, v.ID)
		if v.Outcome == card.OutcomeDuplicate {
			d.say("It is in the log, and nobody is told twice.")
			continue
		}
		if err := d.showMessage(ctx); err != nil {
			return err
		}
	}
	d.say("\n━━ The log accounts for every event: %d opened, %d duplicate, %d refused.", counts[card.OutcomeOpened], counts[card.OutcomeDuplicate], counts[card.OutcomeRefused])
	if err := d.approval(ctx); err != nil {
		return err
	}
	if !d.Keep {
		d.say("\nTo answer a card in the browser and watch its agent go on, run this again with --keep.")
		return nil
	}
	d.say("\nThe billing agent is waiting for you. Answer its card at\n\n    %s/cards/%s\n", d.service.URL, first.ID)
	d.say("The inbox is at %[1]s, and the log replays with `handoff replay --server %[1]s`.", d.service.URL)
	return d.agent(ctx, scenes()[0])
}

// showMessage prints the next message that a destination gets.
func (d *demo) showMessage(ctx context.Context) error {
	select {
	case message := <-d.console:
		d.say("%s", strings.TrimSpace(message))
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(timeout):
		return errors.New("a card was not delivered")
	}
}

// publish sends a scene's event in CloudEvents' binary mode, and returns its verdict.
func (d *demo) publish(ctx context.Context, s scene) (*card.Verdict, error) {
	data, err := cards.ReadFile("cards/" + s.file)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(data, []byte("MADE_UP_TOKEN"), []byte(rand.Text()))
	header := nats.Header{"ce-specversion": {"1.0"}, "ce-type": {card.TypeRequested}, "ce-source": {source}, "ce-id": {s.eventID}}
	header.Set("Content-Type", "application/"+path.Ext(s.file)[1:])
	conn, err := natsclient.Connect(natsclient.Config{URL: d.service.NATSURL, Agent: s.agent})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	verdict, err := conn.Send(ctx, natsclient.Event{Source: source, ID: s.eventID, Header: header, Body: data}, timeout)
	if verdict == nil {
		return nil, cmp.Or(err, fmt.Errorf("event %s got no verdict", s.eventID))
	}
	return verdict, nil
}

// agent waits for its answer through the SDK, acts on it, and lets the service
// run until ctx ends.
func (d *demo) agent(ctx context.Context, s scene) error {
	c, err := client.New(client.Config{Server: d.service.NATSURL, Agent: s.agent, Source: source})
	if err != nil {
		return err
	}
	defer c.Close()
	answer, err := c.Wait(ctx, client.Ticket{Source: source, EventID: s.eventID})
	switch {
	case ctx.Err() != nil:
		return nil
	case errors.Is(err, client.ErrClosed):
		d.say("\nbilling agent: my card was closed with no answer, so I stop.")
	case err != nil:
		return err
	default:
		next := map[card.Decision]string{
			card.DecisionContinue: "I go on from step 3, and leave the cancelled order alone.",
			card.DecisionDone:     "The job is finished, so I do nothing more.",
			card.DecisionReject:   "I stop here.",
		}
		d.say("\nbilling agent: %q answered %s, with the note %q. %s", answer.By, answer.Decision, answer.Note, next[answer.Decision])
	}
	d.say("Press Ctrl-C to end the demo.")
	<-ctx.Done()
	return nil
}
