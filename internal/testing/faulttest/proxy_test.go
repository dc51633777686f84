package faulttest

import (
	"net"
	"sync"
	"testing"
	"time"
)

// proxy is a loopback address that outlasts the process behind it, and can be cut.
type proxy struct {
	listener net.Listener
	// target returns the address behind it, or nothing.
	target func() string

	mu    sync.Mutex
	conns map[net.Conn]bool
	isCut bool
	used  time.Time
}

func newProxy(t *testing.T, target func() string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{listener: listener, target: target, conns: map[net.Conn]bool{}}
	t.Cleanup(func() {
		listener.Close()
		p.heal()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(conn)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) serve(near net.Conn) {
	defer near.Close()
	target := p.target()
	if target == "" {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	p.mu.Lock()
	p.conns[near] = true
	p.mu.Unlock()
	go p.pipe(near, far)
	p.pipe(far, near)
	p.mu.Lock()
	delete(p.conns, near)
	p.mu.Unlock()
}

func (p *proxy) pipe(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 && p.passes() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (p *proxy) passes() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used = time.Now()
	return !p.isCut
}

// lastUsed is when anything last came by.
func (p *proxy) lastUsed() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// cut drops all that is sent, and tells neither side, as a broken network would.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = true
}

// heal ends the connections, which have lost data, and lets new ones through.
func (p *proxy) heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		conn.Close()
	}
	p.isCut = false
}
