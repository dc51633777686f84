package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/handoff-pipeline/handoff/internal/secret"
)

// OIDC is the configuration's oidc key.
type OIDC struct {
	Issuer       string       `yaml:"issuer"`
	ClientID     string       `yaml:"client_id"`
	ClientSecret secret.Value `yaml:"client_secret,omitempty"`
	// Groups admits those who are not under people, by their groups at the provider.
	Groups map[string]Grant `yaml:"groups,omitempty"`
}

// Identity is whom the identity provider vouches for.
type Identity struct {
	Email  string
	Groups []string
}

// ErrUnverified means that the provider gave no address, or has not verified it.
var ErrUnverified = errors.New("the identity provider has not verified the address")

const providerTimeout = 10 * time.Second

// Provider signs people in by the authorization code flow, with PKCE, state and nonce.
// It is discovered at its first use, so the service starts while it is down.
type Provider struct {
	config      OIDC
	redirectURL string
	discovered  atomic.Pointer[oidc.Provider]
}

// NewProvider returns a provider that sends people back to redirectURL.
func NewProvider(config OIDC, redirectURL string) *Provider {
	return &Provider{config: config, redirectURL: redirectURL}
}

func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := p.discovered.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(withClient(ctx), p.config.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discover the identity provider: %w", err)
		}
		p.discovered.Store(provider)
	}
	scopes := []string{oidc.ScopeOpenID, "email"}
	var supported struct {
		Scopes []string `json:"scopes_supported"`
	}
	// Some providers give groups only to this scope, and others refuse it as unknown.
	if provider.Claims(&supported) == nil && len(p.config.Groups) > 0 && slices.Contains(supported.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return provider, &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret.Reveal(), Endpoint: provider.Endpoint(), RedirectURL: p.redirectURL, Scopes: scopes,
	}, nil
}

// Check reports whether the provider can be reached and is who it should be.
func (p *Provider) Check(ctx context.Context) error {
	_, _, err := p.discover(ctx)
	return err
}

// Begin returns the address at the provider where a login goes on.
func (p *Provider) Begin(ctx context.Context, l Login) (string, error) {
	_, client, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return client.AuthCodeURL(l.State, oidc.Nonce(l.Nonce), oauth2.S256ChallengeOption(l.Verifier)), nil
}

// claims are those of an ID token, or of the UserInfo endpoint. Providers differ in
// whether a truth or a single group is given as a string.
type claims struct {
	Subject  string          `json:"sub"`
	Email    string          `json:"email"`
	Verified json.RawMessage `json:"email_verified"`
	Groups   json.RawMessage `json:"groups"`
}

// Finish redeems the code with which the provider sent a person back.
func (p *Provider) Finish(ctx context.Context, l Login, code string) (Identity, error) {
	provider, client, err := p.discover(ctx)
	if err != nil {
		return Identity{}, err
	}
	ctx = withClient(ctx)
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(l.Verifier))
	if err != nil {
		return Identity{}, fmt.Errorf("redeem the code: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Identity{}, fmt.Errorf("verify the ID token: %w", err)
	}
	if token.Nonce != l.Nonce {
		return Identity{}, errors.New("the ID token belongs to another sign-in")
	}
	var c claims
	err = token.Claims(&c)
	if err == nil && c.Verified == nil { // In the code flow, a provider may leave these to UserInfo.
		var info *oidc.UserInfo
		if info, err = provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil {
			err = info.Claims(&c)
		}
	}
	switch {
	case err != nil:
		return Identity{}, fmt.Errorf("read the person's claims: %w", err)
	case c.Subject != token.Subject, strings.Trim(string(c.Verified), `"`) != "true":
		return Identity{}, ErrUnverified
	}
	identity := Identity{Email: c.Email}
	if json.Unmarshal(c.Groups, &identity.Groups) != nil {
		identity.Groups = []string{strings.Trim(string(c.Groups), `"`)}
	}
	return identity, nil
}
