package mailtest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/emersion/go-sasl"
)

const xoauth2 = "XOAUTH2"

func (s *session) AuthMechanisms() []string {
	switch o := s.server.options; {
	case o.ClientID != "":
		return []string{sasl.Plain, xoauth2}
	case o.Username != "":
		return []string{sasl.Plain}
	}
	return nil
}

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	if mechanism == xoauth2 {
		return bearerLogin{s}, nil
	}
	return sasl.NewPlainServer(func(_, username, password string) error {
		o := s.server.options
		if o.ClientID != "" {
			return s.login(false, reply(Enhanced(550, 7, 30), "basic authentication is not supported"))
		}
		return s.login(username == o.Username && password == o.Password, reply(Enhanced(535, 7, 8), "wrong user name or password"))
	}), nil
}

func (s *session) login(valid bool, refusal error) error {
	s.loggedIn = valid
	if valid {
		return nil
	}
	s.server.change(func() { s.server.counts.FailedLogins++ })
	return refusal
}

// bearerLogin is the server's side of XOAUTH2.
type bearerLogin struct{ *session }

func (b bearerLogin) Next(response []byte) (challenge []byte, done bool, err error) {
	token, wellFormed := strings.CutPrefix(string(response), "user="+b.server.options.Username+"\x01auth=Bearer ")
	token, ended := strings.CutSuffix(token, "\x01\x01")
	b.server.mu.Lock()
	valid := wellFormed && ended && slices.Contains(b.server.tokens, token)
	b.server.mu.Unlock()
	// A careless server quotes what it was sent.
	return nil, true, b.login(valid, reply(Enhanced(535, 7, 3), "authentication unsuccessful with "+token))
}

// RevokeTokens makes every access token granted so far invalid.
func (s *Server) RevokeTokens() { s.change(func() { s.tokens = nil }) }

// serveToken is an OAuth token endpoint that, like Microsoft's, requires a scope.
func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":%q,"error_description":%q}`, code, "the request had the secret "+r.PostFormValue("client_secret"))
	}
	switch {
	case r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") == "":
		refuse(http.StatusBadRequest, "invalid_request")
	case r.PostFormValue("client_id") != s.options.ClientID || r.PostFormValue("client_secret") != s.options.ClientSecret:
		refuse(http.StatusUnauthorized, "invalid_client")
	default:
		token := "token-" + rand.Text()
		s.change(func() {
			s.tokens = append(s.tokens, token)
			s.counts.TokensGranted++
		})
		fmt.Fprintf(w, `{"token_type":"Bearer","expires_in":3599,"access_token":%q}`, token)
	}
}
