package mailtest

import (
	"bytes"
	"io"
	netmail "net/mail"
	"strings"
	"unicode"

	"github.com/emersion/go-smtp"
	"github.com/jhillyerd/enmime/v2"
)

// Stage is a point of the SMTP dialogue at which a server can fail.
type Stage string

// The stages, in order.
const (
	AtHello     Stage = "hello"
	AtSender    Stage = "sender"
	AtRecipient Stage = "recipient"
	// AtData follows the final dot, before the mail is kept.
	AtData Stage = "data"
	// AtTaken follows the keeping of the mail, so a fault hides a success.
	AtTaken Stage = "taken"
)

// Fault is an SMTP reply code such as 451 or 550, or one of the constants.
type Fault int

// The faults that are not reply codes.
const (
	None Fault = 0
	// Drop closes the connection without a reply.
	Drop Fault = -1
)

// Enhanced is a reply code with an enhanced status code: Enhanced(550, 7, 30) is "550 5.7.30".
func Enhanced(code, subject, detail int) Fault { return Fault(code + 1000*detail + 1000*1000*subject) }

// Hook decides whether a stage fails. The recipient is empty before AtRecipient.
// It runs outside the server's lock, and for several connections at once.
type Hook func(stage Stage, recipient string) Fault

// Fail sets the hook. A nil hook removes it.
func (s *Server) Fail(h Hook) { s.change(func() { s.hook = h }) }

// Refuse is a hook that answers one recipient with a reply code.
func Refuse(address string, code Fault) Hook {
	return func(stage Stage, recipient string) Fault {
		if stage == AtRecipient && recipient == address {
			return code
		}
		return None
	}
}

// At is a hook that fails every dialogue at one stage.
func At(at Stage, f Fault) Hook {
	return func(stage Stage, _ string) Fault {
		if stage == at {
			return f
		}
		return None
	}
}

type session struct {
	server   *Server
	conn     *smtp.Conn
	loggedIn bool
	sending  bool
	mail     Mail
}

func (s *Server) newSession(conn *smtp.Conn) (smtp.Session, error) {
	session := &session{server: s, conn: conn}
	if !strings.ContainsAny(conn.Hostname(), ".[") {
		return nil, reply(Enhanced(504, 5, 2), "EHLO needs a fully qualified name")
	}
	return session, session.fault(AtHello, "")
}

func reply(f Fault, text string) error {
	code, detail, subject := int(f)%1000, int(f)/1000%1000, int(f)/1000/1000
	return &smtp.SMTPError{Code: code, EnhancedCode: smtp.EnhancedCode{code / 100, subject, detail}, Message: text}
}

func (s *session) fault(stage Stage, recipient string) error {
	s.server.mu.Lock()
	hook := s.server.hook
	s.server.mu.Unlock()
	if hook == nil {
		return nil
	}
	switch f := hook(stage, recipient); f {
	case None:
		return nil
	case Drop:
		s.conn.Conn().Close()
		return reply(421, "closing")
	default:
		return reply(f, "refused at "+string(stage))
	}
}

func (s *session) Mail(from string, options *smtp.MailOptions) error {
	_, encrypted := s.conn.TLSConnectionState()
	switch o := s.server.options; {
	case o.TLS == "starttls" && !encrypted:
		return reply(530, "issue STARTTLS first")
	case o.Username != "" && !s.loggedIn:
		return reply(530, "log in first")
	}
	if !s.begin() {
		return reply(Enhanced(432, 3, 2), "too many concurrent connections")
	}
	s.mail = Mail{From: from, Encrypted: encrypted, SMTPUTF8: options.UTF8, HELO: s.conn.Hostname()}
	return s.fault(AtSender, "")
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.server.change(func() { s.server.tries[to]++ })
	if !s.mail.SMTPUTF8 && strings.ContainsFunc(s.mail.From+to, func(r rune) bool { return r > unicode.MaxASCII }) {
		return reply(Enhanced(553, 6, 7), "an address that is not ASCII needs SMTPUTF8")
	}
	if err := s.fault(AtRecipient, to); err != nil {
		return err
	}
	s.mail.To = append(s.mail.To, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	defer s.end()
	m := s.mail
	var err error
	if m.Raw, err = io.ReadAll(r); err != nil {
		return err
	}
	if err := s.fault(AtData, m.To[0]); err != nil {
		return err
	}
	message, err := netmail.ReadMessage(bytes.NewReader(m.Raw))
	if err != nil {
		return reply(554, err.Error())
	}
	parsed, err := enmime.NewParser(enmime.DisableCharacterDetection(true)).ReadEnvelope(bytes.NewReader(m.Raw))
	if err != nil {
		return reply(554, err.Error())
	}
	m.Header, m.Subject = message.Header, parsed.GetHeader("Subject")
	m.Text, m.HTML = strings.ReplaceAll(parsed.Text, "\r\n", "\n"), strings.ReplaceAll(parsed.HTML, "\r\n", "\n")
	s.server.change(func() { s.server.mails = append(s.server.mails, m) })
	return s.fault(AtTaken, m.To[0])
}

// begin counts a mail as in progress, and reports whether that is within the limit.
func (s *session) begin() (allowed bool) {
	server := s.server
	server.change(func() {
		if !s.sending {
			s.sending = true
			server.sending++
		}
		server.counts.MostAtOnce = max(server.counts.MostAtOnce, server.sending)
		allowed = server.options.MaxConnections == 0 || server.sending <= server.options.MaxConnections
	})
	return allowed
}

func (s *session) end() {
	s.server.change(func() {
		if s.sending {
			s.sending = false
			s.server.sending--
		}
	})
}

func (s *session) Reset() {
	s.mail = Mail{}
	s.end()
}

func (s *session) Logout() error {
	s.end()
	return nil
}
