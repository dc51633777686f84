package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/web"
)

const (
	// logFailureEvery keeps a lasting failure to sign in sight, without a flood.
	logFailureEvery = time.Minute
	lastSignTime    = 2 * time.Second
)

// startAudit is not supervised, as a failure to sign must not make the service
// unready: cards still have to reach people.
func (a *App) startAudit(context.Context) (err error) {
	folder := func() string { return a.settings.Load().Config.Audit.CheckpointDir }
	if a.checkpointer, err = audit.NewCheckpointer(a.log, a.broker.StateBucket, a.keyring.Secret, a.keyring.Change.Successions, folder, a.logger); err != nil {
		return err
	}
	a.index.Observe(a.checkpointer.See)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { a.keepSigning(ctx) })
	a.onClose(func() error {
		cancel()
		running.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), lastSignTime)
		defer cancel()
		_ = a.checkpointer.Sign(ctx) // What is left is signed after the next start.
		return nil
	})
	return nil
}

func (a *App) keepSigning(ctx context.Context) {
	failing := promauto.With(a.metrics.registry).NewGauge(prometheus.GaugeOpts{
		Name: "handoff_checkpoint_failing", Help: "1 while this replica cannot sign a checkpoint or copy it out, else 0.",
	})
	var (
		loggedAt     time.Time
		contradicted bool
	)
	for {
		switch err := a.checkpointer.Sign(ctx); {
		case ctx.Err() != nil:
			return
		case err == nil && !loggedAt.IsZero():
			failing.Set(0)
			loggedAt = time.Time{}
			a.logger.Info().Msg("signing checkpoints again")
		case err != nil && (time.Since(loggedAt) > logFailureEvery || contradicted != errors.Is(err, audit.ErrContradiction)):
			failing.Set(1)
			loggedAt, contradicted = time.Now(), errors.Is(err, audit.ErrContradiction)
			message := "a checkpoint failed, and will be tried again"
			if contradicted {
				message = "REFUSING TO SIGN: the log has been cut, changed or set back; run `handoff audit verify`"
			}
			a.logger.Error().Err(err).Msg(message)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(a.settings.Load().Config.Audit.CheckpointEvery):
		}
	}
}

func (a *App) auditRoutes() []web.Route { return a.api.AuditRoutes(a.checkpointer.Seal) }
