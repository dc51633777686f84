package journal

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

// breakingDialer closes the first connection that asks for a consumer, in place of sending the request.
type breakingDialer struct{ broke atomic.Bool }

func (d *breakingDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return breakingConn{conn, d}, err
}

type breakingConn struct {
	net.Conn
	dialer *breakingDialer
}

func (c breakingConn) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("CONSUMER.CREATE")) && !c.dialer.broke.Swap(true) {
		return len(data), c.Close()
	}
	return c.Conn.Write(data)
}

func TestAReaderAsksAgainOnANewConnection(t *testing.T) {
	var dialer breakingDialer
	js := brokertest.Connect(t, brokertest.Start(t, "").ClientURL(), nats.SetCustomDialer(&dialer), nats.ReconnectWait(0))
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log.>"}})
	if err != nil {
		t.Fatal(err)
	}
	log := New(js, stream, "log.")
	if err := log.Append(t.Context(), &state.Record{Head: state.Head{Type: state.Opened, Subject: "a"}}); err != nil {
		t.Fatal(err)
	}

	// This ends before the lost request would time out.
	ctx, cancel := context.WithTimeout(t.Context(), singleOpenTimeout)
	defer cancel()
	read := 0
	err = log.Scan(ctx, Range{}, func(*state.Record) error { read++; return nil })
	if err != nil || read != 1 || !dialer.broke.Load() {
		t.Errorf("read %d records, with a broken connection: %v; %v", read, dialer.broke.Load(), err)
	}
}
