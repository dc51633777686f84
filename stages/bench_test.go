package stages

import (
	"fmt"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// BenchmarkStages takes an event with a sound 2 KB card through all five stages.
func BenchmarkStages(b *testing.B) {
	c := sample()
	c.DoneWhen, c.Verification = "Every verifier accepts tokens that the new key signs", "Sign a test token and have each verifier check it"
	c.CurrentState = "The new key was generated and sent to six verifiers. Storing it in the signer was refused, so the old key is in use."
	c.DoNotRepeat, c.Labels = []string{"Do not generate another key: the verifiers already hold this one"}, map[string]string{"team": "identity"}
	for step := 2; len(event(b, "e1", c).Body) < 2048; step++ {
		c.Actions = append(c.Actions, card.Action{
			Step: step, Action: fmt.Sprintf("Send the new public key to verifier %d and wait until it confirms", step),
			Operation: "put_key", Target: fmt.Sprintf("https://verifier-%d.example.com/keys", step), Result: card.ResultSuccess, ChangedState: new(true),
		})
	}
	m := event(b, "e1", c)
	p := New(Config{Redactor: redact.Default(), Key: make([]byte, 32), Routes: []Route{{Match: Match{Reason: []string{"approval_*"}}, To: []string{"a"}}, {To: []string{"b"}}}}, nil)
	b.SetBytes(int64(len(m.Body)))
	for b.Loop() {
		if it, err := p.Try(b.Context(), m); err != nil || it.Outcome != card.OutcomeOpened {
			b.Fatal(it, err)
		}
	}
}
