package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/handoff-pipeline/handoff/card"
)

// minVersion is the first release with the fixes for lost writes that followed
// Jepsen's analysis of JetStream.
const minVersion = "2.12.3"

// Finding is something wrong with a server or a stream, and how to fix it.
type Finding struct {
	Problem, Fix string
	// Fatal marks what would lose data or cannot work. The rest are warnings.
	Fatal bool

	cause error
}

func (f Finding) String() string { return f.Problem + "; " + f.Fix }

// findingError is a fatal finding as an error.
type findingError struct{ Finding }

func (r findingError) Error() string { return r.String() }
func (r findingError) Unwrap() error { return r.cause }

// fatalError returns nil unless a finding is fatal, and then lists them all.
func fatalError(findings []Finding) error {
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Fatal }) {
		return nil
	}
	var fatal, others []error
	for _, f := range findings {
		if f.Fatal {
			fatal = append(fatal, findingError{f})
		} else {
			others = append(others, fmt.Errorf("warning: %s", f))
		}
	}
	return errors.Join(append(fatal, others...)...)
}

// Check returns all that [Open] would refuse or warn of, and changes nothing.
func Check(ctx context.Context, conn *nats.Conn, c Config, fingerprint string) ([]Finding, error) {
	b, err := newBroker(conn, c, fingerprint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	findings, err := b.check(ctx)
	return findings, b.explain(err)
}

// check reports nothing about a missing stream, as Open creates it correctly.
func (b *Broker) check(ctx context.Context) ([]Finding, error) {
	findings, err := b.checkServer(ctx)
	if err != nil || fatalError(findings) != nil {
		return findings, err
	}
	for _, part := range []func(context.Context) ([]Finding, error){b.checkLog, b.checkState} {
		more, err := part(ctx)
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return findings, err
		}
		findings = append(findings, more...)
	}
	// An unresponsive intake must not use up the whole timeout: the service starts without it.
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout/2)
	defer cancel()
	more, err := b.checkIntake(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		more = append(more, Finding{Problem: err.Error(), Fix: "if that lasts, delete the stream, and handoff makes it again"})
	}
	return slices.Compact(append(findings, more...)), nil
}

// checkServer also notes the account's limits, for the streams that are made next.
func (b *Broker) checkServer(ctx context.Context) ([]Finding, error) {
	version := b.Conn.ConnectedServerVersion()
	if version == "" {
		return nil, fmt.Errorf("ask NATS for its version: %w", nats.ErrDisconnected)
	}
	r := checklist{subject: "the NATS server"}
	r.refuse(semver.Compare("v"+version, "v"+minVersion) < 0, "is version "+version, "upgrade it to "+minVersion+" or later")
	if len(r.findings) > 0 {
		return r.findings, nil
	}
	r.warn(b.Conn.MaxPayload() < card.MaxEventSize, "takes no message of 1 MiB, so large cards are refused", "set max_payload to 1MB or more")

	// A server without JetStream may route to others that have it.
	account, err := b.JetStream.AccountInfo(ctx)
	local, _ := b.Conn.ConnectedServerJetStream()
	switch {
	case b.config.Domain != "" && errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		r.refuse(true, "leads to no JetStream domain "+b.config.Domain, "check nats.domain, and that the leaf node is connected")
	case err != nil && !local:
		r.refuse(true, "has no JetStream", "start it with -js, or, if it is a leaf node, set nats.domain to its hub's")
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		r.refuse(true, "gives this user's account no JetStream", "add `jetstream: enabled` to the account")
	case err != nil:
		return nil, fmt.Errorf("reach JetStream: %w", err)
	default:
		b.account = b.accountTier(account)
		b.sizes = b.fitSizes(b.account.Limits)
		more, err := b.checkAccount(ctx)
		return append(r.findings, more...), err
	}
	return r.findings, nil
}

func (b *Broker) checkLog(ctx context.Context) ([]Finding, error) {
	stream, err := b.stream(ctx, b.Log())
	if err != nil {
		return nil, err
	}
	if err := b.checkReplacement(ctx, stream); err != nil {
		return nil, err
	}
	c := stream.CachedInfo().Config
	return append(b.logRules(c), b.compareSecret(c.Metadata[secretLabel])...), nil
}

func (b *Broker) checkState(ctx context.Context) ([]Finding, error) {
	stream, err := b.stream(ctx, b.stateStream())
	if err != nil {
		return nil, err
	}
	findings, err := b.checkOwner(ctx)
	return append(findings, b.stateRules(stream.CachedInfo().Config)...), err
}

// checkOwner checks that the log belongs to this installation and is not half restored.
func (b *Broker) checkOwner(ctx context.Context) ([]Finding, error) {
	known, err := b.stateValue(ctx, secretKey)
	if err != nil {
		return nil, err
	}
	restoring, err := b.stateValue(ctx, restoringKey)
	r := checklist{subject: "the log " + b.Log(), findings: b.compareSecret(known)}
	r.refuse(restoring != "", "is being restored, or its restore was cut short", "let `handoff restore` finish, or run it again")
	return r.findings, err
}

func (b *Broker) checkIntake(ctx context.Context) ([]Finding, error) {
	stream, err := b.stream(ctx, b.Intake())
	if err != nil {
		return nil, err
	}
	findings := b.intakeRules(stream.CachedInfo().Config)
	consumer, err := stream.Consumer(ctx, Durable)
	if errors.Is(err, jetstream.ErrNotPullConsumer) {
		r := checklist{subject: "the consumer " + Durable + " of " + b.Intake(), findings: findings}
		r.refuse(true, "pushes its messages", recreateConsumer)
		return r.findings, nil
	}
	if err == nil && leaderless(consumer.CachedInfo().Cluster) {
		err = errNoLeader
	}
	if err != nil {
		return findings, fmt.Errorf("open the consumer %s of %s: %w", Durable, b.Intake(), err)
	}
	return append(findings, b.consumerRules(consumer.CachedInfo())...), nil
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
