// Package audit reads the log back, and proves that it is whole: replay and its
// filters, signed checkpoints, exports and their verification.
//
// It imports nothing that can send a message, so a replay notifies nobody.
package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/handoff-pipeline/handoff/internal/journal"
	"github.com/handoff-pipeline/handoff/internal/state"
)

// Visit takes one record, whose body is left to [state.Record.DecodeBody]. It
// must not keep the record, whose bytes may be used again.
type Visit func(*state.Record) error

// Source passes the records that a query selects to visit, in order. It returns
// nil only if it has passed them all.
type Source func(ctx context.Context, q Query, visit Visit) error

// FromLog reads the log itself.
func FromLog(log *journal.Log) Source {
	return withOutcomes(func(ctx context.Context, q Query, visit Visit) error {
		visit = q.filter(visit)
		if q.Card != "" && !q.Follow {
			// A whole id needs no scan. The start of one has no history.
			history, err := log.History(ctx, q.Card)
			for i := 0; i < len(history) && err == nil; i++ {
				err = visit(history[i])
			}
			if err != nil || len(history) > 0 {
				return err
			}
		}
		return log.Scan(ctx, q.scanRange(), visit)
	})
}

// ErrTruncated means that a stream of records ended before its end mark.
var ErrTruncated = errors.New("the stream of records broke off")

// WriteStream writes a record a line, and an empty line after the last, by which
// a reader knows that it has them all. flush is called when lines must not wait.
func WriteStream(ctx context.Context, w io.Writer, flush func() error, source Source, q Query) error {
	out := bufio.NewWriterSize(w, bufferSize)
	var line []byte
	err := source(ctx, q, func(r *state.Record) error {
		line = append(r.AppendLine(line[:0]), '\n')
		if _, err := out.Write(line); err != nil || !q.Follow {
			return err
		}
		return errors.Join(out.Flush(), flush())
	})
	if err != nil {
		return err
	}
	return errors.Join(out.WriteByte('\n'), out.Flush())
}

// ReadStream is the reverse of [WriteStream].
func ReadStream(in io.Reader, visit Visit) error {
	var last uint64
	for lines := newLineReader(in); ; {
		line, err := lines.next()
		switch {
		case err != nil:
			return fmt.Errorf("%w after record %d", ErrTruncated, last)
		case len(line) == 0:
			return nil
		}
		r, err := state.ParseLine(line)
		if err != nil {
			return fmt.Errorf("the line after record %d: %w", last, err)
		}
		if err := visit(r); err != nil {
			return err
		}
		last = r.Seq
	}
}

const (
	bufferSize = 256 << 10
	// maxLine is the most that any NATS server can be set to store in one message.
	maxLine = 65 << 20
)

// The ways in which a line can be malformed as a line.
var (
	errNoLineEnd   = errors.New("it has no line end")
	errLineTooLong = errors.New("it is longer than any record")
)

// lineReader reads lines that end in a line feed and nothing else. [bufio.Scanner]
// would forgive a carriage return and a missing end, which are changes.
type lineReader struct {
	in     *bufio.Reader
	long   []byte
	number uint64
}

func newLineReader(in io.Reader) *lineReader {
	return &lineReader{in: bufio.NewReaderSize(in, bufferSize)}
}

// next returns a line that is good until the next call, or [io.EOF].
func (l *lineReader) next() ([]byte, error) {
	l.number++
	line, err := l.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		l.long = append(l.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			if len(l.long) > maxLine {
				return nil, errLineTooLong
			}
			line, err = l.in.ReadSlice('\n')
			l.long = append(l.long, line...)
		}
		line = l.long
	}
	if errors.Is(err, io.EOF) && len(line) > 0 {
		return nil, errNoLineEnd
	}
	return bytes.TrimSuffix(line, []byte("\n")), err
}
