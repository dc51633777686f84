package slack

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/internal/i18n"
)

// target is what a button is about. It travels as the button's value, so a click
// holds for what the person saw and needs nothing remembered about the message.
type target struct {
	id string
	// version is a card's revision or a storm's version.
	version  uint64
	language i18n.Language

	// needsNote is set if the card may continue only with a note.
	needsNote bool
	// ask is set if the card has one, and needsForm if it may continue only through its form.
	ask, needsForm bool
	// shortened and callOmitted tell what the message left out.
	shortened, callOmitted bool
	// values are what a one-click choice answers with.
	values card.Values
}

type flag struct {
	name  string
	value *bool
}

// flags names the booleans. Messages outlive a version of the program, so the names stay.
func (t *target) flags() []flag {
	return []flag{{"input", &t.needsNote}, {"ask", &t.ask}, {"form", &t.needsForm}, {"short", &t.shortened}, {"nocall", &t.callOmitted}}
}

// String is the id, the version, the language, the flags or "-", and any values.
func (t target) String() string {
	var set []string
	for _, f := range t.flags() {
		if *f.value {
			set = append(set, f.name)
		}
	}
	fields := []string{t.id, strconv.FormatUint(t.version, 10), string(t.language), cmp.Or(strings.Join(set, ","), "-")}
	if t.values != "" {
		fields = append(fields, string(t.values))
	}
	return strings.Join(fields, " ")
}

var errNoTarget = errors.New("the button names no card")

func parseTarget(value string) (target, error) {
	fields := strings.SplitN(value, " ", 5)
	if len(fields) < 4 {
		return target{}, errNoTarget
	}
	version, err := strconv.ParseUint(fields[1], 10, 64)
	if err != nil {
		return target{}, errNoTarget
	}
	t := target{id: fields[0], version: version, language: i18n.Parse(fields[2])}
	set := strings.Split(fields[3], ",")
	for _, f := range t.flags() {
		*f.value = slices.Contains(set, f.name)
	}
	if len(fields) == 5 && t.values.UnmarshalJSON([]byte(fields[4])) != nil {
		return target{}, errNoTarget
	}
	return t, nil
}
