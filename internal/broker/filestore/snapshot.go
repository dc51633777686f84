package filestore

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"
)

// blockSize is the server's for an encrypted stream, and suits a plain one too.
const blockSize = 2 << 20

// ConvertSnapshot writes a stream's snapshot as a tar of its files. Every server
// restores that, while the archive of messages that servers write since 2.15 is
// unknown to older ones. config is the stream's, as JSON, and last its last sequence.
func ConvertSnapshot(w io.Writer, snapshot io.Reader, stream string, config []byte, last uint64) error {
	plain, compressed := bufio.NewReader(s2.NewReader(snapshot)), s2.NewWriter(w)
	magic, err := plain.Peek(len(archive.MagicBytes))
	if err == nil && bytes.Equal(magic, []byte(archive.MagicBytes)) {
		err = convert(tar.NewWriter(compressed), archive.NewReader(plain), stream, config, last)
	} else if err == nil {
		_, err = io.Copy(compressed, plain)
	}
	return errors.Join(err, compressed.Close())
}

func convert(files *tar.Writer, messages *archive.Reader, stream string, config []byte, last uint64) error {
	write := func(name string, data []byte) error {
		if err := files.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := files.Write(data)
		return err
	}
	if err := errors.Join(write(metaFile, config), write(sumFile, hex.AppendEncode(nil, checksum(stream, config)))); err != nil {
		return err
	}
	var (
		block    []byte
		previous record
	)
	for index := 1; ; {
		r, err := nextMessage(messages)
		done := errors.Is(err, errEndOfSnapshot)
		if err != nil && !done {
			return fmt.Errorf("read the snapshot: %w", err)
		}
		if done && previous.seq < last { // The messages at the end are gone, and their sequences stay used.
			block = nameBlock(stream, index).append(block, record{seq: last | erasedBit, time: previous.time})
		}
		if len(block) >= blockSize || done && len(block) > 0 {
			if err := write(fmt.Sprintf("%s/%d.blk", blocksFolder, index), block); err != nil {
				return err
			}
			index, block = index+1, block[:0]
		}
		if done {
			return files.Close()
		}
		block, previous = nameBlock(stream, index).append(block, r), r
	}
}

var errEndOfSnapshot = errors.New("end of the snapshot")

// nextMessage skips the entries that describe the stream and its consumers.
func nextMessage(messages *archive.Reader) (record, error) {
	for {
		entry, err := messages.Next()
		if err != nil {
			return record{}, err
		}
		data, err := io.ReadAll(messages)
		switch {
		case err != nil:
			return record{}, err
		case entry.Name == "":
			return record{}, errEndOfSnapshot
		case entry.HeaderSize > int64(len(data)):
			return record{}, io.ErrUnexpectedEOF
		case entry.Sequence != 0:
			time := uint64(entry.Timestamp) //nolint:gosec // The server stores the same bits.
			return record{seq: entry.Sequence, time: time, subject: entry.Name, header: data[:entry.HeaderSize], body: data[entry.HeaderSize:]}, nil
		}
	}
}
