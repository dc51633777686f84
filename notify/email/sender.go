// Package email carries notices by SMTP, as text and HTML, in one mail for each
// recipient. Delivery is at least once: a notice that is sent again has the same
// Message-ID, by which a mailbox may drop the copy.
package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	netmail "net/mail"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
	"golang.org/x/net/idna"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// connectTimeout limits everything up to and including the login.
	connectTimeout = 15 * time.Second
	// sendTimeout is long because giving up on the final reply makes a duplicate.
	sendTimeout = 2 * time.Minute
)

// Sender is a [notify.Channel] that mails each notice to its Recipient, over a
// connection of its own.
type Sender struct {
	config Config
	from   *netmail.Address
	tls    *tls.Config
	tokens *tokenCache // nil without OAuth
}

// New checks a configuration and reads its CA file. It makes no connection.
func New(config Config) (*Sender, error) {
	var faults []error
	wrong := config.Validate()
	for _, key := range slices.Sorted(maps.Keys(wrong)) {
		faults = append(faults, fmt.Errorf("smtp.%s: %s", key, wrong[key]))
	}
	from, err := netmail.ParseAddress(config.From)
	if err != nil || len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	from.Address = withASCIIDomain(from.Address)
	s := &Sender{config: config, from: from, tls: &tls.Config{ServerName: config.Host, MinVersion: tls.VersionTLS12}}
	if config.OAuth != nil {
		s.tokens = newTokenCache(*config.OAuth)
	}
	if config.CAFile != "" {
		authorities, err := os.ReadFile(config.CAFile)
		if err != nil {
			return nil, fmt.Errorf("smtp.ca_file: %w", err)
		}
		s.tls.RootCAs = x509.NewCertPool()
		if !s.tls.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("smtp.ca_file: %s holds no PEM certificate", config.CAFile)
		}
	}
	return s, nil
}

// Send makes one attempt to mail a notice, and returns the Message-ID in Ref.ID.
// With a Thread, the mail is a reply to the one of that Message-ID.
func (s *Sender) Send(ctx context.Context, n notify.Notice) (notify.Ref, error) {
	n.Recipient = withASCIIDomain(n.Recipient)
	message, err := s.compose(n)
	if err != nil {
		return notify.Ref{}, err
	}
	err = s.withConnection(ctx, func(client *mail.Client, conn *smtp.Client) error {
		if err := s.negotiateUTF8(ctx, conn, message.GetTo()[0].Address); err != nil {
			return err
		}
		// An error can follow a delivery, when the closing commands fail.
		if err := client.SendWithSMTPClient(conn, message); !message.IsDelivered() {
			// go-mail ends its text with the recipient and the Message-ID, which bury the cause.
			cause, _, _ := strings.Cut(fmt.Sprint(err), ", affected ")
			return s.failure(ctx, classifySend(err), errors.New(cause))
		}
		return nil
	})
	if err != nil {
		return notify.Ref{}, err
	}
	return notify.Ref{ID: message.GetMessageID()}, nil
}

// Check connects and logs in, and sends nothing.
func (s *Sender) Check(ctx context.Context) error {
	return s.withConnection(ctx, func(*mail.Client, *smtp.Client) error { return nil })
}

