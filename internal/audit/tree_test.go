package audit

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

func TestTheTreeIsThatOfTlog(t *testing.T) {
	var (
		ours   tree
		stored []tlog.Hash
	)
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for n := range int64(300) {
		leaf := fmt.Append(nil, n)
		stored = append(stored, must(tlog.StoredHashes(n, leaf, reader))...)
		if ours.add(tlog.RecordHash(leaf)); ours.root() != must(tlog.TreeHash(n+1, reader)) {
			t.Fatalf("the roots differ at %d leaves", n+1)
		}
	}
}

func TestACheckpointOfANewerFormatIsRefused(t *testing.T) {
	key := must(newSigningKey(must(keys.Parse(keys.Generate()))))
	text := (&checkpoint{size: 1, at: time.Now()}).text(key.Name())
	signed := must(note.Sign(&note.Note{Text: strings.Replace(text, "format 1", "format 2", 1)}, key))
	if _, err := key.open(string(signed)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}
