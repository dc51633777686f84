package stages

import (
	"context"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/pipeline"
)

// WhatIf returns where a configuration would send a card that has been through
// the pipeline, or a refused event if c is nil. It takes the snapshot anew, so
// the labels that count are those that this configuration adds.
func WhatIf(config Config, agent string, c *card.Card) *pipeline.Routing {
	it := &pipeline.Item{Agent: agent}
	if it.Card = c; c == nil {
		it.Errors = []card.Problem{{}}
	}
	_ = enrich{rules: config.Enrich}.Process(context.Background(), it) // It cannot fail.
	return choose(config.Routes, it)
}
