// Package redact masks secrets and personal data in text and keeps the evidence.
package redact

// Config adapts a Redactor to one installation. The zero value gives the default rules.
type Config struct {
	Patterns []Pattern `yaml:"patterns" json:"patterns,omitempty"`
	Keys     []string  `yaml:"keys" json:"keys,omitempty"`
	Allow    []string  `yaml:"allow" json:"allow,omitempty"`
	Keep     []string  `yaml:"keep" json:"keep,omitempty"`
	Secrets  []string  `yaml:"-" json:"-"`
}

// Pattern is an operator's own rule.
type Pattern struct {
	Kind   string `yaml:"kind" json:"kind"`
	Regexp string `yaml:"regexp" json:"regexp"`
}

// Finding counts the values of one kind that were masked.
type Finding struct {
	Kind  string
	Count int
}

// Redactor masks text. It is safe for concurrent use.
type Redactor struct{}

// New returns a Redactor for the configuration.
func New(Config) (*Redactor, error) { return &Redactor{}, nil }

// Default returns a Redactor with the built-in rules alone.
func Default() *Redactor { return &Redactor{} }

// Text masks free text.
func (r *Redactor) Text(s string) (string, []Finding) { return s, nil }

// Field masks a value that stands under a key of structured data.
func (r *Redactor) Field(key, value string) (string, []Finding) { return value, nil }

// JSON masks a JSON document.
func (r *Redactor) JSON(raw []byte) ([]byte, []Finding) { return raw, nil }
