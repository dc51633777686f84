// Package mailtest is a real SMTP server on loopback that keeps what it is sent,
// parsed, and fails on request. It does not import package testing.
package mailtest

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	netmail "net/mail"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-smtp"
)

// Options says what a server demands of its clients. The zero value demands only
// what strict servers do: a fully qualified name or an address in EHLO.
type Options struct {
	// TLS is "none", the default; "starttls", which takes no mail before the
	// upgrade; or "implicit".
	TLS string
	// Username and Password, if set, are the login that it requires.
	Username, Password string
	// ClientID and ClientSecret, if set, make it require XOAUTH2 as Username, with a
	// token from [Server.TokenURL]. A password is then refused, as by Microsoft 365.
	ClientID, ClientSecret string
	// MaxConnections, if set, is how many mails it takes at once. More get a 432.
	MaxConnections int
	// SMTPUTF8 makes it offer that extension, which an address that is not ASCII needs.
	SMTPUTF8 bool
}

// Mail is a message that the server took.
type Mail struct {
	// From and To are the envelope's.
	From string
	To   []string
	// Header is as sent. Subject, Text and HTML are decoded, with "\n" for line ends.
	Header              netmail.Header
	Subject, Text, HTML string
	Raw                 []byte
	// Encrypted tells whether it came over TLS, and SMTPUTF8 whether with that extension.
	Encrypted, SMTPUTF8 bool
	// HELO is the name that the client gave.
	HELO string
}

// Server is an SMTP server. Its methods are safe for concurrent use.
type Server struct {
	Host string
	Port int
	// CertificatePEM is the authority that a client must trust, if TLS is on.
	CertificatePEM []byte
	// TokenURL grants access tokens for client credentials, if the options have some.
	TokenURL string

	options  Options
	smtp     *smtp.Server
	listener net.Listener
	served   chan struct{}
	oauth    *httptest.Server

	mu      sync.Mutex
	changed chan struct{} // made by whoever waits, and closed when anything is recorded
	hook    Hook
	mails   []Mail
	tries   map[string]int
	tokens  []string // valid ones
	counts  Counts
	sending int
}

// New starts a server. The caller must close it.
func New(options Options) (*Server, error) {
	s := &Server{Host: "127.0.0.1", options: options, served: make(chan struct{}), tries: map[string]int{}}
	s.smtp = smtp.NewServer(smtp.BackendFunc(s.newSession))
	s.smtp.Domain = "mail.test"
	s.smtp.EnableSMTPUTF8 = options.SMTPUTF8
	s.smtp.MaxLineLength = 1000
	s.smtp.AllowInsecureAuth = true // The session decides.
	s.smtp.ErrorLog = log.New(io.Discard, "", 0)

	var config *tls.Config
	var err error
	switch options.TLS {
	case "", "none":
	case "starttls", "implicit":
		if config, s.CertificatePEM, err = selfSigned(); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("unknown TLS mode %q", options.TLS)
	}
	if s.listener, err = net.Listen("tcp", s.Host+":0"); err != nil {
		return nil, err
	}
	s.Port = s.listener.Addr().(*net.TCPAddr).Port
	if options.TLS == "implicit" {
		s.listener = tls.NewListener(s.listener, config)
	} else {
		s.smtp.TLSConfig = config
	}
	if options.ClientID != "" {
		s.oauth = httptest.NewServer(http.HandlerFunc(s.serveToken))
		s.TokenURL = s.oauth.URL + "/token"
	}
	go func() {
		defer close(s.served)
		_ = s.smtp.Serve(s.listener) // It ends only when the listener is closed.
	}()
	return s, nil
}

// Close stops the server and ends every connection.
func (s *Server) Close() {
	s.smtp.Close()
	s.listener.Close() // Serve may not have been handed it yet.
	<-s.served
	if s.oauth != nil {
		s.oauth.Close()
	}
}

// Mails returns every mail taken, oldest first. The result must not be modified.
func (s *Server) Mails() []Mail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.mails)
}

// To returns the mails taken for one address.
func (s *Server) To(address string) []Mail {
	return s.filter(func(m Mail) bool { return slices.Contains(m.To, address) })
}

// Showing returns the mails whose subject or text part holds a text.
func (s *Server) Showing(text string) []Mail {
	return s.filter(func(m Mail) bool { return strings.Contains(m.Subject, text) || strings.Contains(m.Text, text) })
}

func (s *Server) filter(keep func(Mail) bool) []Mail {
	return slices.DeleteFunc(slices.Clone(s.Mails()), func(m Mail) bool { return !keep(m) })
}

// Tries counts how often an address was named as a recipient, refusals included.
func (s *Server) Tries(address string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tries[address]
}

// Counts tells what clients have done.
type Counts struct {
	FailedLogins, TokensGranted int
	// MostAtOnce is the largest number of mails that were in progress together.
	MostAtOnce int
}

// Counts returns the counts so far.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

// Wait returns once a condition on the server holds, trying it after every change.
func (s *Server) Wait(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		if holds() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting on the mail server, with %d mails: %w", len(s.Mails()), ctx.Err())
		}
	}
}

// change runs f under the lock and wakes those who wait.
func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
