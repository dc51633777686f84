package view

import (
	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/problem"
)

// Problem words a stored error, warning or repair as one line that is safe to
// print. Show its Path beside it.
func Problem(l i18n.Language, p card.Problem) string { return Sanitize(problem.Text(l, p)) }
