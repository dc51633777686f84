package email

import (
	"net"
	"testing"
)

func TestDefaultHELO(t *testing.T) {
	for _, tt := range []struct{ hostname, local, want string }{
		{"web1.example.com", "192.0.2.1", "web1.example.com"},
		{"3f9c1a7be204", "192.0.2.1", "[192.0.2.1]"},
		{"Anna's laptop.local", "2001:db8::1", "[IPv6:2001:db8::1]"},
	} {
		if got := defaultHELO(tt.hostname, net.ParseIP(tt.local)); got != tt.want {
			t.Errorf("%s gives %s, want %s", tt.hostname, got, tt.want)
		}
	}
}
