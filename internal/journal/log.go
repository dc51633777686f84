// Package journal is the log in JetStream: the compare-and-set that appends a
// record, and the ways to read records back.
package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// Errors of the log.
var (
	// ErrConflict means that the subject has a record that the writer has not seen.
	ErrConflict = errors.New("another record came first")
	// ErrTooLarge means that the record will never fit.
	ErrTooLarge = errors.New("the record is larger than the NATS server takes")
	// ErrNoRecord means that nothing is stored at a sequence.
	ErrNoRecord = errors.New("no such record")
)

var errNoReply = errors.New("the server does not reply")

// JetStream's error codes that nats.go does not name.
const (
	codeMessageTooLarge jetstream.ErrorCode = 10054
	codeWriteInFlight   jetstream.ErrorCode = 10164
)

// requestTimeout bounds one request, so that a lost reply is noticed well
// within the ack wait of the event that caused it.
const requestTimeout = 4 * time.Second

// Log is the stream of records. It is safe for concurrent use.
type Log struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	name    string
	prefix  string
	breaker *breaker     // nil unless the stream lies on several servers
	cache   *appendCache // nil where others may write too
	batcher *batcher     // nil where each append is sent alone
	// rejection is the server's last rejection of an append, until one succeeds.
	rejection atomic.Pointer[rejection]
}

type rejection struct {
	err error
	at  time.Time
}

// rejectionTTL ends a rejection, since a replica that is not ready gets no append
// that would.
const rejectionTTL = 8 * time.Second

// Err reports whether the server is rejecting appends, as it does when it is full.
func (l *Log) Err() error {
	if r := l.rejection.Load(); r != nil && time.Since(r.at) < rejectionTTL {
		return r.err
	}
	return nil
}

// New returns the log that lies in a stream, on subjects that are prefix
// followed by a record's subject.
func New(js jetstream.JetStream, stream jetstream.Stream, prefix string) *Log {
	l := &Log{js: js, stream: stream, name: stream.CachedInfo().Config.Name, prefix: prefix}
	if stream.CachedInfo().Config.Replicas > 1 {
		l.breaker = newBreaker(func(ctx context.Context) (*jetstream.ClusterInfo, error) {
			info, err := l.info(ctx, replicatedOpenTimeout)
			return info.Cluster, err
		})
	}
	return l
}

func (l *Log) replicated() bool { return l.breaker != nil }

// publish sends an append, and returns its sequence.
func (l *Log) publish(ctx context.Context, subject string, previous uint64, data []byte) (uint64, error) {
	msg := &nats.Msg{Subject: l.prefix + subject, Header: nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(previous, 10)}}, Data: data}
	switch {
	case l.batcher != nil:
		return l.batcher.publish(ctx, msg, previous)
	case !l.replicated():
		return l.publishOne(ctx, msg)
	}
	if err := l.breaker.admit(ctx); err != nil {
		return 0, err
	}
	seq, err := l.publishOne(ctx, msg)
	// A conflict may come from the leader's memory alone, so only an ack shows a majority.
	if err == nil {
		l.breaker.reset()
	}
	return seq, err
}

