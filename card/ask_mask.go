package card

import (
	"encoding/json"
	"regexp"

	"github.com/handoff-pipeline/handoff/internal/askmask"
	"github.com/handoff-pipeline/handoff/internal/lenient"
	"github.com/handoff-pipeline/handoff/redact"
)

// neutralChoice matches a word such as rotate or account_2, which is no secret
// whatever its field is called.
var neutralChoice = regexp.MustCompile(`^[a-z][a-z_-]*\d{0,2}$`)

// ask masks an ask in place. The call comes first, so that its masks are the ones
// without a number.
func (m *masker) ask(a *Ask) {
	hinted := askmask.New(m.Redactor, string(encode(a)))
	text := func(at path, text *string) {
		var found []redact.Finding
		*text, found = hinted.Text(*text)
		m.record(at, found)
	}
	at := path{name: "ask"}
	if len(a.Arguments) > 0 {
		var found []redact.Finding
		a.Arguments, found = hinted.JSON(a.Arguments)
		m.record(at.dot("arguments"), found)
	}
	text(at.dot("title"), &a.Title)
	text(at.dot("tool"), &a.Tool)
	text(at.dot("requested_by"), &a.RequestedBy)
	text(at.dot("expires_after"), &a.ExpiresAfter)
	text(at.dot("group"), &a.Group)
	for i := range a.Required {
		text(at.dot("required"), &a.Required[i])
	}
	for i := range a.Fields {
		f := &a.Fields[i]
		text(at.dot("fields"), &f.Name)
		at := fieldPath(f.Name)
		text(at.dot("type"), &f.Type)
		text(at.dot("format"), &f.Format)
		text(at.dot("title"), &f.Title)
		text(at.dot("description"), &f.Description)
		for j := range f.Choices {
			choice := &f.Choices[j]
			text(at, &choice.Title)
			text(at, &choice.Value)
			if neutralChoice.MatchString(choice.Value) {
				continue
			}
			if masked, found := hinted.Member(f.Name, lenient.AppendQuoted(nil, choice.Value)); len(found) > 0 {
				choice.Value = ""
				_ = json.Unmarshal(masked, &choice.Value) // a masked string is a string
				m.record(at, found)
			}
		}
		if len(f.Default) > 0 {
			var found []redact.Finding
			if len(f.Choices) > 0 {
				f.Default, found = hinted.JSON(f.Default)
			} else {
				f.Default, found = hinted.Member(f.Name, f.Default)
			}
			m.record(at.dot("default"), found)
		}
	}
}
