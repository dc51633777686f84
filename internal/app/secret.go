package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/audit"
	"github.com/handoff-pipeline/handoff/internal/broker"
	"github.com/handoff-pipeline/handoff/internal/datadir"
	"github.com/handoff-pipeline/handoff/internal/keys"
)

// Replacement says what [ReplaceSecret] did.
type Replacement struct {
	Fingerprint string `json:"fingerprint"`
	// File is set if the new secret is kept in the data folder.
	File string `json:"file,omitzero"`
}

// ReplaceSecret moves a stopped installation to a new secret. With none given, it
// makes one, which only a folder that keeps its own secret allows. If it is cut
// short, nothing is lost, and calling it again finishes the work.
func ReplaceSecret(ctx context.Context, opts Options, text []byte) (done Replacement, err error) {
	generated := len(text) == 0
	if generated {
		text = keys.Generate()
	}
	next, err := keys.Parse(text)
	if err != nil {
		return done, fmt.Errorf("the new secret: %w", err)
	}
	withNext := opts
	withNext.Secret = text
	if err := moveFolder(ctx, opts, next, text, generated); err != nil {
		// An earlier call may have got further than this step.
		if _, notYet := datadir.Inspect(opts.Data, storageOnly(withNext).dataOptions()); notYet != nil || generated || !datadir.Exists(opts.Data) {
			return done, err
		}
	}
	err = withStorage(ctx, withNext, func(a *App) error {
		if len(a.keyring.Change.Retired) == 0 {
			return errors.New("the new secret is the one in use; make another")
		}
		done.Fingerprint = next.Fingerprint()
		if a.dir.OwnsSecret() {
			done.File = a.dir.SecretFile()
		}
		if err := a.openIndex(ctx); err != nil {
			return err
		}
		return a.eraseOldKeys(ctx)
	})
	return done, err
}

// withStorage runs a function on an installation whose folder and log are open.
func withStorage(ctx context.Context, opts Options, do func(*App) error) (err error) {
	a := storageOnly(opts)
	defer func() { err = errors.Join(err, a.Close()) }()
	if err := a.openFolder(); err != nil {
		return err
	}
	if err := a.openBroker(ctx); err != nil {
		return err
	}
	return do(a)
}

// moveFolder names the new secret in the log, and moves the data folder to it.
func moveFolder(ctx context.Context, opts Options, next keys.Secret, text []byte, generated bool) (err error) {
	a, embedded := storageOnly(opts), opts.Config.NATS.URL == ""
	defer func() { err = errors.Join(err, a.Close()) }()
	if !datadir.Exists(opts.Data) {
		return fmt.Errorf("%s is not a data folder; give the flags that serve has", opts.Data)
	}
	if err := a.openFolder(); err != nil {
		return err
	}
	if generated && (!embedded || !a.dir.OwnsSecret()) {
		return errors.New("this installation's secret is not kept in its data folder alone; make a new one, as with `openssl rand -hex 32`, and give it with --new-secret-file")
	}
	if embedded {
		return a.dir.ReplaceSecret(text, func(store string) error { return a.convertStore(ctx, store, next) })
	}
	// Another replica's call, or an earlier one, may have named it already.
	if err := a.nameSecret(ctx, next); err != nil && !errors.Is(err, broker.ReplacedBy(next.Fingerprint())) {
		return err
	}
	return a.dir.ReplaceSecret(text, nil)
}

// convertStore names the new secret in a copy of the embedded store, and encrypts that with it.
func (a *App) convertStore(ctx context.Context, store string, next keys.Secret) error {
	onCopy := &App{opts: a.opts, logger: a.logger, dir: a.dir, store: store}
	if err := errors.Join(onCopy.nameSecret(ctx, next), onCopy.Close()); err != nil || !a.opts.Config.Storage.Encrypt {
		return err
	}
	if err := broker.Rekey(ctx, onCopy.embeddedConfig(), next.Key(keys.Storage)); err != nil {
		return fmt.Errorf("encrypt the store with the new secret: %w", err)
	}
	return nil
}

func (a *App) nameSecret(ctx context.Context, next keys.Secret) error {
	if err := a.openBroker(ctx); err != nil {
		return err
	}
	succession, err := audit.Succession(a.dir.Secret, next)
	if err != nil {
		return err
	}
	return a.keyring.Replace(ctx, next, succession)
}

// eraseOldKeys erases the keyrings that earlier secrets open. Every start calls it,
// in case a replacement was cut short.
func (a *App) eraseOldKeys(ctx context.Context) error {
	return a.service.EraseOldKeys(ctx, access.System)
}
