package email

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/handoff-pipeline/handoff/internal/outbound"
)

// tokenCache keeps an access token until it expires or the mail server refuses it.
type tokenCache struct {
	grant  clientcredentials.Config
	client *http.Client

	mu    sync.Mutex
	token *oauth2.Token
}

func newTokenCache(o OAuth) *tokenCache {
	return &tokenCache{client: outbound.NewClient(), grant: clientcredentials.Config{
		TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: strings.Fields(o.Scope),
		AuthStyle: oauth2.AuthStyleInParams, // Detecting the style would double each failed login.
	}}
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.token.Valid() {
		token, err := c.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, c.client))
		if err != nil {
			return "", err
		}
		c.token = token
	}
	return c.token.AccessToken, nil
}

// forget drops a token, so that the next login gets a new one. A permission that an
// admin grants shows only in tokens issued afterwards.
func (c *tokenCache) forget(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token != nil && c.token.AccessToken == token {
		c.token = nil
	}
}

// tokenFailure classifies a failure to get an access token.
func (s *Sender) tokenFailure(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return s.failure(ctx, serverDown, fmt.Errorf("no OAuth token: %w", err))
	}
	status := refusal.Response.StatusCode
	cause := fmt.Errorf("no OAuth token: HTTP %d %s %s", status, refusal.ErrorCode, refusal.ErrorDescription)
	if outbound.ClassOfStatus(status).Permanent() {
		return s.failure(ctx, loginRefused, cause)
	}
	return s.failure(ctx, serverDown, cause)
}