func (l *Log) publishOne(ctx context.Context, msg *nats.Msg) (uint64, error) {
	ack, err := l.js.PublishMsg(ctx, msg)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// errorCode is zero unless the server refused a request.
func errorCode(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// Append stores a record if r.Previous is still its subject's last, and sets
// r.Seq. It stamps the record with an id and the time. After an error other
// than ErrConflict and ErrTooLarge, the record may or may not be stored.
func (l *Log) Append(ctx context.Context, r *state.Record) error {
	stored, err := r.Encode(rand.Text(), rand.Text(), time.Now())
	if err != nil {
		return err
	}
	if !l.js.Conn().IsConnected() {
		return fmt.Errorf("append to the log: %w", nats.ErrDisconnected)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoReply)
	defer cancel()
	seq, err := l.publish(ctx, r.Subject, r.Previous, stored)
	if err == nil {
		r.Seq = seq
		l.rejection.Store(nil)
		if l.cache != nil {
			l.cache.add(*r)
		}
		return nil
	}
	code := errorCode(err)
	switch {
	case code == jetstream.JSErrCodeStreamWrongLastSequence, code == codeWriteInFlight:
		return ErrConflict
	case code == codeMessageTooLarge, errors.Is(err, nats.ErrMaxPayload):
		return ErrTooLarge
	}
	err = fmt.Errorf("append to the log: %w", err)
	if code != 0 || errors.Is(context.Cause(ctx), errNoReply) { // A server whose disk has failed does not reply.
		l.rejection.Store(&rejection{err, time.Now()})
	}
	return err
}

// AppendNext appends a record that does not depend on those before it.
func (l *Log) AppendNext(ctx context.Context, r *state.Record) error {
	for {
		last, err := l.Last(ctx, r.Subject)
		if err != nil {
			return err
		}
		r.Previous = last
		if err := l.Append(ctx, r); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// Last returns the sequence of a subject's last record, or 0.
func (l *Log) Last(ctx context.Context, subject string) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := l.stream.GetLastMsgForSubject(ctx, l.prefix+subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("read the log: %w", err)
	}
	return msg.Sequence, nil
}

// End returns the last sequence that the log has given out, or 0. Its record may
// have been lost since.
func (l *Log) End(ctx context.Context) (uint64, error) {
	stored, err := l.streamState(ctx)
	return stored.LastSeq, err
}

// LastBody returns the body of a subject's last record, or an empty one.
func (l *Log) LastBody(ctx context.Context, subject string) (*state.Body, error) {
	last, err := l.Last(ctx, subject)
	if last == 0 {
		return &state.Body{}, err
	}
	r, err := l.Get(ctx, last)
	if err != nil {
		return nil, err
	}
	return r.Data(), nil
}

// Tail returns the sequence of the last record that can be read, or 0.
func (l *Log) Tail(ctx context.Context) (uint64, error) { return l.tailFrom(ctx, 1) }

// tailFrom is [Log.Tail], but 0 if the tail is before a sequence.
func (l *Log) tailFrom(ctx context.Context, from uint64) (uint64, error) {
	stored, err := l.streamState(ctx)
	if err != nil {
		return 0, err
	}
	for seq := stored.LastSeq; seq >= max(from, stored.FirstSeq); seq-- {
		if _, err := l.Get(ctx, seq); !errors.Is(err, ErrNoRecord) {
			return seq, err
		}
	}
	return 0, nil
}

func (l *Log) streamState(ctx context.Context) (jetstream.StreamState, error) {
	info, err := l.info(ctx, requestTimeout)
	return info.State, err
}

func (l *Log) info(ctx context.Context, timeout time.Duration) (jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A fresh handle, as asking a shared one for its state is not safe.
	stream, err := l.js.Stream(ctx, l.name)
	if err != nil {
		return jetstream.StreamInfo{}, fmt.Errorf("read the log: %w", err)
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == "" { // Any node answers then, however far behind.
		return jetstream.StreamInfo{}, errors.New("read the log: it has no leader")
	}
	return *stream.CachedInfo(), nil
}

// MarkLoss records that records are gone from the log's end. Their sequences are
// given out again, so nothing else would show it.
func (l *Log) MarkLoss(ctx context.Context) error {
	if _, err := l.js.Publish(ctx, l.prefix+state.LostSubject, []byte(state.LostMarker)); err != nil {
		return fmt.Errorf("append to the log: %w", err)
	}
	return nil
}

// Get returns the record stored at a sequence, with its body.
func (l *Log) Get(ctx context.Context, seq uint64) (*state.Record, error) {
	return l.get(ctx, seq)
}

func (l *Log) get(ctx context.Context, seq uint64, opts ...jetstream.GetMsgOpt) (*state.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := l.stream.GetMsg(ctx, seq, opts...)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, ErrNoRecord
	} else if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	r, err := state.Decode(msg.Sequence, strings.TrimPrefix(msg.Subject, l.prefix), msg.Time, msg.Data)
	if err != nil {
		return nil, err
	}
	_ = r.DecodeBody() // A damaged body reads as none; verification reports it.
	return r, nil
}

// stored returns the records of a subject that have not been deleted.
func (l *Log) stored(ctx context.Context, subject string) ([]*state.Record, error) {
	var records []*state.Record
	for seq := uint64(1); ; {
		r, err := l.get(ctx, seq, jetstream.WithGetMsgSubject(l.prefix+subject))
		if errors.Is(err, ErrNoRecord) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records, seq = append(records, r), r.Seq+1
	}
}
