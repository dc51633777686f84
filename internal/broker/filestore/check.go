package filestore

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The entries of a stream's folder.
const (
	metaFile        = "meta.inf"
	sumFile         = "meta.sum"
	keyFile         = "meta.key"
	consumersFolder = "obs"
	blocksFolder    = "msgs"
	// stateFile sums up the blocks. The server makes it again from them.
	stateFile = blocksFolder + "/index.db"
)

// Store is the JetStream store of one account.
type Store struct {
	Dir, Account string
	// Key is the server's JetStreamKey for AES, and empty for a plain store.
	Key string
}

func (s Store) streams() string { return filepath.Join(s.Dir, "jetstream", s.Account, "streams") }

// Loss is a place in a stream whose messages cannot be read.
type Loss struct {
	File string
	// After is the sequence of the last intact message before it.
	After uint64
}

func (l Loss) String() string {
	return fmt.Sprintf("%s is damaged from message %d on", l.File, l.After+1)
}

// Marker is for a stream in which each body repeats, in quotes, what follows
// Prefix in its subject. A damaged message in which the two still agree is
// replaced with Body on that subject.
type Marker struct{ Prefix, Body string }

// Report is what is wrong with a stream's files, and the means to repair them.
type Report struct {
	Losses []Loss
	// BadConfig tells that the stream must be created again, over its blocks.
	BadConfig bool

	stream, dir string
	marker      Marker
	// rewrites are the new contents of blocks, by path. Nil deletes a block.
	rewrites map[string][]byte
	// last is the last intact message, and highest the highest sequence in any record.
	last    record
	highest uint64
	// lostTail tells that nothing intact follows the last loss.
	lostTail bool
	// end is the sequence that the stream is known to have reached.
	end       uint64
	nextBlock int
	leftovers leftovers
}

// Check reads all of a stream's files, and changes none.
//
// A damaged message leaves a gap in the sequences, unless marker says otherwise.
func (s Store) Check(stream string, marker Marker) (*Report, error) {
	r := &Report{stream: stream, dir: filepath.Join(s.streams(), stream), marker: marker, rewrites: map[string][]byte{}}
	blocks, err := r.blocks()
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	key, err := s.readKey(filepath.Join(r.dir, keyFile), stream)
	if err != nil && !errors.Is(err, errBadKeyFile) {
		return nil, err
	}
	meta, _ := os.ReadFile(filepath.Join(r.dir, metaFile)) // One that is unreadable fails its checksum.
	sum, _ := os.ReadFile(filepath.Join(r.dir, sumFile))
	r.BadConfig = err != nil || string(sum) != hex.EncodeToString(checksum(stream, meta))
	if key != nil || s.Key == "" {
		r.end = r.savedLast(key)
	}

	for i, index := range blocks {
		r.leftovers.beginBlock(index)
		if err := r.checkBlock(s, index, i == len(blocks)-1); err != nil {
			return nil, err
		}
		r.nextBlock = index
	}
	r.nextBlock++
	if r.lostTail {
		r.end = max(r.end, r.highest+1)
	} else if r.end > r.highest {
		r.lose(r.blockPath(max(r.nextBlock-1, 1)))
	}
	return r, nil
}

// blocks returns the numbers of the block files, in order.
func (r *Report) blocks() ([]int, error) {
	entries, err := os.ReadDir(filepath.Join(r.dir, blocksFolder))
	var blocks []int
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if index, err := strconv.Atoi(name); isBlock && err == nil {
			blocks = append(blocks, index)
		}
	}
	slices.Sort(blocks)
	return blocks, err
}

func (r *Report) blockPath(index int) string {
	return filepath.Join(r.dir, blocksFolder, strconv.Itoa(index)+".blk")
}

func keyPath(block string) string { return strings.TrimSuffix(block, ".blk") + ".key" }

