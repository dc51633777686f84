package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

type (
	streamConfig   = jetstream.StreamConfig
	consumerConfig = jetstream.ConsumerConfig
)

// Each case is made on a real server, by an operator who departs in one way from
// what handoff would have made.
func TestStreamsThatAnOperatorMade(t *testing.T) {
	t.Parallel()
	const refused, warned = true, false
	url := brokertest.Start(t, "").ClientURL()
	js := brokertest.Connect(t, url)
	for i, c := range []struct {
		fix         string
		fatal       bool
		log, intake func(*streamConfig)
		consumer    func(*consumerConfig)
		state       jetstream.KeyValueConfig
	}{
		{fix: "max_age to 0", fatal: refused, log: func(c *streamConfig) { c.MaxAge = time.Hour }},
		{fix: "max_age to 0", fatal: refused, intake: func(c *streamConfig) { c.MaxAge = time.Hour }},
		{fix: "max_age to 0", fatal: refused, state: jetstream.KeyValueConfig{TTL: time.Hour}},
		{fix: "storage: file", fatal: refused, log: func(c *streamConfig) { c.Storage = jetstream.MemoryStorage }},
		{fix: "storage: file", fatal: refused, state: jetstream.KeyValueConfig{Storage: jetstream.MemoryStorage}},
		{fix: "discard to new, or", fatal: refused, log: func(c *streamConfig) { c.Discard, c.MaxMsgs = jetstream.DiscardOld, 1000 }},
		{fix: "discard to new, or", fatal: refused, intake: func(c *streamConfig) { c.Discard, c.MaxBytes = jetstream.DiscardOld, 1<<20 }},
		{fix: "discard to new", fatal: warned, log: func(c *streamConfig) { c.Discard = jetstream.DiscardOld }},
		{fix: "max_msgs to -1", fatal: warned, log: func(c *streamConfig) { c.MaxMsgs = 1000 }},
		{fix: "max_msgs_per_subject", fatal: refused, log: func(c *streamConfig) { c.MaxMsgsPerSubject = 1 }},
		{fix: "retention: limits", fatal: refused, log: func(c *streamConfig) { c.Retention = jetstream.InterestPolicy }},
		{fix: "retention: workqueue", fatal: refused, intake: func(c *streamConfig) { c.Retention = jetstream.LimitsPolicy }},
		{fix: "set subjects", fatal: refused, log: func(c *streamConfig) { c.Subjects = []string{"elsewhere"} }},
		{fix: "persist_mode", fatal: refused, log: func(c *streamConfig) { c.PersistMode = jetstream.AsyncPersistMode }},
		{fix: "allow_msg_ttl", fatal: refused, intake: func(c *streamConfig) { c.AllowMsgTTL = true }},
		{fix: "allow_rollup_hdrs", fatal: refused, intake: func(c *streamConfig) { c.AllowRollup = true }},
		{fix: "no_ack", fatal: refused, log: func(c *streamConfig) { c.NoAck = true }},
		{fix: "republish", fatal: refused, intake: func(c *streamConfig) {
			c.RePublish = &jetstream.RePublish{Source: c.Subjects[0], Destination: "copy.>"}
		}},
		{fix: "take a backup", fatal: warned, log: func(c *streamConfig) { c.DenyDelete = true }},
		{fix: "deny_purge", fatal: warned, log: func(c *streamConfig) { c.DenyPurge = false }},
		{fix: "max_msg_size", fatal: warned, log: func(c *streamConfig) { c.MaxMsgSize = 4096 }},
		{fix: "max_deliver", fatal: refused, consumer: func(c *consumerConfig) { c.MaxDeliver = 5 }},
		{fix: "headers_only", fatal: refused, consumer: func(c *consumerConfig) { c.HeadersOnly = true }},
		{fix: "resume", fatal: refused, consumer: func(c *consumerConfig) { c.PauseUntil = new(time.Now().Add(time.Hour)) }},
		{fix: "max_bytes to 0", fatal: refused, consumer: func(c *consumerConfig) { c.MaxRequestMaxBytes = 1000 }},
		{fix: "duplicate_window", fatal: warned, intake: func(c *streamConfig) { c.Duplicates = time.Minute }},
		{fix: "max_bytes to a quarter", fatal: warned, intake: func(c *streamConfig) { c.MaxBytes = -1 }},
		{fix: "delete the consumer", fatal: refused, consumer: func(c *consumerConfig) { c.DeliverSubject = "pushed" }},
		{fix: "ack_wait to 10s", fatal: warned, consumer: func(c *consumerConfig) { c.AckWait = time.Minute }},
		{fix: "max_ack_pending", fatal: warned, consumer: func(c *consumerConfig) { c.MaxAckPending = 1 }},
	} {
		t.Run(c.fix, func(t *testing.T) {
			config := Config{URL: url, Prefix: fmt.Sprint("case", i)}
			b := &Broker{Names: config.Names(), sizes: sizes{intake: 8 << 20}}
			must(js.CreateStream(t.Context(), changed(b.logConfig(), c.log)))
			must(js.CreateStream(t.Context(), changed(b.intakeConfig(), c.intake)))
			if consumer := changed(consumerConfig{Durable: Durable, AckWait: ackWait}, c.consumer); consumer.DeliverSubject == "" {
				must(js.CreateConsumer(t.Context(), b.Intake(), consumer))
			} else {
				must(js.CreatePushConsumer(t.Context(), b.Intake(), consumer))
			}
			c.state.Bucket = b.State()
			must(js.CreateKeyValue(t.Context(), c.state))
			before := streams(t.Context(), js)

			found := must(Check(t.Context(), js.Conn(), config, fingerprint))
			if len(found) != 1 || found[0].Fatal != c.fatal || !strings.Contains(found[0].Fix, c.fix) {
				t.Fatalf("found %v", found)
			}
			if opened, err := open(t, config, fingerprint); c.fatal {
				wantError(t, err, found[0].String())
			} else if err != nil || !slices.Equal(opened.Warnings, found) {
				t.Errorf("got %v, %+v", err, opened)
			}
			if diff := cmp.Diff(before, streams(t.Context(), js)); diff != "" {
				t.Errorf("a stream was rewritten:\n%s", diff)
			}
		})
	}
}

