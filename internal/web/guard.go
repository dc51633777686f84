package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// policy lets a page load nothing but the service's own files.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Guard protects whatever a browser could be tricked into calling. Without
// tokens the service trusts its own machine, so a page elsewhere must reach it
// neither across sites nor by pointing a name of its own at loopback.
func Guard(settings func() *Settings, next http.Handler) http.Handler {
	crossSite := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		s := settings()
		switch {
		case !s.Directory.Required() && !ownHost(r.Host, s.Config.PublicURL):
			_ = reply(w, http.StatusForbidden, failure(0, "foreign_host", "", "with no tokens, the service answers only to localhost and to its public_url"))
		case crossSite.Check(r) != nil:
			_ = reply(w, http.StatusForbidden, failure(0, "cross_site", "", "requests from pages of other sites are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// LimitBodyTime bounds the time that a request's body may take to arrive.
func LimitBodyTime(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 && r.Method != http.MethodGet {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
		}
		next.ServeHTTP(w, r)
	})
}

func ownHost(host, publicURL string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	public, err := url.Parse(publicURL)
	return Loopback(strings.Trim(host, "[]")) || err == nil && publicURL != "" && strings.EqualFold(host, public.Hostname())
}

// Loopback reports whether a host can only mean this machine.
func Loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
