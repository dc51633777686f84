package form_test

import (
	"testing"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
)

func TestValuesThatMakeTheSameCallAreTheSame(t *testing.T) {
	ask := &card.Ask{Tool: "refund", Arguments: []byte(`{"amount":400}`), Fields: card.Fields{
		{Name: "amount", Type: form.Number}, {Name: "tell", Type: form.Array}, {Name: "memo", Type: form.String},
	}}
	for _, test := range []struct {
		a, b card.Values
		same bool
	}{
		{``, `{"amount":400.00}`, true},
		{`{"amount":40.5}`, `{"amount":4.05e1}`, true},
		{`{"tell":["a","b"]}`, `{"tell":["b","a"]}`, true},
		{`{"amount":9007199254740993}`, `{"amount":9007199254740992}`, false},
		{`{"memo":"40"}`, `{"memo":"40.0"}`, false},
		{`{"tell":["a"]}`, `{"tell":["a","b"]}`, false},
		{``, `{"memo":""}`, false},
	} {
		if same := form.Canonical(ask, test.a.Map()) == form.Canonical(ask, test.b.Map()); same != test.same {
			t.Errorf("%s and %s: got %v", test.a, test.b, same)
		}
	}
}

func TestAFieldThatMissesItsArgumentByLetterCaseIsRefused(t *testing.T) {
	ask := &card.Ask{Tool: "refund", Arguments: []byte(`{"amount":400}`), Fields: card.Fields{{Name: "Amount", Type: form.Number}}}
	if problems := form.Refusals(ask); len(problems) != 1 || problems[0].Path != "ask.fields.Amount" {
		t.Errorf("got %+v", problems)
	}
}
