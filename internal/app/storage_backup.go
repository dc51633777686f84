package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/backup"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/index"
	"github.com/handoff-pipeline/handoff/internal/web"
)

func (a *App) backupRoutes() []web.Route {
	return []web.Route{{Pattern: "GET " + backup.Path, Right: access.Backup, Handle: func(w http.ResponseWriter, r *web.Request) error {
		a.logger.Info().Str("by", r.Principal.Actor.Name).Msg("taking a backup")
		resume, err := a.service.PauseRetention(r.Principal)
		if err != nil {
			return err
		}
		defer resume()
		return backup.Serve(w, r.Request, a.broker)
	}}}
}

// storageOnly returns an App that opens its storage and serves nobody: without
// an address, an embedded server has no socket.
func storageOnly(opts Options) *App {
	opts.NATSListen = ""
	return &App{opts: opts, logger: opts.Logger}
}

// Backup takes a backup of an installation without its service, which must be
// stopped if its NATS is embedded.
func Backup(ctx context.Context, opts Options, w io.Writer, withoutIntake bool) (err error) {
	a, c := storageOnly(opts), opts.Config.NATS
	defer func() { err = errors.Join(err, a.Close()) }()
	fingerprint, err := datadir.Inspect(opts.Data, a.dataOptions())
	if err != nil {
		return err
	}
	how := backup.Options{StallTimeout: backup.DefaultStallTimeout, WithoutIntake: withoutIntake}
	if c.URL == "" {
		how.StallTimeout = 0
		if !datadir.HasStore(opts.Data) {
			return fmt.Errorf("%s is not the data folder of a service with an embedded NATS", opts.Data)
		}
		if err := a.openFolder(); errors.Is(err, datadir.ErrHeld) {
			return fmt.Errorf("a service is running on %s; ask it for the backup with --server, in place of --data", opts.Data)
		} else if err != nil {
			return err
		}
	}
	conn, err := a.dial()
	if err != nil {
		return err
	}
	b, err := broker.Attach(ctx, conn, c, fingerprint)
	if err != nil {
		return err
	}
	return backup.Write(ctx, w, b, how)
}

// Restore puts a backup into an installation that has no log yet.
func Restore(ctx context.Context, opts Options, f *backup.File) (err error) {
	a, c := storageOnly(opts), opts.Config.NATS
	defer func() { err = errors.Join(err, a.Close()) }()
	fingerprint, err := datadir.Inspect(opts.Data, a.dataOptions())
	if err == nil {
		err = f.Fits(c, fingerprint)
	}
	if err == nil && c.URL == "" {
		err = a.openFolder()
	}
	if err != nil {
		return err
	}
	conn, err := a.dial()
	if err != nil {
		return err
	}
	if err := f.Restore(ctx, conn, c); err != nil || a.dir == nil {
		return err
	}
	return index.Remove(a.dir.Index()) // An old one would take the restored log for a cut one.
}

// applyRestore runs before any request is taken, so that no approval outlives a restore.
func (a *App) applyRestore(ctx context.Context) error {
	if err := backup.RecordRestore(ctx, a.broker.StateBucket, a.log); err != nil {
		return fmt.Errorf("record the restore: %w", err)
	}
	return a.service.ApplyRestore(ctx, access.System)
}
