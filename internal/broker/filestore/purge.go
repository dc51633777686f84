package filestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// sequenceSet takes a bit for each sequence.
type sequenceSet map[uint64]uint64

func (s sequenceSet) add(seq uint64)      { s[seq/64] |= 1 << (seq % 64) }
func (s sequenceSet) has(seq uint64) bool { return s[seq/64]&(1<<(seq%64)) != 0 }

// leftovers are the deleted messages whose bytes are still in a stream's blocks.
type leftovers struct {
	stored, deleted sequenceSet
	blocks          []blockRange
}

// blockRange is a block, and the first and last message in it.
type blockRange struct {
	index       int
	first, last uint64
}

// beginBlock and see follow the files in order, where a tombstone comes after its message.
func (l *leftovers) beginBlock(index int) {
	if l.stored == nil {
		l.stored, l.deleted = sequenceSet{}, sequenceSet{}
	}
	l.blocks = append(l.blocks, blockRange{index: index})
}

func (l *leftovers) see(r record) {
	seq := r.seq &^ (erasedBit | tombstoneBit)
	if r.seq&tombstoneBit != 0 {
		if l.stored.has(seq) {
			l.deleted.add(seq)
		}
		return
	}
	l.stored.add(seq)
	block := &l.blocks[len(l.blocks)-1]
	if block.first == 0 {
		block.first = seq
	}
	block.last = seq
}

func (l *leftovers) in(b blockRange) bool {
	for seq := b.first; seq <= b.last; seq++ {
		if l.deleted.has(seq) {
			return true
		}
	}
	return false
}

// Purge rewrites a stream's blocks without the messages that have been deleted. The server
// leaves those in an encrypted block, and in a plain one if it is killed between writing
// the tombstone and overwriting the message. Call it after [Report.Repair], with no server
// running on the store. A purge that is interrupted can be made again.
func (s Store) Purge(r *Report) error {
	// A rewrite that was cut short leaves a copy of its block.
	copies, err := fs.Glob(os.DirFS(r.dir), blocksFolder+"/*.tmp")
	for _, name := range copies {
		err = errors.Join(err, os.Remove(filepath.Join(r.dir, name)))
	}
	if err != nil {
		return err
	}
	for _, block := range r.leftovers.blocks {
		if !r.leftovers.in(block) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(r.dir, stateFile)); err != nil {
			return err
		}
		if err := s.purgeBlock(r, block.index); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) purgeBlock(r *Report, index int) error {
	path, name := r.blockPath(index), nameBlock(r.stream, index)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	key, err := s.readKey(keyPath(path), fmt.Sprintf("%s:%d", r.stream, index))
	if err != nil {
		return err
	}
	key.xor(data)
	var kept []byte
	for len(data) > 0 {
		message, size := name.first(data)
		if size == 0 {
			return fmt.Errorf("%s has changed since it was checked", path)
		}
		if message.seq&tombstoneBit != 0 || !r.leftovers.deleted.has(message.seq&^erasedBit) {
			kept = append(kept, data[:size]...)
		}
		data = data[size:]
	}
	if len(kept) == 0 {
		return errors.Join(os.Remove(path), os.RemoveAll(keyPath(path)))
	}
	key.xor(kept)
	return writeFile(path, kept)
}
