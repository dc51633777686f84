// Package email carries notices by SMTP, as text and HTML, in one mail for each
// recipient. Delivery is at least once: a notice that is sent again has the same
// Message-ID, by which a mailbox may drop the copy.
package email

import (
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
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/handoff-pipeline/handoff/notify"
)

const (
	// connectTimeout bounds everything up to and including the login.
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
	s := &Sender{config: config, from: from, tls: &tls.Config{ServerName: config.Host, MinVersion: tls.VersionTLS12}}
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
	message, err := s.compose(n)
	if err != nil {
		return notify.Ref{}, err
	}
	err = s.converse(ctx, func(client *mail.Client, conn *smtp.Client) error {
		// An error can follow a delivery, when the closing commands fail.
		if err := client.SendWithSMTPClient(conn, message); !message.IsDelivered() {
			return s.failure(ctx, classOfSend(err), err)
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
	return s.converse(ctx, func(*mail.Client, *smtp.Client) error { return nil })
}

// converse runs talk on a connection that is logged in. It holds the socket itself,
// because go-mail heeds a context only while it dials, and leaves the socket open
// when STARTTLS or the login fails.
func (s *Sender) converse(ctx context.Context, talk func(*mail.Client, *smtp.Client) error) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	slow := time.AfterFunc(connectTimeout, hangUp)
	defer slow.Stop()

	client, err := mail.NewClient(s.config.Host, s.options(func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		if s.config.TLS == tlsImplicit {
			return tls.Client(conn, s.tls), nil
		}
		return conn, nil
	})...)
	if err != nil {
		return s.failure(ctx, notify.BadCredentials, err)
	}
	conn, err := client.DialToSMTPClientWithContext(ctx)
	if !slow.Stop() {
		return s.failure(context.WithoutCancel(ctx), notify.Unavailable,
			fmt.Errorf("not ready within %s; check that port and tls match the server", connectTimeout))
	}
	if err != nil {
		class, remedy := classOfConnect(err)
		return s.failure(ctx, class, fmt.Errorf("%w%s", err, remedy))
	}
	err = talk(client, conn)
	slow.Reset(time.Second)
	_ = client.CloseWithSMTPClient(conn) // QUIT is a courtesy, and changes no outcome.
	return err
}

func (s *Sender) options(dial mail.DialContextFunc) []mail.Option {
	policy := mail.TLSMandatory
	if s.config.TLS == tlsNone || s.config.TLS == tlsImplicit {
		policy = mail.NoTLS // No STARTTLS, that is.
	}
	options := []mail.Option{
		mail.WithPort(s.config.port()), mail.WithTLSPolicy(policy), mail.WithTLSConfig(s.tls), mail.WithDialContextFunc(dial),
		mail.WithTimeout(sendTimeout), mail.WithoutNoop(), mail.WithoutRset(),
	}
	if s.config.Username == "" {
		return options
	}
	// Validate has made sure that the connection is encrypted or local. PLAIN comes
	// first, as servers offer the other mechanisms to accounts that cannot use them.
	return append(options, mail.WithUsername(s.config.Username), mail.WithPassword(s.config.Password),
		mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthSCRAMSHA1, mail.SMTPAuthCramMD5))
}
