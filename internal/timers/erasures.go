package timers

import (
	"context"
	"errors"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/service"
)

const (
	// resumeErasureAfter is how long an erasure is left to the replica that began it.
	resumeErasureAfter = 5 * time.Second
	erasurePollEvery   = time.Second
	// A pass of retention runs every hundredth of its length, and at least every hour.
	passesPerRetention, maxPassInterval = 100, time.Hour
)

// runErasures finishes interrupted erasures and applies retention. It is apart from the
// other timers, which must not wait for a long erasure.
func (r *Runner) runErasures(ctx context.Context) {
	var nextPass time.Time
	for pause, failing := erasurePollEvery, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		began := r.Now()
		pause = erasurePollEvery
		err := r.Service.ResumeErasures(ctx, access.System, began.Add(-resumeErasureAfter))
		if err != nil && !failing && ctx.Err() == nil {
			r.Logger.Warn().Err(err).Msg("an interrupted erasure could not be finished; trying again")
		}
		failing = err != nil
		if r.Retention == 0 || began.Before(nextPass) {
			continue
		}
		erased, err := r.Service.ApplyRetention(ctx, access.System, r.Retention, began)
		switch {
		case errors.Is(err, service.ErrRetentionPaused):
		case err != nil && ctx.Err() == nil:
			r.Logger.Warn().Err(err).Msg("retention failed; trying again in a minute")
			nextPass = began.Add(time.Minute)
		case erased == 0:
			nextPass = began.Add(min(r.Retention/passesPerRetention, maxPassInterval))
		default:
			r.Logger.Debug().Int("cards", erased).Msg("retention erased text")
			pause = r.Now().Sub(began) // The log is left to the intake for at least half the time.
		}
	}
}
