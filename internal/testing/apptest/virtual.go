package apptest

import (
	"context"
	"net"
	"net/http"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
)

// InVirtualTime runs a test against the whole service, its NATS server included,
// under [synctest]: the clock starts at midnight UTC on Saturday, 1 January 2000,
// and moves only when everything is idle. The test must not be parallel.
//
// A goroutine that waits on a socket stops the clock. So the service has none of
// its own, and a server that it calls must be started beforehand and keep no
// connection open.
func InVirtualTime(t *testing.T, yaml string, test func(*testing.T, *Service)) {
	t.Helper()
	// The race detector crashes when two threads fire a bubble's timers at once:
	// https://go.dev/issue/78156.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		test(t, start(&Service{Data: t.TempDir(), t: t, virtual: true}, yaml))
	})
}

// emptyPools drops the timers that the NATS client keeps in a [sync.Pool], as a
// timer works only on the clock that made it.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

// usePipes has the next start of the service take HTTP in memory.
func (s *Service) usePipes() {
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	s.options.Listener, s.options.NATSListen = l, ""
	s.client = &http.Client{Transport: &http.Transport{DialContext: l.dial}}
}

// pipeListener is a [net.Listener] whose connections are in memory.
type pipeListener struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 80} }
