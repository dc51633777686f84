package access_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/secret"
	"github.com/handoff-pipeline/handoff/internal/state"
)

func signerOf(t *testing.T, letter string) access.Signer {
	t.Helper()
	secret, err := keys.Parse([]byte(strings.Repeat(letter, 32)))
	if err != nil {
		t.Fatal(err)
	}
	return access.NewSigner(secret)
}

func TestALinkHoldsUntilItExpiresOrIsChanged(t *testing.T) {
	now, signer := time.Unix(1_800_000_000, 0), signerOf(t, "a")
	want := access.Link{Case: "3f9a", Destination: "night.shift", Recipient: "анна+ops@example.com"}
	text := signer.SignLink(want, now.Add(time.Hour))
	if !strings.HasPrefix(text, "links1.") || url.QueryEscape(text) != text {
		t.Errorf("%q does not name its key, or is not safe in a URL", text)
	}
	if got, err := signerOf(t, "a").OpenLink(text, now); got != want || err != nil {
		t.Errorf("another replica opened %+v, %v", got, err)
	}
	if _, err := signer.OpenLink(text, now.Add(time.Hour)); !errors.Is(err, access.ErrExpired) {
		t.Errorf("after its hour: %v", err)
	}
	others := []string{text + "0", text + ".", signerOf(t, "b").SignLink(want, now.Add(time.Hour)), signer.SignSession("t", now.Add(time.Hour))}
	for i := range text {
		others = append(others, text[:i], text[:i]+string(text[i]^1)+text[i+1:])
	}
	for _, other := range others {
		if _, err := signer.OpenLink(other, now); !errors.Is(err, access.ErrAltered) {
			t.Errorf("%q: %v", other, err)
		}
	}
}

func TestASessionStandsForItsTokenAlone(t *testing.T) {
	now, signer, token := time.Unix(1_800_000_000, 0), signerOf(t, "a"), access.NewToken()
	text := signer.SignSession(token, now.Add(time.Hour))
	other := access.Token{Name: "anna", Role: access.Admin, Token: secret.New(access.NewToken())}
	both := access.NewDirectory([]access.Token{other, {Name: "anna", Role: access.Auditor, Token: secret.New(token)}}, nil, nil)
	for name, test := range map[string]struct {
		text   string
		tokens access.Directory
		at     time.Time
		want   access.Principal
		err    error
	}{
		"in force":      {text, both, now, access.Principal{Actor: state.Actor{Name: "anna"}, Role: access.Auditor}, nil},
		"expired":       {text, both, now.Add(time.Hour), access.Principal{}, access.ErrExpired},
		"token removed": {text, access.NewDirectory([]access.Token{other}, nil, nil), now, access.Principal{}, access.ErrAltered},
		"no tokens":     {text, access.NewDirectory(nil, nil, nil), now, access.Principal{}, access.ErrAltered},
		"a link":        {signer.SignLink(access.Link{}, now.Add(time.Hour)), both, now, access.Principal{}, access.ErrAltered},
	} {
		if got, err := signerOf(t, "a").OpenSession(test.text, test.tokens, test.at); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