func changed[T any](value T, change func(*T)) T {
	if change != nil {
		change(&value)
	}
	return value
}

func streams(ctx context.Context, js jetstream.JetStream) map[string]string {
	all := map[string]string{}
	for info := range js.ListStreams(ctx).Info() {
		all[info.Config.Name] = fmt.Sprint(info.Created, info.Config.MaxAge, info.Config.MaxMsgs, info.Config.Discard, info.Config.DenyPurge, info.Config.Metadata)
	}
	return all
}

func TestEverythingWrongIsSaidAtOnceAndNothingIsMade(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t, "max_payload: 64KB").ClientURL()
	js := brokertest.Connect(t, url)
	must(js.CreateStream(t.Context(), streamConfig{Name: "HANDOFF_INTAKE", Subjects: []string{"handoff.events.>"}, Storage: jetstream.MemoryStorage, MaxAge: time.Hour}))
	must(js.CreateConsumer(t.Context(), "HANDOFF_INTAKE", consumerConfig{Durable: Durable, MaxDeliver: 3, FilterSubject: "handoff.events.one"}))

	_, err := open(t, Config{URL: url}, fingerprint)
	wantError(t, err, "in memory", "after 1h0m0s", "keeps unmasked events", "after 3 deliveries", "only some agents", "set ack_wait", "max_payload")
	if all := streams(t.Context(), js); len(all) != 1 {
		t.Errorf("the server has %v", all)
	}
}

func TestDirectReadsAreRefusedOnlyOnReplicas(t *testing.T) {
	b := &Broker{Names: Config{}.Names()}
	for replicas, want := range map[int]int{1: 0, 3: 1} {
		log, intake, state := b.logConfig(), b.intakeConfig(), b.stateConfig()
		for _, c := range []*streamConfig{&log, &intake, &state} {
			c.AllowDirect, c.Replicas = true, replicas
		}
		for _, found := range [][]Finding{b.logRules(log), b.intakeRules(intake), b.stateRules(state)} {
			if len(found) != want || want > 0 && !found[0].Fatal {
				t.Errorf("with %d replicas, found %v", replicas, found)
			}
		}
	}
}
