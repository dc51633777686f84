package broker

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
)

// Rekey encrypts the store anew, under another key. It rewrites the files where they
// lie, so give it a copy. It fails unless a server then finds every message.
func Rekey(ctx context.Context, e Embedded, key []byte) error {
	before, err := countMessages(ctx, e)
	if err != nil {
		return err
	}
	store, err := e.files()
	if err != nil {
		return err
	}
	if err := store.Rekey(hex.EncodeToString(key)); err != nil {
		return err
	}
	e.Key = key
	after, err := countMessages(ctx, e)
	if err == nil && !maps.Equal(before, after) {
		return fmt.Errorf("its streams had %v messages, and then %v", before, after)
	}
	return err
}

// countMessages runs a server on a store, and returns the size of each stream.
func countMessages(ctx context.Context, e Embedded) (map[string]uint64, error) {
	s, err := Start(e)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	conn, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := Config{}.JetStream(conn)
	if err != nil {
		return nil, err
	}
	counts, streams := map[string]uint64{}, js.ListStreams(ctx)
	for info := range streams.Info() {
		counts[info.Config.Name] = info.State.Msgs
	}
	if s.RepairedLog() {
		return nil, errors.New("the copy of the log was damaged")
	}
	return counts, streams.Err()
}
