package broker

import (
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/card"
)

// checklist collects the findings about one server, stream or consumer. Fixes name settings as
// JetStream's JSON does, which `nats stream edit -i` shows.
type checklist struct {
	subject  string
	findings []Finding
}

func (r *checklist) refuse(wrong bool, problem, fix string) {
	if wrong {
		r.findings = append(r.findings, Finding{Problem: r.subject + " " + problem, Fix: fix, Fatal: true})
	}
}

func (r *checklist) warn(wrong bool, problem, fix string) {
	if wrong {
		r.findings = append(r.findings, Finding{Problem: r.subject + " " + problem, Fix: fix})
	}
}

// recreate is the fix for a setting that JetStream does not let anyone edit.
func recreate(setting string) string { return "this cannot be edited, so make it anew with " + setting }

const recreateConsumer = "delete the consumer, which loses no event, and handoff makes it again"

// streamRules holds the rules that the log, the intake and the state share.
func (b *Broker) streamRules(c jetstream.StreamConfig, subject string) *checklist {
	r := &checklist{subject: "the stream " + c.Name}
	r.refuse(c.Storage != jetstream.FileStorage, "is kept in memory, and lost at a restart", recreate("storage: file"))
	r.refuse(c.PersistMode == jetstream.AsyncPersistMode, "acknowledges messages before it writes them", recreate("persist_mode: default"))
	r.refuse(c.MaxAge > 0, fmt.Sprintf("drops messages after %v", c.MaxAge), "set max_age to 0")
	r.refuse(!slices.Equal(c.Subjects, []string{subject}), fmt.Sprintf("has the subjects %v", c.Subjects), "set subjects to "+subject+" alone")
	r.refuse(c.Sealed, "is sealed, and takes no messages", recreate("sealed: false"))
	r.refuse(c.NoAck, "does not acknowledge messages", "set no_ack to false")
	r.refuse(c.Mirror != nil || len(c.Sources) > 0, "copies another stream", "remove its mirror or sources")
	r.refuse(c.SubjectTransform != nil, "rewrites subjects", "remove its subject_transform")
	r.refuse(c.AllowDirect && c.Replicas > 1, "lets a server that lags behind answer reads", "set allow_direct to false")
	r.refuse(c.AllowMsgCounter, "takes only counters", recreate("allow_msg_counter: false"))

	limited := c.MaxMsgs > 0 || c.MaxBytes > 0
	r.refuse(limited && c.Discard == jetstream.DiscardOld, "drops its oldest messages when it is full", "set discard to new, or max_msgs and max_bytes to -1")
	r.warn(!limited && c.Discard == jetstream.DiscardOld, "would drop its oldest messages if it were given a limit", "set discard to new")
	r.warn(c.MaxMsgs > 0 && c.Discard == jetstream.DiscardNew, fmt.Sprintf("takes nothing beyond %d messages", c.MaxMsgs), "set max_msgs to -1")
	r.warn(c.Replicas < b.config.Replicas, fmt.Sprintf("has num_replicas %d, fewer than nats.replicas", c.Replicas), fmt.Sprintf("set num_replicas to %d", b.config.Replicas))
	return r
}

// messageRules holds the rules for streams in which every message counts.
func (b *Broker) messageRules(c jetstream.StreamConfig, subject string) *checklist {
	r := b.streamRules(c, subject)
	r.refuse(c.MaxMsgsPerSubject > 0 && !c.DiscardNewPerSubject, fmt.Sprintf("keeps only the last %d messages of a subject", c.MaxMsgsPerSubject), "set max_msgs_per_subject to -1")
	r.warn(c.MaxMsgsPerSubject > 0 && c.DiscardNewPerSubject, fmt.Sprintf("takes only %d messages on a subject", c.MaxMsgsPerSubject), "set max_msgs_per_subject to -1")
	r.refuse(c.AllowMsgTTL, "lets a header make a message expire", recreate("allow_msg_ttl: false"))
	r.refuse(c.AllowRollup, "lets a header delete earlier messages", "set allow_rollup_hdrs to false")
	r.refuse(c.AllowMsgSchedules, "lets a header schedule and replace messages", recreate("allow_msg_schedules: false"))
	r.warn(c.MaxMsgSize > 0 && c.MaxMsgSize < 1<<20, fmt.Sprintf("takes no message over %d bytes, so large cards are refused", c.MaxMsgSize), "set max_msg_size to -1")
	return r
}

