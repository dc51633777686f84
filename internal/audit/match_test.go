package audit

import "testing"

func TestAMatcherFindsWhatWasGivenAndNothingGenerated(t *testing.T) {
	for _, c := range []struct {
		text, data string
		want       bool
	}{
		{"cus7781", `{"salt":"x","card":{"goal":"Refund CUS7781."}}`, true},
		{"cus7781", `{"salt":"x","card":{"extra":{"cus7781":true}}}`, true},
		{"7781", `{"salt":"x","card":{"extra":{"ids":[1,977812]}}}`, true},
		{"7781", `{"salt":"A7781","snapshot":{"fingerprint":"7781"},"note":"fine"}`, false},
		{"note", `{"salt":"x","note":"fine"}`, false},
		{"7781", `{"note":"salt","summary":"7781"}`, true},
		{`O"Neil`, `{"note":"Ask O\"Neil"}`, true},
		{"Пётр", `{"excerpt":"{\"name\": \"\\u041f\\u0451\\u0442\\u0440\"}"}`, true},
		{"a/b 😀", `{"excerpt":"a\\\\\\/b \\\\ud83d\\\\ude00"}`, true},
		{"José", "{\"note\":\"JOSE\u0301\"}", true},
		{`corp\nina`, `{"note":"corp\\nina"}`, true},
		{"cus7781", `{"note":"damaged" cus7781`, true},
		{"cus7781", `{"note":"cus 7781"}`, false},
		{"Jane Doe", `{"note":"Ask Jane\n  Doe"}`, true},
		{"Пётр", `{"note":"Петр"}`, true},
		{"Jane Doe", `{"note":"100% of https://crm.example/?q=Jane+Doe"}`, true},
		{"Пётр Ким", `{"note":"100% of /?q=%D0%9F%D1%91%D1%82%D1%80%2520%D0%9A%D0%B8%D0%BC"}`, true},
		{"O'Neil", `{"note":"<b>O&#39;Neil</b>"}`, true},
		{"cus7781", `{"excerpt":"{\"data_base64\":\"eyJjdXN0b21lciI6ImN1czc3ODEiLCJnb…"}`, true},
		{"cus7782", `{"excerpt":"{\"data_base64\":\"eyJjdXN0b21lciI6ImN1czc3ODEiLCJnb…"}`, false},
		{"+7781", `{"note":"order 7781"}`, false},
	} {
		if got := NewMatcher(c.text).InData([]byte(c.data)); got != c.want {
			t.Errorf("%s in %s: got %t", c.text, c.data, got)
		}
	}
}
