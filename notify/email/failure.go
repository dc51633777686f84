package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// failure words an error, whose text may be the server's and so may hold anything.
func (s *Sender) failure(ctx context.Context, class notify.Class, cause error) error {
	text := fmt.Sprint(cause)
	if s.config.Password != "" {
		text = strings.ReplaceAll(text, s.config.Password, "[password]")
	}
	server := net.JoinHostPort(s.config.Host, strconv.Itoa(s.config.port()))
	err := fmt.Errorf("smtp %s: %s", server, truncate.Runes(view.Sanitize(text), 500))
	if ctx.Err() != nil && !class.Permanent() {
		err = fmt.Errorf("smtp %s: %w", server, ctx.Err())
	}
	return &notify.Error{Class: class, Err: err}
}

// classOfConnect classifies a failure before any mail was offered, and for one that
// the configuration can mend, says how.
func classOfConnect(err error) (class notify.Class, remedy string) {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		switch {
		case reply.Code < 500:
			return notify.Unavailable, ""
		case aboutLogin(reply.Code):
			return notify.BadCredentials, "; check username and password"
		}
		return notify.BadDestination, ""
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return notify.Unavailable, "; check host, and set ca_file if the server has a private authority"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return notify.BadCredentials, "; the port does not speak TLS from the start, so try tls: starttls"
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, io.EOF) {
		return notify.Unavailable, ""
	}
	// go-mail has no error values for a server that lacks STARTTLS or a login.
	if text := err.Error(); strings.Contains(text, "does not support") || strings.Contains(text, "SMTP AUTH") {
		return notify.BadCredentials, "; check that port, tls and username match the server"
	}
	return notify.Unavailable, ""
}

// classOfSend classifies the failure of a mail that was not delivered.
func classOfSend(err error) notify.Class {
	failure, ok := errors.AsType[*mail.SendError](err)
	if !ok {
		return notify.Doubtful
	}
	switch code := failure.ErrorCode(); {
	case code == 0 && failure.Reason == mail.ErrSMTPDataClose:
		return notify.Doubtful // The final dot may have arrived.
	case code < 500:
		return notify.Unavailable
	case aboutLogin(code), failure.Reason == mail.ErrSMTPMailFrom:
		return notify.BadCredentials
	case failure.Reason == mail.ErrSMTPRcptTo:
		return notify.BadDestination
	}
	return notify.BadContent
}

func aboutLogin(code int) bool { return code == 530 || code == 534 || code == 535 || code == 538 }
