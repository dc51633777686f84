package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrNewerFormat means that a later release wrote the record.
var ErrNewerFormat = errors.New("the log has a newer format than this handoff knows; use a newer handoff")

const (
	source = "handoff"
	// dataMember opens the last member of a stored record. It cannot occur in a
	// head, as quotes inside strings are escaped.
	dataMember = `,"data":`
	// sequenceMember opens a line. The sequence is padded so that it sorts as
	// text, as the CloudEvents extension of that name asks.
	sequenceMember = `{"sequence":"`
	sequenceWidth  = 20
)

// Encode completes a new record and returns it as it is stored: the head, with
// the body added as its last member. id and salt must be random.
func (r *Record) Encode(id, salt string, now time.Time) ([]byte, error) {
	if _, known := recordTypes[r.Type]; !known {
		return nil, fmt.Errorf("encode a record: %s is not a record type", r.Type)
	}
	if r.Body == nil {
		r.Body = &Body{}
	}
	r.SpecVersion, r.Source, r.Format, r.Time = "1.0", source, Format, now.UTC()
	r.ID, r.Body.Salt = id, salt
	var err error
	if r.data, err = json.Marshal(r.Body, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("encode a record: %w", err)
	}
	r.BodyHash = hash(r.data)
	if r.head, err = json.Marshal(&r.Head, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("encode a record: %w", err)
	}
	stored := make([]byte, 0, len(r.head)+len(dataMember)+len(r.data))
	return r.appendMembers(append(stored, '{'), true), nil
}

func (r *Record) appendMembers(dst []byte, withBody bool) []byte {
	dst = append(dst, r.head[1:len(r.head)-1]...)
	if withBody && r.data != nil {
		dst = append(append(dst, dataMember...), r.data...)
	}
	return append(dst, '}')
}

// AppendLine appends the record as one CloudEvent with its sequence, without a
// line end. This is what replay prints and what an export holds.
func (r *Record) AppendLine(dst []byte) []byte { return r.appendMembers(r.appendSequence(dst), true) }

// AppendLeaf appends the record's line less its data: the part that proofs hash
// and that an erasure leaves as it was.
func (r *Record) AppendLeaf(dst []byte) []byte { return r.appendMembers(r.appendSequence(dst), false) }

func (r *Record) appendSequence(dst []byte) []byte {
	return fmt.Appendf(dst, `%s%0*d",`, sequenceMember, sequenceWidth, r.Seq)
}

// HasBody reports whether the record still has its data, decoded or not.
func (r *Record) HasBody() bool { return r.data != nil }

// RawBody returns the record's data as it is stored.
func (r *Record) RawBody() []byte { return r.data }

// Intact reports whether the data, if any, is what the head has the hash of.
func (r *Record) Intact() bool { return r.data == nil || hash(r.data) == r.BodyHash }

// DecodeBody fills in the Body of a record that was read with heads only.
func (r *Record) DecodeBody() error {
	if r.Body != nil || r.data == nil {
		return nil
	}
	var body Body
	if err := json.Unmarshal(r.data, &body, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("record %d has unreadable data", r.Seq)
	}
	r.Body = &body
	return nil
}

// ParseLine is the reverse of [Record.AppendLine]. It leaves the body to
// [Record.DecodeBody]. The record refers to line, which must not change.
func ParseLine(line []byte) (*Record, error) {
	const end = len(sequenceMember) + sequenceWidth
	if len(line) < end+2 || !bytes.HasPrefix(line, []byte(sequenceMember)) || string(line[end:end+2]) != `",` {
		return nil, errors.New("it does not begin with a sequence")
	}
	seq, err := strconv.ParseUint(string(line[len(sequenceMember):end]), 10, 64)
	if err != nil {
		return nil, errors.New("its sequence is not a number")
	}
	return parse(seq, line[end+2:])
}

// parse reads a record's head from its members, which follow the opening brace.
func parse(seq uint64, members []byte) (*Record, error) {
	members, ok := bytes.CutSuffix(members, []byte("}"))
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	head, data, _ := bytes.Cut(members, []byte(dataMember))
	r := &Record{Seq: seq, data: data}
	r.head = append(append(append(make([]byte, 0, len(head)+2), '{'), head...), '}')
	err := json.Unmarshal(r.head, &r.Head)
	switch {
	case r.Source == source && r.Format > Format:
		return nil, fmt.Errorf("record %d has format %d: %w", seq, r.Format, ErrNewerFormat)
	case err != nil || r.Source != source || r.Format < 1 || r.Subject == "":
		return nil, errors.New("it is not a record of handoff")
	}
	return r, nil
}

// Decode reads the head of a stored message. Anything that handoff did not
// write becomes a Foreign record, which holds a hash and none of its bytes, as
// nobody has masked them.
func Decode(seq uint64, subject string, at time.Time, stored []byte) (*Record, error) {
	if members, ok := bytes.CutPrefix(stored, []byte("{")); ok && bytes.IndexByte(stored, '\n') < 0 {
		r, err := parse(seq, members)
		if errors.Is(err, ErrNewerFormat) || err == nil && r.Subject == subject && r.data != nil {
			return r, err
		}
	}
	r := &Record{Seq: seq, Head: Head{
		SpecVersion: "1.0", ID: "foreign-" + strconv.FormatUint(seq, 10), Source: source, Type: Foreign,
		Subject: subject, Time: at.UTC(), Format: Format, BodyHash: hash(stored),
	}}
	if string(stored) == LostMarker {
		r.ID, r.Type = "lost-"+strconv.FormatUint(seq, 10), Lost
	}
	var err error
	r.head, err = json.Marshal(&r.Head, jsontext.AllowInvalidUTF8(true))
	return r, err
}

// Kept returns what remains of the record once it is erased.
func (r *Record) Kept() KeptHead { return KeptHead{r.Seq, string(r.head)} }

// Record returns the erased record that the head belongs to.
func (k KeptHead) Record() (*Record, error) {
	members, _ := bytes.CutPrefix([]byte(k.Head), []byte("{"))
	return parse(k.Seq, members)
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