// negotiateUTF8 asks for SMTPUTF8 only if an address needs it, because a mail that
// is sent with it may bounce at a later server that lacks it.
func (s *Sender) negotiateUTF8(ctx context.Context, conn *smtp.Client, recipient string) error {
	needed := !isASCII(s.from.Address + recipient)
	conn.SkipSMTPUTF8(!needed)
	if offered, _ := conn.Extension("SMTPUTF8"); offered || !needed {
		return nil
	}
	if !isASCII(s.from.Address) {
		return s.failure(ctx, loginRefused, errors.New("the sender's address is not ASCII, and the server lacks SMTPUTF8"))
	}
	return s.failure(ctx, mailboxRefused, errors.New("the recipient's address is not ASCII, and the server lacks SMTPUTF8"))
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

// withASCIIDomain writes an address's domain in Punycode, which every server takes.
func withASCIIDomain(address string) string {
	at := strings.LastIndexByte(address, '@') + 1
	if domain, err := idna.Lookup.ToASCII(address[at:]); err == nil && !isASCII(address[at:]) {
		return address[:at] + domain
	}
	return address
}

// withConnection calls use on a connection that is logged in. It dials and closes the
// socket itself, because go-mail obeys a context only while it dials, and leaves the
// socket open when STARTTLS or the login fails.
func (s *Sender) withConnection(ctx context.Context, use func(*mail.Client, *smtp.Client) error) error {
	var token string
	if s.tokens != nil {
		var err error
		if token, err = s.tokens.get(ctx); err != nil {
			return s.tokenFailure(ctx, err)
		}
	}
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	timeout := time.AfterFunc(connectTimeout, disconnect)
	defer timeout.Stop()

	client, conn, err := s.connect(ctx, s.login(token))
	if !timeout.Stop() {
		return s.failure(context.WithoutCancel(ctx), serverDown,
			fmt.Errorf("not ready within %s; check that port and tls match the server", connectTimeout))
	}
	if err != nil {
		return s.connectFailure(ctx, err, token)
	}
	err = use(client, conn)
	timeout.Reset(time.Second)
	_ = client.CloseWithSMTPClient(conn) // A failed QUIT changes no outcome.
	return err
}

// connect opens a connection, which is closed when ctx ends.
func (s *Sender) connect(ctx context.Context, login []mail.Option) (*mail.Client, *smtp.Client, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.config.address())
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	dial := func(context.Context, string, string) (net.Conn, error) {
		if s.config.TLS == tlsImplicit {
			return tls.Client(socket, s.tls), nil
		}
		return socket, nil
	}
	startTLS := mail.TLSMandatory
	if s.config.TLS == tlsNone || s.config.TLS == tlsImplicit {
		startTLS = mail.NoTLS
	}
	hostname, _ := os.Hostname() // Without one, the address is used.
	client, err := mail.NewClient(s.config.Host, append(login,
		mail.WithPort(s.config.port()), mail.WithTLSPolicy(startTLS), mail.WithTLSConfig(s.tls), mail.WithDialContextFunc(dial),
		mail.WithHELO(cmp.Or(s.config.HELO, defaultHELO(hostname, socket.LocalAddr().(*net.TCPAddr).IP))),
		mail.WithTimeout(sendTimeout), mail.WithoutNoop(), mail.WithoutRset())...)
	if err != nil {
		return nil, nil, err
	}
	conn, err := client.DialToSMTPClientWithContext(ctx)
	return client, conn, err
}

// defaultHELO follows RFC 5321, which wants a fully qualified name or an address.
// Strict servers refuse a bare name, such as a container's.
func defaultHELO(hostname string, local net.IP) string {
	switch {
	case strings.Contains(hostname, ".") && heloName.MatchString(hostname):
		return hostname
	case local.To4() != nil:
		return "[" + local.String() + "]"
	}
	return "[IPv6:" + local.String() + "]"
}

// login returns the options for authentication. Validate has made sure that the
// connection is encrypted or local.
func (s *Sender) login(token string) []mail.Option {
	user := mail.WithUsername(s.config.Username)
	switch {
	case token != "":
		return []mail.Option{user, mail.WithPassword(token), mail.WithSMTPAuth(mail.SMTPAuthXOAUTH2)}
	case s.config.Username != "":
		// PLAIN comes first, as servers offer the other mechanisms to accounts that cannot use them.
		return []mail.Option{user, mail.WithPassword(s.config.Password), mail.WithOpportunisticSMTPAuth(
			mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthSCRAMSHA1, mail.SMTPAuthCramMD5)}
	}
	return nil
}
