package broker

import (
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/handoff-pipeline/handoff/internal/broker/filestore"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// ErrOtherKey means that the embedded server's store cannot be decrypted.
var ErrOtherKey = errors.New("the store was made with another secret, or with another storage.encrypt; supply the original")

func (e Embedded) files() (filestore.Store, error) {
	store := filestore.Store{Dir: e.Store, Account: serviceAccount, Key: hex.EncodeToString(e.Key)}
	err := store.CheckKey()
	if errors.Is(err, filestore.ErrWrongKey) {
		err = ErrOtherKey
	}
	return store, err
}

// CheckLog returns the damage in the files of an embedded server's log that the
// next start would remove. It changes nothing.
func (e Embedded) CheckLog() ([]filestore.Loss, error) {
	store, err := e.files()
	if err != nil {
		return nil, err
	}
	report, err := store.Check(e.Names.Log(), filestore.Marker{})
	if err != nil {
		return nil, err
	}
	return report.Losses, nil
}

// RepairedLog reports whether damaged records have been taken out of the log since [Start].
func (s *Server) RepairedLog() bool { return s.repairedLog.Load() }

// repairStore leaves only what a server can load. Every intact record of the log
// and event of the intake is kept, and the rest is made again by [Open].
func (s *Server) repairStore() error {
	e := s.config
	store, err := e.files()
	if err != nil {
		return err
	}
	for _, stream := range []string{e.Names.Log(), e.Names.Intake(), e.Names.stateStream()} {
		if err := s.repairStream(store, stream); err != nil {
			return fmt.Errorf("repair the stream %s: %w", stream, err)
		}
	}
	return nil
}

func (s *Server) repairStream(store filestore.Store, stream string) error {
	e := s.config
	var marker filestore.Marker
	if stream == e.Names.Log() {
		marker = filestore.Marker{Prefix: e.Names.Records(""), Body: state.LostMarker}
	}
	report, err := store.Check(stream, marker)
	if err != nil {
		return err
	}
	if stream == e.Names.stateStream() && (report.BadConfig || len(report.Losses) > 0) {
		e.Logger.Warn().Msg("the state bucket is damaged, and is made again")
		return report.DeleteStream()
	}
	for _, loss := range report.Losses {
		e.Logger.Error().Str("stream", stream).Uint64("sequence", loss.After+1).Msgf("%s; what is intact is kept", loss)
	}
	if stream == e.Names.Log() && len(report.Losses) > 0 {
		s.repairedLog.Store(true)
	}
	if report.BadConfig {
		e.Logger.Warn().Str("stream", stream).Msg("the stream's settings are damaged, and are made again")
	}
	// The intake's sequences may repeat after a loss. A new creation time keeps
	// the positions of its events rising.
	if stream == e.Names.Intake() && len(report.Losses) > 0 {
		report.BadConfig = true
	}
	// A consumer holds nothing of value, damaged or not. A new one also gets the
	// events that a crash left unacknowledged at once and in order.
	if err := errors.Join(report.DeleteConsumers(), report.Repair()); err != nil {
		return err
	}
	if stream != e.Names.Log() {
		return nil
	}
	// A full disk must not keep the service from starting.
	if err := store.Purge(report); err != nil {
		e.Logger.Warn().Err(err).Msg("erased records may remain in the log's files until the next start")
	}
	return nil
}
