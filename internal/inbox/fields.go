package inbox

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/form"
	"github.com/handoff-pipeline/handoff/internal/i18n"
)

// A form sends two parameters for each field: what its input holds, and what it held
// at first. The second tells an edit from a value that came with the page.
const (
	valuePrefix   = "value."
	initialPrefix = "initial."
)

const (
	// maxButtons is how many choices are shown side by side, and not in a menu.
	maxButtons = 6
	// maxLine is the length from which a text gets an input of several lines.
	maxLine = 60
)

// input is a field of an ask as the page shows it. Its texts are untrusted.
type input struct {
	form.Field
	// Key is the field's name as it stands in parameters.
	Key string
	// Control is text, date, textarea, select, radio or checkbox. Keyboard is an inputmode.
	Control, Keyboard string
	Options           []option
	// Asked is the text that leaves the call as it is, Start the one that the input
	// starts with, and Text the one that it holds. Several choices take a line each.
	Asked, Start, Text string
	// KeepsIfEmpty is set if the input cannot hold its argument, such as a masked one.
	KeepsIfEmpty bool
	// Retype is set if an earlier approver gave a value that the input cannot hold.
	Retype bool
	Hints  []string
	Error  string
}

type option struct {
	Value, Title string
	Selected     bool
}

// inputs returns the form of a card's ask.
func inputs(h *card.Handoff, l i18n.Language) []input {
	ask := h.Card.Ask
	fields := form.Fields(ask)
	if len(fields) == 0 {
		return nil
	}
	prefills := form.Prefills(ask, h.Approvals)
	all := make([]input, len(fields))
	for i, f := range fields {
		in := input{Field: f, Key: url.QueryEscape(f.Name)}
		for _, c := range form.Options(f, l) {
			in.Options = append(in.Options, option{Value: c.Value, Title: c.Title})
		}
		if asked, fits := in.hold(f.Initial); f.Edits {
			in.Asked, in.KeepsIfEmpty = strings.Join(asked, "\n"), !fits
		}
		start, fits := in.hold(prefills[i].Texts)
		in.Retype = !fits && prefills[i].Approved != "" && prefills[i].Approved != "[]"
		in.Start = strings.Join(start, "\n")
		in.chooseControl(l)
		in.set(start)
		in.Hints = in.hints(l, prefills[i].Approved)
		all[i] = in
	}
	return all
}

// hold returns texts in the order in which a browser sends them, if the input can
// show them and send them back unchanged.
func (in *input) hold(texts []string) (held []string, fits bool) {
	if len(in.Options) == 0 {
		held = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text != form.Visible(text) })
	}
	for _, o := range in.Options {
		if slices.Contains(texts, o.Value) {
			held = append(held, o.Value)
		}
	}
	if len(texts) == 0 || len(held) != len(texts) {
		return nil, false
	}
	return held, true
}

// chooseControl avoids the types number, email and url, whose inputs change or drop
// what was typed. It asks for their keyboards instead.
func (in *input) chooseControl(l i18n.Language) {
	_, notDate := time.Parse(time.DateOnly, in.Start)
	// A phone's keypad may have no minus sign.
	neverNegative := in.Minimum != "" && !strings.HasPrefix(string(in.Minimum), "-")
	isLong := len(in.Start) > maxLine || strings.Contains(in.Start, "\n") || in.MaxLength != nil && *in.MaxLength > 4*maxLine
	in.Control = "text"
	switch {
	case in.Type == form.Array:
		in.Control = "checkbox"
	case len(in.Options) > maxButtons:
		in.Control = "select"
		in.addEmptyOption(l)
	case len(in.Options) > 0:
		in.Control = "radio"
		in.addEmptyOption(l)
	case in.Type == form.Integer && neverNegative:
		in.Keyboard = "numeric"
	case in.Type == form.Number && neverNegative:
		in.Keyboard = "decimal"
	case isLong:
		in.Control = "textarea"
	case in.Format == "date" && (in.Start == "" || notDate == nil):
		in.Control = "date"
	case in.Format == "email":
		in.Keyboard = "email"
	case in.Format == "uri":
		in.Keyboard = "url"
	}
}

// addEmptyOption lets a person pick none of the choices, where that is an answer.
func (in *input) addEmptyOption(l i18n.Language) {
	title := l.Say("Not given", "Не указывать")
	switch {
	case in.Required && in.Control == "select":
		title = l.Say("Choose…", "Выберите…")
	case in.Required, in.Edits && !in.KeepsIfEmpty:
		return
	case in.Edits:
		title = l.Say("Leave as it is", "Оставить как есть")
	}
	in.Options = slices.Insert(in.Options, 0, option{Title: title})
}

func (in *input) set(texts []string) {
	in.Text = strings.Join(texts, "\n")
	for i, o := range in.Options {
		in.Options[i].Selected = slices.Contains(texts, o.Value) || o.Value == "" && in.Text == ""
	}
}

