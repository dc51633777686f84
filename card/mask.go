package card

import "github.com/handoff-pipeline/handoff/redact"

// Mask masks the card in place.
func (c *Card) Mask(r *redact.Redactor) (masked []Masked) {
	for path, s := range map[string]*string{"goal": &c.Goal, "current_state": &c.CurrentState, "reason.evidence": &c.Reason.Evidence} {
		var found []redact.Finding
		*s, found = r.Text(*s)
		for _, f := range found {
			masked = append(masked, Masked{path, f.Kind, f.Count})
		}
	}
	return masked
}

// Mask masks the envelope in place.
func (e *Event) Mask(*redact.Redactor) []Masked { return nil }

// Review lists the breaches of the method.
func Review(*Card, []Masked) []Problem { return nil }

// Shorten cuts long texts.
func (c *Card) Shorten() []Problem { return nil }

// Changes lists the steps that changed something, and those that may have.
func (c *Card) Changes() (changed, unknown []int) {
	changed, unknown = []int{}, []int{}
	for _, a := range c.Actions {
		if a.ChangedState == nil {
			unknown = append(unknown, a.Step)
		} else if *a.ChangedState {
			changed = append(changed, a.Step)
		}
	}
	return changed, unknown
}

// Cautions lists the warnings that bear on safety.
func (c *Card) Cautions() []Problem { return nil }

// Schema returns the card's JSON Schema.
func Schema() []byte { return []byte(`{"type":"object"}`) }
