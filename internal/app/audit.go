package app

import (
	"context"

	"github.com/handoff-pipeline/handoff/internal/web"
)

func (a *App) startAudit(context.Context) error { return nil }

func (a *App) auditRoutes() []web.Route { return a.api.AuditRoutes() }