// restore puts a person's edit back, and reports whether the input can take it.
func (in *input) restore(texts []string) bool {
	if _, fits := in.hold(texts); len(in.Options) > 0 && len(texts) > 0 && !fits {
		return false
	}
	in.set(texts)
	_, notDate := time.Parse(time.DateOnly, in.Text)
	switch {
	case len(in.Options) == 0 && strings.Contains(in.Text, "\n"):
		in.Control = "textarea"
	case in.Control == "date" && in.Text != "" && notDate != nil:
		in.Control = "text"
	}
	return true
}

func (in *input) hints(l i18n.Language, approved string) (hints []string) {
	limit := func(low, high, unit string) {
		switch {
		case low != "" && high != "":
			hints = append(hints, unit+l.Sayf("from %s to %s", "от %s до %s", low, high))
		case low != "":
			hints = append(hints, unit+l.Sayf("at least %s", "не меньше %s", low))
		case high != "":
			hints = append(hints, unit+l.Sayf("at most %s", "не больше %s", high))
		}
	}
	count := func(n *int) string {
		if n == nil {
			return ""
		}
		return strconv.Itoa(*n)
	}
	switch {
	case in.Retype:
		hints = append(hints, l.Sayf("The value approved so far is shown only as %s, so it must be typed again.",
			"Уже одобренное значение видно только как %s, поэтому его нужно ввести заново.", approved))
	case in.KeepsIfEmpty && in.Required:
		hints = append(hints, l.Say("Give the whole value.", "Укажите значение целиком."))
	case in.KeepsIfEmpty && len(in.Options) == 0:
		hints = append(hints, l.Say("Leave it empty to keep the value in the call.", "Оставьте пустым, чтобы не менять значение в вызове."))
	}
	limit(string(in.Minimum), string(in.Maximum), "")
	limit(count(in.MinLength), count(in.MaxLength), l.Say("Characters: ", "Знаков: "))
	limit(count(in.MinItems), count(in.MaxItems), l.Say("Choose ", "Выберите "))
	if in.Format == "date-time" {
		hints = append(hints, l.Say("Date, time and zone, such as ", "Дата, время и пояс, например ")+"2030-01-31T14:00:00+01:00")
	}
	return hints
}

// isOneClick reports whether a form is one short choice, which is shown as a button for each.
func isOneClick(h *card.Handoff, all []input) bool {
	if len(all) != 1 || len(h.Approvals) > 0 {
		return false
	}
	return all[0].Control == "radio" && (all[0].Required || h.Card.Ask.Tool == "")
}

// submitted returns the texts of the field with a key, and whether the form had that field.
func (r *request) submitted(key string) (texts []string, shown bool) {
	for _, text := range r.PostForm[valuePrefix+key] {
		if text != "" {
			texts = append(texts, unixLines(text))
		}
	}
	return texts, r.PostForm.Has(valuePrefix+key) || r.PostForm.Has(initialPrefix+key)
}

// edit is what a person typed or picked in place of what a field started with.
type edit struct {
	Name  string
	Texts []string
}

// edits returns those in the submitted form, whichever revision it was for.
func (r *request) edits() (all []edit) {
	keys := map[string]bool{}
	for parameter := range r.PostForm {
		for _, prefix := range []string{valuePrefix, initialPrefix} {
			if key, found := strings.CutPrefix(parameter, prefix); found {
				keys[key] = true
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		texts, _ := r.submitted(key)
		name, err := url.QueryUnescape(key)
		if err == nil && strings.Join(texts, "\n") != unixLines(r.PostForm.Get(initialPrefix+key)) {
			all = append(all, edit{name, texts})
		}
	}
	return all
}

// decimalComma matches a number whose comma cannot mark thousands. In many countries,
// a phone's keypad has a comma and no point.
var decimalComma = regexp.MustCompile(`^\s*-?\d+,\d{1,2}\s*$`)

// parseFields returns the values that the submitted form gives for a card's ask.
func (r *request) parseFields(h *card.Handoff) (form.Values, []form.Error) {
	given := map[string][]string{}
	for _, e := range r.edits() { // One that names no field is an error, and is never dropped.
		given[e.Name] = e.Texts
	}
	var missing []form.Error
	all := inputs(h, r.Language)
	for _, in := range all {
		texts, shown := r.submitted(in.Key)
		if in.Type == form.Number && len(texts) == 1 && decimalComma.MatchString(texts[0]) {
			texts[0] = strings.Replace(texts[0], ",", ".", 1)
		}
		switch {
		case len(texts) == 0 && in.Retype:
			missing = append(missing, form.Error{Field: in.Name, Message: i18n.Messagef(
				"%s: type the value that was approved again.", "%s: введите одобренное значение заново.", form.Visible(in.Name))})
		case len(texts) == 0 && in.KeepsIfEmpty:
			delete(given, in.Name)
		case shown:
			given[in.Name] = texts
		}
	}
	if index, clicked := strings.CutPrefix(r.PostForm.Get("act"), choiceButton); clicked {
		i, err := strconv.Atoi(index)
		if err != nil || len(all) != 1 || i < 0 || i >= len(all[0].Options) {
			return nil, []form.Error{{Message: i18n.Messagef("there is no such choice", "такого варианта нет")}}
		}
		given[all[0].Name] = []string{all[0].Options[i].Value}
	}
	values, faults := form.Parse(h.Card.Ask, given)
	return values, append(missing, faults...)
}
