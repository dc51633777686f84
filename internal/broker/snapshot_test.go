package broker

import (
	"bytes"
	"crypto/rand"
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

func TestARestoreThatIsCutShortIsRefusedAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	source := must(open(t, Config{URL: brokertest.Start(t, "").ClientURL()}, fingerprint))
	// More than the server sends before it waits for acknowledgements.
	const records = 40
	data := make([]byte, 256<<10)
	for range records {
		must(rand.Read(data))
		must(source.JetStream.Publish(t.Context(), source.Records("card"), data))
	}
	must(source.JetStream.Publish(t.Context(), source.Records("card"), nil))
	if err := errors.Join(source.LogStream.SecureDeleteMsg(t.Context(), 7), source.LogStream.DeleteMsg(t.Context(), records+1)); err != nil {
		t.Fatal(err)
	}
	var snapshot bytes.Buffer
	extent := must(source.Snapshot(t.Context(), &snapshot))

	c := Config{URL: brokertest.Start(t, "").ClientURL()}
	restore := func(snapshot []byte) error {
		return Restore(t.Context(), brokertest.Connect(t, c.URL).Conn(), c, fingerprint, bytes.NewReader(snapshot), extent, map[string][]byte{"checkpoint": []byte("signed")})
	}
	wantError(t, restore(snapshot.Bytes()[:snapshot.Len()/2]), "restore HANDOFF_LOG")
	_, err := open(t, c, fingerprint)
	wantError(t, err, "its restore was cut short")

	if err := restore(snapshot.Bytes()); err != nil {
		t.Fatal(err)
	}
	wantError(t, restore(snapshot.Bytes()), "overwrites nothing")
	b := must(open(t, c, fingerprint))
	want, got := must(source.LogStream.GetMsg(t.Context(), records)), must(b.LogStream.GetMsg(t.Context(), records))
	if !bytes.Equal(got.Data, want.Data) || !got.Time.Equal(want.Time) {
		t.Error("the last record differs")
	}
	if _, err := b.LogStream.GetMsg(t.Context(), 7); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Errorf("the gap is gone: %v", err)
	}
	if got := must(b.stateValue(t.Context(), "checkpoint")); got != "signed" || len(b.Warnings) > 0 {
		t.Errorf("the state holds %q, with warnings %v", got, b.Warnings)
	}
}
