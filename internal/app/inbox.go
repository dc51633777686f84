package app

import (
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/access"
	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/inbox"
	"github.com/handoff-pipeline/handoff/internal/state"
)

func (a *App) inbox() http.Handler {
	return inbox.Handler(inbox.Options{
		Service: a.service, Signer: access.NewSigner(a.dir.Secret),
		Settings: a.webSettings, Closing: a.closing, Logger: a.logger,
	})
}

// links returns the function that gives the address of a case's page.
func (a *App) links(c *config.Config) func(*state.Case, string, string) string {
	return inbox.Links(c, access.NewSigner(a.dir.Secret))
}