func (b *Broker) logRules(c jetstream.StreamConfig) []Finding {
	r := b.messageRules(c, b.Records(">"))
	r.refuse(c.Retention != jetstream.LimitsPolicy, "drops records once they are read", recreate("retention: limits"))
	r.warn(c.DenyDelete, "denies deletes, so no card can be erased", "take a backup and restore it, which makes the stream anew")
	r.warn(!c.DenyPurge, "can be emptied by one purge", "set deny_purge to true")
	r.warn(c.MaxConsumers > 0, fmt.Sprintf("allows %d consumers, and each replica, replay and export needs one", c.MaxConsumers), recreate("max_consumers: -1"))
	r.warn(c.RePublish != nil, "republishes its records, to where erasure does not reach", "remove its republish")
	return r.findings
}

func (b *Broker) intakeRules(c jetstream.StreamConfig) []Finding {
	r := b.messageRules(c, b.Events(">"))
	r.refuse(c.Retention == jetstream.LimitsPolicy, "keeps unmasked events after they are consumed", recreate("retention: workqueue"))
	r.refuse(c.Retention == jetstream.InterestPolicy, "drops events while it has no consumer", recreate("retention: workqueue"))
	r.refuse(c.RePublish != nil, "republishes unmasked events", "remove its republish")
	if b.config.URL != "" { // On the embedded server, [Server.Maintain] sets these.
		r.warn(c.MaxBytes <= 0, "has no size limit, so a burst can take the room that the log needs", "set max_bytes to a quarter of the storage")
		r.warn(c.Duplicates > duplicateWindow, fmt.Sprintf("lets one agent's Nats-Msg-Id drop another's event for %v", c.Duplicates), fmt.Sprintf("set duplicate_window to %v", duplicateWindow))
	}
	return r.findings
}

func (b *Broker) stateRules(c jetstream.StreamConfig) []Finding {
	r := b.streamRules(c, "$KV."+b.State()+".>")
	r.refuse(c.Retention != jetstream.LimitsPolicy, "drops values once they are read", recreate("retention: limits"))
	r.refuse(c.MaxMsgsPerSubject < 1, "is not a bucket", "set max_msgs_per_subject to 1")
	r.warn(c.MaxMsgSize > 0 && c.MaxMsgSize < 64<<10, fmt.Sprintf("takes no value over %d bytes, which a checkpoint may be", c.MaxMsgSize), "set max_msg_size to -1")
	return r.findings
}

func (b *Broker) consumerRules(info *jetstream.ConsumerInfo) []Finding {
	c := info.Config
	r := checklist{subject: "the consumer " + Durable + " of " + b.Intake()}
	r.refuse(c.AckPolicy != jetstream.AckExplicitPolicy, "does not wait for each event's acknowledgement", recreateConsumer)
	r.refuse(c.DeliverPolicy != jetstream.DeliverAllPolicy, "skips events", recreateConsumer)
	r.refuse(c.MaxDeliver > 0, fmt.Sprintf("gives an event up after %d deliveries", c.MaxDeliver), "set max_deliver to -1")
	r.refuse(c.HeadersOnly, "delivers events without their bodies", "set headers_only to false")
	filters := slices.DeleteFunc(append([]string{c.FilterSubject}, c.FilterSubjects...), func(s string) bool { return s == "" })
	r.refuse(len(filters) > 0 && !slices.Contains(filters, b.Events(">")), "takes only some agents' events", "remove its filter")
	r.refuse(len(c.PriorityGroups) > 0, "serves only its priority groups", recreateConsumer)
	r.refuse(info.Paused, "is paused", "resume it")
	r.refuse(c.MaxRequestMaxBytes > 0 && c.MaxRequestMaxBytes < 2*card.MaxEventSize, "cannot deliver a large event", "set max_bytes to 0")

	wait := slices.Max(append([]time.Duration{c.AckWait}, c.BackOff...))
	r.warn(wait > ackWait, fmt.Sprintf("holds an event back for %v after a replica dies", wait), fmt.Sprintf("set ack_wait to %v, with no backoff", ackWait))
	r.warn(c.AckWait < ackWait/2, "delivers an event again while it is still worked on", fmt.Sprintf("set ack_wait to %v", ackWait))
	r.warn(c.MaxAckPending > 0 && c.MaxAckPending < 1000, fmt.Sprintf("lets only %d events be worked on at once", c.MaxAckPending), fmt.Sprintf("set max_ack_pending to %d", maxAckPending))
	r.warn(c.ReplayPolicy != jetstream.ReplayInstantPolicy, "works off a backlog no faster than it came", recreateConsumer)
	r.warn(c.MemoryStorage || c.InactiveThreshold > 0, "does not outlast a stop", recreateConsumer)
	return r.findings
}
