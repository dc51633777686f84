// Package filestore reads and writes the files of a JetStream stream, for what
// the server cannot do: drop one damaged message and keep the rest of its block, drop
// the bytes of every deleted message, write a snapshot that older servers can restore,
// and change a store's key.
//
// The formats are the server's own. The tests run against the real server, so an
// upgrade that changes them fails there.
package filestore

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/minio/highwayhash"
)

// A block file is a series of records, with little-endian numbers:
//
//	length(4) sequence(8) time(8) subject length(2) subject [header length(4) header] body checksum(8)
const (
	prefixSize   = 22
	checksumSize = 8

	hasHeaderBit = 1 << 31 // in the length
	erasedBit    = 1 << 63 // in the sequence of a message that has been overwritten
	tombstoneBit = 1 << 62 // in the sequence of a record that deletes that message

	// maxSequence is beyond any stream's, and rules out most garbage without hashing it.
	maxSequence = 1 << 48
)

type record struct {
	seq          uint64 // with its bits
	time         uint64
	subject      string
	header, body []byte
}

// checksum hashes its parts under a key that derives from a name.
func checksum(name string, parts ...[]byte) []byte {
	key := sha256.Sum256([]byte(name))
	hash, _ := highwayhash.New64(key[:]) // It fails only for a key of another size.
	for _, part := range parts {
		hash.Write(part)
	}
	return hash.Sum(nil)
}

// blockName is the name under which a block's records are hashed.
type blockName string

func nameBlock(stream string, index int) blockName {
	return blockName(fmt.Sprintf("%s-%d", stream, index))
}

//nolint:gosec // A message is far smaller than 2 GiB, and its subject than 64 KiB.
func (b blockName) append(block []byte, r record) []byte {
	length := uint32(prefixSize + len(r.subject) + len(r.body) + checksumSize)
	if len(r.header) > 0 {
		length = (length + 4 + uint32(len(r.header))) | hasHeaderBit
	}
	start := len(block)
	block = binary.LittleEndian.AppendUint32(block, length)
	block = binary.LittleEndian.AppendUint64(block, r.seq)
	block = binary.LittleEndian.AppendUint64(block, r.time)
	block = binary.LittleEndian.AppendUint16(block, uint16(len(r.subject)))
	block = append(block, r.subject...)
	if len(r.header) > 0 {
		block = binary.LittleEndian.AppendUint32(block, uint32(len(r.header)))
	}
	sum := checksum(string(b), block[start+4:start+20], []byte(r.subject), r.header, r.body)
	return append(append(append(block, r.header...), r.body...), sum...)
}

// declaredLength is the length that the record at the start of data claims.
func declaredLength(data []byte) int {
	if len(data) < 4 {
		return 0
	}
	return int(binary.LittleEndian.Uint32(data) &^ hasHeaderBit)
}

// parse reads data as exactly one record, whatever length it claims. Its body is
// everything after the subject. ok is false if the subject does not fit.
func parse(data []byte) (r record, ok bool) {
	if len(data) < prefixSize+checksumSize {
		return r, false
	}
	r.seq, r.time = binary.LittleEndian.Uint64(data[4:]), binary.LittleEndian.Uint64(data[12:])
	rest, subjectSize := data[prefixSize:len(data)-checksumSize], int(binary.LittleEndian.Uint16(data[20:]))
	if subjectSize > len(rest) {
		return r, false
	}
	r.subject, r.body = string(rest[:subjectSize]), rest[subjectSize:]
	return r, true
}

// verify parses data, and reports whether its checksum holds.
func (b blockName) verify(data []byte) (record, bool) {
	r, ok := parse(data)
	if !ok || r.seq&^(erasedBit|tombstoneBit) > maxSequence {
		return r, false
	}
	if binary.LittleEndian.Uint32(data)&hasHeaderBit != 0 {
		if len(r.body) < 4 {
			return r, false
		}
		// The checksum leaves out the header's length, so check that it ends the header.
		size, rest := int(binary.LittleEndian.Uint32(r.body)), r.body[4:]
		if end := bytes.Index(rest, []byte("\r\n\r\n")); size > len(rest) || end >= 0 && size != end+4 {
			return r, false
		}
		r.header, r.body = rest[:size], rest[size:]
	}
	return r, bytes.Equal(data[len(data)-checksumSize:], checksum(string(b), data[4:20], []byte(r.subject), r.header, r.body))
}

// first returns the intact record at the start of data and its size, or zero.
func (b blockName) first(data []byte) (r record, size int) {
	size = declaredLength(data)
	if size > len(data) {
		return r, 0
	}
	r, ok := b.verify(data[:size])
	if !ok {
		return r, 0
	}
	return r, size
}
