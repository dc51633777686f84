package app

import (
	"net/http"

	"github.com/handoff-pipeline/handoff/internal/config"
	"github.com/handoff-pipeline/handoff/internal/journal"
)

func (a *App) inbox() http.Handler { return http.NotFoundHandler() }

// links returns the function that gives the address of a case's page.
func (a *App) links(c *config.Config) func(*journal.Case, string, string) string {
	return func(k *journal.Case, _, _ string) string {
		if c.PublicURL == "" {
			return ""
		}
		return c.PublicURL + "/cards/" + k.ID
	}
}
