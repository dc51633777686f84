// Package stages holds the five stages of the pipeline: validate, redact,
// enrich, dedupe and route.
//
// It is not an extension point: the service runs these five and no others. Its
// names stay exported so that programs which use them keep building.
package stages

import (
	"github.com/handoff-pipeline/handoff/pipeline"
	"github.com/handoff-pipeline/handoff/redact"
)

// Config is all that the stages need.
type Config struct {
	Redactor *redact.Redactor
	// Key makes card ids and the hashes by which events are compared. Every
	// replica must have the same one, for the life of the log.
	Key    []byte
	Enrich []Enrichment
	// Routes must end in one without conditions.
	Routes []Route
	// Version names the configuration in snapshots and routings.
	Version string
}

// New returns the pipeline of the five stages. With a nil log it can only Try.
func New(c Config, log pipeline.Log) *pipeline.Pipeline {
	return &pipeline.Pipeline{
		Prepare: []pipeline.Stage{validate{}, mask{c.Redactor}, enrich{c.Enrich, c.Version}},
		Decide:  []pipeline.Stage{dedupe{c.Key}, route{c.Routes, c.Version}},
		Log:     log,
	}
}
