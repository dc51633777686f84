package journal

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestAppendsWaitForALeaderThatHearsAMajority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		heardAt := time.Now().Add(-time.Millisecond)
		b := newBreaker(func(context.Context) (*jetstream.ClusterInfo, error) {
			return &jetstream.ClusterInfo{Leader: "a", Replicas: []*jetstream.PeerInfo{{Active: time.Since(heardAt)}, {Active: time.Hour}}}, nil
		})
		admit := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), requestTimeout)
			defer cancel()
			return b.admit(ctx)
		}
		if err := errors.Join(admit(), admit()); err != nil {
			t.Fatalf("before any silence: %v", err)
		}
		<-time.After(2 * breakerDelay)
		if err := admit(); !errors.Is(err, errNoQuorum) {
			t.Errorf("with the leader cut off: %v", err)
		}
		heardAt = time.Now().Add(-time.Millisecond)
		if err := admit(); err != nil {
			t.Errorf("with one peer back: %v", err)
		}
	})
}
