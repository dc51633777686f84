package broker

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// MinMaxBytes is the least that [Config.MaxBytes] may be.
	MinMaxBytes = 8 << 20

	maxIntakeBytes = 1 << 30
	minIntakeBytes = 64 << 10
	maxStateBytes  = 16 << 20
)

// sizes are the max_bytes of the streams that handoff makes. Zero is no limit.
type sizes struct{ log, intake, state int64 }

// accountTier returns the usage and the limits that apply to handoff's streams.
func (b *Broker) accountTier(account *jetstream.AccountInfo) jetstream.Tier {
	if tier, ok := account.Tiers[fmt.Sprint("R", max(b.config.Replicas, 1))]; ok {
		return tier
	}
	return account.Tier
}

// fitSizes shares nats.max_bytes among the streams. Without it, only the intake
// has a limit. No stream gets more than the account allows one.
func (b *Broker) fitSizes(limits jetstream.AccountLimits) sizes {
	if b.config.URL == "" && b.config.MaxBytes == 0 {
		return sizes{} // [Server.Maintain] limits the intake.
	}
	s := sizes{intake: maxIntakeBytes}
	if total := b.config.MaxBytes; total > 0 {
		s.intake, s.state = min(total/4, maxIntakeBytes), min(total/16, maxStateBytes)
		s.log = total - s.intake - s.state
	} else if limits.MaxStore > 0 {
		s.intake = min(limits.MaxStore/4/int64(max(b.config.Replicas, 1)), maxIntakeBytes)
	}
	if most := limits.StoreMaxStreamBytes; most > 0 {
		s = sizes{min(s.log, most), min(s.intake, most), min(s.state, most)}
	}
	return s
}

// checkAccount reports the limits of the account that handoff cannot fit itself to.
func (b *Broker) checkAccount(ctx context.Context) ([]Finding, error) {
	missing, wanted := 0, int64(0)
	for name, size := range map[string]int64{b.Log(): b.sizes.log, b.Intake(): b.sizes.intake, b.stateStream(): b.sizes.state} {
		if b.isMissing(ctx, name) {
			missing, wanted = missing+1, wanted+size
		}
	}
	r, limits := checklist{subject: "the NATS account"}, b.account.Limits
	r.refuse(missing > 0 && limits.MaxBytesRequired && b.config.MaxBytes == 0,
		"requires a size limit on every stream", "set nats.max_bytes to the room that handoff may take")
	r.refuse(limits.MaxStreams > 0 && b.account.Streams+missing > limits.MaxStreams,
		fmt.Sprintf("allows %d streams and has %d, and handoff needs %d more", limits.MaxStreams, b.account.Streams, missing), "raise its max_streams")
	free := limits.MaxStore - int64(b.account.ReservedStore) //nolint:gosec // No account has that much.
	r.refuse(b.config.MaxBytes > 0 && limits.MaxStore > 0 && wanted > free,
		fmt.Sprintf("has %d bytes left, and handoff's streams need %d", free, wanted), "lower nats.max_bytes, or raise the account's max_file")
	r.warn(limits.MaxConsumers > 0 && limits.MaxConsumers < minConsumers,
		fmt.Sprintf("allows %d consumers, and each replica, replay and export needs one", limits.MaxConsumers), fmt.Sprintf("raise its max_consumers to %d", minConsumers))
	return r.findings, ctx.Err()
}

// minConsumers leaves room for a few replicas and readers.
const minConsumers = 10

// isMissing is false for a stream that does not answer, which its own check reports.
func (b *Broker) isMissing(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout/8)
	defer cancel()
	_, err := b.JetStream.Stream(ctx, name)
	return code(err) == jetstream.JSErrCodeStreamNotFound
}
