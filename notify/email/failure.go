package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"regexp"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/truncate"
	"github.com/handoff-pipeline/handoff/internal/view"
	"github.com/handoff-pipeline/handoff/notify"
)

// failureKind is a failure's class, and whether any other mail would meet it too.
type failureKind struct {
	class      notify.Class
	serverWide bool
	retryAfter time.Duration
}

var (
	serverDown     = failureKind{class: notify.Unavailable, serverWide: true}
	quotaSpent     = failureKind{class: notify.Unavailable, serverWide: true, retryAfter: time.Minute}
	loginRefused   = failureKind{class: notify.BadCredentials, serverWide: true}
	clientRefused  = failureKind{class: notify.BadDestination, serverWide: true}
	mailDeferred   = failureKind{class: notify.Unavailable}
	mailboxRefused = failureKind{class: notify.BadDestination}
	contentRefused = failureKind{class: notify.BadContent}
	outcomeUnknown = failureKind{class: notify.Doubtful}
)

// serverWideError marks a failure that has nothing to do with the mail or its
// recipient, so that a caller can back off from the whole server.
type serverWideError struct{ error }

func (e serverWideError) Unwrap() error { return e.error }
func (serverWideError) ServerWide()     {}

// failure builds a classified error. The cause's text may be the server's, and so
// may hold anything.
func (s *Sender) failure(ctx context.Context, kind failureKind, cause error) error {
	if ctx.Err() != nil && !kind.class.Permanent() {
		return &notify.Error{Class: kind.class, Err: fmt.Errorf("smtp %s: %w", s.config.address(), ctx.Err())}
	}
	text := hide(fmt.Sprint(cause), s.config.Password)
	if s.config.OAuth != nil {
		text = hide(text, s.config.OAuth.ClientSecret)
	}
	err := fmt.Errorf("smtp %s: %s", s.config.address(), truncate.Runes(view.Sanitize(text), 500))
	if kind.serverWide {
		err = serverWideError{err}
	}
	return &notify.Error{Class: kind.class, RetryAfter: kind.retryAfter, Err: err}
}

func hide(text, credential string) string {
	if credential == "" {
		return text
	}
	return strings.ReplaceAll(text, credential, secret.Hidden)
}

// connectFailure classifies a failure before any mail was offered. The token is the
// one that the login used, if it used OAuth.
func (s *Sender) connectFailure(ctx context.Context, err error, token string) error {
	kind, advice := classifyConnect(err)
	if kind == loginRefused && s.tokens != nil {
		s.tokens.forget(token)
		advice = "; check that the application may send as username"
	}
	return s.failure(ctx, kind, errors.New(hide(err.Error(), token)+advice))
}

// classifyConnect also says how to fix a failure that the configuration may have caused.
func classifyConnect(err error) (kind failureKind, advice string) {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		switch status := enhancedStatus(err); {
		case reply.Code < 500:
			return serverDown, ""
		case status == "5.7.30" || status == "5.7.139":
			return loginRefused, "; the server may have turned password login off, and then needs oauth"
		case kindOfStatus(status) == quotaSpent:
			return quotaSpent, ""
		case isLoginCode(reply.Code), strings.Contains(err.Error(), "SMTP AUTH"):
			return loginRefused, "; check username and password"
		}
		return clientRefused, "; if the server objects to the name in EHLO, set helo"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return serverDown, "; check host, and set ca_file if the server has a private authority"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return loginRefused, "; the port does not speak TLS from the start, so try tls: starttls"
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, io.EOF) {
		return serverDown, ""
	}
	// go-mail has no error values for a server that lacks STARTTLS or a login.
	if text := err.Error(); strings.Contains(text, "does not support") || strings.Contains(text, "SMTP AUTH") {
		return loginRefused, "; check that port, tls and username match the server"
	}
	return serverDown, ""
}

// classifySend classifies the failure of a mail that was not delivered. An enhanced
// status code says more than the reply code, so it comes first.
func classifySend(err error) failureKind {
	failure, ok := errors.AsType[*mail.SendError](err)
	if !ok {
		return outcomeUnknown
	}
	if kind := kindOfStatus(enhancedStatus(err)); kind != (failureKind{}) {
		return kind
	}
	code, atSender := failure.ErrorCode(), failure.Reason == mail.ErrSMTPMailFrom
	switch {
	case code == 0 && failure.Reason == mail.ErrSMTPDataClose:
		return outcomeUnknown // The final dot may have arrived.
	case code == 421, code < 500 && atSender:
		return serverDown
	case code < 500:
		return mailDeferred
	case isLoginCode(code), atSender:
		return loginRefused
	case failure.Reason == mail.ErrSMTPRcptTo:
		return mailboxRefused
	}
	return contentRefused
}

// statusPattern finds the enhanced status code that follows a reply code. go-mail
// reads one only from servers that announce them, and not all that send them do.
var statusPattern = regexp.MustCompile(`\b[45]\d\d "?([45]\.\d{1,3}\.\d{1,3})\b`)

func enhancedStatus(err error) string {
	if m := statusPattern.FindStringSubmatch(err.Error()); m != nil {
		return m[1]
	}
	return ""
}

// kindOfStatus returns the zero kind for a code that is ambiguous, such
// as 5.7.1, which servers use for senders, recipients and content alike.
func kindOfStatus(status string) failureKind {
	switch status {
	case "4.3.1", "4.3.2", "4.4.5", "5.3.1", "5.3.2": // Full, busy or congested.
		return serverDown
	case "5.4.5": // The sender's daily quota.
		return quotaSpent
	case "5.7.3", "5.7.8", "5.7.9", "5.7.11", "5.7.30", "5.7.57", "5.7.139": // The login.
		return loginRefused
	case "5.1.7", "5.1.8", "5.2.252", "5.7.60": // The sender's address.
		return loginRefused
	case "5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1", "5.2.2":
		return mailboxRefused
	case "5.2.3", "5.3.4", "5.6.0":
		return contentRefused
	}
	return failureKind{}
}

func isLoginCode(code int) bool { return code == 530 || code == 534 || code == 535 || code == 538 }
