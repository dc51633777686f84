package inbox

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A client may fail to sign in failureBurst times, and then once in each failureEvery.
	failureBurst = 10
	failureEvery = 6 * time.Second
	// maxClients bounds the memory. Clients beyond it share one limit.
	maxClients = 10_000
)

// throttle is the rate limit on failed sign-ins, by the client's address.
type throttle struct {
	mu      sync.Mutex
	clients map[netip.Prefix]*rate.Limiter
}

// attempt counts a sign-in as failed, unless succeeded is called. It is not allowed
// if the client has failed too often.
func (t *throttle) attempt(remoteAddr string, now time.Time) (succeeded func(), allowed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.clients) >= maxClients {
		maps.DeleteFunc(t.clients, func(_ netip.Prefix, l *rate.Limiter) bool { return l.TokensAt(now) >= failureBurst })
	}
	client := network(remoteAddr)
	if t.clients[client] == nil && len(t.clients) >= maxClients {
		client = netip.Prefix{}
	}
	if t.clients[client] == nil {
		t.clients[client] = rate.NewLimiter(rate.Every(failureEvery), failureBurst)
	}
	if t.clients[client].TokensAt(now) < 1 {
		return nil, false
	}
	failure := t.clients[client].ReserveN(now, 1)
	return func() { failure.CancelAt(now) }, true
}

// network is an IPv4 address, or the /64 of an IPv6 address, which one client has whole.
func network(remoteAddr string) netip.Prefix {
	address, _ := netip.ParseAddrPort(remoteAddr)
	ip := address.Addr().Unmap()
	prefix, _ := ip.Prefix(min(ip.BitLen(), 64))
	return prefix
}