// savedLast returns the last sequence as the server last saved it, or zero. It
// shows the loss of whole messages from the end, which no checksum can.
func (r *Report) savedLast(key *fileKey) uint64 {
	data, err := os.ReadFile(filepath.Join(r.dir, stateFile))
	if err != nil || len(data) < 2+checksumSize {
		return 0
	}
	data, sum := data[:len(data)-checksumSize], data[len(data)-checksumSize:]
	state, ok := key.open(data)
	if !ok || !bytes.Equal(sum, checksum(r.stream, data)) {
		return 0
	}
	// After a magic number and a version: messages, bytes, first sequence, first time, last sequence.
	var last uint64
	fields := bytes.NewReader(state[2:])
	for range 5 {
		if last, err = binary.ReadUvarint(fields); err != nil {
			return 0
		}
	}
	return last
}

func (r *Report) lose(path string) {
	r.Losses, r.lostTail = append(r.Losses, Loss{File: path, After: r.last.seq}), true
}

func (r *Report) keep(intact record) {
	seq := intact.seq &^ (erasedBit | tombstoneBit)
	r.highest = max(r.highest, seq)
	r.leftovers.see(intact)
	if intact.seq&tombstoneBit == 0 {
		r.last, r.lostTail = record{seq: seq, time: max(intact.time, r.last.time)}, false
	}
}

func (r *Report) checkBlock(s Store, index int, isLast bool) error {
	path := r.blockPath(index)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	key, err := s.readKey(keyPath(path), fmt.Sprintf("%s:%d", r.stream, index))
	if err != nil && !errors.Is(err, errBadKeyFile) {
		return err
	}
	if err != nil || len(data) == 0 && !isLast {
		r.rewrites[path] = nil
		if len(data) > 0 || !isLast { // A crash can leave a new block without its key.
			r.lose(path)
		}
		return nil
	}
	key.xor(data)
	if repaired, changed := r.salvage(path, nameBlock(r.stream, index), data, isLast); changed {
		key.xor(repaired)
		r.rewrites[path] = repaired
	}
	return nil
}

// salvage returns a block without its damaged records, if it has any.
func (r *Report) salvage(path string, block blockName, data []byte, isLast bool) (repaired []byte, changed bool) {
	copied := 0 // how much of data repaired accounts for
	for at := 0; at < len(data); {
		if intact, size := block.first(data[at:]); size > 0 {
			r.keep(intact)
			at += size
			continue
		}
		end := at + 1
		for ; end < len(data); end++ {
			if _, size := block.first(data[end:]); size > 0 {
				break
			}
		}
		repaired = append(repaired, data[copied:at]...)
		if replacement, ok := r.replace(path, block, data[at:end], isLast && end == len(data)); ok {
			r.keep(replacement)
			repaired = block.append(repaired, replacement)
		}
		at, copied = end, end
	}
	if copied == 0 {
		return nil, false
	}
	return append(repaired, data[copied:]...), true
}

// replace returns the record that takes the place of damaged bytes, if there is one.
func (r *Report) replace(path string, block blockName, damaged []byte, atEnd bool) (record, bool) {
	if whole, ok := block.verify(damaged); ok {
		return whole, true // Only its length was wrong.
	}
	guess, readable := parse(damaged)
	expected := r.highest + 1
	// A write that a crash cut short was never acknowledged.
	plausible := len(damaged) < prefixSize+checksumSize || guess.seq == expected
	if atEnd && plausible && (len(damaged) < 4 || declaredLength(damaged) > len(damaged)) && r.end < expected {
		return record{}, false
	}
	r.lose(path)
	name, ok := strings.CutPrefix(guess.subject, r.marker.Prefix)
	if r.marker.Prefix == "" || !readable || !ok || guess.seq != expected || !bytes.Contains(guess.body, []byte(`"`+name+`"`)) {
		return record{}, false
	}
	return record{seq: guess.seq, time: r.last.time, subject: guess.subject, body: []byte(r.marker.Body)}, true
}
