package web

import "github.com/handoff-pipeline/handoff/internal/access"

// AuditRoutes lists the operations on the log as a whole.
func (a *API) AuditRoutes() []Route {
	return []Route{{"GET /v1/log", access.Audit, a.streamLog}}
}
