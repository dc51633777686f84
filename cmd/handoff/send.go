package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/secret"
)

// verdictWait is how long send waits for the service to read an event from JetStream.
const verdictWait = 5 * time.Second

func sendCommand() *cobra.Command {
	var (
		service      remote
		eventID      string
		wait, asJSON bool
		timeout      time.Duration
	)
	cmd := &cobra.Command{
		Use:   "send FILE",
		Short: "Send a card or a CloudEvent",
		Long:  "Send a file as it is, over HTTP or to JetStream, and print what became of it.\nWith --wait, go on as `handoff wait` does, and print the answer instead.",
		Example: `  handoff send card.json
  handoff draft run.json | handoff send - --wait && ./resume.sh`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			body, err := readInput(cmd, args[0], card.MaxEventSize)
			if err != nil {
				return err
			}
			submit := service.submit
			if service.natsURL != "" {
				submit = service.publish
			}
			ticket, err := submit(cmd.Context(), body, eventID)
			if err != nil {
				return err
			}
			v, text := ticket.Verdict, "kept by JetStream; the service has not read it yet"
			if v != nil {
				text = fmt.Sprintf("%s %s, revision %d", v.ID, v.Outcome, v.Revision)
				if v.Revision == 0 {
					text = v.ID + " " + string(v.Outcome)
				}
				text += findings(v.Errors, v.Warnings, v.Repairs)
			}
			refused := v != nil && v.Outcome == card.OutcomeRefused
			switch {
			case wait && !refused:
				cmd.PrintErrln(text)
				return await(cmd, &service, ticket, timeout, asJSON)
			case asJSON:
				err = printJSON(cmd, v)
			default:
				err = printText(cmd, text)
			}
			if refused {
				return &exit{exitFailure, err}
			}
			return err
		},
	}
	service.natsFlags(cmd)
	jsonFlag(cmd, &asJSON)
	timeoutFlag(cmd, &timeout)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the answer")
	cmd.Flags().StringVar(&eventID, "event-id", "", "the event id of a bare card, which makes sending it again harmless")
	return cmd
}

func (r *remote) submit(ctx context.Context, body []byte, eventID string) (client.Ticket, error) {
	header := http.Header{}
	if eventID != "" {
		header.Set("Idempotency-Key", eventID)
	}
	reply, err := r.do(ctx, http.MethodPost, "/v1/handoffs", header, body)
	if err != nil {
		return client.Ticket{}, err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	var v card.Verdict
	if err == nil && (json.Unmarshal(text, &v) != nil || v.Outcome == "") {
		err = refusal(reply, text)
	}
	return client.Ticket{Verdict: &v}, err
}

func (r *remote) publish(ctx context.Context, body []byte, eventID string) (ticket client.Ticket, err error) {
	c := broker.Config{URL: r.natsURL, Prefix: r.prefix, Token: secret.New(r.bearer())}
	// The server says "no" out of band, and would leave the publish to time out.
	ctx, refused := context.WithCancel(ctx)
	defer refused()
	conn, err := broker.Connect(c, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) { refused() }))
	if err != nil {
		return ticket, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return ticket, err
	}
	// The verdict is asked for by event id, so a bare card is given one.
	msg := &nats.Msg{Subject: c.Names().Events(r.agent), Header: nats.Header{"Idempotency-Key": {cmp.Or(eventID, rand.Text())}}, Data: body}
	event := card.ReadMessage(msg.Header, body).Event
	ticket = client.Ticket{Source: event.Source, EventID: event.ID}
	if _, err := js.PublishMsg(ctx, msg); errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
		return ticket, fmt.Errorf("publishing on %s is not allowed; with a token, give its agent's name with --agent, and check --prefix", msg.Subject)
	} else if err != nil {
		return ticket, fmt.Errorf("publish on %s: %w", msg.Subject, err)
	}
	inquiry, err := json.Marshal(card.Inquiry{Source: event.Source, EventID: event.ID, Wait: verdictWait.String(), Until: "verdict"})
	if err != nil {
		return ticket, err
	}
	// The event is kept, so a service that does not reply is no failure.
	var reply card.Reply
	if m, err := conn.Request(c.Names().Answers(r.agent), inquiry, 2*verdictWait); err == nil && json.Unmarshal(m.Data, &reply) == nil {
		ticket.Verdict = reply.Verdict
	}
	return ticket, nil
}
