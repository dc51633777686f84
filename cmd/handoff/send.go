package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/natsclient"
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

func (r *remote) publish(ctx context.Context, body []byte, eventID string) (client.Ticket, error) {
	conn, err := natsclient.Connect(natsclient.Config{URL: r.natsURL, Token: r.bearer(), Agent: r.agent, Prefix: r.prefix})
	if err != nil {
		return client.Ticket{}, err
	}
	defer conn.Close()
	// The verdict is asked for by event id, so a bare card is given one.
	header := nats.Header{"Idempotency-Key": {cmp.Or(eventID, rand.Text())}}
	event := card.ReadMessage(header, body).Event
	verdict, err := conn.Send(ctx, natsclient.Event{Source: event.Source, ID: event.ID, Header: header, Body: body}, verdictWait)
	return client.Ticket{Source: event.Source, EventID: event.ID, Verdict: verdict}, err
}
